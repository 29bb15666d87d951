"""Putting tables together and changing their shape, by doing the same to numbered rows."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable

import numpy as np
import polars as pl

from .. import fits, ticks
from .. import lanes as L
from ..lanes import BLANK, IDENTITY, ROW, Lanes
from ..ticks import FIRST_DATE, NEVER
from . import summaries
from .converting import columns_from, times_in
from .expressions import Scope
from .layouts import Layout, codes_of, telling
from .operations import Operand, Operation
from .table import NUMBER, Table, Unfollowed, as_positions, is_blank, is_traced, located

_LEFT, _RIGHT = "left position@", "right position@"


def concat(operation: Operation, table: Table | None = None) -> Table:
    given = operation.get(0, "items" if table is None else "other")
    pieces = [each.table for each in given.spread()]
    pieces = pieces if table is None else [table, *pieces]
    how = operation.value(None, "how", "vertical")

    def compute() -> Any:
        return pl.concat([piece.data for piece in pieces], how=how)

    if how.startswith("align"):
        return _aligned(operation, pieces, how)
    if how.startswith("horizontal"):
        result = _side_by_side(pieces, compute)
    else:
        result = end_to_end(pieces, compute, by_name=not isinstance(operation.result, pl.Series))
        identities = result.rows[IDENTITY]
        if type(identities) is not int and fits.row_set(identities)["count"] < (identities != NEVER).sum():
            result = result.through(operation.step("copies"))
    result.in_any_order = any(piece.in_any_order for piece in pieces)
    return result


def end_to_end(pieces: list[Table], compute: Callable[[], Any], by_name: bool = True) -> Table:
    shapes, memo = [(piece.length,) for piece in pieces], {}  # type: ignore[var-annotated]
    rows = L.concatenate([piece.rows for piece in pieces], shapes, memo=memo)
    if by_name:
        names = dict.fromkeys(name for piece in pieces for name in piece.columns)
        groups = {name: [piece.columns.get(name, piece.rows) for piece in pieces] for name in names}
    else:
        groups = {"": [lanes for piece in pieces for lanes in piece.columns.values()]}
    found = {name: L.concatenate(group, shapes, memo=memo) for name, group in groups.items()}
    return Table(BLANK if np.any(rows[ROW] == NEVER) else rows, found, sum(size for (size,) in shapes), compute)


def _side_by_side(pieces: list[Table], compute: Callable[[], Any]) -> Table:
    positions = np.arange(max(piece.length for piece in pieces))
    pieces = [
        x if x.length == len(positions) else x.take(np.where(positions < x.length, positions, -1)) for x in pieces
    ]
    rows = next((piece.rows for piece in pieces if not is_blank(piece.rows[ROW])), BLANK)
    return Table(rows, {name: x for piece in pieces for name, x in piece.columns.items()}, len(positions), compute)


def _aligned(operation: Operation, pieces: list[Table], how: str) -> Table:
    numbers = [f"{NUMBER}{number}" for number in range(len(pieces))]
    joined = pl.concat([piece.numbered(name) for piece, name in zip(pieces, numbers)], how=how)  # type: ignore[arg-type]
    rows, found = BLANK, {}  # type: ignore[var-annotated]
    for piece, name in zip(pieces, numbers):
        piece = piece.take(as_positions(joined[name])).through(operation.step("join"))
        rows = L.choose(np.asarray(rows[ROW] != NEVER), rows, piece.rows)
        found.update({label: L.combine(found.get(label, BLANK), lanes) for label, lanes in piece.columns.items()})
    return _replayed(rows, found, joined.drop(numbers))


def _replayed(rows: Lanes, found: dict[str, Lanes], data: Any) -> Table:
    table = Table(rows, {name: found[name] for name in data.columns}, len(data), lambda: data)
    table.in_any_order = True
    return table


def _keys(operation: Operation, table: Table, side: str) -> list[Lanes]:
    given = [operation.get(1, "on"), operation.get(None, f"{side}_on")]
    given += [operation.get(None, "by"), operation.get(None, f"by_{side}")]
    scope = Scope(operation, table)
    return [cells.along(scope.layout) for each in given for key in each.spread() for cells in scope.named(key)]


def join(operation: Operation, left: Table) -> Table:
    right, how = operation.get(0, "other").table, operation.value(2, "how", "inner")
    if operation.name == "join_where":
        raise Unfollowed(operation.label)
    kwargs = {name: value for name, value in operation.kwargs.items() if name not in ("other", "validate")}
    with operation.replaying():
        joined = getattr(left.numbered(_LEFT), operation.name)(right.numbered(_RIGHT), *operation.args[1:], **kwargs)
    positions, data = as_positions(joined[_LEFT]), joined.drop(_LEFT, _RIGHT, strict=False)
    told, right_told = telling(_keys(operation, left, "left")), telling(_keys(operation, right, "right"))
    ours, told = left.take(positions), L.take(told, positions)
    if _RIGHT not in joined.columns:  # a semi-join or an anti-join only filters
        ours = ours.influenced(L.combine(told, _survival(operation, L.latest(right_told))))
        return _replayed(ours.rows, ours.columns, data)
    matches = as_positions(joined[_RIGHT])
    ahead = operation.value(None, "strategy", "backward") != "backward"
    theirs = right.take(matches).through(operation.step("join", cause="forward_join" if ahead else None))
    theirs = theirs.influenced(told)
    if operation.name == "join" and how in ("inner", "right") and len(np.unique(positions)) < left.length:
        ours = ours.influenced(L.combine(told, _survival(operation, L.take(right_told, matches))))
    left_is_clock = L.top(ours.rows[ROW]) >= FIRST_DATE or L.top(theirs.rows[ROW]) < FIRST_DATE
    rows = L.choose((positions >= 0) & left_is_clock & np.asarray(ours.rows[ROW] != NEVER), ours.rows, theirs.rows)
    found, suffix = dict(ours.columns), operation.value(None, "suffix", "_right")
    for name, lanes in theirs.columns.items():
        if name in found and name + suffix in data.columns and name + suffix not in ours.columns:
            found[name + suffix] = lanes
        else:
            found[name] = L.choose(positions >= 0, found[name], lanes) if name in found else lanes
    return _replayed(rows, found, data)


def _survival(operation: Operation, keys: Lanes) -> Lanes:
    return L.through(keys, operation.step("filter", cause="survivorship")) if is_traced(keys) else BLANK


def upsample(operation: Operation, table: Table) -> Table:
    data, time = operation.on(table.numbered()), operation.value(0, "time_column")
    spread = table.take(as_positions(data[NUMBER]))
    rows = L.edit(spread.rows, row=ticks.of_stamps(times_in(data[time])))
    return _replayed(rows if L.top(table.rows[ROW]) >= FIRST_DATE else BLANK, spread.columns, data.drop(NUMBER))


def _names(table: Table, operand: Operand) -> list[str]:
    return [] if operand.value is None else list(table.data.lazy().select(operand.value).collect_schema())


def unpivot(operation: Operation, table: Table) -> Table:
    if operation.name == "melt":
        index, on = _names(table, operation.get(0, "id_vars")), _names(table, operation.get(1, "value_vars"))
    else:
        index, on = _names(table, operation.get(None, "index")), _names(table, operation.get(0, "on"))
    on = on or [name for name in table.columns if name not in index]
    variable, value = (
        operation.value(None, "variable_name") or "variable",
        operation.value(None, "value_name") or "value",
    )
    kept = {name: table.columns[name] for name in index}
    pieces = [table.holding({**kept, variable: BLANK, value: table.columns[name]}) for name in on]
    result = end_to_end(pieces, partial(operation.on, table.data))
    result.in_any_order = operation.result is None
    return result


def pivot(operation: Operation, table: Table) -> Table:
    on, index, values = (
        _names(table, operation.get(n, name)) for n, name in [(0, "on"), (None, "index"), (None, "values")]
    )
    index = index or [name for name in table.columns if name not in on + values]
    values = values or [name for name in table.columns if name not in on + index]
    lines = Layout(table.rows, table.length, codes_of(table.data.select(index)))
    cells = Layout(table.rows, table.length, codes_of(table.data.select(index + on)))
    told = telling([table.columns[name] for name in index + on])
    sources = [L.combine(table.columns[name], told) for name in values]
    if cells.count < table.length:
        yields = "total" if operation.value(None, "aggregate_function") in ("sum", "mean") else None
        sources = [summaries.summarised(operation.site, operation.label, lanes, cells, yields) for lanes in sources]
    flat = L.concatenate(sources, [(cells.count,)] * len(sources))
    numbered = table.data.with_columns(pl.Series(name, cells.codes + n * cells.count) for n, name in enumerate(values))
    with operation.replaying():
        numbers = numbered.pivot(*operation.args, **{**operation.kwargs, "aggregate_function": "first"})
    data, firsts = operation.outcome(table), lines.ends(last=False)
    numbers = numbers[located(data.select(index), numbers.select(index))]
    order = located(data.select(index), table.data.select(index)[firsts])
    rows = L.grouped(table.rows, lines.codes, lines.count)
    at_one_time = type(rows[ROW]) is not int and np.array_equal(rows[ROW][lines.codes], table.rows[ROW])
    found = {
        name: L.take(table.columns[name], firsts[order]) if name in index else L.take(flat, as_positions(numbers[name]))
        for name in data.columns
    }
    result = Table(L.take(rows, order) if at_one_time or lines.are_periods else BLANK, found, len(data), lambda: data)
    result.in_any_order = operation.result is None
    return result


def transpose(operation: Operation, table: Table) -> Table:
    result, header = operation.result, operation.value(None, "column_names")
    cells = table.holding(
        {name: x for name, x in table.columns.items() if not isinstance(header, str) or name != header}
    )
    found = columns_from(L.moved(cells.as_array(), np.transpose), (len(result), table.length))
    found = [BLANK] * (result.width - len(found)) + found
    return Table(BLANK, dict(zip(result.columns, found)), len(result), lambda: result)
