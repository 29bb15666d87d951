"""Calls that move cells: the same call is made on their shadows."""

from __future__ import annotations

import copy
from typing import Any, Callable

import numpy as np

from .. import arrays, columns, fits, streams
from .. import lanes as L
from ..calls import Call, replaying
from ..lanes import BLANK, Lanes
from ..shadows import Entry, Items, attach, kind_of, lanes_of, shape_of
from .arguments import replay
from .cellwise import positions

_PADDING_BY_STATISTIC = ("mean", "median", "maximum", "minimum")


def move(call: Call) -> Any:
    name, result = call.name, call.result
    if name in ("nonzero", "flatnonzero", "argwhere"):
        return positions(call)
    if name in ("take", "compress", "extract", "delete") and (key := _as_subscript(call)):
        return arrays.ARRAY.item(call.site, call.data, key, result)
    value, own = call.data[0], lanes_of(call.data)
    shape, parameters = shape_of(value), call.parameters_read(call.data)
    if own is None and parameters is BLANK:
        return None
    lanes = L.through(own or BLANK, call.step("read"))
    if name in ("sliding_window_view", "as_strided"):
        columns.note_sequence(lanes)
    if name == "as_strided":
        return arrays.attach_view(result, value, L.combine(arrays.seen_through(value, result, lanes), parameters))
    if name == "take_along_axis":
        parameters = L.influence(arrays.aligned(call.entry(1, "indices"), result.shape))
    if isinstance(result, (list, tuple)) or name in ("pad", "diag", "triu", "tril"):
        return _move_numbered(call, lanes, parameters)
    if name in ("reshape", "expand_dims", "squeeze") and _keeps_rows(lanes, shape, shape_of(result)):
        lanes = arrays.by_row(lanes, len(shape_of(result)))
    else:
        lanes = L.moved(lanes, lambda lane: replay(call, L.spread(lane, shape)))
    return arrays.attach_view(result, value, L.combine(lanes, parameters))


def _keeps_rows(lanes: Lanes, before: tuple[int, ...], after: tuple[int, ...]) -> bool:
    return bool(before) and before[:1] == after[:1] and all(type(x) is int or x.size == len(x) for x in lanes)


def _as_subscript(call: Call) -> Entry | None:
    """The subscript that picks the same rows, so that each depends only on what picked it."""
    data, shape = call.data, shape_of(call.data[0])
    key = next(entry for entry in call.arguments if entry is not data)
    axis = call.value(2, "axis")
    if not isinstance(data[0], np.ndarray) or not (axis == 0 or (axis is None and len(shape) == 1)):
        return None
    if call.name != "delete":
        is_mask = call.name == "take" or np.asarray(key[0]).dtype == bool
        return key if is_mask else None
    mask = arrays.mask_behind(key, shape[:1])
    if mask is None:
        return None
    kept = np.ones(shape[0], bool)
    kept[key[0]] = False
    attach(kept, mask)
    return kept, None


def _move_numbered(call: Call, lanes: Lanes, parameters: Lanes) -> None:
    """Some results are not cells of the input, so move numbered cells and see where they land."""
    shape, result = shape_of(call.data[0]), call.result
    size = int(np.prod(shape))
    filler = parameters
    if call.name == "pad":
        call.kwargs = {name: value for name, value in call.kwargs.items() if name != "constant_values"}
        if call.value(2, "mode") in _PADDING_BY_STATISTIC:
            filler = fits.statistic(call.site, "pad()", [lanes])
            call.args, call.kwargs = call.args[:2], {}
    numbers = replay(call, np.arange(1, size + 1).reshape(shape))
    flat = L.moved(lanes, lambda lane: L.spread(lane, shape).ravel())
    for piece, places in zip(result, numbers) if isinstance(result, (list, tuple)) else [(result, numbers)]:
        moved = L.take(flat, places - 1)
        attach(piece, L.choose(places > 0, moved, filler) if call.name == "pad" else L.combine(moved, parameters))


def random_rows(call: Call) -> Any:
    """Draw the same rows first, from a copy of the generator."""
    given = [entry for entry in (call.positional if call.package == "sklearn" else [call.data]) if shape_of(entry[0])]
    if not any(map(lanes_of, given)):
        yield
        return None if given or call.result is None else attach(call.result, L.through(BLANK, call.step("shuffle")))
    rows = np.arange(shape_of(given[0][0])[0])
    with replaying():
        owner = getattr(call.function, "__self__", None)
        function = call.function if owner is None else getattr(copy.deepcopy(owner), call.name)
        drawn = function(rows, *call.args[len(given) :], **copy.deepcopy(call.kwargs))
    takers = [kind_of(entry[0]).rows_taker(entry) for entry in given]
    yield
    rows = rows if drawn is None else np.asarray(drawn)
    results = [given[0][0]] if call.result is None else call.result if len(given) > 1 else [call.result]
    step = call.step("copies" if len(np.unique(rows)) < rows.size else "shuffle")
    places = Items(take(result, rows, step) for take, result in zip(takers, results))
    return places[0] if len(given) == 1 else None


def concat(call: Call) -> Any:
    name, shape = call.name, shape_of(call.result)
    if name in ("append", "insert"):
        middle = [call.value(1, "obj")] if name == "insert" else []
        pieces = [call.entry(0, "arr"), call.entry(1 + len(middle), "values")]
        axis = call.value(2 + len(middle), "axis")
        return joined(call.result, pieces, lambda full: call.function(full[0], *middle, full[1], axis=axis))
    pieces = streams.entries_of(call.site, call.data)
    axis = call.value(1, "axis", 0) if name == "concatenate" else int(name != "vstack" and len(shape) > 1)
    is_plain = name in ("concatenate", "vstack", "hstack", "column_stack")
    return joined(call.result, pieces, lambda full: replay(call, full), axis if is_plain else None)


def joined(result: Any, pieces: list[Entry], join: Callable[[list[Any]], Any], axis: int | None = None) -> Any:
    """`join` puts lanes together as the pieces were. Pieces that only meet end to end along `axis` do not need it."""
    found = [lanes_of(piece) or BLANK for piece in pieces]
    if all(lanes is BLANK for lanes in found):
        return None
    shapes = [shape_of(value) or np.shape(value) for value, _ in pieces]
    if axis is not None and all(len(each) == len(shape_of(result)) for each in shapes):
        return attach(result, L.concatenate(found, shapes, axis))
    done: dict[Any, Any] = {}

    def join_lanes(group: tuple[Any, ...]) -> Any:
        key = tuple(lane if type(lane) is int else (id(lane),) for lane in group)
        if key not in done:
            is_uniform = type(group[0]) is int and len(set(key)) == 1
            done[key] = group[0] if is_uniform else join([L.spread(lane, each) for lane, each in zip(group, shapes)])
        return done[key]

    return attach(result, tuple(map(join_lanes, zip(*found))))
