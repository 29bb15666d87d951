"""Times as 64-bit integers, so that "the latest" is always a maximum.

A tick is microseconds since 1970, shifted left over one byte of tag. An event's tick is the *end* of the period that
its stamp covers, and its tag names that period. A month's total therefore falls after every day of the month, whatever
its stamp. In a declared availability, the tag names the ledger rule instead. Tables without dates count rows on
clocks of their own, far in the past.
"""

from __future__ import annotations

from typing import Any

import numpy as np

NEVER = -(2**63) + 1
TAG_BITS = 8
TAG = 2**TAG_BITS - 1
INSTANT, HOUR, DAY, MONTH, QUARTER, YEAR = range(6)
FIRST_DATE = -(2**62)
_ROWS_PER_CLOCK = 2**32
_FIRST_ROW = -(2**55) + 2**40
_UNITS = {HOUR: ("h", 1), DAY: ("D", 1), MONTH: ("M", 1), QUARTER: ("M", 3), YEAR: ("M", 12)}
# Ticks hold no more. Databases write 9999-12-31 for "not yet".
_SPAN = np.datetime64("1400", "us"), np.datetime64("3000", "us")
_HOUR = 3_600_000_000


def from_times(times: Any, tag: int = INSTANT) -> Any:
    stamps = np.clip(times.astype("datetime64[us]", copy=False), *_SPAN)
    return np.where(np.isnat(stamps), NEVER, (stamps.view(np.int64) << TAG_BITS) | tag)


def to_times(ticks: Any) -> Any:
    return (np.asarray(ticks) >> TAG_BITS).astype("datetime64[us]")


def period_of(times: Any) -> int:
    """The period that each of these stamps covers, judged from their spacing."""
    stamps = times.astype("datetime64[us]", copy=False)
    stamps = stamps[:: max(1, len(stamps) // 5000) | 1]
    stamps = np.unique(stamps[~np.isnat(stamps)])
    micros = stamps.view(np.int64)
    if not len(stamps) or (micros % _HOUR).any():
        return INSTANT
    if (micros % (24 * _HOUR)).any():
        return HOUR if len(stamps) > 1 and np.diff(micros).min() < 12 * _HOUR else INSTANT
    months = stamps.astype("datetime64[M]")
    if len(stamps) < 3 or (months != stamps).any():
        return DAY
    numbers = months.view(np.int64)
    return MONTH if (numbers % 3).any() else QUARTER if (numbers % 12).any() else YEAR


def period_ends(times: Any, period: int) -> Any:
    if period == INSTANT:
        return from_times(times)
    unit, count = _UNITS[period]
    following = times.astype(f"datetime64[{unit}]") + np.timedelta64(count, unit)  # type: ignore[call-overload]
    return from_times(following.astype("datetime64[us]") - np.timedelta64(1, "us"), period)


def of_stamps(times: Any) -> Any:
    return period_ends(times, period_of(times))


def relabelled(own: Any, times: Any) -> Any:
    """The ticks of rows that the script has labelled with these times.

    A row that already stood for its label keeps its period. So do rows stamped at the ends of months or quarters
    that are now labelled by the period: its start would put their origins a period early.
    """
    rows = of_stamps(times)
    if type(own) is int or own.shape != rows.shape or not own.size or own.max() < FIRST_DATE:
        return rows
    early = to_times(rows) - to_times(own)
    near_the_end = (early >= np.timedelta64(0, "D")) & (early <= np.timedelta64(4, "D"))
    if (((rows & TAG) >= MONTH) & near_the_end).all():
        return own
    return np.where(stamps(own) == times, own, rows)


def period_starts(times: Any, period: int) -> Any:
    if period == INSTANT:
        return times
    unit, count = _UNITS[period]
    whole = times.astype(f"datetime64[{unit}]")
    return (whole - whole.view(np.int64) % count).astype("datetime64[us]")


def stamps(ticks: Any) -> Any:
    """The stamps, as the user's table has them, of an array of event ticks."""
    times, tags = to_times(ticks), ticks & TAG
    for period in _UNITS:
        chosen = tags == period
        if chosen.any():
            times[chosen] = period_starts(times[chosen], period)
    return times


def openings(ticks: Any) -> Any:
    """When each bar's open is known: before anything else in the bar."""
    tags = ticks & TAG
    first = np.where(tags == INSTANT, ticks - (1 << TAG_BITS), from_times(stamps(ticks)) | tags)
    return np.where(ticks == NEVER, NEVER, first)


def of_row_order(clock: int, length: int) -> Any:
    # Two microseconds a row leave room for a bar's open.
    return (_FIRST_ROW + clock * _ROWS_PER_CLOCK + 2 * np.arange(length, dtype=np.int64)) << TAG_BITS


def clock_of(ticks: Any) -> Any:
    """Which row-order clock the ticks count on; -1 for dates."""
    return np.where(ticks >= FIRST_DATE, -1, ((ticks >> TAG_BITS) + 1 - _FIRST_ROW) // _ROWS_PER_CLOCK)


def row_number(ticks: Any) -> Any:
    return ((ticks >> TAG_BITS) + 1 - _FIRST_ROW) % _ROWS_PER_CLOCK // 2
