"""What the names of data columns say. Variable names are never consulted."""

import re
from datetime import date
from functools import lru_cache

from knowable.static.cells import Role

OPEN_LEAD = -0.5  # within a bar, the open comes before everything else
CALENDAR = {"month", "day", "hour", "minute", "second", "quarter", "week", "weekday", "dayofweek", "dayofyear"}

_TIME = re.compile(r"(trade|trading|open|close)?(date|time|datetime|timestamp|ds|ts|dt|period|dateid|timeid|era)")
_RETURN = re.compile(r"(daily|log|simple|pct)?(ret|rets|return|returns)|pctchange")
_BAR = re.compile(r"(adj|adjusted)?(open|high|low|close|volume)(price)?|vwap")
_COUNTER = re.compile(r"(^|_)(date|time|period|week|month|day)(_(id|idx|num|block\w*))?$")
_DATE = re.compile(r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?(?:[ T].*)?)?")


def _plain(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.partition(":")[0].lower())


@lru_cache(maxsize=4096)
def role_of(name: str) -> Role:
    plain = _plain(name)
    if _TIME.fullmatch(plain):
        return Role.TIME
    return Role.CHANGE if _RETURN.fullmatch(plain) else Role.LEVEL


@lru_cache(maxsize=4096)
def bar_field(name: str) -> str | None:
    """Which part of a price bar a column is: open, high, low, close, volume, or any other price."""
    plain = _plain(name)
    if found := _BAR.fullmatch(plain):
        return found[2] or "price"
    return "price" if plain in ("price", "prices", "mid", "bid", "ask") else None


def is_calendar_unit(name: str) -> bool:
    return _plain(name) in ("day", "week", "month", "quarter", "year", "yyyymm")


def counts_time(name: str) -> bool:
    return is_calendar_unit(name) or bool(_COUNTER.search(name.lower()))


def day_number(text: str, *, end: bool = False) -> int | None:
    """The first day that a date such as "2020" or "2020-03" covers, or with `end` the day after its last."""
    found = _DATE.fullmatch(text)
    if not found:
        return None
    year, month, day = int(found[1]), int(found[2] or 1), int(found[3] or 1)
    if end and not found[3]:
        year, month = (year + 1, 1) if not found[2] or month == 12 else (year, month + 1)
    try:
        return date(year, month, day).toordinal() + bool(end and found[3])
    except ValueError:
        return None
