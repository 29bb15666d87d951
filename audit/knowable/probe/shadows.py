"""Finding and setting the shadow of any value.

A scalar's shadow belongs to the place that holds it, so values travel as entries: a value and its place's shadow.
Everything else has its shadow in a side table, and its place holds only what a branch or an index added.
"""

from __future__ import annotations

import contextlib
import os
import traceback
import weakref
from functools import reduce
from importlib import import_module
from types import FunctionType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any, Callable, Tuple

import numpy as np

from . import lanes as L
from . import lineage
from .lanes import BLANK, Lanes

if TYPE_CHECKING:
    from .calls import Call
    from .sources import Loaded

Entry = Tuple[Any, Any]
SCALARS: set[type] = {
    float,
    int,
    bool,
    str,
    complex,
    type(None),
    *(np.dtype(code).type for code in "?bhilqBHILQefdFDUMm"),
}
NOT_HANDLED: Any = object()
# The module that knows the types of each package. It is imported when the script first shows one of them.
_SUPPORT = {
    "polars": ".polars_frames",
    "torch": ".tensors",
    "scipy": ".scipy_objects",
    "talib": ".scipy_objects",
    "numpy": ".arrays",
    "pandas": ".frames",
    "builtins": ".containers",
    "collections": ".containers",
}


class Items(list):  # type: ignore[type-arg]
    """The place shadow of a tuple: one for each item."""


class SideTable(dict):  # type: ignore[type-arg]
    """Shadows by the identity of their values, freed with them."""

    def find(self, value: Any) -> Any:
        found = self.get(id(value))
        return found and found[0]

    def keep(self, value: Any, shadow: Any) -> None:
        key, forget = id(value), self.pop
        found = self.get(key)
        self[key] = (shadow, found[1] if found else weakref.ref(value, lambda _: forget(key, None)))


objects = SideTable()
# Objects that hold one result for each row, such as a decomposition: their shadow, and how many rows.
row_results = SideTable()


class Kind:
    """How to follow one family of types. The base follows an object as a whole: a model, a date, a result."""

    def lanes(self, value: Any) -> Lanes | None:
        """The shadow of `np.asarray(value)`."""
        found: Lanes | None = objects.find(value)
        return found

    def has_shadow(self, value: Any) -> bool:
        return self.lanes(value) is not None

    def shape(self, value: Any) -> tuple[int, ...]:
        return ()

    def summary(self, value: Any) -> Lanes | None:
        lanes = self.lanes(value)
        return lanes and L.latest(lanes)

    def parts(self, value: Any) -> list[Lanes]:
        """The shadows of the rows, with columns of different histories kept apart."""
        lanes = self.lanes(value)
        return [] if lanes is None else split_rows(lanes, self.shape(value))

    def attach(self, value: Any, lanes: Lanes) -> Any:
        """Give the value this shadow, and return the shadow for its place."""
        lanes = L.latest(lanes)
        if type(value).__weakrefoffset__ and not isinstance(value, (type, FunctionType, MethodType, ModuleType)):
            objects.keep(value, lanes)
            return None
        return lanes

    def rows_taker(self, entry: Entry) -> Callable[[Any, Any, int], Any]:
        """A function that gives a result the shadows that these rows have now: `take(result, positions, step)`."""
        lanes = lanes_of(entry)
        return lambda result, positions, step: lanes and attach(result, L.through(L.take(lanes, positions), step))

    def copied(self, original: Any, copy: Any) -> None:
        attach(copy, kind_of(original).lanes(original))

    def attribute(self, site: int, owner: Any, name: str, result: Any) -> Any:
        return NOT_HANDLED

    def set_attribute(self, site: int, owner: Any, name: str, value: Entry) -> Any:
        return NOT_HANDLED

    def item(self, site: int, owner: Entry, key: Entry, result: Any) -> Any:
        return NOT_HANDLED

    def set_item(self, site: int, owner: Entry, key: Entry, value: Entry) -> Any:
        return NOT_HANDLED

    def delete_item(self, site: int, owner: Any, key: Any) -> None:
        return None

    def operate(self, site: int, operator: str, operands: list[Entry], result: Any) -> Any:
        """Follow an operator whose result is of this kind."""
        return NOT_HANDLED

    def items(self, site: int, value: Any) -> Callable[[Any], Any] | None:
        """A function that is shown each item of an iteration in turn, and gives its place shadow."""
        return None

    def prepare(self, call: Call) -> None:
        """See a call of a method before it runs, and choose its handler."""

    def table_owner(self, value: Any) -> str | None:
        """The owner of this value's methods in the library table."""
        return None

    def as_source(self, value: Any) -> Loaded | None:
        """The value as a table that has just entered the script."""
        return None


OBJECT = Kind()
UNSEEN_CHANGE = lineage.step(0, "unknown", "code that changed a table out of sight")
KINDS: dict[type, Kind] = dict.fromkeys(SCALARS, OBJECT)


def kind_of(value: Any) -> Kind:
    kind = KINDS.get(type(value))
    if kind is None:
        kind = OBJECT
        for base in type(value).__mro__[:-1]:
            module = _SUPPORT.get(str(base.__module__).partition(".")[0])
            found = module and import_module(module, __package__).kind_for(base)
            if found:
                kind = found
                break
        KINDS[type(value)] = kind
    return kind


def is_number(entry: Entry) -> bool:
    return type(entry[1]) is tuple and type(entry[0]) in SCALARS


def flatten(place: Any) -> Lanes | None:
    """A place's shadow as that of one scalar."""
    if place is None or type(place) is tuple:
        return place
    if type(place) is Items:
        return merge(map(flatten, place))
    found: Lanes | None = place.summary()
    return found


def merge(scalars: Any) -> Lanes | None:
    present = [lanes for lanes in scalars if lanes is not None]
    return reduce(L.combine_scalars, present) if present else None


def lanes_of(entry: Entry) -> Lanes | None:
    value, place = entry
    if type(value) in SCALARS:
        return flatten(place)
    if type(place) is Items:
        return stacked(list(zip(value, place)))
    lanes, extra = kind_of(value).lanes(value), flatten(place)
    return lanes if extra is None else extra if lanes is None else L.combine(lanes, L.influence(extra))


def shape_of(value: Any) -> tuple[int, ...]:
    return kind_of(value).shape(value)


def summary(entry: Entry) -> Lanes | None:
    """The shadow of a scalar that read the whole value."""
    value, place = entry
    if type(value) in SCALARS:
        return flatten(place)
    return merge([kind_of(value).summary(value), flatten(place)])


def parts_of(entry: Entry) -> list[Lanes]:
    value, place = entry
    if type(place) is Items:
        return split_rows(lanes_of(entry) or BLANK, shape_of(value))
    extra = flatten(place)
    parts = kind_of(value).parts(value)
    return parts if extra is None else [*parts, L.influence(extra) if parts else extra]


def split_rows(lanes: Lanes, shape: tuple[int, ...]) -> list[Lanes]:
    if len(shape) < 2:
        return [lanes]
    others = tuple(range(1, len(shape)))
    marks = lanes[L.MARK]
    if type(marks) is int or all(type(lane) is int or lane.size == len(lane) for lane in lanes[L.EVENT : L.MEANING]):
        return [_flat(L.latest(lanes, others))]
    if marks.size != marks.shape[-1] or len(L.marks_in(marks)) > 64:
        return [_flat(L.latest(lanes, others))]
    parts = []
    for mark in L.marks_in(marks):
        columns = np.flatnonzero(marks == mark)
        times = L.moved(lanes[: L.MARK], lambda lane, chosen=columns: lane[..., chosen] if lane.shape[-1] > 1 else lane)  # type: ignore[misc]
        parts.append(_flat(L.latest((*times, mark), others)))
    return parts


def _flat(lanes: Lanes) -> Lanes:
    return L.moved(lanes, lambda lane: lane[0] if lane.size == 1 else lane)


def stacked(entries: list[Entry]) -> Lanes | None:
    """The shadow of `np.array` of these values."""
    if all(type(value) in SCALARS for value, _ in entries):
        scalars = [flatten(place) for _, place in entries]
        return L.from_scalars([lanes or BLANK for lanes in scalars]) if any(scalars) else None
    pieces = [lanes_of(entry) for entry in entries]
    if not any(pieces):
        return None
    shapes = {shape_of(value) for value, _ in entries}
    if len(shapes) > 1 or shapes == {()}:
        return L.from_scalars([L.latest(lanes or BLANK) for lanes in pieces])
    rows = [L.moved(lanes or BLANK, lambda lane: lane[None]) for lanes in pieces]
    return L.concatenate(rows, [(1, *shapes.pop())] * len(rows))


def attach(value: Any, lanes: Lanes | None) -> Any:
    if lanes is None:
        return None
    if type(value) in SCALARS:
        return lanes if all(type(lane) is int for lane in lanes) else L.latest(lanes)
    return kind_of(value).attach(value, lanes)


def taint(entry: Entry, condition: Lanes) -> Any:
    """The place shadow of a value that a condition chose."""
    value, place = entry
    if type(place) is Items:
        return Items(taint(item, condition) for item in zip(value, place))
    row, identity, _, known, due, _, mark = condition
    if type(place) is tuple:
        return L.combine_scalars(place, (row, L.NEVER, L.NEVER, known, due, L.NEVER, mark))
    if place is None:
        return row, identity, L.NEVER, known, due, L.SIGNAL, mark
    return place


def unknown(site: int, name: str, inputs: list[Entry]) -> Lanes | None:
    """The shadow of what a call that cannot be followed made of these inputs: never clean, and never a leak."""
    read = merge(map(summary, inputs))
    if read is None:
        return None
    columns = lineage.LINEAGES[read[L.MARK]].columns
    mark = lineage.through(lineage.changed(0, columns=columns), lineage.step(site, "unknown", name))
    return (*BLANK[: L.MEANING], L.LEVEL, mark)


def fault(site: int, error: Exception, value: Any) -> Any:
    """The probe itself failed, so nothing is known of the value."""
    if os.environ.get("KNOWABLE_DEBUG"):
        traceback.print_exception(type(error), error, error.__traceback__)
    lanes = L.through(BLANK, lineage.step(site, "unknown", f"this operation ({type(error).__name__} in the probe)"))
    with contextlib.suppress(Exception):
        attach(value, lanes)
    return lanes
