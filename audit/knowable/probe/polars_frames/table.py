"""The shadow of a polars frame or series, and how to tell which of its rows is which."""

from __future__ import annotations

from functools import cached_property, reduce
from typing import Any, Callable

import numpy as np
import polars as pl

from .. import lanes as L
from .. import lineage, shadows
from ..lanes import BLANK, IDENTITY, MARK, ROW, Lanes
from ..shadows import SideTable
from ..ticks import NEVER

NUMBER = "row number@"
UNREPEATABLE = "a query whose result depends on an order of rows that polars does not promise"
_tables = SideTable()
_rankings = SideTable()


class Unfollowed(Exception):
    """Raised where the cells cannot be accounted for. Its text names what could not be followed."""

    site = 0


def lost(site: int, what: str, read: Lanes = BLANK) -> Lanes:
    """The shadow of cells that could not be followed: never clean, and never a leak."""
    columns = lineage.LINEAGES[L.whole_mark(read[MARK])].columns
    mark = lineage.through(lineage.changed(0, columns=columns), lineage.step(site, "unknown", what))
    return (*BLANK[: L.MEANING], L.LEVEL, mark)


def is_blank(lane: Any) -> bool:
    return type(lane) is int and lane == NEVER


def is_traced(lanes: Lanes) -> bool:
    return type(lanes[MARK]) is not int or lanes[MARK] != 0


def rows_of(lanes: Lanes) -> Lanes:
    return (lanes[ROW], lanes[IDENTITY], *BLANK[2:])


def placed(lanes: Lanes, rows: Lanes) -> Lanes:
    """Where a table knows what time a row stands for, every column stands for that time too."""
    if is_blank(rows[ROW]):
        return lanes
    return (rows[ROW], lanes[IDENTITY] if is_blank(rows[IDENTITY]) else rows[IDENTITY], *lanes[2:])


class Table:
    """Lanes for the rows and for each column. The values are computed only if something asks for them."""

    def __init__(self, rows: Lanes, columns: dict[str, Lanes], length: int, compute: Callable[[], Any]) -> None:
        self.rows, self.length, self._compute = rows, length, compute
        self.columns = {name: placed(lanes, rows) for name, lanes in columns.items()}
        self.in_any_order = False  # polars may give these rows in another order than the replay did
        self.ranking = BLANK  # the values that the rows were just sorted by
        self.groupings: dict[tuple[str, ...], Any] = {}

    @cached_property
    def data(self) -> Any:
        return self._compute()

    def numbered(self, name: str = NUMBER) -> Any:
        return self.data.with_columns(pl.int_range(self.length, eager=True).alias(name))

    def holding(self, columns: dict[str, Lanes], compute: Callable[[], Any] | None = None) -> Table:
        return Table(self.rows, columns, self.length, compute or (lambda: self.data))

    def each(self, change: Callable[[Lanes], Lanes]) -> Table:
        return self.holding({name: change(lanes) for name, lanes in self.columns.items()})

    def take(self, positions: Any, compute: Callable[[], Any] | None = None) -> Table:
        memo: L.Memo = {}
        columns = {name: L.take(lanes, positions, memo) for name, lanes in self.columns.items()}
        length = len(range(self.length)[positions] if isinstance(positions, slice) else positions)
        return Table(L.take(self.rows, positions, memo), columns, length, compute or (lambda: self.data[positions]))

    def through(self, step: int) -> Table:
        return self.each(lambda lanes: L.through(lanes, step))

    def influenced(self, chooser: Lanes) -> Table:
        """These rows are here because of what `chooser` knew."""
        if not is_traced(chooser):
            return self
        influence = L.influence(chooser)
        memo: L.Memo = {}
        return self.each(lambda lanes: L.combine(lanes, influence, memo))

    def mark(self) -> int:
        return reduce(lineage.join, (L.whole_mark(lanes[MARK]) for lanes in self.columns.values()), 0)

    def as_array(self) -> Lanes:
        memo: L.Memo = {}
        pieces = [L.moved(lanes, lambda lane: lane[:, None], memo) for lanes in self.columns.values()]
        return L.concatenate(pieces, [(self.length, 1)] * len(pieces), axis=1) if pieces else BLANK


def as_frame(value: Any) -> Any:
    """A copy that later changes in place do not reach. It shares the values' memory."""
    return value.to_frame() if isinstance(value, pl.Series) else value.clone()


def names_in(value: Any) -> list[str]:
    return [value.name] if isinstance(value, pl.Series) else list(value.columns)


def has_shadow(value: Any) -> bool:
    return _tables.find(value) is not None


def store(value: Any, rows: Lanes, columns: list[Lanes]) -> None:
    _tables.keep(value, (rows, [placed(lanes, rows) for lanes in columns], len(value), {}))


def stored_columns(value: Any) -> list[Lanes]:
    """The shadow of each column, or none at all where the value is not traced."""
    found = _tables.find(value)
    if found is None:
        return []
    _, columns, length, _ = found
    width = 1 if isinstance(value, pl.Series) else value.width
    return (
        columns if (length, len(columns)) == (len(value), width) else [L.through(BLANK, shadows.UNSEEN_CHANGE)] * width
    )


def table_of(value: Any, place: Any = None) -> Table:
    data, names = as_frame(value), names_in(value)
    rows, _, length, groupings = _tables.find(value) or (BLANK, [], len(value), {})
    columns = dict(zip(names, stored_columns(value) or [BLANK] * len(names)))
    table = Table(rows if length == len(value) else BLANK, columns, len(value), lambda: data)
    table = table.influenced(shadows.flatten(place) or BLANK)
    table.ranking = _rankings.find(value) or BLANK
    if place is None and length == len(value):
        table.groupings = groupings
    return table


def keep(value: Any, table: Table) -> None:
    """Give a real result the shadow that was worked out for it."""
    if (len(value), len(names_in(value))) != (table.length, len(table.columns)):
        raise Unfollowed("a result of another shape than expected")
    if table.in_any_order and not table.data.equals(as_frame(value)):
        positions = _rearranged(as_frame(value), table.data)
        ranking, table = L.take(table.ranking, positions), table.take(positions)
        table.ranking = ranking
    if any(map(is_traced, table.columns.values())) or has_shadow(value):
        _tables.keep(value, (table.rows, list(table.columns.values()), table.length, table.groupings))
        _rankings.keep(value, table.ranking)


def _rearranged(real: Any, replayed: Any) -> Any:
    exact = [name for name, dtype in real.schema.items() if not dtype.is_float() and not dtype.is_nested()]
    if exact and real.select(exact).n_unique() == len(real):
        positions = located(real.select(exact), replayed.select(exact))
    else:
        rounded = pl.selectors.float().round_sig_figs(9)
        positions = located(real.with_columns(rounded), replayed.with_columns(rounded))
    # Sums differ in their last digits with the order of their terms. More than that, and a step read other rows.
    for name in real.select(pl.selectors.float()).columns:
        ours, theirs = real[name].to_numpy(), replayed[name].to_numpy()[positions]
        if not np.allclose(ours, theirs, rtol=1e-4, atol=1e-7, equal_nan=True):
            raise Unfollowed(UNREPEATABLE)
    return positions


def located(wanted: Any, among: Any) -> Any:
    """The position of each wanted row, found by its values. Equal rows are handed out in turn."""
    if wanted.equals(among):
        return np.arange(len(wanted))
    ours, theirs = wanted.hash_rows().to_numpy(), among.hash_rows().to_numpy()
    our_order, their_order = np.argsort(ours, kind="stable"), np.argsort(theirs, kind="stable")
    ours, theirs = ours[our_order], theirs[their_order]
    first, end = np.searchsorted(theirs, ours), np.searchsorted(theirs, ours, side="right")
    if (first == end).any():
        raise Unfollowed(UNREPEATABLE)
    turn = np.arange(len(ours)) - np.searchsorted(ours, ours)
    return their_order[np.minimum(first + turn, end - 1)][inverse_of(our_order)]


def inverse_of(order: Any) -> Any:
    inverse = np.empty(len(order), np.int64)
    inverse[order] = np.arange(len(order))
    return inverse


def as_positions(numbers: Any) -> Any:
    return numbers.cast(pl.Int64).fill_null(-1).to_numpy()


def as_mask(values: Any) -> Any:
    return values.cast(pl.Boolean).fill_null(False).to_numpy()


class Plan:
    """The shadow of a lazy frame: the work of following it, put off until it is collected."""

    def __init__(self, follow: Callable[[], Table], takes_batches: bool = False) -> None:
        self._follow, self.takes_batches = follow, takes_batches

    @cached_property
    def table(self) -> Table:
        table = self._follow()
        del self._follow
        return table


plans = SideTable()
