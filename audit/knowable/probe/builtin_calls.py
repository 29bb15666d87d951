"""Builtins and the standard library."""

from __future__ import annotations

from typing import Any

from . import arithmetic, array_calls, containers, fits, operators, shadows, streams
from . import lanes as L
from .calls import Call, Handler
from .shadows import NOT_HANDLED, SCALARS, Items, kind_of
from .streams import Stream, follow


def handler_for(call: Call) -> Handler | None:
    return _HANDLERS.get(call.spec.does)


def _copy(call: Call) -> Any:
    if call.name == "defaultdict":
        call.positional = call.positional[1:]  # after the factory
    (value, place), result = call.data, call.result
    if type(result) in SCALARS:
        return shadows.summary(call.data)
    kind = kind_of(result)
    if kind is containers.MAPPING:
        given = [entry for name, keyword in call.keywords.items() for entry in ((name, None), keyword)]
        if call.positional and isinstance(value, dict):
            given += containers.mapping_entries(call.data, with_keys=True)
        elif call.positional and hasattr(value, "keys"):
            return shadows.attach(result, shadows.summary(call.data))
        elif call.positional and hasattr(value, "__len__"):
            pairs = streams.entries_of(call.site, call.data)
            given += [entry for pair in pairs for entry in streams.entries_of(call.site, pair)]
        return containers.built(result, given)
    if kind is containers.SEQUENCE and call.name != "deepcopy":
        return containers.built(result, streams.entries_of(call.site, call.data) if hasattr(value, "__len__") else [])
    kind.copied(value, result)
    return place


def _row_wise(call: Call) -> Any:
    if isinstance(call.result, tuple):
        return shadows.attach(call.result, shadows.merge(map(shadows.summary, call.arguments)))
    if type(call.result) not in SCALARS or any(type(value) not in SCALARS for value in call.args):
        return array_calls.row_wise(call)
    read = shadows.merge(place for _, place in call.arguments)
    return read and arithmetic.on_scalars(call.site, call.spec.yields or "other", read, None, None)


def _reduce(call: Call) -> Any:
    call.returns = []
    key = call.kwargs.get("key")
    yield
    if call.spec.yields == "choice" and len(call.positional) > 1:
        return shadows.merge(map(shadows.summary, call.positional))
    if call.name == "sum" and type(call.result) not in SCALARS:  # columns or expressions, added up
        terms = streams.entries_of(call.site, call.positional[0]) + call.positional[1:]
        return operators.operate(call.site, "add", terms, call.result)
    inputs = [*call.positional, *call.returns, (getattr(key, "__self__", None), None)]
    pieces = [lanes for lanes in map(shadows.lanes_of, inputs[:1]) if lanes] + [
        lanes for lanes in map(shadows.summary, inputs[1:]) if lanes
    ]
    if not pieces:
        return None
    read = fits.statistic(call.site, f"{call.name}()", pieces, call.spec.yields)
    if type(call.result) in SCALARS or call.spec.yields != "choice":
        return shadows.attach(call.result, read)
    return L.influence(read)


def _select(call: Call) -> Any:
    call.returns = []
    yield
    data = call.positional[-1]
    if not hasattr(data[0], "__len__"):
        return NOT_HANDLED
    given = streams.entries_of(call.site, data)
    if call.name == "reversed":
        places = (place for _, place in reversed(given))
        return Stream(lambda _: next(places), [data])
    if call.name == "filter":
        by_identity = {id(value): place for value, place in given}
        return Stream(lambda item: by_identity.get(id(item)), [data])
    key = getattr(call.kwargs.get("key"), "__self__", None)
    # Sorting names or dates is bookkeeping. Sorting numbers ranks each against all the others.
    ranked = call.returns or key is not None or any(isinstance(value, (float, tuple)) for value, _ in given[:1])
    order = shadows.merge(map(shadows.summary, [data, (key, None), *call.returns])) if ranked else None
    found = containers.rematched(call.result, given)
    if not isinstance(data[0], (*containers.SEQUENCES, tuple, set, dict)):
        by_value = {value: place for value, place in reversed(given) if type(value) in SCALARS}
        found = [(value, by_value.get(value) if type(value) in SCALARS else None) for value in call.result]
    return containers.built(call.result, [(entry[0], containers.indexed_by(entry, order)) for entry in found])


def _iterate(call: Call) -> Any:
    followers = [follow(call.site, entry) for entry in (call.positional if call.name == "zip" else [call.data])]
    first = followers[0] if followers else None
    if call.name == "next":
        return first and first(call.result)
    if not any(followers):
        return None
    if call.name == "zip":
        return Stream(lambda items: Items(f and f(item) for f, item in zip(followers, items)), call.positional)
    assert first is not None
    return Stream((lambda pair: Items([None, first(pair[1])])) if call.name == "enumerate" else first, [call.data])


def _map(call: Call) -> Any:
    """The function sees untraced items, so each result takes its items' shadows as well as its own."""
    seen: tuple[list[Any], Items] = ([], Items())
    for position in range(1, len(call.args)):
        if hasattr(call.args[position], "__iter__"):
            call.args[position] = streams.recording(call.site, call.positional[position], *seen)
    yield

    def next_place(result: Any) -> Any:
        read = shadows.merge([*map(shadows.summary, zip(*seen)), shadows.flatten(streams.recently_given(result))])
        del seen[0][:], seen[1][:]
        return shadows.attach(result, read) if shadows.lanes_of((result, None)) is None else None

    return Stream(next_place, call.positional[1:])


def _accumulate(call: Call) -> Any:
    if not hasattr(call.args[0], "__len__"):
        return NOT_HANDLED
    lanes = shadows.lanes_of(call.data)
    if lanes is None:
        return None
    places = iter(L.scalars(arithmetic.accumulated(call.site, L.running(lanes), "total"), len(call.args[0])))
    return Stream(lambda _: next(places, None), [call.data])


_HANDLERS: dict[str, Handler] = {
    "copy": _copy,
    "row_wise": _row_wise,
    "reduce": _reduce,
    "select": _select,
    "iterate": _iterate,
    "apply": _map,
    "prefix": _accumulate,
}
