"""Calls that read along an axis and give a result for each cell: shifts, windows, running totals and filters."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import arithmetic, arrays, columns, containers, fits, shadows
from .. import lanes as L
from ..calls import Call
from ..lanes import BLANK, IDENTITY, ROW, Lanes
from ..shadows import NOT_HANDLED, attach, lanes_of, shape_of
from .arguments import alike, axis_of, each_result, replay, traced
from .cellwise import combined


def _in_own_rows(lanes: Lanes, own: Lanes) -> Lanes:
    return L.edit(lanes, row=own[ROW], identity=own[IDENTITY])


def _cut(lanes: Lanes, axis: int, part: slice) -> Lanes:
    return L.moved(lanes, lambda x: x if x.shape[axis] == 1 else x[(slice(None),) * (axis % x.ndim) + (part,)])


@traced
def shift(call: Call, lanes: Lanes) -> Any:
    shape, amount, axis = shape_of(call.data[0]), call.field("amount")[0], axis_of(call)
    columns.note_sequence(lanes)
    if call.spec.yields != "change":
        rolled = L.moved(lanes, lambda lane: replay(call, L.spread(lane, shape)))
        step = call.step("shift", f"roll({amount})", "forward_offset")
        return attach(
            call.result, L.through(L.combine(_in_own_rows(rolled, lanes), call.parameters_read(call.data)), step)
        )
    pieces = [entry for entry in (call.keywords.get("prepend"), call.data, call.keywords.get("append")) if entry]
    if len(pieces) > 1:
        edge = tuple(1 if n == axis % len(shape) else size for n, size in enumerate(shape))
        shapes = [shape_of(value) or edge for value, _ in pieces]
        lanes = L.concatenate([arrays.fitted_to(lanes_of(e) or BLANK, s) for e, s in zip(pieces, shapes)], shapes, axis)
    for _ in range(amount):
        own, other = _cut(lanes, axis, slice(1, None)), _cut(lanes, axis, slice(None, -1))
        lanes = arithmetic.change_from(call.step("shift"), own, other, forward=False)
    if call.name == "ediff1d" and len(call.result) != shape[0] - 1:
        places = np.arange(len(call.result)) - np.size(call.value(2, "to_begin", ()))
        lanes = L.take(lanes, np.where(places < shape[0] - 1, np.maximum(places, -1), -1))
    return attach(call.result, lanes)


def _windowed(lanes: Lanes, axis: int, first: Any, last: Any) -> Lanes:
    def along(lane: Any) -> Any:
        if lane.shape[axis] == 1:
            return lane
        return np.apply_along_axis(
            lambda line: L.spread(L.windowed((line, *BLANK[1:]), first, last)[0], last.shape), axis, lane
        )

    return (*L.moved(lanes[: L.MARK], along), L.whole_mark(lanes[L.MARK]))


def _reaching(call: Call, lanes: Lanes, axis: int, first: Any, last: Any) -> Lanes:
    """Windows that keep their rows, and so may read later ones."""
    columns.note_sequence(lanes)
    step = call.step("window", cause=call.spec.cause if (last > np.arange(len(last))).any() else None)
    return arithmetic.over_window(step, _in_own_rows(_windowed(lanes, axis, first, last), lanes), None)


def window(call: Call) -> Any:
    if call.name == "gradient":
        return _gradient(call)
    data, kernel = sorted(call.arguments[:2], key=lambda entry: -len(entry[0]))
    lanes, parameters = lanes_of(data), call.parameters_read(data)
    if lanes is None:
        return attach(call.result, None if parameters is BLANK else parameters)
    if len(shape_of(data[0])) != 1:
        return NOT_HANDLED
    width, places = len(kernel[0]), np.arange(len(call.result))
    is_valid = call.name == "correlate" and call.package == "numpy"
    after = {"full": 0, "same": (width - 1) // 2, "valid": width - 1}[
        call.value(2, "mode", "valid" if is_valid else "full")
    ]
    first, last = places + after - width + 1, places + after
    # A kernel padded with zeros is one-sided.
    weights = np.flatnonzero(np.asarray(kernel[0])[:: -1 if "correlate" in call.name else 1])
    last = last - (weights[0] if len(weights) else 0)
    if after and len(places) == len(data[0]):
        result = _reaching(call, lanes, 0, first, last)
    else:
        columns.note_sequence(lanes)
        result = arithmetic.over_window(call.step("window"), L.windowed(lanes, first, last), None)
    return attach(call.result, L.combine(result, parameters))


@traced
def _gradient(call: Call, lanes: Lanes) -> Any:
    shape, axis = shape_of(call.data[0]), call.kwargs.get("axis")
    results = call.result if isinstance(call.result, (tuple, list)) else [call.result]
    for result, each in zip(results, range(len(shape)) if axis is None else np.atleast_1d(axis)):
        places = np.arange(shape[each])
        last = np.maximum(places + 1, call.kwargs.get("edge_order", 1))
        attach(result, _reaching(call, lanes, each, places - 1, last))


def prefix(call: Call) -> Any:
    if isinstance(call.function, type):  # a rolling model, whose `fit` gives the results
        return None
    inputs, axis = alike(call), axis_of(call) if call.spec.axis else 0
    result = call.result[0] if isinstance(call.result, (tuple, list)) else call.result
    parameters = call.parameters_read(*inputs)
    if isinstance(call.data[0], dict):
        inputs, parameters = containers.mapping_entries(call.data, with_keys=False), call.parameters_read(call.data)
    shape = shape_of(inputs[0][0])
    lanes = L.combine_all(lanes_of(entry) or BLANK for entry in inputs)
    if lanes is BLANK:
        return None if parameters is BLANK else each_result(call.result, parameters)
    if axis is None:
        lanes, axis = L.moved(lanes, lambda lane: L.spread(lane, shape).ravel()), 0
    elif len(shape) > 1 and shape != shape_of(result) and not call.spec.axis:  # a table of prices, for one indicator
        lanes = arrays.by_row(L.combine_all(shadows.parts_of(call.data)), len(shape_of(result)))
    if call.package != "numpy":
        columns.note_sequence(lanes)
    made = _in_own_rows(L.running(lanes, axis), lanes)
    if shape_of(result)[axis] == shape[axis] - 1:
        made = _cut(made, axis, slice(1, None))
    made = arithmetic.accumulated(call.site, made, call.spec.yields, f"{call.name}()")
    return each_result(call.result, L.combine(made, parameters))


def along_whole(call: Call, lanes: Lanes, axis: Any) -> Lanes:
    """Each result reads every cell along the axis, and still stands for its own row."""
    rows = lanes[ROW]
    if call.spec.cause:
        columns.note_sequence(lanes)
        read = L.latest(lanes, axis, keepdims=True)
        return arithmetic.over_window(call.step("window", cause=call.spec.cause), _in_own_rows(read, lanes), None)
    if axis is not None and (type(rows) is int or (rows.ndim > 1 and axis % rows.ndim)):
        result = L.latest(lanes, axis, keepdims=True)
    else:
        learned = fits.statistic(call.site, f"{call.name}()", [lanes])
        result = L.combine(lanes, arithmetic.as_parameter(learned))
    return L.edit(result, meaning=L.SIGNAL) if call.spec.yields else result


def _short_filter(call: Call, lanes: Lanes, axis: int, width: int) -> Lanes:
    """A filter of a stated width can be made causal: by its `origin`, or by a later shift."""
    places = np.arange(shape_of(call.data[0])[axis])
    last = places + (width - 1) // 2 - call.kwargs.get("origin", 0)
    edges = call.kwargs.get("mode", "constant" if call.name == "medfilt" else "reflect")
    if edges not in ("constant", "nearest"):
        last = np.maximum(last, len(places) if edges == "wrap" else width - 1)
    return _reaching(call, lanes, axis, places - width + 1, last)


@traced
def whole(call: Call, lanes: Lanes) -> Any:
    axis, width, result = axis_of(call), call.field("amount")[0], call.result
    shape = shape_of(call.data[0])
    if call.name in ("boxcox", "yeojohnson") and call.value(1, "lmbda") is not None:
        return combined(call.site, "other", call.arguments, result)
    if call.spec.yields == "choice" and len(shape) == 1:  # sorted cells no longer stand for their rows
        made = fits.statistic(call.site, f"{call.name}()", [lanes])
    elif isinstance(width, int) and (axis is not None or len(shape) == 1):
        made = _short_filter(call, lanes, axis or 0, width)
    else:
        made = along_whole(call, lanes, axis)
    made = L.combine(made, call.parameters_read(call.data))
    if result is None:
        return attach(call.data[0], made)
    if not shape_of(result) and type(result).__weakrefoffset__:
        shadows.row_results.keep(result, (made, shape[0]))
    return each_result(result, made)


@traced
def peaks(call: Call, lanes: Lanes) -> Any:
    """Each peak is known to be one only from the rows after it."""
    shape = shape_of(call.data[0])
    if len(shape) > 1 or (call.name == "find_peaks" and {"distance", "prominence", "width"} & set(call.kwargs)):
        marked = along_whole(call, lanes, None)
    else:
        places, order = np.arange(shape[0]), call.kwargs.get("order", 1)
        marked = _reaching(call, lanes, 0, places - order, places + order)
    marked = L.edit(L.combine(marked, call.parameters_read(call.data)), meaning=L.SIGNAL)
    found = call.result[:1] if call.name == "find_peaks" else call.result
    chosen = arrays.indexed(marked, shape, tuple(found))
    for piece in call.result:
        attach(piece, chosen)
    arrays.masks.keep(found[0], (marked, shape))
