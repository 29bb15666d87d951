"""`group_by`, `group_by_dynamic` and `rolling`: one row for each group, period or window."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
import polars as pl

from .. import arithmetic, columns
from .. import lanes as L
from ..lanes import BLANK, MARK, ROW, Lanes
from . import joins, summaries
from .expressions import Scope, method_spec, yields_of
from .layouts import Cells, Layout, telling
from .operations import Operand, Operation, constant, trees
from .steps import chosen, declare, outputs
from .table import (
    NUMBER,
    Table,
    Unfollowed,
    as_positions,
    inverse_of,
    keep,
    located,
    lost,
    table_of,
)


class Grouping:
    """A table's rows in the groups that `opener` asked for."""

    def __init__(self, opener: Operation) -> None:
        if opener.name == "having":
            raise Unfollowed(opener.label)
        self.opener, self.table = opener, opener.operands[0].table
        scope = Scope(opener, self.table)
        if opener.name == "group_by":
            given = opener.positional
            named = {name: operand for name, operand in opener.keywords.items() if name != "maintain_order"}
        else:
            by = opener.get(None, "group_by")
            given, named = [] if by.value is None else [by], {}
        self.keys = outputs(scope, given, named)
        self.layout, _ = scope.grouped_by([*given, *named.values()])
        self.told = telling([key.lanes for key in self.keys.values()])

    def key_values(self, **more: Cells) -> Any:
        return pl.DataFrame({name: key.values() for name, key in {**self.keys, **more}.items()})

    def members(self, key: Any) -> Any:
        """The positions of the rows in the group with this key."""
        heads = self.key_values()[self.layout.ends(last=False)]
        return np.flatnonzero(self.layout.labels == located(pl.DataFrame([key], heads.schema, orient="row"), heads)[0])

    def outcome(self, operation: Operation) -> Any:
        if operation.result is not None:
            return operation.result
        in_order = {"maintain_order": True} if self.opener.name == "group_by" else {}
        return operation.on(self.opener.on(self.table.data, **in_order))


def aggregate(operation: Operation) -> Table:
    opener = operation.operands[0].tree
    if opener is None:
        raise Unfollowed("groups from code that is not followed")
    grouping = Grouping(opener)
    if operation.name in ("head", "tail"):
        result = _ends(operation, grouping)
    elif operation.name == "map_groups":
        result = _mapped(operation, grouping)
    else:
        result = _of_groups(operation, grouping) if opener.name == "group_by" else _of_windows(operation, grouping)
        declare(operation, result, [name for name in result.columns if name not in grouping.table.columns])
    result.in_any_order |= operation.result is None
    return result


def _aggregates(operation: Operation) -> tuple[list[Operand], dict[str, Operand]]:
    """The arguments of `agg`, or of the `agg` that a method such as `mean` is short for."""
    if operation.name == "agg":
        return operation.positional, operation.keywords
    if operation.name == "len":
        return [], {operation.value(0, "name") or "len": constant(pl.len())}
    expression, spec = operation.on(pl.all()), method_spec(operation.name)
    trees.keep(expression, Operation(operation.site, operation.name, spec, constant(pl.all()), [], operation.keywords))
    return [constant(expression)], {}


def _aggregated(operation: Operation, scope: Scope, keys: dict[str, Lanes]) -> tuple[Lanes, dict[str, Lanes]]:
    """The rows and the columns of a table with one row for each of the scope's groups."""
    layout, table = scope.layout, scope.table
    found = {}
    for name, cells in outputs(scope, *_aggregates(operation)).items():
        read = L.latest(cells.lanes)
        found[name] = cells.lanes if cells.layout is None else lost(operation.site, "a list for each group", read)
    rows = L.grouped(table.rows, layout.codes, layout.count, layout.memo)
    at_one_time = type(rows[ROW]) is not int and np.array_equal(rows[ROW][layout.codes], table.rows[ROW])
    firsts = layout.ends(last=False)
    keys = {name: L.take(lanes, firsts) for name, lanes in keys.items()}
    return rows if at_one_time or layout.are_periods else BLANK, {**keys, **found}


def _of_groups(operation: Operation, grouping: Grouping) -> Table:
    layout, data = grouping.layout, grouping.outcome(operation)
    scope = Scope(operation, grouping.table, layout, grouping.told)
    scope.hidden = list(grouping.keys)
    rows, found = _aggregated(operation, scope, {name: key.lanes for name, key in grouping.keys.items()})
    order = located(data.select(scope.hidden), grouping.key_values()[layout.ends(last=False)])
    return Table(rows, {name: found[name] for name in data.columns}, layout.count, lambda: None).take(
        order, lambda: data
    )


def _of_windows(operation: Operation, grouping: Grouping) -> Table:
    opener, table, data = grouping.opener, grouping.table, grouping.outcome(operation)
    ((time, clock),) = outputs(Scope(opener, table), [opener.get(0, "index_column")], {}).items()
    columns.note_order(L.whole_mark(clock.lanes[MARK]))
    order, names = grouping.layout.in_time_order(clock.values()), [*grouping.keys, time]
    numbered = table.data.with_columns(pl.Series(NUMBER, inverse_of(order)))
    bounds = opener.on(numbered).agg(pl.col(NUMBER).min().alias("first@"), pl.col(NUMBER).max().alias("last@"))
    bounds = bounds[located(data.select(names), bounds.select(names))]
    first, last = np.maximum(as_positions(bounds["first@"]), 0), as_positions(bounds["last@"])
    keys = {**{name: key.lanes for name, key in grouping.keys.items()}, time: clock.lanes}
    sizes = last - first + 1
    if opener.name == "group_by_dynamic" and sizes.sum() == table.length == len(np.unique(_expanded(first, sizes))):
        codes = np.empty(table.length, np.int64)
        codes[order[_expanded(first, sizes)]] = np.repeat(np.arange(len(sizes)), sizes)
        layout = Layout(table.rows, table.length, codes, len(sizes))
        layout.are_periods = True
        scope = Scope(operation, table, layout, grouping.told)
        scope.hidden = names
        rows, found = _aggregated(operation, scope, keys)
    else:
        own = order[last]
        if opener.name == "rolling":
            own = located(data.select(names), grouping.key_values(**{time: clock}))
        rows, found = L.take(table.rows, own), {name: L.take(lanes, own) for name, lanes in keys.items()}
        stamps = clock.values().to_physical().to_numpy()
        ahead = bool(((stamps[order[last]] > stamps[own]) & (last >= 0)).any())
        found.update(
            _overlapping(operation, grouping, names, ahead, lambda x: L.windowed(L.take(x, order), first, last))
        )
    return Table(rows, {name: found.get(name, found[time]) for name in data.columns}, len(data), lambda: data)


def _expanded(first: Any, sizes: Any) -> Any:
    return np.repeat(first - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())


def _overlapping(
    operation: Operation, grouping: Grouping, keys: list[str], ahead: bool, reach: Callable[[Lanes], Lanes]
) -> dict[str, Lanes]:
    """Where windows share rows, each aggregate is taken to read all of its window."""
    scope, opener = Scope(operation, grouping.table, keys=grouping.told), grouping.opener
    scope.hidden = keys
    cause = "centred_window" if ahead else None if opener.name == "rolling" else "unfinished_period"
    positional, keywords = _aggregates(operation)
    given = [(name, each) for operand in positional for each in operand.spread() for name in scope.names_of(each.value)]
    return {
        name: arithmetic.over_window(opener.step("window", cause=cause), reach(scope.read_by(each)), yields_of(each))
        for name, each in [*given, *keywords.items()]
    }


def _ends(operation: Operation, grouping: Grouping) -> Table:
    table, layout, count = grouping.table, grouping.layout, operation.value(0, "n", 5)
    runs = layout.runs
    inward = runs.positions - runs.first if operation.name == "head" else runs.last - runs.positions
    positions = runs.arranged(runs.positions)[inward < count]
    chooser = L.combine_all([grouping.told, summaries.by_ranking(operation, layout), operation.parameters()])
    found = {**{name: key.lanes for name, key in grouping.keys.items()}, **table.columns}
    data = table.data.with_columns(grouping.key_values()).select(list(found))
    result = chosen(operation.site, table.holding(found, lambda: data), positions, chooser)
    result.in_any_order = True
    return result


def _mapped(operation: Operation, grouping: Grouping) -> Table:
    recorder, table = operation.value(0, "function"), grouping.table.influenced(grouping.told)
    groups = [table.take(rows) for rows in grouping.layout.members()]
    recorder.expect(groups)
    if grouping.opener.name != "group_by" or not recorder.was_shown(groups):
        raise Unfollowed(operation.label)
    pieces = [table_of(*recorder.answer_for(group.data)) for group in groups]
    result = joins.end_to_end(pieces, lambda: pl.concat([piece.data for piece in pieces]))
    result.in_any_order = True
    return result


def items(opener: Operation) -> Callable[[Any], Any]:
    """Iteration over a group-by: each item is a key and its rows."""
    table = opener.operands[0].table
    grouping = Grouping(opener) if opener.name == "group_by" else None
    table = table.influenced(grouping.told) if grouping else table

    def next_place(pair: Any) -> Any:
        key, group = pair
        keep(group, table.take(grouping.members(key) if grouping else located(group, table.data)))

    return next_place


def partition(operation: Operation, table: Table, result: Any) -> None:
    layout, keys = Scope(operation, table).grouped_by(operation.positional or [operation.get(None, "by")])
    table = table.influenced(telling([key.lanes for key in keys]))
    parts = list(result.values() if isinstance(result, dict) else result)
    in_order = operation.value(None, "maintain_order", True)
    for part, rows in zip(parts, layout.members()):
        own = table.holding({name: table.columns[name] for name in part.columns})
        keep(part, own.take(rows if in_order else located(part, table.data.select(part.columns))))
