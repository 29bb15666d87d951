"""The shadow of a frame, a series or an index: lanes for its rows, and lanes for each column."""

from __future__ import annotations

import operator
from functools import reduce
from itertools import repeat
from typing import Any, Callable

import numpy as np
import pandas as pd

from .. import lanes as L
from .. import lineage, shadows, ticks
from ..channel import settings
from ..lanes import BLANK, IDENTITY, ROW, Lanes
from ..shadows import SideTable
from ..ticks import NEVER

LABELLED = (pd.DataFrame, pd.Series, pd.Index)
_MANY_ROWS = 100_000
tables = SideTable()
_numbers = SideTable()


class Table:
    """Where the index says what time a row stands for, every column stands for that time too."""

    __slots__ = ("columns", "index", "kept_by", "labels", "length", "numbered", "order", "parent")

    def __init__(self, index: Lanes, columns: list[Lanes]) -> None:
        self.index, self.columns = index, columns
        self.labels: Any = None
        self.length = 0
        self.numbered: Any = None  # the row positions as a series, for repeated look-ups by label
        self.parent: Any = None  # for a view, the table that it is part of, and which rows and columns
        self.order: Lanes | None = None  # after a sort by value, what decided each row's place
        self.kept_by: tuple[Any, Lanes] | None = None  # after a mask, the labels and lanes of the whole mask

    def copy(self) -> Table:
        return self.same_rows(list(self.columns))

    def same_rows(self, columns: list[Lanes]) -> Table:
        table = Table(self.index, columns)
        table.order, table.kept_by = self.order, self.kept_by
        return table

    def mark(self) -> int:
        return reduce(lineage.join, (L.whole_mark(lanes[L.MARK]) for lanes in self.columns), 0)

    def is_calendar(self) -> bool:
        """Whether it holds only what is known in advance."""
        times = (lane for lanes in self.columns for lane in lanes[L.EVENT : L.MEANING])
        mark = self.mark()
        is_plain = not lineage.LINEAGES[mark].fits and "unknown" not in lineage.step_kinds(mark)
        return is_plain and all(L.top(lane) == NEVER for lane in times)

    def placed(self, lanes: Lanes) -> Lanes:
        row, identity = self.index[ROW], self.index[IDENTITY]
        if type(row) is int and row == NEVER:
            return lanes
        if type(identity) is int and identity == NEVER:
            identity = lanes[IDENTITY]
        return lanes if lanes[ROW] is row and lanes[IDENTITY] is identity else (row, identity, *lanes[2:])

    def holding(self, columns: list[Lanes]) -> Table:
        return self.same_rows([self.placed(lanes) for lanes in columns])

    def each(self, change: Callable[[Lanes], Lanes]) -> Table:
        return self.holding([change(lanes) for lanes in self.columns])

    def take(self, positions: Any) -> Table:
        memo: L.Memo = {}
        return Table(L.take(self.index, positions, memo), [L.take(lanes, positions, memo) for lanes in self.columns])

    def row(self, position: int, numbers: Any) -> Lanes:
        """One row's cells, as a column. Most of a wide table's columns share their arrays, so each is read once."""
        made: list[Any] = []
        for group in zip(*[self.columns[number] for number in numbers]):
            first = group[0]
            if all(map(operator.is_, group, repeat(first))):
                group = (first,)
            cells = [lane if type(lane) is int else lane.item(position if lane.size > 1 else 0) for lane in group]
            made.append(cells[0] if cells.count(cells[0]) == len(cells) else np.array(cells, dtype=np.int64))
        return tuple(made) or BLANK

    def through(self, step: int) -> Table:
        return self.same_rows([L.through(lanes, step) for lanes in self.columns])

    def tidied(self, columns: list[Lanes]) -> list[Lanes]:
        """Let lanes that were filled piece by piece be shared again."""

        def shared(lanes: Lanes) -> Lanes:
            made = [self.index[ROW]]
            for lane in lanes[L.EVENT :]:
                if type(lane) is not int:
                    is_uniform = lane.size and lane[0] == lane[-1] and lane.min() == lane.max()
                    lane = int(lane[0]) if is_uniform else next((x for x in made if np.array_equal(x, lane)), lane)
                made.append(lane)
            return (*lanes[: L.EVENT], *made[1:])

        return [shared(lanes) for lanes in columns]

    def decided(self, influence: Lanes) -> Table:
        """The cells also depend on this."""
        memo: L.Memo = {}
        return self.each(lambda lanes: L.combine(lanes, influence, memo))

    def influenced(self, lanes: Lanes) -> Table:
        """These rows are here because of what `lanes` knew."""
        if lanes is BLANK:
            return self
        memo: L.Memo = {}
        influence = L.influence(lanes)
        return Table(L.combine(self.index, influence, memo), [L.combine(c, influence, memo) for c in self.columns])

    def as_array(self) -> Lanes:
        if self.labels is None:
            return self.columns[0]
        if not self.columns:
            return BLANK
        memo: L.Memo = {}
        pieces = [L.moved(lanes, lambda lane: lane[:, None], memo) for lanes in self.columns]
        return L.concatenate(pieces, [(self.length, 1)] * len(pieces), axis=1)


def keep(value: Any, table: Table) -> None:
    table.labels, table.length = value.columns if isinstance(value, pd.DataFrame) else None, len(value)
    if len(table.columns) != (1 if table.labels is None else len(table.labels)):
        table.columns = [L.combine_all(table.columns)] * (1 if table.labels is None else len(table.labels))
    tables.keep(value, table)


def stored(value: Any) -> Table | None:
    found: Table | None = tables.find(value)
    return found


def table_of(value: Any, place: Any = None) -> Table | None:
    table = stored(value)
    if table is None:
        if place is None or not isinstance(value, LABELLED):
            return None
        table = blank(value)
    elif table.length != len(value) or (table.labels is not None and table.labels is not value.columns):
        reconcile(value, table, L.through(BLANK, shadows.UNSEEN_CHANGE))
    if place is None:
        return table
    result = table.influenced(shadows.flatten(place) or BLANK)
    result.labels, result.length = table.labels, table.length
    return result


def reconcile(value: Any, table: Table, filler: Lanes) -> None:
    """Bring a shadow up to date with a value whose rows or columns have changed. New cells get `filler`."""
    if table.labels is not None and table.labels is not value.columns:
        if not table.labels.equals(value.columns):
            old = dict(zip(table.labels.tolist(), table.columns))
            table.columns = [old.get(label) or table.placed(filler) for label in value.columns.tolist()]
        table.labels = value.columns
    if table.length != len(value):
        positions = np.arange(len(value))
        if filler is BLANK and table.length < len(value):
            grown = table.take(np.where(positions < table.length, positions, -1))
            rows = label_rows(value.index, grown.index[ROW])
            table.index = BLANK if rows is None else L.edit(grown.index, row=L.later(rows, grown.index[ROW]))
            table.columns = [table.placed(lanes) for lanes in grown.columns]
        else:
            table.index, table.columns = BLANK, [filler] * len(table.columns)
        table.length, table.numbered = len(value), None


def blank(value: Any) -> Table:
    """The shadow of a table of constants."""
    index = index_lanes(value if isinstance(value, pd.Index) else value.index)
    table = Table(index, [index] * (value.shape[1] if value.ndim > 1 else 1))
    table.labels, table.length = value.columns if value.ndim > 1 else None, len(value)
    return table


def shadowed(value: Any, place: Any = None) -> Table:
    return table_of(value, place) or blank(value)


def times_in(values: Any) -> Any:
    """The dates in an index or a series as numpy's: by the wall clock for whole days, else in the ledger's zone."""
    if isinstance(values, pd.MultiIndex):
        levels = (times_in(values.get_level_values(n)) for n, level in enumerate(values.levels) if _is_time(level))
        return next(levels, None)
    if not _is_time(values):
        return None
    values = pd.Index(values)
    if isinstance(values, pd.PeriodIndex):
        values = values.to_timestamp()
    if values.tz is None:
        return values.values
    wall = values.tz_localize(None).values
    if ticks.period_of(wall) >= ticks.DAY:
        return wall
    return values.tz_convert(settings.get("zone") or "UTC").tz_localize(None).values


def _is_time(values: Any) -> bool:
    dtype = getattr(values, "dtype", None)
    return getattr(dtype, "kind", "") == "M" or isinstance(dtype, pd.PeriodDtype)


def label_rows(index: Any, own: Any = NEVER) -> Any:
    """The row times that an index of dates gives. A row that already stood for its label keeps its period."""
    times = times_in(index)
    if times is None:
        return None
    if type(own) is int and len(times) > _MANY_ROWS:  # a panel repeats few dates
        codes, distinct = pd.factorize(times.view(np.int64))
        return ticks.of_stamps(distinct.view(times.dtype))[codes]
    return ticks.relabelled(own, times)


def index_lanes(index: Any, own: Any = NEVER) -> Lanes:
    table = stored(index)
    if table is not None and L.top(table.index[ROW]) != NEVER:
        return table.index
    rows = label_rows(index, own)
    return BLANK if rows is None else L.edit(BLANK, row=rows)


def positions_in(index: Any, wanted: Any) -> Any:
    """Where pandas' alignment finds each wanted label: -1 if nowhere, and None if everything is in place."""
    if index is wanted or index.equals(wanted):
        return None
    if index.nlevels != wanted.nlevels or not index.is_unique:
        numbered = pd.Series(np.arange(len(index), dtype=float), index=index)
        if index.nlevels < wanted.nlevels and index.name in wanted.names:
            return index.get_indexer(wanted.get_level_values(index.name))
        return as_positions(numbered.groupby(level=list(range(index.nlevels))).last().reindex(wanted))
    return index.get_indexer(wanted)


def as_positions(numbers: Any) -> Any:
    return np.nan_to_num(np.asarray(numbers, dtype=float), nan=-1).astype(np.int64)


def aligned(value: Any, place: Any, wanted: Any) -> Table:
    table, positions = shadowed(value, place), positions_in(value.index, wanted)
    return table if positions is None else table.take(positions)


def numbers_of(labels: Any) -> dict[Any, int]:
    numbers: dict[Any, int] | None = _numbers.find(labels)
    if numbers is None:
        _numbers.keep(labels, numbers := {label: number for number, label in enumerate(labels.tolist())})
    return numbers


def column_numbers(labels: Any, wanted: Any) -> list[int]:
    """The position of each wanted column, or -1."""
    if labels is wanted:
        return list(range(len(labels)))
    numbers = numbers_of(labels)
    if len(numbers) < len(labels) and labels.equals(wanted):
        return list(range(len(labels)))
    return [numbers.get(label, -1) for label in wanted]


def columns_for(result: Any, frame: Any, table: Table, missing: Lanes | None = None) -> list[Lanes]:
    """The columns of `frame` that those of `result` came from, by label. An unmatched one may have read them all."""
    if frame.ndim == 1:
        return table.columns * (result.shape[1] if getattr(result, "ndim", 1) > 1 else 1)
    wanted: Any = result.columns if getattr(result, "ndim", 1) > 1 else [getattr(result, "name", None)]
    if getattr(wanted, "nlevels", 1) > frame.columns.nlevels:
        wanted = wanted.get_level_values(0)
    numbers = column_numbers(frame.columns, wanted)
    if missing is None and -1 in numbers:
        missing = L.combine_all(table.columns)
    return [table.columns[number] if number >= 0 else missing or BLANK for number in numbers]


def named_columns(frame: Any, table: Table, names: Any) -> list[Lanes]:
    """The lanes of those names that are columns; the index's for the rest."""
    found = []
    for name in names if isinstance(names, list) else [names]:
        number = column_numbers(frame.columns, [name])[0] if frame.ndim > 1 and pd.api.types.is_hashable(name) else -1
        found.append(table.columns[number] if number >= 0 else table.index)
    return found
