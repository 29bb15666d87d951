"""How the cells of a column lie in groups, and a column's shadow in the middle of an expression."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Callable, NamedTuple

import numpy as np
import polars as pl

from .. import arithmetic, columns, lineage
from .. import lanes as L
from ..lanes import BLANK, DUE, KNOWN, MARK, ROW, Lanes
from ..runs import Runs
from ..ticks import FIRST_DATE, NEVER
from .operations import Operand, Operation
from .table import NUMBER, Unfollowed, inverse_of, is_blank, is_traced, placed

Window = Callable[[Lanes], Lanes]


def codes_of(keys: Any) -> Any:
    """The group of each row, numbered in order of first appearance."""
    if not keys.width or not keys.height:
        return np.zeros(keys.height, np.int64)
    # A panel mostly comes entity by entity, so only the first row of each run need be looked up.
    runs = (keys.to_series() if keys.width == 1 else keys.to_struct()).rle_id()
    heads = keys.filter(runs.ne_missing(runs.shift()))
    firsts = heads.with_row_index(NUMBER).select(pl.col(NUMBER).first().over(heads.columns)).to_series().to_numpy()
    return (np.cumsum(firsts == np.arange(len(firsts))) - 1)[firsts][runs.to_numpy()]


def telling(keys: list[Lanes]) -> Lanes:
    """What grouping by these keys knows. A key that only names its own row's entity or date adds nothing."""

    def tells(lanes: Lanes) -> bool:
        if "unknown" in lineage.step_kinds(L.whole_mark(lanes[MARK])) or L.top(lanes[DUE]) != NEVER:
            return True
        return lanes[KNOWN] is not lanes[ROW] and bool(np.any(lanes[KNOWN] > lanes[ROW]))

    late = [lanes for lanes in keys if tells(lanes)]
    return L.influence(L.combine_all(late)) if late else BLANK


def is_calendar(lanes: Lanes) -> bool:
    return columns.only(L.whole_mark(lanes[MARK]), "clock")


class Layout:
    """Some rows, each in one of `count` groups. With no codes, they are all in one."""

    def __init__(
        self, rows: Lanes, length: int, codes: Any = None, count: int | None = None, ranking: Lanes = BLANK
    ) -> None:
        self.rows, self.length, self.codes, self.ranking = rows, length, codes, ranking
        self.count = count if count is not None else 1 if codes is None else int(codes.max(initial=-1)) + 1
        self.memo: L.Memo = {}
        self._shifts: dict[int, L.Memo] = {}

    @cached_property
    def runs(self) -> Runs:
        return Runs(self.length, self.codes)

    @cached_property
    def labels(self) -> Any:
        return np.zeros(self.length, np.int64) if self.codes is None else self.codes

    @cached_property
    def are_periods(self) -> bool:
        """Whether each group is a short stretch of time, as when grouping by month."""
        rows = self.rows[ROW]
        if type(rows) is int or L.top(rows) < FIRST_DATE or self.count < 3:
            return False
        last, first = (L.grouped((lane, *BLANK[1:]), self.codes, self.count)[ROW] for lane in (rows, -rows))
        return bool(0 < np.mean(last / 2 + first / 2) < (rows.max() / 2 - rows.min() / 2) / 3)

    def ends(self, last: bool) -> Any:
        """The position of each group's first or last row; -1 where it has none."""
        found, positions = np.full(self.count, -1), np.arange(self.length)[:: 1 if last else -1]
        found[self.labels[positions]] = positions
        return found

    def members(self) -> list[Any]:
        """The positions of each group's rows."""
        order = np.argsort(self.labels, kind="stable")
        return list(np.split(order, np.flatnonzero(np.diff(self.labels[order])) + 1))

    def part(self, positions: Any) -> tuple[Layout, Any]:
        """Some of the rows, group by group as polars lists them, and their positions in that order."""
        if self.codes is not None:
            positions = positions[np.argsort(self.codes[positions], kind="stable")]
        codes = None if self.codes is None else self.codes[positions]
        return Layout(L.take(self.rows, positions), len(positions), codes, self.count), positions

    def shifted(self, lanes: Lanes, amount: int) -> Lanes:
        memo = self._shifts.setdefault(amount, {})
        return lanes[:2] + L.take(BLANK[:2] + lanes[2:], self.runs.shifted(amount), memo)[2:]

    def window(self, lanes: Lanes, before: int, after: int) -> Lanes:
        """Each result reads its own cell, and this many of its group's on either side."""
        if not after:
            return self.runs.trailing(before + 1)(lanes)
        return self.runs.windows(self.runs.positions - before, self.runs.positions + after)(lanes)

    def in_time_order(self, times: Any) -> Any:
        return np.lexsort((times.to_physical().to_numpy(), self.labels))

    def windows_by(self, times: Any, bounds: Callable[[Any, Any], tuple[Any, Any]]) -> tuple[Window, bool]:
        """Windows of time, and whether any reaches ahead. `bounds` makes the expressions for each one's ends."""
        order = self.in_time_order(times)
        numbered = pl.DataFrame({"group": self.labels[order], "time": times[order], "number": np.arange(self.length)})
        ends = [end.over("group").cast(pl.Int64) for end in bounds(pl.col("number"), pl.col("time"))]
        found = numbered.select(first=ends[0].fill_null(0), last=ends[1].fill_null(-1))
        first, last, inverse = found["first"].to_numpy(), found["last"].to_numpy(), inverse_of(order)
        stamps = numbered["time"].to_physical().to_numpy()

        def window(lanes: Lanes) -> Lanes:
            return lanes[:2] + L.take(L.windowed(L.take(lanes, order), first, last), inverse)[2:]

        return window, bool(((stamps[last] > stamps) & (last >= 0)).any())


class Cells(NamedTuple):
    """A column's shadow. With no layout it has one cell for each group, or one for all."""

    lanes: Lanes
    layout: Layout | None
    values: Callable[[], Any]

    def along(self, layout: Layout | None) -> Lanes:
        """The shadow, with a cell for each of these rows."""
        if layout is None or self.layout is layout or not is_traced(self.lanes):
            return self.lanes
        if self.layout is not None:
            return self._laid_on(layout, self.layout)
        if all(type(lane) is int for lane in self.lanes):
            lanes = arithmetic.as_parameter(self.lanes)
        else:
            lanes = L.take(self.lanes, layout.labels)
        return lanes if is_blank(lanes[ROW]) else placed(lanes, layout.rows)

    def _laid_on(self, layout: Layout, own: Layout) -> Lanes:
        if own.length == 1:
            return self._replace(lanes=L.latest(self.lanes), layout=None).along(layout)
        if own.length != layout.length:
            raise Unfollowed("columns of different lengths")
        if own.codes is None or np.array_equal(own.codes, layout.codes):
            return self.lanes
        # polars hands each group's cells back to its rows in turn.
        back = inverse_of(np.argsort(layout.labels, kind="stable"))
        return L.take(self.lanes, np.argsort(own.codes, kind="stable")[back])


class Context(NamedTuple):
    """An operation on one column."""

    operation: Operation
    own: Cells
    groups: Layout
    read: Callable[[Operand], Cells]  # the same column of another operand

    @property
    def layout(self) -> Layout:
        if self.own.layout is None:
            raise Unfollowed(f"{self.operation.label} of a single value")
        return self.own.layout

    def others(self) -> list[Cells]:
        """The other operands that may hold cells."""
        given = self.operation.operands[1:]
        return [self.read(each) for operand in given for each in (operand.spread() if _names(operand) else [operand])]


def _names(operand: Operand) -> bool:
    return bool(operand.items) or (
        isinstance(operand.value, list) and not is_traced(operand.lanes) and len(operand.value) < 20
    )
