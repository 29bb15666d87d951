"""Giving another clock to a table that had only its row order."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from . import lanes as L
from . import ticks
from .lanes import ROW, Lanes
from .ticks import NEVER


def retimer(old: Any, new: Any) -> Callable[[Lanes], Lanes]:
    """A function that moves lanes from the row-order ticks `old` to the ticks `new`."""
    order = slice(None) if L.ascending(old) else np.argsort(old, kind="stable")
    before, after = old[order], new[order]
    clock = ticks.clock_of(before[-1])

    def retimed(lane: Any) -> Any:
        if lane is old or np.array_equal(lane, old):
            return new
        found = np.minimum(np.searchsorted(before, lane), len(before) - 1)
        times, is_opening = after[found], (before[found] > lane) & (lane != NEVER)
        if is_opening.any():
            times = np.where(is_opening, ticks.openings(after)[found], times)
        return np.where((lane != NEVER) & (ticks.clock_of(lane) == clock), times, lane)

    def rebased(meaning: Any) -> Any:
        return np.where((meaning > L.LEVEL) & (meaning < L.SIGNAL), -retimed(-meaning), meaning)

    memo: L.Memo = {}

    def change(lanes: Lanes) -> Lanes:
        row, event, known = L.moved((lanes[ROW], lanes[L.EVENT], lanes[L.KNOWN]), retimed, memo)
        if type(known) is int and known != NEVER:
            known = int(retimed(np.int64(known)))
        return L.edit(lanes, row=row, event=event, known=known, meaning=L.moved((lanes[L.MEANING],), rebased)[0])

    return change
