"""Calls that read along the rows: shifts, windows, running totals and fills, on a table or within its groups."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
import pandas as pd

from .. import arithmetic, columns
from .. import lanes as L
from ..calls import Call
from ..lanes import BLANK, Lanes
from . import cellwise
from .table import Table, columns_for, keep, label_rows, table_of


class Runs:
    """The rows in the order of their groups, so that each group is one run of positions."""

    def __init__(self, length: int, codes: Any = None) -> None:
        self.positions = np.arange(length)
        self.order: Any = None
        self.first: Any = 0
        self.last: Any = length - 1
        if codes is not None and length:
            if not L.ascending(codes):
                self.order = np.argsort(codes.astype(np.int16) if codes.max() < 2**15 else codes, kind="stable")
                self.inverse = np.empty(length, np.int64)
                self.inverse[self.order] = self.positions
                codes = codes[self.order]
            starts = np.flatnonzero(np.diff(codes, prepend=-2))
            sizes = np.diff(starts, append=length)
            self.first, self.last = np.repeat(starts, sizes), np.repeat(starts + sizes - 1, sizes)

    def arranged(self, values: Any) -> Any:
        return values if self.order is None else values[self.order]

    def sources(self, positions: Any) -> Any:
        """For each row in its usual place, the usual place of the row at these positions; -1 outside its group."""
        inside = (positions >= self.first) & (positions <= self.last)
        if self.order is None:
            return np.where(inside, positions, -1)
        return np.where(inside, self.order[np.clip(positions, 0, len(positions) - 1)], -1)[self.inverse]

    def windows(self, first: Any, last: Any, restore: bool = True) -> Callable[[Lanes], Lanes]:
        first, last = np.maximum(first, self.first), np.minimum(last, self.last)
        memos: list[L.Memo] = [{}, {}, {}]

        def window(lanes: Lanes) -> Lanes:
            own = lanes if self.order is None else L.take(lanes, self.order, memos[0])
            result = own[:2] + L.windowed(BLANK[:2] + own[2:], first, last, memos[1])[2:]
            if self.order is None or not restore:
                return result
            return lanes[:2] + L.take(BLANK[:2] + result[2:], self.inverse, memos[2])[2:]

        return window

    def note_order(self, lanes: Lanes) -> None:
        if not columns.is_ordered(L.whole_mark(lanes[L.MARK])):
            columns.note_sequence(lanes if self.order is None else L.take(lanes, self.order))


def _across(call: Call, frame: Any) -> bool:
    return bool(frame.ndim > 1 and call.field("axis")[0] in (1, "columns"))


def _on_table(follow: Callable[[Call, Any, Table, Runs], Table]) -> Callable[[Call], Any]:
    def handle(call: Call) -> Any:
        frame, place = call.data
        table = table_of(frame, place)
        if table is None:
            return None
        if _across(call, frame):
            return keep(call.result, table.holding([L.combine_all(table.columns)] * len(table.columns)))
        return keep(call.result, follow(call, frame, table, Runs(len(frame))))

    return handle


def shifted(call: Call, frame: Any, table: Table, runs: Runs) -> Table:
    periods, result = call.field("amount")[0], call.result
    sources = columns_for(result, frame, table)
    if sources:
        runs.note_order(sources[0])
    parameters, memo = call.parameters_read(), {}  # type: ignore[var-annotated]
    if isinstance(frame, pd.Index) or call.value(1, "freq") is not None and call.name == "shift":
        step = call.step("shift", f"shift({periods})", "forward_offset" if np.all(periods < 0) else None)
        rows = label_rows(result if isinstance(result, pd.Index) else result.index)
        return Table(L.edit(table.index, row=rows), []).holding([L.through(lanes, step) for lanes in sources])
    if isinstance(periods, (list, tuple, range)):
        sources, amounts = sources[: len(sources) // len(periods)], list(periods)
    else:
        amounts = [periods]
    made = []
    for amount in amounts:
        step = call.step("shift", f"{call.name}({amount})", "forward_offset" if amount < 0 else None)
        positions, memo = runs.sources(runs.positions - amount), {}
        for lanes in sources:
            other = lanes[:2] + L.take(BLANK[:2] + lanes[2:], positions, memo)[2:]
            other = (
                arithmetic.change_from(step, lanes, other, amount < 0, memo)
                if call.spec.yields
                else L.through(other, step)
            )
            made.append(L.combine(other, parameters, memo))
    return table.holding(made)


def running(call: Call, frame: Any, table: Table, runs: Runs) -> Table:
    window, name = runs.windows(runs.positions * 0, runs.positions), f"{call.name}()"
    sources = columns_for(call.result, frame, table)
    return table.holding(
        [arithmetic.accumulated(call.site, window(lanes), call.spec.yields, name) for lanes in sources]
    )


def filled(call: Call, frame: Any, table: Table, runs: Runs) -> Table:
    """A filled cell depends only on the cells that filled it."""
    result, direction = call.result, call.spec.direction
    method = call.value(1, "method") if call.name == "fillna" else call.value(0, "method") if direction == 0 else None
    if method in ("bfill", "backfill", "ffill", "pad"):
        direction = 1 if method[0] == "b" else -1
    sources = columns_for(result, frame, table)
    before = frame if result.shape == frame.shape else frame[result.columns if result.ndim > 1 else result.name]
    missing = np.asarray(before.isna()).reshape(len(frame), -1)
    changed = missing & np.asarray(result.notna()).reshape(len(frame), -1)
    by_value = call.name == "fillna" and method is None
    values = cellwise.operand_columns(call.entry(0, "value"), result)[1] if by_value and changed.any() else []
    step = call.step("fill", cause=None if by_value or direction < 0 else "backfill")
    made = []
    for number, lanes in enumerate(sources):
        if not changed[:, number].any():
            made.append(lanes)
            continue
        if by_value:
            read = L.edit(values[number], meaning=L.NEVER)
        elif direction == 0 and method not in (None, "linear", "time", "index", "values", "nearest", "slinear"):
            read = L.latest(lanes)
        else:
            present = ~runs.arranged(missing[:, number])
            earlier = np.maximum.accumulate(np.where(present, runs.positions, -1))
            later = np.minimum.accumulate(np.where(present, runs.positions, len(present))[::-1])[::-1]
            sides = [earlier] if direction < 0 else [later] if direction > 0 else [earlier, later]
            read = L.combine_all(L.take(lanes, runs.sources(side)) for side in sides)
        if np.any(read[L.MARK]):
            lanes = L.choose(changed[:, number], lanes[:2] + L.through(L.combine(lanes, read), step)[2:], lanes)
        made.append(lanes)
    return table.holding(made)


shift, prefix, fill = _on_table(shifted), _on_table(running), _on_table(filled)
FOLLOWERS = {"shift": shifted, "prefix": running, "fill": filled}
