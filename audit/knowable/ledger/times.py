"""Reading times from the ways in which tables spell them."""

import re
import warnings
from datetime import date
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from knowable.errors import KnowableError

Times = NDArray[np.datetime64]
Values = NDArray[Any]

UNIT = "datetime64[us]"
NO_TIME = np.datetime64("NaT", "us")
YEARS = (1600, 2300)
PLAIN_ISO = re.compile(r"\d{4}-\d\d(-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?)?")
SPREADSHEET_EPOCH = np.datetime64("1899-12-30", "us")


class AmbiguousDates(KnowableError):
    """Every date could be read with the day first or with the month first."""


class Stamps(NamedTuple):
    times: Times
    utc: bool = False  # otherwise they are what a clock on the wall showed


def parse_times(values: Values, day_first: bool | None = None) -> Times | None:
    """The times that `values` spell, with NaT for blanks, or None if they are not times."""
    stamps = parse_stamps(values, day_first)
    return None if stamps is None or np.isnat(stamps.times).all() else stamps.times


def parse_stamps(values: Values, day_first: bool | None = None, *, declared: bool = False) -> Stamps | None:
    """With `declared` the values are known to be times, so small numbers are a spreadsheet's day counts."""
    if values.dtype.kind == "M":
        return Stamps(values.astype(UNIT, copy=False))
    if values.dtype.kind in "iuf":
        return _from_numbers(values, declared)
    if values.dtype.kind not in "OUST":
        return None
    if (plain := _from_plain_iso(values)) is not None:
        return Stamps(plain)
    if not any(re.search(r"\d", str(value)) for value in values[:: len(values) // 1000 + 1]) and not declared:
        return None
    from knowable.ledger.spellings import from_text

    return from_text(values, day_first, declared)


def show(time: np.datetime64) -> str:
    """ISO 8601, no longer than it needs to be."""
    return str(np.datetime_as_string(time, unit="auto"))


def _from_plain_iso(values: Values) -> Times | None:
    if not len(values) or not (isinstance(values[0], date) or PLAIN_ISO.fullmatch(str(values[0]))):
        return None
    if not isinstance(values[0], date) and np.isin(values.astype("U1"), list("tTnN")).any():
        return None  # numpy would read "today" and "now"
    try:
        with warnings.catch_warnings(action="error"):  # numpy only warns when it drops an offset
            times = values.astype(UNIT)
    except (ValueError, TypeError, Warning):
        return None
    return times if _plausible(times) else None


def _plausible(times: Times) -> bool:
    first, last = (np.datetime64(str(year), "us") for year in YEARS)
    # Databases write 9999-12-31 for "not yet".
    return not ((times < first) | ((times > last) & (times < np.datetime64("9999", "us")))).any()


def _from_numbers(values: Values, declared: bool) -> Stamps | None:
    present = np.isfinite(values)
    times = np.full(len(values), NO_TIME)
    if not present.any():
        return Stamps(times)
    numbers = values[present]
    low, high = float(numbers.min()), float(numbers.max())
    if 0 < low <= high < 1e14 and (numbers % 1 == 0).all() and (found := _from_digits(numbers)) is not None:
        times[present] = found
        return Stamps(times)
    for per_second in (1, 10**3, 10**6, 10**9):
        if 1e8 * per_second <= low and high < 5e9 * per_second:
            micros = numbers // 1000 if per_second == 10**9 else numbers.astype(float) * (10**6 // per_second)
            times[present] = np.round(micros).astype(np.int64).astype(UNIT)
            return Stamps(times, utc=not at_midnight(times))
    if declared and 10_000 <= low <= high < 80_000:
        times[present] = SPREADSHEET_EPOCH + np.round(numbers.astype(float) * 86_400).astype("timedelta64[s]")
        return Stamps(times)
    return None


def _from_digits(numbers: Values) -> Times | None:
    """2004, 200407, 20040716 and so on, down to seconds."""
    whole = numbers.astype(np.int64)
    width = len(str(whole.max()))
    if width not in (4, 6, 8, 10, 12, 14):
        return None
    padded = whole * 10 ** (14 - width) + {4: 101_000_000, 6: 1_000_000}.get(width, 0)
    year = padded // 10**10
    month, day, hour, minute, second = (padded // 10**power % 100 for power in (8, 6, 4, 2, 0))
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1)
    valid = (year >= 1800) & (year <= 2100) & (month >= 1) & (month <= 12) & (days.astype(months.dtype) == months)
    if not (valid & (hour < 24) & (minute < 60) & (second < 60)).all():
        return None
    times: Times = days.astype(UNIT) + (hour * 3600 + minute * 60 + second).astype("timedelta64[s]")
    return times


def at_midnight(times: Times) -> bool:
    return bool(((times == times.astype("datetime64[D]")) | np.isnat(times)).all())
