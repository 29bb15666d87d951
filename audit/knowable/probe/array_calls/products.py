"""Matrix products, and the calls that are such products under other names."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import arithmetic, arrays, claims, decisions, fits, lineage, shadows
from .. import lanes as L
from ..calls import Call
from ..lanes import BLANK, MARK, Lanes
from ..shadows import NOT_HANDLED, Entry, attach, lanes_of, shape_of
from .summaries import reduced

_LONGEST_WINDOW = 50


def product(call: Call) -> Any:
    if call.name == "einsum":
        return _einsum(call)
    left, right = call.arguments[:2]
    a, b = lanes_of(left) or BLANK, lanes_of(right) or BLANK
    if a is BLANK is b:
        return None
    if call.name == "outer":
        a, b = arrays.flattened(left), arrays.flattened(right)
    elif call.name == "cdist" or (call.name == "inner" and len(shape_of(right[0])) > 1):
        a, b = L.latest(a, -1), L.latest(b, -1)
    elif call.name == "tensordot" and call.value(2, "axes", 2) != 1:
        return attach(call.result, fits.statistic(call.site, "tensordot()", [a, b]))
    else:
        return matrix_product(call.site, left, right, call.result)
    ndim = len(shape_of(call.result))
    return attach(call.result, L.combine(arrays.by_row(a, ndim), L.with_dimensions(b, ndim)))


def _einsum(call: Call) -> Any:
    subscripts, operands = str(call.args[0]).replace(" ", ""), call.positional[1:]
    given, arrow, kept = subscripts.partition("->")
    terms = given.split(",")
    if "." in given or len(terms) != len(operands) or any(len(set(term)) < len(term) for term in terms):
        return NOT_HANDLED
    kept = kept if arrow else "".join(sorted(letter for letter in given if letter != "," and given.count(letter) == 1))
    letters = kept + "".join(sorted(set("".join(terms)) - set(kept)))
    made = BLANK
    for term, entry in zip(terms, operands):
        order = sorted(range(len(term)), key=[letters.index(letter) for letter in term].__getitem__)
        room = tuple(slice(None) if letter in term else None for letter in letters)
        lanes = L.moved(lanes_of(entry) or BLANK, lambda lane, o=order, r=room: lane.transpose(o)[r])  # type: ignore[misc]
        made = lanes if made is BLANK else arithmetic.on_cells(call.site, "multiply", made, lanes)
    summed = tuple(range(len(kept), len(letters)))
    if made is BLANK or not summed:
        return None if made is BLANK else attach(call.result, made)
    rows = made[L.ROW]
    if type(rows) is not int and rows.size == np.prod(rows.shape[len(kept) :]) > 1:  # a sum over time
        return attach(call.result, fits.statistic(call.site, "einsum()", [made], "total"))
    return attach(call.result, reduced(call.site, "einsum()", made, len(letters), summed, "total"))


def _is_coefficients(lanes: Lanes) -> bool:
    found = lineage.LINEAGES[L.whole_mark(lanes[MARK])]
    return not found.direct and any(lineage.FITS[fit]["role"] == "model" for fit in found.fits)


def _profit(site: int, a: Lanes, b: Lanes) -> Lanes | None:
    """Positions times returns, summed."""
    has_returns = any(claims.is_change(L.typical(x[L.MEANING])) for x in (a, b))
    if not has_returns or _is_coefficients(a) or _is_coefficients(b):
        return None
    terms = arithmetic.on_cells(site, "multiply", a, b)
    if not lineage.LINEAGES[L.whole_mark(terms[MARK])].stakes:
        return None
    is_one_day = np.ptp(terms[L.ROW]) == 0
    return L.latest(terms) if is_one_day else fits.statistic(site, "a sum of products", [terms], "total")


def _sums_over_rows(a: Lanes, b: Lanes, axis_of_b: int) -> bool:
    """As in the normal equations."""

    def spans(rows: Any, axis: int) -> bool:
        return type(rows) is not int and rows.shape[axis] > 1 and bool(np.ptp(rows, axis=axis).any())

    if not spans(b[L.ROW], axis_of_b) or _is_coefficients(b):
        return False
    rows = a[L.ROW]
    keeps_rows = type(rows) is not int and rows.size > rows.shape[-1]
    return spans(rows, -1) or (not keeps_rows and L.top(a[L.KNOWN]) != L.NEVER)


def matrix_product(site: int, left: Entry, right: Entry, result: Any) -> Any:
    a, b = lanes_of(left) or BLANK, lanes_of(right) or BLANK
    if a is BLANK is b:
        return None
    shapes, ndim = (shape_of(left[0]), shape_of(right[0])), len(shape_of(result))
    if not all(shapes):
        return arrays.elementwise(site, "multiply", [left, right], result)
    if len(shapes[0]) == len(shapes[1]) == 1 and (profit := _profit(site, a, b)):
        return attach(result, profit)
    axis = -2 if len(shapes[1]) > 1 else -1
    if (len(shapes[0]) > 1 or shapes[0][0] > _LONGEST_WINDOW) and _sums_over_rows(a, b, axis):
        return attach(result, fits.statistic(site, "a matrix product", [a, b], role="model"))
    rows, weights = L.latest(a, -1), L.latest(b, axis)
    if len(shapes[0]) > 1 and len(shapes[1]) > 1:
        rows = L.moved(rows, lambda lane: lane[..., None])
        weights = L.moved(weights, lambda lane: np.expand_dims(lane, -2))
    is_column = ndim <= 1 or shape_of(result)[1:] == (1,)
    if ndim <= 1 and _is_coefficients(a) and not _is_coefficients(b):
        rows, weights = weights, rows
    if is_column and _is_coefficients(weights) and lineage.LINEAGES[L.whole_mark(rows[MARK])].direct:
        count = (*shape_of(result), 1)[0]
        forecasts = decisions.forecast(site, "the coefficients", [L.moved(rows, np.ravel)], L.latest(weights), count)
        return attach(result, arrays.by_row(forecasts, ndim) if ndim else forecasts)
    if ndim:
        weights = arithmetic.as_parameter(weights)
    return shadows.attach(result, arithmetic.on_cells(site, "multiply" if is_column else "other", rows, weights))
