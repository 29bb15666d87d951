"""Calls that work cell by cell."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import arithmetic, arrays, decisions, fits, shadows, streams
from .. import lanes as L
from ..calls import NO_ENTRY, Call
from ..lanes import BLANK, Lanes
from ..shadows import NOT_HANDLED, Entry, attach, kind_of, lanes_of, shape_of
from .arguments import traced

OPERATORS = {
    **dict.fromkeys(["add", "radd"], "add"),
    **dict.fromkeys(["subtract", "sub", "rsub"], "subtract"),
    **dict.fromkeys(["multiply", "mul", "rmul"], "multiply"),
    **dict.fromkeys(["divide", "true_divide", "div", "rdiv", "truediv", "rtruediv"], "divide"),
    **dict.fromkeys(["eq", "ne", "equal", "not_equal"], "equal"),
}
WRITERS = ("copyto", "putmask", "place", "put", "at", "fill", "fill_diagonal")
# Calls that look each cell up in their other arguments, and the position of those cells.
_LOOK_UPS = {"polyval": 1, "searchsorted": 1, "interp": 0, "digitize": 0, "isin": 0}


@traced
def copy(call: Call, lanes: Lanes) -> Any:
    value, result = call.data[0], call.result
    if call.name == "item" and len(call.positional) > 1:
        return L.moved(lanes, lambda lane: L.spread(lane, shape_of(value)).item(*call.args))
    if call.name == "nan_to_num" and (filler := call.parameters_read(call.data)) is not BLANK:
        return attach(result, L.choose(np.isfinite(np.asarray(value)), lanes, L.combine(lanes, filler)))
    if result is value:
        return call.data[1]
    return arrays.attach_view(result, value, arrays.fitted_to(lanes, shape_of(result)))


def row_wise(call: Call) -> Any:
    name, result = call.name, call.result
    operands = call.positional + [entry for keyword, entry in call.keywords.items() if keyword != "out"]
    if name == "where" and len(operands) == 1:
        return positions(call)
    if name in ("where", "select", "choose"):
        return _where(call)
    if name == "polyval":
        return polynomial(call, *operands)
    if name in _LOOK_UPS:
        own = operands.pop(_LOOK_UPS[name])
        table = [lanes for lanes in map(lanes_of, operands) if lanes]
        operands = [own, (0, fits.statistic(call.site, f"{name}()", table) if table else None)]
    elif name == "full_like":
        operands = operands[1:]
    elif "where" in call.keywords and "out" in call.keywords:
        operands.append(call.keywords["out"])
    if parameters := shadows.objects.find(call.receiver[0]):  # of a distribution
        operands.append((0, parameters))
    return combined(call.site, OPERATORS.get(name) or call.spec.yields or "other", operands, result)


def combined(site: int, operator: str, operands: list[Entry], result: Any) -> Any:
    place = NOT_HANDLED if type(result) is tuple else kind_of(result).operate(site, operator, operands, result)
    return arrays.elementwise(site, operator, operands, result) if place is NOT_HANDLED else place


def polynomial(call: Call, coefficients: Entry, points: Entry) -> Any:
    model, result = shadows.summary(coefficients), call.result
    if model is None:
        return combined(call.site, "other", [points], result)
    count = (*shape_of(result), 1)[0]
    return attach(result, decisions.forecast(call.site, "polyval()", shadows.parts_of(points), model, count))


def _where(call: Call) -> Any:
    shape = shape_of(call.result)
    cases: list[tuple[Entry, Entry]]
    if call.name == "where":
        cases, otherwise = [(call.positional[0], call.positional[1])], call.positional[2]
    elif call.name == "choose":
        numbers, choices = call.positional[0], streams.entries_of(call.site, call.entry(1, "choices"))
        cases, otherwise = [(numbers, choice) for choice in choices], NO_ENTRY
    else:
        conditions = streams.entries_of(call.site, call.entry(0, "condlist"))
        choices = streams.entries_of(call.site, call.entry(1, "choicelist"))
        cases, otherwise = list(zip(conditions, choices)), call.entry(2, "default")
    lanes = arrays.aligned(otherwise, shape)
    for number, (condition, choice) in reversed(list(enumerate(cases))):
        mask = np.equal(condition[0], number) if call.name == "choose" else np.asarray(condition[0], dtype=bool)
        mask = np.reshape(np.asarray(mask), (1,) * (len(shape) - mask.ndim) + mask.shape)
        chooser, chosen = arrays.aligned(condition, shape), arrays.aligned(choice, shape)
        lanes = arithmetic.chosen_by(call.site, mask, chooser, chosen, lanes)
    return None if lanes is BLANK else attach(call.result, lanes)


def positions(call: Call) -> None:
    """Where a mask holds."""
    lanes, mask = lanes_of(call.data), np.asarray(call.data[0], dtype=bool)
    if lanes is not None:
        chosen = L.moved(lanes, lambda lane: L.spread(lane, mask.shape)[mask])
        for found in call.result if isinstance(call.result, tuple) else [call.result]:
            attach(found, arrays.by_row(chosen, found.ndim))
            arrays.masks.keep(found, (lanes, mask.shape))


@traced
def mix_columns(call: Call, lanes: Lanes) -> Any:
    rows = L.combine_all(shadows.parts_of(call.data))
    return attach(call.result, L.through(arrays.by_row(rows, len(shape_of(call.result))), call.step("compute")))


def write(call: Call) -> None:
    """Functions that store into their first argument."""
    name, target, value = call.name, call.positional[0], call.arguments[-1]
    array, key = target[0], call.arguments[1]
    if name in ("copyto", "fill", "putmask"):
        value = call.arguments[2 if name == "putmask" else 1]
        mask = key if name == "putmask" else call.keywords.get("where", (True, None))
        chooser, new, old = (arrays.aligned(entry, array.shape) for entry in (mask, value, target))
        where = np.broadcast_to(np.asarray(mask[0], dtype=bool), array.shape)
        arrays.write(array, ..., arithmetic.chosen_by(call.site, where, chooser, new, old))
    elif name == "fill_diagonal":
        arrays.ARRAY.set_item(call.site, target, ((np.arange(min(array.shape)),) * array.ndim, None), key)
    elif name == "at":
        old = arrays.indexed(lanes_of(target) or BLANK, array.shape, key[0])
        arrays.ARRAY.set_item(call.site, target, key, value)
        new = arrays.indexed(lanes_of(target) or BLANK, array.shape, key[0])
        if len(np.unique(key[0])) < np.size(key[0]):  # several values were added into one cell
            new = L.combine(new, shadows.summary(value) or BLANK)
        arrays.write(array, key[0], L.combine(old, new))
    else:
        arrays.ARRAY.set_item(call.site, (array.reshape(-1), None) if name == "put" else target, key, value)
