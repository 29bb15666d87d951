"""Ticks in words, and distances counted in rows of the data."""

from functools import lru_cache

import numpy as np

from knowable.probe import ticks
from knowable.probe.ticks import FIRST_DATE, NEVER
from knowable.tracing.origins import lead_between, show
from knowable.tracing.recording import Ints, Trace

NO_TIME = ""
_DAY = 86_400_000_000 << ticks.TAG_BITS


@lru_cache(maxsize=2**16)
def stamp(tick: int) -> str:
    return NO_TIME if tick == NEVER else show(tick, stamp=True)


@lru_cache(maxsize=2**16)
def instant(tick: int) -> int:
    """Where a tick lies on the time axis: a period is drawn at its stamp."""
    return tick if tick < FIRST_DATE else int(instants(np.array([tick]))[0])


def instants(lane: Ints) -> Ints:
    dated, result = lane >= FIRST_DATE, lane.copy()
    result[dated] = ticks.from_times(ticks.stamps(lane[dated]))
    return result


def arrival(known: int, due: int) -> int:
    """When a cell is available. A declared time is an instant already, and its tag is not a period."""
    return max(instant(known), due if due == NEVER else due & ~ticks.TAG)


def same_clock(one: int, other: int) -> bool:
    if NEVER in (one, other):
        return False
    return min(one, other) >= FIRST_DATE or bool(ticks.clock_of(one) == ticks.clock_of(other))


class Clock:
    """The stamps of one table. A weekend is no step of daily prices, so distances are counted along these."""

    def __init__(self, trace: Trace, columns: int, seen: Ints) -> None:
        """The table is the one among the sources of `columns` that holds most of the ticks `seen`."""
        seen = seen[seen != NEVER]
        own = np.unique(instants(seen))
        tables = [np.unique(instants(s.times)) for s in trace.sources_in(columns) if s.times is not None]
        best = max(tables, key=lambda table: (np.isin(own, table).sum(), -len(table)), default=own)
        self.stamps = best[best != NEVER] if 2 * np.isin(own, best).sum() >= len(own) else own
        self.is_dated = bool(len(own)) and own[-1] >= FIRST_DATE

    def positions(self, times: Ints) -> Ints:
        """The number of the last row at or before each instant."""
        found: Ints = np.searchsorted(self.stamps, times, "right") - 1 if self.is_dated else ticks.row_number(times)
        return found

    @property
    def unit(self) -> str:
        if not self.is_dated or len(self.stamps) < 2:
            return "row"
        spacings = np.diff(self.stamps)
        days = float(np.median(spacings)) / _DAY
        if days == 1:
            return "day" if np.mean(spacings == _DAY) > 0.95 else "trading day"
        named = (("week", 7, 7), ("month", 28, 31), ("quarter", 89, 92), ("year", 365, 366))
        if name := next((name for name, least, most in named if least <= days <= most), None):
            return name
        length = lead_between(0, int(np.median(spacings)))
        return (
            "hour" if length == "1 hour" else f"{length.replace(' ', '-').removesuffix('s')} bar" if length else "row"
        )

    @property
    def season(self) -> int | None:
        """The number of rows in the usual cycle of data at this spacing: a day, a week or a year."""
        if not self.is_dated or len(self.stamps) < 2:
            return None
        if np.median(np.diff(self.stamps)) < _DAY:
            return int(np.median(np.unique(self.stamps // _DAY, return_counts=True)[1]))
        return {"day": 7, "trading day": 5, "week": 52, "month": 12, "quarter": 4}.get(self.unit)
