"""Libraries calling the user's functions, and library objects that are themselves called."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import arrays, calls, shadows, streams
from .. import lanes as L
from ..calls import Call, is_users, spec_of
from ..lanes import BLANK, Lanes
from ..shadows import Entry, Kind, attach, lanes_of, shape_of
from .along import along_whole
from .arguments import axis_of
from .cellwise import combined, polynomial
from .moving import joined
from .summaries import reduced


def extra_places(call: Call, values: tuple[Any, ...]) -> list[Any]:
    """The shadows of what a library passes through to a callback, as with `args=(limit,)`."""
    given = list(call.arguments)
    if isinstance(call.kwargs.get("args"), (tuple, list)):
        given += streams.entries_of(call.site, call.keywords["args"])
    places = {id(value): place for value, place in given if place is not None}
    return [places.get(id(value)) or calls.remembered(value) for value in values]


def apply(call: Call) -> Any:
    return (yield from _along_axis(call) if call.spec.axis else _optimise(call))


def _optimise(call: Call) -> Any:
    """The optimum knows all that the objective's values did."""
    call.returns, call.feed = [], lambda values: extra_places(call, values)
    yield
    read = shadows.merge(map(shadows.summary, [*call.returns, *call.arguments]))
    return attach(call.result, read and L.edit(L.influence(read), meaning=L.LEVEL))


def _along_axis(call: Call) -> Any:
    lanes, shape, axis = lanes_of(call.data), shape_of(call.data[0]), axis_of(call)
    function, call.returns = call.value(0, "func1d"), []
    # The function is shown views of the array, which find their own shadows; a copy of a table does not.
    sees_shadows = is_users(function) and isinstance(call.data[0], np.ndarray)
    yield
    result = call.result
    if sees_shadows:
        found = shadows.stacked(call.returns[-int(np.prod(shape)) // shape[axis] :])
        if found is not None and len(shape) == 2 and result.ndim <= 2:
            return attach(result, L.moved(found, np.transpose) if axis % 2 == 0 else found)
    returned = L.influence(shadows.merge(map(shadows.summary, call.returns)) or BLANK)
    if lanes is None:
        return None if returned is BLANK else attach(result, returned)
    named = spec_of(f"numpy.{getattr(function, '__name__', '')}")
    if named and named.does in ("row_wise", "prefix"):
        return attach(result, L.running(lanes, axis) if named.does == "prefix" else lanes)
    if result.shape == shape:
        return attach(result, L.combine(along_whole(call, lanes, axis), returned))
    made = reduced(call.site, f"{call.name}()", lanes, len(shape), axis, None, result.ndim == len(shape))
    return attach(result, L.combine(made, returned))


class Vectorised(Kind):
    """`np.vectorize(function)`, which sees plain numbers: its results know what they and its own variables do."""

    def prepare(self, call: Call) -> None:
        def handle(call: Call) -> Any:
            call.returns = []
            yield
            read = shadows.merge(map(shadows.summary, call.returns))
            operator = "signal" if call.result.dtype.kind in "biu" else "other"
            return combined(call.site, operator, [*call.arguments, (0, read and L.influence(read))], call.result)

        call.handler = None if call.is_method else handle


class Polynomial(Kind):
    def prepare(self, call: Call) -> None:
        if not call.is_method:
            call.handler = lambda call: polynomial(call, (call.function, None), call.arguments[0])


class Concatenator(Kind):
    """`np.r_` and `np.c_`."""

    def item(self, site: int, owner: Entry, key: Entry, result: Any) -> Any:
        entries = arrays.key_entries(key)
        directives = [value for value, _ in entries if isinstance(value, str)]
        pieces = [(np.r_[v], None) if type(v) is slice else (v, p) for v, p in entries if not isinstance(v, str)]
        axis = None if directives else 0 if owner[0] is np.r_ else -1
        return joined(result, pieces, lambda full: np.asarray(owner[0][(*directives, *full)]), axis)


class Flat(Kind):
    """`array.flat`."""

    def lanes(self, value: Any) -> Lanes | None:
        lanes = arrays.flattened((value.base, None))
        return None if lanes is BLANK else lanes

    def shape(self, value: Any) -> tuple[int, ...]:
        return (len(value),)

    def item(self, site: int, owner: Entry, key: Entry, result: Any) -> Any:
        lanes = self.lanes(owner[0])
        return attach(result, lanes and arrays.indexed(lanes, self.shape(owner[0]), key[0]))

    def set_item(self, site: int, owner: Entry, key: Entry, value: Entry) -> Any:
        array = owner[0].base
        places = np.unravel_index(np.arange(array.size)[key[0]], array.shape)
        return arrays.ARRAY.set_item(site, (array, None), (places, None), value)

    def items(self, site: int, value: Any) -> Any:
        cells = iter(L.scalars(self.lanes(value) or BLANK, len(value)))
        return lambda _: next(cells)


KINDS = {"vectorize": Vectorised(), "poly1d": Polynomial(), "AxisConcatenator": Concatenator(), "flatiter": Flat()}
