"""Arithmetic on times: zones, calendar units, business days and cron."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from knowable.ledger.durations import Duration
from knowable.ledger.times import NO_TIME, UNIT, Times, at_midnight, show

DAYS = "datetime64[D]"
MONTHS = "datetime64[M]"
ONE_DAY = np.timedelta64(1, "D")


@dataclass(frozen=True)
class Calendar:
    """With a zone, times are in UTC and days and months are counted on that zone's wall clock."""

    zone: str | None = None
    holidays: Callable[[], Times] | None = None

    def to_utc(self, wall: Times, repeated: NDArray[np.bool_] | None = None) -> Times:
        """`repeated` marks stamps that mean the second pass through the hour in which clocks go back."""
        if self.zone is None:
            return wall
        import polars as pl

        def convert(times: Times, ambiguous: Any = "earliest") -> Times:
            zoned = pl.Series(times).dt.replace_time_zone(self.zone, ambiguous=ambiguous, non_existent="null")
            return zoned.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy(writable=True)

        utc = convert(wall)
        if repeated is not None:
            utc[repeated] = convert(wall[repeated], "latest")
        skipped = np.isnat(utc) & ~np.isnat(wall)  # by the clocks going forward: keep the offset of the day before
        utc[skipped] = convert(wall[skipped] - ONE_DAY) + ONE_DAY
        return utc

    def to_wall(self, times: Times) -> Times:
        if self.zone is None:
            return times
        import polars as pl

        zoned = pl.Series(times).dt.replace_time_zone("UTC").dt.convert_time_zone(self.zone)
        return zoned.dt.replace_time_zone(None).to_numpy()

    def show(self, time: np.datetime64) -> str:
        return show(self.to_wall(np.array([time], UNIT))[0])

    def shift(self, times: Times, by: Duration | None, *, keep_month_ends: bool = True) -> Times:
        """Rows that are all stamped at month ends move to month ends, unless `keep_month_ends` is off."""
        if by is None:
            return times
        if by.months or by.days or by.business_days:
            wall = self.to_wall(times)
            days = wall.astype(DAYS)
            moved = (_add_months(days, by.months, keep_month_ends) if by.months else days) + by.days * ONE_DAY
            if by.business_days:
                closed = self.holidays().astype(DAYS) if self.holidays else np.array([], DAYS)
                # One business day after a Saturday is Monday, and one before it is Friday.
                roll: Any = "backward" if by.business_days > 0 else "forward"
                moved = np.busday_offset(moved, by.business_days, roll=roll, holidays=closed)
            times = self.to_utc(wall + (moved - days))
        return times + np.timedelta64(by.microseconds, "us")

    def last_tick(self, cron: str, times: Times) -> Times:
        """The latest time at or before each of `times` that the cron expression names."""
        from cronsim import CronSim

        zone = ZoneInfo(self.zone) if self.zone else UTC
        distinct, positions = np.unique(times, return_inverse=True)
        ticks = np.full(len(distinct), NO_TIME)
        end = int((~np.isnat(distinct)).sum())
        while end:
            just_after: datetime = (distinct[end - 1].astype("datetime64[s]") + np.timedelta64(1, "s")).item()
            tick = next(CronSim(cron, just_after.replace(tzinfo=UTC).astimezone(zone), reverse=True), None)
            if tick is None:
                break
            found = np.datetime64(tick.astimezone(UTC).replace(tzinfo=None), "us")
            start = min(int(np.searchsorted(distinct, found)), end - 1)
            ticks[start:end], end = found, start
        return ticks[positions].reshape(times.shape)

    def last_finished(self, origins: Times, events: Times) -> Times:
        """The latest stamp of an undeclared column that each origin may read.

        A row is available at its own stamp, except to an origin strictly inside the period that it covers.
        """
        stamps = self.to_wall(events[~np.isnat(events)])
        wall = self.to_wall(origins)
        if not at_midnight(stamps):
            hourly = (stamps == stamps.astype("datetime64[h]")).all()
            return _strictly_before_period(origins, wall - wall.astype("datetime64[h]")) if hourly else origins
        months = np.unique(stamps.astype(MONTHS)).astype(np.int64)
        if len(months) > 1 and (stamps == stamps.astype(MONTHS)).all():
            length = next(n for n in (12, 3, 1) if not (months % n).any())
            start = wall.astype(MONTHS) - wall.astype(MONTHS).astype(np.int64) % length
        else:
            start = wall.astype(DAYS)
        return _strictly_before_period(origins, origins - self.to_utc(start.astype(UNIT)))


def _strictly_before_period(origins: Times, elapsed: NDArray[np.timedelta64]) -> Times:
    return np.where(elapsed > np.timedelta64(0, "us"), origins - elapsed - np.timedelta64(1, "us"), origins)


def _at_month_ends(days: Times) -> bool:
    """On the last day or the last weekday of their months; or just before it, with no other day in the month."""
    ends = (days.astype(MONTHS) + np.timedelta64(1, "M")).astype(DAYS) - ONE_DAY
    if (ends - days > 4 * ONE_DAY).any():
        return False
    on_the_last = (days == ends) | (days == np.busday_offset(ends, 0, roll="backward"))
    return bool(on_the_last.all()) or 1 < len(np.unique(ends)) == len(np.unique(days))


def _add_months(days: Times, count: int, keep_month_ends: bool) -> Times:
    months = days.astype(MONTHS)
    target = months + np.timedelta64(count, "M")
    last: Times = (target + np.timedelta64(1, "M")).astype(DAYS) - ONE_DAY
    if keep_month_ends and _at_month_ends(days[~np.isnat(days)]):
        return last
    moved: Times = np.minimum(target.astype(DAYS) + (days - months.astype(DAYS)), last)
    return moved
