"""Calls that sum up an axis, or a whole array."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import arithmetic, arrays, fits, lineage
from .. import lanes as L
from ..calls import Call
from ..lanes import BLANK, Lanes
from ..shadows import attach, lanes_of, shape_of
from .along import peaks
from .arguments import alike, axis_of


def reduced(
    site: int, name: str, lanes: Lanes, ndim: int, axis: Any, yields: str | None, keepdims: bool = False
) -> Lanes:
    axes = tuple(range(ndim) if axis is None else (each % ndim for each in np.atleast_1d(axis)))
    if 0 not in axes or _is_within_rows(lanes, axes):
        result = L.latest(lanes, axes, keepdims)
        if yields == "total" and not _spans_rows(lanes, axes):
            return result
        across = arithmetic.over_window(lineage.step(site, "compute", name), result, yields)
        return L.edit(across, meaning=L.SIGNAL) if yields == "choice" else across
    learned = fits.statistic(site, name, [lanes], yields)
    if len(axes) == ndim:
        return learned
    by_column = L.latest(lanes, axes, keepdims)
    return L.edit(learned, known=by_column[L.KNOWN], due=by_column[L.DUE])


def _spans_rows(lanes: Lanes, axes: tuple[int, ...]) -> bool:
    """Whether cells along these axes stand for different times, as in a sliding window."""
    rows = lanes[L.ROW]
    return type(rows) is not int and rows.size > 0 and bool((rows.max(axis=axes) != rows.min(axis=axes)).any())


def _is_within_rows(lanes: Lanes, axes: tuple[int, ...]) -> bool:
    """Whether time runs along another axis, as in `np.mean([first, second], axis=0)`."""
    rows = lanes[L.ROW]
    if type(rows) is int or rows.ndim == len(axes) or rows.size == np.prod([rows.shape[axis] for axis in axes]):
        return False
    return not _spans_rows(L.edit(lanes, row=np.where(rows == L.NEVER, rows.max(axes, keepdims=True), rows)), axes)


def reduce(call: Call) -> Any:
    if call.spec.cause:
        return peaks(call)
    name, yields, result = f"{call.name}()", call.spec.yields, call.result
    ndim = len(shape_of(call.data[0]))
    if not (call.spec.axis and ndim):
        found = [lanes for lanes in map(lanes_of, call.arguments) if lanes]
        return attach(result, fits.statistic(call.site, name, found, yields)) if found else None
    inputs = alike(call)
    lanes, parameters = L.combine_all(lanes_of(entry) or BLANK for entry in inputs), call.parameters_read(*inputs)
    if lanes is BLANK:
        return None if parameters is BLANK else attach(result, parameters)
    if len(inputs) == 2 and call.name == "average":
        values, weights = (lanes_of(entry) or BLANK for entry in inputs)
        lanes = arithmetic.on_cells(call.site, "multiply", values, weights)
    keepdims = call.kwargs.get("keepdims") or (len(shape_of(result)) == ndim and "tile" not in name)
    made = reduced(call.site, name, lanes, ndim, axis_of(call), yields, keepdims)
    return attach(result, L.combine(made, parameters))


def categories(call: Call) -> Any:
    """A set of names, dates or classes is not information. A set of measurements is."""
    found = [lanes for lanes in map(lanes_of, call.positional) if lanes]
    if not found:
        return None
    values, *more = call.result if isinstance(call.result, tuple) else [call.result]
    if values.dtype.kind == "f" and (values % 1 > 0).any():
        attach(values, fits.statistic(call.site, f"{call.name}()", found))
    elif call.name != "unique" and (mask := arrays.mask_behind(call.data, None)):
        attach(values, L.influence(L.take(mask, values)) if call.name != "union1d" else L.latest(mask))
    if call.kwargs.get("return_counts"):
        attach(more[-1], fits.statistic(call.site, "unique()", found))
    if call.kwargs.get("return_inverse"):
        attach(more[bool(call.kwargs.get("return_index"))], found[0])
    return None
