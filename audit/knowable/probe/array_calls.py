"""Table entries on anything that `np.asarray` accepts: numpy's own calls, scipy's, TA-Lib's and the like."""

from __future__ import annotations

import copy
from typing import Any, Callable

import numpy as np

from . import arithmetic, arrays, columns, decisions, fits, lineage, shadows, streams
from . import lanes as L
from .calls import Call, Handler, replaying
from .lanes import BLANK, Lanes
from .shadows import NOT_HANDLED, Entry, Items, attach, kind_of, lanes_of, shape_of

OPERATORS = {
    **dict.fromkeys(["add", "radd"], "add"),
    **dict.fromkeys(["subtract", "sub", "rsub"], "subtract"),
    **dict.fromkeys(["multiply", "mul", "rmul"], "multiply"),
    **dict.fromkeys(["divide", "true_divide", "div", "rdiv", "truediv", "rtruediv"], "divide"),
}


def handler_for(call: Call) -> Handler | None:
    if call.is_method and kind_of(call.receiver[0]) is arrays.ARRAY:
        call.positional.insert(0, call.receiver)  # the table counts the array as the first argument
        call.receiver = (None, None)
    call.is_method = False
    if call.spec.does == "select" and (call.spec.shuffle or call.name in ("shuffle", "permutation", "choice")):
        return random_rows
    return _HANDLERS.get(call.spec.does)


def _traced(handler: Callable[[Call, Lanes], Any]) -> Handler:
    def handle(call: Call) -> Any:
        lanes = lanes_of(call.data)
        if lanes is None:
            return attach(call.result, shadows.merge(map(shadows.summary, call.arguments)))
        return handler(call, lanes)

    return handle


def _axis(call: Call) -> Any:
    axis = call.field("axis")[0]
    if axis is None and call.package == "numpy" and hasattr(call.data[0], "columns") and shape_of(call.result):
        return 0
    return axis if shape_of(call.data[0]) else None


@_traced
def _copy(call: Call, lanes: Lanes) -> Any:
    if call.result is call.data[0]:
        return call.data[1]
    if call.name == "item" and len(call.positional) > 1:
        return L.moved(lanes, lambda lane: L.spread(lane, shape_of(call.data[0])).item(*call.args))
    return arrays.attach_view(call.result, call.data[0], arrays.fitted_to(lanes, shape_of(call.result)))


def row_wise(call: Call) -> Any:
    name, result = call.name, call.result
    operands = [entry for keyword, entry in [*enumerate(call.positional), *call.keywords.items()] if keyword != "out"]
    if name == "where" and len(operands) == 1:
        return _positions(call)
    if name in ("where", "select"):
        return _where(call)
    if name == "polyval" and shadows.summary(operands[0]):
        inputs, model = shadows.parts_of(operands[1]), shadows.summary(operands[0]) or BLANK
        return attach(result, decisions.forecast(call.site, "polyval()", inputs, model, (*shape_of(result), 1)[0]))
    if name in ("polyval", "interp", "searchsorted", "digitize", "isin"):
        own = 1 if name in ("polyval", "searchsorted") else 0
        table = [lanes for number, entry in enumerate(operands) if number != own and (lanes := lanes_of(entry))]
        read = fits.statistic(call.site, f"{name}()", table) if table else None
        operands = [operands[own], (0, read)]
    operator = OPERATORS.get(name) or call.spec.yields or "other"
    place = kind_of(result).operate(call.site, operator, operands, result) if hasattr(result, "index") else NOT_HANDLED
    return arrays.elementwise(call.site, operator, operands, result) if place is NOT_HANDLED else place


def _where(call: Call) -> Any:
    shape = shape_of(call.result)
    if call.name == "where":
        cases, otherwise = [(call.positional[0], call.positional[1])], call.positional[2]
    else:
        lists = (
            streams.entries_of(call.site, call.entry(n, name)) for n, name in enumerate(["condlist", "choicelist"])
        )
        cases, otherwise = list(zip(*lists)), call.entry(2, "default")
    lanes = arrays.aligned(otherwise, shape)
    for condition, choice in reversed(cases):
        mask = np.asarray(condition[0], dtype=bool)
        mask = mask.reshape((1,) * (len(shape) - mask.ndim) + mask.shape)
        lanes = arithmetic.chosen_by(
            call.site, mask, arrays.aligned(condition, shape), arrays.aligned(choice, shape), lanes
        )
    return None if lanes is BLANK else attach(call.result, lanes)


def _positions(call: Call) -> Any:
    lanes, mask = lanes_of(call.data), np.asarray(call.data[0], dtype=bool)
    if lanes is not None:
        chosen = L.moved(lanes, lambda lane: L.spread(lane, mask.shape)[mask])
        for positions in call.result if isinstance(call.result, tuple) else [call.result]:
            attach(positions, arrays.by_row(chosen, positions.ndim))
    return None


@_traced
def _mix_columns(call: Call, lanes: Lanes) -> Any:
    rows = L.combine_all(shadows.parts_of(call.data))
    return attach(call.result, L.through(arrays.by_row(rows, len(shape_of(call.result))), call.step("compute")))


def _replay(call: Call, stand_in: Any) -> Any:
    """The same call on other data."""
    owner = getattr(call.function, "__self__", None)
    if isinstance(owner, np.ndarray):
        return getattr(stand_in, call.name)(*call.args, **call.kwargs)
    keyword = None if call.args else next(iter(call.kwargs))
    kwargs = {name: value for name, value in call.kwargs.items() if name not in (keyword, "out", "dtype")}
    return call.function(stand_in, *call.args[1:], **kwargs)


@_traced
def _move(call: Call, lanes: Lanes) -> Any:
    if call.name in ("nonzero", "flatnonzero", "argwhere"):
        return _positions(call)
    value, result = call.data[0], call.result
    shape = shape_of(value)
    lanes = L.through(L.combine(lanes, call.parameters_read(call.data)), call.step("read"))
    if call.name == "sliding_window_view":
        columns.note_sequence(lanes)
    if call.name == "compress":
        return NOT_HANDLED
    if isinstance(result, (list, tuple)) or call.name in ("pad", "diag"):
        # Some results are not cells of the input, so move numbered cells and see where they land.
        numbers = _replay(call, np.arange(1, np.prod(shape, dtype=int) + 1).reshape(shape))
        flat = L.moved(lanes, lambda lane: L.spread(lane, shape).ravel())
        for piece, positions in zip(result, numbers) if isinstance(result, (list, tuple)) else [(result, numbers)]:
            attach(piece, L.take(flat, np.clip(positions - 1, -1, np.prod(shape) - 1)))
        return None
    if call.name in ("reshape", "expand_dims", "squeeze") and shape and shape[:1] == shape_of(result)[:1]:
        if all(type(lane) is int or lane.size == len(lane) for lane in lanes):
            return arrays.attach_view(result, value, arrays.by_row(lanes, len(shape_of(result))))
    return arrays.attach_view(result, value, L.moved(lanes, lambda lane: _replay(call, L.spread(lane, shape))))


def random_rows(call: Call) -> Any:
    """Draw the same rows first, from a copy of the generator."""
    given = [entry for entry in (call.positional if call.package == "sklearn" else [call.data]) if shape_of(entry[0])]
    if not given or not any(map(lanes_of, given)):
        yield
        return None if given or call.result is None else attach(call.result, L.through(BLANK, call.step("shuffle")))
    positions = np.arange(len(given[0][0]))
    with replaying():
        owner = getattr(call.function, "__self__", None)
        function = call.function if owner is None else getattr(copy.deepcopy(owner), call.name)
        rest = call.args[len(given) :]
        drawn = function(positions, *rest, **copy.deepcopy(call.kwargs))
    snapshots = [kind_of(value).rows_taker((value, place)) for value, place in given]
    yield
    positions = positions if drawn is None else drawn
    results = [given[0][0]] if call.result is None else call.result if len(given) > 1 else [call.result]
    step = call.step("copies" if len(np.unique(positions)) < np.size(positions) else "shuffle")
    places = Items(take(result, positions, step) for take, result in zip(snapshots, results))
    return places[0] if len(given) == 1 else None


def _concat(call: Call) -> Any:
    name = call.name
    pieces = call.positional[:1] + [call.entry(2 if name == "insert" else 1, "values")]
    if name not in ("append", "insert"):
        pieces = streams.entries_of(call.site, call.data)
    found = [lanes_of(piece) for piece in pieces]
    if not any(found):
        return None
    shapes = [shape_of(value) for value, _ in pieces]
    shape = shape_of(call.result)
    if name in ("concatenate", "vstack", "hstack", "column_stack") and all(len(each) == len(shape) for each in shapes):
        axis = call.value(1, "axis", 0) if name == "concatenate" else int(name != "vstack" and len(shape) > 1)
        if axis is not None:
            return attach(call.result, L.concatenate([lanes or BLANK for lanes in found], shapes, axis))
    result = []
    for group in zip(*(lanes or BLANK for lanes in found)):
        if all(type(lane) is int for lane in group) and len(set(group)) == 1:
            result.append(group[0])
            continue
        full = [L.spread(lane, each) for lane, each in zip(group, shapes)]
        if name in ("append", "insert"):
            middle = [call.value(1, "obj")] if name == "insert" else []
            result.append(call.function(full[0], *middle, full[1], axis=call.value(2 + len(middle), "axis")))
        else:
            result.append(_replay(call, full))
    return attach(call.result, tuple(result))


@_traced
def _shift(call: Call, lanes: Lanes) -> Any:
    shape, amount, axis = shape_of(call.data[0]), call.field("amount")[0], _axis(call)
    columns.note_sequence(lanes)
    if call.spec.yields != "change":
        rolled = L.moved(lanes, lambda lane: _replay(call, L.spread(lane, shape)))
        step = call.step("shift", f"roll({amount})", "forward_offset")
        return attach(call.result, L.through(L.edit(rolled, row=lanes[L.ROW], identity=lanes[L.IDENTITY]), step))
    pieces = [entry for entry in (call.keywords.get("prepend"), call.data, call.keywords.get("append")) if entry]
    if len(pieces) > 1:
        edge = tuple(1 if n == axis % len(shape) else size for n, size in enumerate(shape))
        shapes = [shape_of(value) or edge for value, _ in pieces]
        lanes = L.concatenate([arrays.fitted_to(lanes_of(e) or BLANK, s) for e, s in zip(pieces, shapes)], shapes, axis)
    for _ in range(amount):
        own, other = (
            L.moved(
                lanes,
                lambda lane, cut=cut: (
                    lane if lane.shape[axis] == 1 else np.moveaxis(np.moveaxis(lane, axis, 0)[cut], 0, axis)
                ),
            )  # type: ignore[misc]
            for cut in (slice(1, None), slice(None, -1))
        )
        lanes = arithmetic.change_from(call.step("shift"), own, other, forward=False)
    return attach(call.result, lanes)


def _window(call: Call) -> Any:
    data, step = call.data, call.step("window")
    if call.name == "gradient":
        before = after = 1
    else:
        data, kernel = sorted(call.arguments[:2], key=lambda entry: -len(entry[0]))
        mode, width = call.value(2, "mode", "full" if call.name == "convolve" else "valid"), len(kernel[0])
        after = {"full": 0, "same": (width - 1) // 2, "valid": width - 1}[mode]
        before = width - 1 - after
    lanes = lanes_of(data)
    if lanes is None or len(shape_of(data[0])) != 1:
        return NOT_HANDLED
    columns.note_sequence(lanes)
    positions = np.arange(len(call.result))
    result = L.windowed(lanes, positions - before, positions + after)
    if after and len(call.result) == len(data[0]):
        result = L.edit(result, row=lanes[L.ROW], identity=lanes[L.IDENTITY])
        step = call.step("window", cause=call.spec.cause)
    return attach(call.result, arithmetic.over_window(step, L.combine(result, call.parameters_read(data)), None))


def _series_inputs(call: Call) -> list[Entry]:
    """The data, and the other arguments that are as long, such as the highs and lows beside the closes."""
    shape = shape_of(call.data[0])
    return [call.data, *(e for e in call.arguments if e is not call.data and shape_of(e[0]) == shape)]


def _each_result(call: Call, lanes: Lanes) -> Any:
    if not isinstance(call.result, (tuple, list)):
        return attach(call.result, lanes)
    for piece in call.result:
        attach(piece, lanes)
    return None


def _prefix(call: Call) -> Any:
    inputs, axis = _series_inputs(call), _axis(call) if call.spec.axis else 0
    lanes = L.combine_all(lanes_of(entry) or BLANK for entry in inputs)
    if lanes is BLANK:
        return None
    shape = shape_of(call.data[0])
    if axis is None:
        lanes, axis = L.moved(lanes, lambda lane: L.spread(lane, shape).ravel()), 0
    elif len(shape) > len(shape_of(call.result[0] if isinstance(call.result, (tuple, list)) else call.result)):
        lanes = L.combine_all(shadows.parts_of(call.data))
    if call.package != "numpy":
        columns.note_sequence(lanes)
    result = L.edit(L.running(lanes, axis), row=lanes[L.ROW], identity=lanes[L.IDENTITY])
    result = arithmetic.accumulated(call.site, result, call.spec.yields, f"{call.name}()")
    return _each_result(call, L.combine(result, call.parameters_read(*inputs)))


def along_whole(call: Call, lanes: Lanes, axis: Any) -> Lanes:
    """Each result reads every cell along the axis, and still stands for its own row."""
    rows = lanes[L.ROW]
    if call.spec.cause:
        columns.note_sequence(lanes)
        read = L.latest(lanes, axis, keepdims=True) if axis is not None else L.latest(lanes)
        step = call.step("window", cause=call.spec.cause)
        return arithmetic.over_window(step, L.edit(read, row=rows, identity=lanes[L.IDENTITY]), None)
    if axis is not None and (type(rows) is int or (rows.ndim > 1 and axis % rows.ndim)):
        result = L.latest(lanes, axis, keepdims=True)
    else:
        learned = fits.statistic(call.site, f"{call.name}()", [lanes])
        result = L.combine(lanes, arithmetic.as_parameter(learned))
    return L.edit(result, meaning=L.SIGNAL) if call.spec.yields else result


@_traced
def _whole(call: Call, lanes: Lanes) -> Any:
    axis = _axis(call)
    if call.name in ("sort", "argsort") and len(shape_of(call.data[0])) == 1:
        result = fits.statistic(call.site, f"{call.name}()", [lanes])
    else:
        result = L.combine(along_whole(call, lanes, axis), call.parameters_read(call.data))
    if call.result is None:
        return attach(call.data[0], result)
    if not shape_of(call.result):
        shadows.row_results.keep(call.result, (result, len(call.data[0])))
    return _each_result(call, result)


def reduced(
    site: int, name: str, lanes: Lanes, ndim: int, axis: Any, yields: str | None, keepdims: bool = False
) -> Lanes:
    axes = range(ndim) if axis is None else [each % ndim for each in np.atleast_1d(axis)]
    if 0 not in axes:
        result = L.latest(lanes, tuple(axes), keepdims)
        if yields == "total":
            return result
        across = arithmetic.over_window(lineage.step(site, "compute", name), result, None)
        return L.edit(across, meaning=L.SIGNAL) if yields == "choice" else across
    learned = fits.statistic(site, name, [lanes], yields)
    if len(axes) == ndim:
        return learned
    by_column = L.latest(lanes, tuple(axes), keepdims)
    return L.edit(learned, known=by_column[L.KNOWN], due=by_column[L.DUE])


def _reduce(call: Call) -> Any:
    found = [(entry, lanes) for entry in call.arguments if (lanes := lanes_of(entry))]
    if not found:
        return None
    name, yields = f"{call.name}()", call.spec.yields
    if call.spec.axis and found[0][0] is call.data and shape_of(call.data[0]):
        ndim, keepdims = len(shape_of(call.data[0])), call.kwargs.get("keepdims", False)
        result = reduced(call.site, name, found[0][1], ndim, _axis(call), yields, keepdims)
        return attach(call.result, L.combine(result, call.parameters_read(call.data)))
    return attach(call.result, fits.statistic(call.site, name, [lanes for _, lanes in found], yields))


def _product(call: Call) -> Any:
    left, right = call.arguments[:2]
    if call.name == "outer":
        a, b = (L.moved(lanes_of(entry) or BLANK, np.ravel) for entry in (left, right))
        return attach(call.result, L.combine(arrays.by_row(a, 2), L.with_dimensions(b, 2)))
    return arrays.product(call.site, left, right, call.result)


def _apply(call: Call) -> Any:
    """A function along an axis, or an optimiser's objective: the result knows all that the function's results did."""
    call.returns = []
    yield
    returned = shadows.merge(map(shadows.summary, call.returns))
    lanes = lanes_of(call.data) if call.spec.axis else None
    if lanes is None:
        read = shadows.merge([returned, *map(shadows.summary, call.arguments)])
        return attach(call.result, read and L.edit(L.influence(read), meaning=L.LEVEL))
    ndim = len(shape_of(call.data[0]))
    result = reduced(call.site, f"{call.name}()", lanes, ndim, _axis(call), None, len(shape_of(call.result)) == ndim)
    return attach(call.result, L.combine(result, L.influence(returned or BLANK)))


@_traced
def _categories(call: Call, lanes: Lanes) -> Any:
    if call.kwargs.get("return_counts"):
        attach(call.result[-1], fits.statistic(call.site, "unique()", [lanes]))
    if call.kwargs.get("return_inverse"):
        attach(call.result[1 + bool(call.kwargs.get("return_index"))], lanes)
    return None


_HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(["select", "reshape"], _move),
    "copy": _copy,
    "row_wise": row_wise,
    "mix_columns": _mix_columns,
    "concat": _concat,
    "shift": _shift,
    "window": _window,
    "prefix": _prefix,
    "whole": _whole,
    "reduce": _reduce,
    "product": _product,
    "apply": _apply,
    "categories": _categories,
}
