"""The few things that are done to a user's table, for pandas and polars alike."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime
from typing import Any

import numpy as np
import polars as pl

from knowable.errors import KnowableError
from knowable.ledger.calendars import Calendar
from knowable.ledger.entry import TIME, SourceEntry
from knowable.ledger.loaded import Loaded, read_stamps
from knowable.ledger.names import find_name, fold, suggestion
from knowable.ledger.times import UNIT, Times, Values, at_midnight, parse_times

Moment = str | date | np.datetime64

CLOCK_NAMES = ("date", "time", "datetime", "timestamp", "ds", "day", "week", "month", "quarter", "year", "period")


def is_frame(data: object) -> bool:
    return isinstance(data, pl.DataFrame) or (hasattr(data, "iloc") and hasattr(data, "columns"))


def require_frame(data: object) -> None:
    if not is_frame(data):
        raise KnowableError(f"expected a pandas or polars DataFrame, not {type(data).__name__}.")


def column_names(frame: Any) -> list[str]:
    """Named index levels included."""
    levels = [] if isinstance(frame, pl.DataFrame) else frame.index.names
    return list(dict.fromkeys(str(name) for name in [*levels, *getattr(frame, "columns", ())] if name is not None))


def column(frame: Any, name: str) -> Any:
    found = find_name(name, column_names(frame))
    if found is None:
        raise KnowableError(f"the table has no column `{name}`. {suggestion(name, column_names(frame))}")
    labels = {str(label): label for label in getattr(frame, "columns", ())}
    return frame[labels[found]] if found in labels else frame.index.get_level_values(found)


def to_array(series: Any) -> tuple[Values, bool]:
    """A column's values, and whether they are times in UTC. Whole days in a zone stay on its wall clock."""
    if isinstance(series, pl.Series):
        if not getattr(series.dtype, "time_zone", None):
            return (series.cast(pl.Float64) if series.dtype.is_decimal() else series).to_numpy(), False
        wall, utc = series.dt.replace_time_zone(None).to_numpy(), series.to_numpy()
    elif getattr(getattr(series, "dtype", None), "tz", None):
        wall, utc = series.array.tz_localize(None).to_numpy(), series.array.tz_convert(None).to_numpy()
    elif str(getattr(series, "dtype", "")).startswith("period"):
        quarters = series.dtype.name.startswith("period[Q")
        return (series.array.asfreq("D", "end") if quarters else series.array).to_timestamp().to_numpy(), False
    else:
        return np.asarray(series), False
    return (wall, False) if at_midnight(wall) else (utc, True)


def find_clock(frame: Any, exclude: tuple[str | None, ...] = ()) -> Any | None:
    """The event times, where only one column or index level can be meant."""
    if not isinstance(frame, pl.DataFrame):
        levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
        dated = [level for level in levels if level.dtype.kind == "M" or str(level.dtype).startswith("period")]
        if len(dated) == 1 and dated[0].name not in filter(None, exclude):
            return dated[0]
    candidates = []
    for name in column_names(frame):
        if find_name(name, filter(None, exclude)) is None:
            values, _ = to_array(column(frame, name))
            if (values.dtype.kind not in "iuf" or fold(name) in CLOCK_NAMES) and parse_times(values) is not None:
                candidates.append(name)
    named = [name for name in candidates if fold(name) in CLOCK_NAMES] or candidates
    return column(frame, named[0]) if len(named) == 1 else None


def clock_of(frame: Any, name: str | None, parameter: str) -> Any:
    """The column of that name, or else the one that must be the clock."""
    clock = column(frame, name) if name else find_clock(frame)
    if clock is None:
        raise KnowableError(f"cannot tell which column holds the times. Name it with `{parameter}=`.")
    return clock


def zone_of(series: Any) -> str | None:
    dtype = getattr(series, "dtype", None)
    zone = getattr(dtype, "time_zone", None) or getattr(dtype, "tz", None)
    if zone is None:
        return None
    return str(zone) if "/" in str(zone) else "UTC"


def times_of(series: Any, calendar: Calendar, what: str) -> Times:
    values, utc = to_array(series)
    stamps = read_stamps(values, what)
    return stamps.times if utc or stamps.utc else calendar.to_utc(stamps.times)


def moment(time: Moment, calendar: Calendar, events: Times | None, day_first: bool | None = None) -> Times:
    """One time, as an array that compares with `events`."""
    if isinstance(time, str):
        with suppress(ValueError):
            time = datetime.fromisoformat(time)
    if isinstance(time, datetime) and time.tzinfo:
        whole_days = calendar.zone is None and events is not None and at_midnight(events)
        return np.array([(time if whole_days else time.astimezone(UTC)).replace(tzinfo=None)], UNIT)
    stamps = read_stamps(np.array([str(time)]), "the time", day_first)
    if np.isnat(stamps.times[0]):
        raise KnowableError("the time is empty.")
    return stamps.times if stamps.utc else calendar.to_utc(stamps.times)


def load(entry: SourceEntry, frame: Any, zone: str | None = None) -> Loaded:
    """A frame as the entry's table. An entry with no zone takes that of the frame's times, or else `zone`."""
    require_frame(frame)
    names = column_names(frame)
    series = {name: column(frame, name) for name in entry.needs(names)}
    if entry.time is None or find_name(entry.time, names) is None:
        clock = find_clock(frame, tuple(entry.named_columns.values()))
        if clock is not None:
            series[TIME] = clock
    if entry.zone is None:
        entry = replace(entry, zone=next(filter(None, map(zone_of, series.values())), zone))
    arrays = {name: to_array(values) for name, values in series.items()}
    utc = [name for name, (_, in_utc) in arrays.items() if in_utc]
    clock_name = getattr(series.get(TIME), "name", None)
    return Loaded(entry, {name: values for name, (values, _) in arrays.items()}, names, utc, clock_name)
