"""From the time that a row stands for to the moment that its decision is issued."""

from typing import Any, NamedTuple

import numpy as np

from knowable.ledger.schedule import Schedule
from knowable.probe import ticks
from knowable.probe.ticks import FIRST_DATE, NEVER, TAG
from knowable.tracing.recording import Ints

NO_LIMIT = 2**63 - 1


class Limits(NamedTuple):
    """The latest ticks that each decision may read, and its origin. Arrays, or single integers from `at`."""

    assumed: Any  # for columns that are taken to be available at their own stamp
    declared: Any  # for columns whose availability the ledger gives
    origin: Any

    def at(self, rows: Any) -> "Limits":
        return Limits(*(lane[rows] for lane in self))

    def earlier(self, other: "Limits") -> "Limits":
        return Limits(*(np.minimum(a, b) for a, b in zip(self, other, strict=True)))

    def passed_by(self, known: Any, due: Any) -> Any:
        return (known > self.assumed) | (due > self.declared)


class Origins:
    """Ticks count on the wall clock of the tables, and the schedule in UTC."""

    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule

    def of_rows(self, rows: Ints, *, issued: bool = True) -> Limits:
        """With `issued` off, each row has an origin of its own, as a training row does."""
        schedule = self.schedule
        if issued and schedule.issue:
            return self._moved(rows, schedule.origins)
        if schedule.origin_offset:
            return self._moved(rows, lambda times: schedule.calendar.shift(times, schedule.origin_offset))
        return self._moved(rows, None)

    def starts_before(self, outcomes: Ints) -> Ints:
        """The rows that lie one horizon before these outcomes."""
        rows = self._moved(outcomes, self.schedule.before_horizon).assumed
        return np.where(rows == NO_LIMIT, NEVER, (rows & ~TAG) | (outcomes & TAG))

    def of_training(self, rows: Ints) -> Limits:
        """What the model that production would be using at each origin could have been trained on."""
        return self._moved(rows, lambda times: self.schedule.training_cutoffs(self.schedule.origins(times)))

    def _moved(self, rows: Ints, move: Any) -> Limits:
        dated = rows >= FIRST_DATE
        assumed = np.where(rows == NEVER, NO_LIMIT, rows | TAG)
        declared, origin = np.full(len(rows), NO_LIMIT), rows.copy()
        if dated.any():
            own = rows[dated]
            times = ticks.stamps(own)
            if move is not None:
                calendar = self.schedule.table_calendar
                times = calendar.to_wall(move(calendar.to_utc(times)))
                assumed[dated] = _end_if_on_a_stamp(times, own & TAG) | TAG
            origin[dated] = ticks.from_times(times)
            declared[dated] = origin[dated] | TAG
        return Limits(assumed, declared, origin)


def _end_if_on_a_stamp(times: Any, periods: Ints) -> Ints:
    """An origin on a stamp of its table is decided at that period's close. One inside a period comes before it."""
    result: Ints = ticks.from_times(times)
    for period in np.unique(periods):
        chosen = (periods == period) & (ticks.period_starts(times, period) == times)
        result[chosen] = ticks.period_ends(times[chosen], period)
    return result


def show(tick: int, *, stamp: bool = False) -> str:
    if tick < FIRST_DATE:
        return f"row {int(ticks.row_number(tick))}"
    time = (ticks.stamps(np.array([tick])) if stamp else ticks.to_times([tick]))[0]
    return str(np.datetime_as_string(time, "s")).replace("T", " ").removesuffix(":00").removesuffix(" 00:00")


def lead_between(origin: int, tick: int) -> str | None:
    """How far ahead of the origin something lies, in words."""
    origin, tick = int(origin), int(tick)
    if (origin < FIRST_DATE) != (tick < FIRST_DATE):
        return None
    if origin < FIRST_DATE:
        counts = {"row": int(ticks.row_number(tick) - ticks.row_number(origin))}
    else:
        seconds = ((tick >> ticks.TAG_BITS) - (origin >> ticks.TAG_BITS)) // 10**6
        days, months = seconds // 86400, round(seconds / 86400 / 30.44)
        counts = {"day": days, "hour": seconds % 86400 // 3600}
        if days > 75:
            counts = {"year": months // 12, "month": months % 12}
        elif not days:
            counts = {"hour": seconds // 3600, "minute": seconds % 3600 // 60} if seconds >= 60 else {"second": seconds}
    return " ".join(f"{count:,} {unit}{'s' * (count != 1)}" for unit, count in counts.items() if count > 0) or None
