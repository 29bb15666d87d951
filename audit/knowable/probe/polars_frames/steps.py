"""Frame methods that compute columns, or that keep, drop and reorder rows. Eager and lazy frames share them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from .. import claims, columns, decisions, fits
from .. import lanes as L
from ..channel import settings
from ..lanes import BLANK, MARK, Lanes
from . import cellwise, summaries
from .converting import is_undated, retimed, with_dates
from .expressions import Scope, conditions_of, plain_cells
from .layouts import Cells, Context, Layout, is_calendar
from .operations import Operand, Operation, constant
from .table import NUMBER, Table, Unfollowed, as_mask, as_positions, is_blank, is_traced, located, placed

_CALENDAR_NAME = re.compile("date|time|year|month|week|day|period|step", re.IGNORECASE)
_SLICES = ("head", "tail", "limit", "slice", "first", "last")


def outputs(scope: Scope, positional: list[Operand], keywords: dict[str, Operand]) -> dict[str, Cells]:
    """The columns that the arguments of `select`, `with_columns` or `agg` make."""
    found = {}
    for operand in (each for given in positional for each in given.spread()):
        if isinstance(operand.value, Iterator):
            raise Unfollowed("expressions from an iterator")
        if isinstance(operand.value, pl.DataFrame):
            found.update(outputs(Scope(scope.call, operand.table), [constant(pl.all())], {}))
            continue
        names, made = scope.names_of(operand.value), scope.named(operand)
        if len(made) != len(names) and made:
            layout = cellwise.common_layout(made)
            made = [Cells(L.combine_all(cells.along(layout) for cells in made), layout, made[0].values)] * len(names)
        found.update(zip(names, made))
    for name, operand in keywords.items():
        found[name] = scope.named(operand)[0]
    return found


def declare(operation: Operation, table: Table, names: Any) -> None:
    for name in names:
        if name in settings["decisions"]:
            decisions.declared_rows(operation.site, name, [table.columns[name]], table.length)


def with_columns(operation: Operation, table: Table) -> Table:
    scope = Scope(operation, table)
    keywords = {} if operation.name == "hstack" else operation.keywords
    made = outputs(scope, operation.positional or [operation.get(None, "columns", [])] * (not keywords), keywords)
    keeps_all = not operation.name.startswith("select")
    layouts = [cells.layout for cells in made.values() if cells.layout is not None]
    whole = (keeps_all and table.columns) or any(each is scope.layout for each in layouts)
    layout = scope.layout if whole else cellwise.common_layout(list(made.values()))
    step = operation.step("store" if keeps_all else "columns")
    found = {name: cells.along(layout) for name, cells in made.items()}
    found = {name: L.through(lanes, step) if is_traced(lanes) else lanes for name, lanes in found.items()}
    rows, length = (BLANK, int(bool(made))) if layout is None else (layout.rows, layout.length)
    result = Table(rows, {**table.columns, **found} if keeps_all else found, length, partial(operation.outcome, table))
    if layout is scope.layout and keeps_all:
        result.ranking = table.ranking
        result.groupings = {keys: each for keys, each in table.groupings.items() if not set(keys) & set(made)}
    if is_undated(result):
        result = with_dates(result, (result.data[name] for name in made if not is_traced(found[name])))
    result.in_any_order = layout is not scope.layout and length > 1
    declare(operation, result, [name for name in made if keeps_all or name not in table.columns])
    return result


def insert_column(operation: Operation, table: Table) -> Table:
    """`insert_column` and `replace_column`, which only eager frames have."""
    scope = Scope(operation, table)
    made = outputs(scope, [operation.get(1, "column")], {})
    found = {**table.columns, **{name: cells.along(scope.layout) for name, cells in made.items()}}
    return table.holding({name: found[name] for name in operation.result.columns})


def each_column(operation: Operation, table: Table) -> Table:
    """A method of expressions, called on a whole frame."""
    scope, found = Scope(operation, table), {}
    layout: Layout | None = scope.layout
    for name, cells in zip(table.columns, scope.columns(constant(pl.all()))):
        context = Context(operation, cells, scope.layout, lambda operand: scope.columns(operand)[0])
        found[name], layout = cellwise.follow(context)
    rows, length = (BLANK, 1) if layout is None else (table.rows, table.length)
    return Table(rows, found, length, partial(operation.outcome, table))


def across(operation: Operation, table: Table) -> Table:
    lanes, _ = cellwise.across(operation, Scope(operation, table).columns(constant(pl.all())))
    return table.holding({operation.name: lanes})


def summary(operation: Operation, table: Table) -> Table:
    """`describe` and `corr`: every cell is a statistic of the whole."""
    learned = fits.statistic(operation.site, operation.label, list(table.columns.values()))
    return Table(
        BLANK, dict.fromkeys(operation.result.columns, learned), len(operation.result), lambda: operation.result
    )


def same_rows(operation: Operation, table: Table) -> Table:
    """Columns are renamed, dropped, cast, taken apart or numbered."""
    made = operation.on(table.data.lazy()) if operation.result is None else operation.result
    names = list(made.collect_schema())
    if operation.name == "rename":
        found = dict(zip(names, table.columns.values()))
    else:
        gone = {name: lanes for name, lanes in table.columns.items() if name not in names}
        found = {name: table.columns.get(name) or _made_from(name, gone) for name in names}
    result = table.holding(found, partial(operation.outcome, table))
    declare(operation, result, [name for name in names if name not in table.columns])
    return result


def _made_from(name: str, gone: dict[str, Lanes]) -> Lanes:
    return L.combine_all([lanes for old, lanes in gone.items() if name.startswith(old)] or gone.values())


def chosen(site: int, table: Table, positions: Any, chooser: Lanes) -> Table:
    """Rows that were kept. Dropping a few is cleaning; keeping some returns and not others is a position."""
    positions = as_slice(positions)
    kept, chooser = table.take(positions), L.take(chooser, positions)
    if is_traced(chooser) and kept.length < 0.9 * table.length:
        kept = kept.holding({name: claims.selected(site, chooser, lanes, name) for name, lanes in kept.columns.items()})
    return kept.influenced(chooser)


def filter_rows(operation: Operation, table: Table) -> Table:
    scope, first = Scope(operation, table), operation.get(0)
    if isinstance(first.value, (list, np.ndarray)) and not first.items and not isinstance(first.value[0], str):
        mask, chooser = np.asarray(first.value, bool), plain_cells(first).lanes
    else:
        expression, operands = conditions_of(operation)
        mask = as_mask(scope.values(expression, scope.layout))
        chooser = L.combine_all(cells.along(scope.layout) for operand in operands for cells in scope.named(operand))
    positions = np.flatnonzero(L.spread(~mask if operation.name == "remove" else mask, (table.length,)))
    return chosen(operation.site, table, positions, chooser).through(operation.step("read"))


def _replayed(operation: Operation, table: Table) -> Any:
    return as_positions(operation.on(table.numbered())[NUMBER])


def rows(operation: Operation, table: Table) -> Table:
    """Rows that are picked by their positions."""
    numbers = operation.on(pl.int_range(table.length, eager=True).to_frame(NUMBER).lazy()).collect()
    positions, ranking = as_positions(numbers[NUMBER]), BLANK
    if operation.name in _SLICES and 0 < len(positions) < table.length:
        ranking = summaries.by_ranking(operation, Scope(operation, table).layout)
    given = [operation.parameters(), *(L.latest(each.lanes) for each in operation.arguments if each.plan)]
    kept = _ranked_rows(operation.site, table, positions, ranking)
    if operation.name == "reverse":
        kept = _as_clock(kept)
    return kept.through(operation.step("read")).influenced(L.combine_all(given))


def _ranked_rows(site: int, table: Table, positions: Any, ranking: Lanes) -> Table:
    """The best entities of one day are a position. The best days of a run only describe it."""
    if is_traced(ranking) and table.length and np.ptp(table.rows[L.ROW]) == 0:
        return chosen(site, table, positions, ranking)
    return table.take(as_slice(positions)).influenced(ranking)


def _as_clock(table: Table) -> Table:
    """Putting a whole undated table in another order, before its order has mattered, says what its order is."""
    mark = table.mark()
    if is_undated(table) and not columns.is_ordered(mark) and 2 * table.length > columns.source_length(mark):
        return retimed(table, np.sort(table.rows[L.ROW]))
    return table


def as_slice(positions: Any) -> Any:
    """A run of positions as a slice, whose lanes are views."""
    is_run = (
        len(positions) > 1 and positions[-1] - positions[0] == len(positions) - 1 and (np.diff(positions) == 1).all()
    )
    return slice(int(positions[0]), int(positions[-1]) + 1) if is_run else positions


def complete_rows(operation: Operation, table: Table) -> Table:
    if operation.result is not None and len(operation.result) == table.length:
        return table.each(lambda lanes: lanes)
    return table.take(as_slice(_replayed(operation, table)))


def distinct_rows(operation: Operation, table: Table) -> Table:
    subset, keep = operation.value(0, "subset"), operation.value(None, "keep", "any")
    if keep == "any" and operation.result is not None:
        return table.take(located(operation.result, table.data))
    with operation.replaying():
        subset = list(table.columns) if subset is None else subset
        found = table.numbered().unique(subset, keep="first" if keep == "any" else keep, maintain_order=True)
    result = table.take(as_positions(found[NUMBER]))
    result.in_any_order = True
    return result


def sort(operation: Operation, table: Table) -> Table:
    scope, takes_top = Scope(operation, table), operation.name != "sort"
    given = [operation.get(None, "by")] if takes_top or not operation.positional else operation.positional
    keys = [cells for operand in given for each in operand.spread() for cells in scope.named(each)]
    for key in keys:
        if is_calendar(key.lanes):
            columns.note_order(L.whole_mark(key.lanes[MARK]))
    positions, ranking = _replayed(operation, table), BLANK
    measures = summaries.measures_among(keys, scope.layout)
    if takes_top or is_blank(table.rows[L.ROW]):
        ranking = summaries.ranked(operation, measures, scope.layout)
    result = _ranked_rows(operation.site, table, positions, ranking).through(operation.step("order"))
    if is_undated(result) and any(_CALENDAR_NAME.search(key.values().name) for key in keys):
        result = _as_clock(result)
    elif measures and ranking is BLANK:
        result.ranking = L.take(placed(L.combine_all(measures), table.rows), positions)
    result.in_any_order = True
    return result


def sample(operation: Operation, table: Table) -> Table:
    """Drawing again would move polars' random stream, so the rows are found by their values."""
    kind = "copies" if operation.value(None, "with_replacement") else "shuffle"
    return table.take(located(operation.outcome(table), table.data)).through(operation.step(kind))


def explode(operation: Operation, table: Table) -> Table:
    return table.take(_replayed(operation, table), partial(operation.outcome, table))
