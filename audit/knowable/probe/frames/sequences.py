"""Calls that read along the rows: shifts, windows, running totals and fills, on a table or within its groups."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
import pandas as pd

from .. import arithmetic, shadows
from .. import lanes as L
from ..calls import Call
from ..lanes import BLANK
from ..runs import Runs
from . import cellwise
from .table import Table, columns_for, keep, label_rows, shadowed, table_of


def is_across(call: Call, frame: Any) -> bool:
    return bool(frame.ndim > 1 and call.kwargs.get("axis", call.field("axis")[0]) in (1, "columns"))


def _on_table(follow: Callable[[Call, Any, Table, Runs], Table]) -> Callable[[Call], Any]:
    def handle(call: Call) -> Any:
        frame, place = call.data
        table = table_of(frame, place)
        if table is None:
            if not any(map(shadows.summary, call.arguments)):
                return None
            table = shadowed(frame)
        if is_across(call, frame):
            return keep(call.result, table.holding([L.combine_all(table.columns)] * len(table.columns)))
        sources = table.same_rows(columns_for(call.result, frame, table))
        return keep(call.result, follow(call, frame, sources, Runs(len(frame))))

    return handle


def shifted(call: Call, frame: Any, table: Table, runs: Runs) -> Table:
    periods, result = call.field("amount")[0], call.result
    sources = table.columns
    if sources:
        runs.note_order(sources[0])
    parameters = call.parameters_read()
    if call.name == "shift" and (isinstance(frame, pd.Index) or call.value(1, "freq") is not None):
        step = call.step("shift", f"shift({periods})", "forward_offset" if np.all(periods < 0) else None)
        rows = label_rows(result if isinstance(result, pd.Index) else result.index)
        return Table(L.edit(table.index, row=rows), []).holding([L.through(lanes, step) for lanes in sources])
    if isinstance(periods, (list, tuple, range)):
        sources, amounts = shadowed(frame).columns, list(periods)
    else:
        amounts = [periods]
    made = []
    for amount in amounts:
        step = call.step("shift", f"{call.name}({amount})", "forward_offset" if amount < 0 else None)
        positions = runs.shifted(amount)
        memo: L.Memo = {}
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
    window, name = runs.trailing(), f"{call.name}()"
    return table.each(lambda lanes: arithmetic.accumulated(call.site, window(lanes), call.spec.yields, name))


def filled(call: Call, frame: Any, table: Table, runs: Runs) -> Table:
    """A filled cell depends only on the cells that filled it."""
    result, direction = call.result, call.spec.direction
    method = call.value(1, "method") if call.name == "fillna" else call.value(0, "method") if direction == 0 else None
    if method in ("bfill", "backfill", "ffill", "pad"):
        direction = 1 if method[0] == "b" else -1
    sources = table.columns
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
            read = L.combine_all(L.take(lanes, side) for side in runs.neighbours(missing[:, number], direction))
        if np.any(read[L.MARK]):
            lanes = L.choose(changed[:, number], lanes[:2] + L.through(L.combine(lanes, read), step)[2:], lanes)
        made.append(lanes)
    return table.holding(made)


FOLLOWERS = {"shift": shifted, "prefix": running, "fill": filled}
HANDLERS = {does: _on_table(follow) for does, follow in FOLLOWERS.items()}
