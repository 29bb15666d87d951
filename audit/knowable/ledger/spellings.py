"""Times written as text that is not plain ISO 8601."""

import calendar
import re
from datetime import date
from itertools import pairwise

import numpy as np
import polars as pl

from knowable.ledger.times import UNIT, YEARS, AmbiguousDates, Stamps, Values, at_midnight, parse_stamps

BLANKS = ("", "-", ".", "#n/a", "n/a", "na", "<na>", "nan", "nat", "none", "null")
MONTHS = "january february march april may june july august september october november december"
DATE_AND_CLOCK = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?(?P<date>.+?)"
    r"(?:(?:t|,? +(?:at )?)(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)? ?"
    r"(?P<zone>z|utc|gmt)?(?:(?P<sign>[+-])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?$"
)


def text_series(values: Values) -> pl.Series:
    """Trimmed text, with null for every spelling of a blank."""
    text = pl.Series("text", values.astype(str)).str.strip_chars()
    return text.set(text.str.to_lowercase().is_in(BLANKS), None)


def from_text(values: Values, day_first: bool | None, declared: bool) -> Stamps | None:
    text = text_series(values).str.to_lowercase().str.replace_all(r"\s+", " ")
    for number in (pl.Int64, pl.Float64):
        numbers = text.cast(number, strict=False)
        if numbers.null_count() == text.null_count():
            return parse_stamps(numbers.to_numpy(), declared=declared)
    distinct = text.drop_nulls().unique(maintain_order=True)
    parts = distinct.str.extract_groups(DATE_AND_CLOCK).struct.unnest().with_columns(text=distinct)
    dates = _read_dates(parts["date"].unique(maintain_order=True).to_list(), day_first)
    if dates is None:
        return None

    hour, minute, second, zone_hour, zone_minute = (
        pl.col(name).str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)
        for name in ("hour", "minute", "second", "zone_hour", "zone_minute")
    )
    if parts.select(((hour > 24) | (minute > 59) | (second >= 61)).any()).item():
        return None
    hour = pl.when(pl.col("half").is_null()).then(hour).otherwise(hour % 12 + (pl.col("half") == "pm") * 12)
    clock = pl.duration(microseconds=((hour * 3600 + minute * 60 + second) * 1e6).round().cast(pl.Int64))
    parts = parts.select(
        "text",
        wall=pl.col("date").replace_strict(dates, return_dtype=pl.Date).cast(pl.Datetime("us")) + clock,
        east=((zone_hour * 60 + zone_minute) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)).cast(pl.Int64),
        zoned=pl.col("zone").is_not_null() | pl.col("sign").is_not_null(),
    )
    rows = text.to_frame().join(parts, on="text", how="left", maintain_order="left")
    wall = rows["wall"].to_numpy().astype(UNIT)
    if not parts["zoned"].any() or at_midnight(wall):
        return Stamps(wall)
    return Stamps(wall - rows["east"].fill_null(0).to_numpy().astype("timedelta64[m]"), utc=True)


def _read_dates(spelt: list[str], day_first: bool | None) -> dict[str, date] | None:
    readings = []
    for order in (True, False) if day_first is None else (day_first,):
        try:
            readings.append({text: _read_date(text, order) for text in spelt})
        except ValueError:
            continue
    for one, other in pairwise(readings):
        if text := next((text for text in spelt if one[text] != other[text]), None):
            raise AmbiguousDates(
                f'"{text}" could be {one[text]} or {other[text]}, and no other date in the column settles it. '
                "Set `day_first = true` or `false` for this source in the ledger, or write dates as YYYY-MM-DD."
            )
    return readings[0] if readings else None


def _read_date(text: str, day_first: bool) -> date:
    """Raises ValueError if it is no date."""
    if quarter := re.fullmatch(
        r"(?P<y>\d{4})[-:/ ]?q(?P<q>[1-4])|(?:q(?P<q2>[1-4])|(?P<q3>[1-4])q)[-/ ]?(\d{4})", text
    ):
        year, month = int(quarter["y"] or quarter[5]), 3 * int(quarter["q"] or quarter["q2"] or quarter["q3"])
        return date(year, month, calendar.monthrange(year, month)[1])
    if re.fullmatch(r"\d{4}-?w\d\d(-?\d)?|\d{8}", text):
        return date.fromisoformat(text.upper())
    if period := re.fullmatch(r"(\d{4})[-:]?m(\d\d?)", text):
        return date(int(period[1]), int(period[2]), 1)
    words = re.findall(r"[^-/., ]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b|(?<=\d)(?=[a-z])|(?<=[a-z])(?=\d)", " ", text))
    named = [n for word in words for n, name in enumerate(MONTHS.split(), 1) if word[2:] and name.startswith(word)]
    digits = [word for word in words if word.isdecimal() and len(word) <= 4]
    if len(named) + len(digits) != len(words):
        raise ValueError(text)
    match named, digits:
        case [month], [y] if len(y) == 4 or int(y) > 31 or "-" in text:
            return _date(y, month, 1)
        case [month], [first, last]:
            return _date(first, month, int(last)) if len(first) == 4 else _date(last, month, int(first))
        case [], [first, last] if 4 in (len(first), len(last)):
            return _date(first, int(last), 1) if len(first) == 4 else _date(last, int(first), 1)
        case [], [y, m, d] if len(y) == 4:
            return _date(y, int(m), int(d))
        case [], [first, second, y]:
            return _date(y, int(second), int(first)) if day_first else _date(y, int(first), int(second))
    raise ValueError(text)


def _date(year: str, month: int, day: int) -> date:
    number = int(year)
    if len(year) == 2:
        number += 1900 if number >= 69 else 2000  # as strptime reads them
    if not YEARS[0] <= number <= YEARS[1] and number != 9999:
        raise ValueError(year)
    return date(number, month, day)


def first_unreadable(values: Values, day_first: bool | None) -> tuple[int, str]:
    """The position and text of the value at which a column stops being times."""
    low, high = 0, len(values) - 1
    while low < high:
        middle = (low + high) // 2
        try:
            readable = parse_stamps(values[: middle + 1], day_first, declared=True) is not None
        except AmbiguousDates:
            readable = True
        low, high = (middle + 1, high) if readable else (low, middle)
    return low, str(np.asarray(values[low]))
