"""When each training row may first be used: once its features and its label have arrived."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypedDict, TypeVar, Unpack

import numpy as np
import polars as pl
from numpy.typing import NDArray

from knowable.errors import KnowableError
from knowable.ledger import frames
from knowable.ledger.availability import after_lag, declarations, rule_for
from knowable.ledger.calendars import Calendar
from knowable.ledger.columns import NO_ROW, Rows, entity_codes, last_at_or_before
from knowable.ledger.durations import Duration, optional_duration
from knowable.ledger.ledger import Ledger
from knowable.ledger.loaded import Loaded
from knowable.ledger.names import find_name, suggestion
from knowable.ledger.plans import Plan
from knowable.ledger.schedule import Schedule
from knowable.ledger.spec import ScheduleSpec, read_keys
from knowable.ledger.times import NO_TIME, Times, Values

Frame = TypeVar("Frame")
SCHEDULE_KEYS = ("origin_offset", "retrain", "training_takes")


class Timing(TypedDict, total=False):
    """How a table's rows relate to time. A column is given by name, or as an array with a value for each row."""

    time: Any  # each row's time; by default the only date column or index
    entity: Any  # in a panel, whose row it is
    horizon: str | int  # how far after the row its label lies: a duration, or a count of its entity's later times
    lag: str  # from the label's time to its publication
    available_at: Any  # when each row's label became known
    feature_lag: str  # from the row's time until its features are available
    origin_offset: str
    retrain: str
    training_takes: str
    ledger: Ledger  # supplies the schedule, and the availability of `label` and `features`
    source: str
    label: str  # the source column that the label is made from
    features: Sequence[str]  # source columns that each row reads at its own time


class Timeline(NamedTuple):
    """Times for each row of a table."""

    event: Times
    outcome: Times  # NaT where the table ends too soon to say
    ready: Times  # by what is declared; NaT for never
    stamped: Times  # the latest stamp that it reads with no declared availability
    schedule: Schedule

    def origins(self) -> Times:
        return self.schedule.origins(
            self.schedule.before_horizon(self.outcome) if self.schedule.horizon else self.event
        )

    def legal(self, cutoff: np.datetime64, finished: np.datetime64) -> NDArray[np.bool_]:
        return (self.ready <= cutoff) & (self.stamped <= finished)

    def finished(self, cutoffs: Times) -> Times:
        return self.schedule.calendar.last_finished(cutoffs, self.event)


def training_rows(data: Frame, origin: frames.Moment, **timing: Unpack[Timing]) -> Frame:
    """The rows of `data` that a model serving `origin` may be trained on.

    Their features and labels had arrived by the origin or, with a retrain schedule, by the start of the last
    retrain that had finished.
    """
    frames.require_frame(data)
    rows = timeline(data, timing)
    cutoff = rows.schedule.training_cutoffs(frames.moment(origin, rows.schedule.calendar, rows.event))
    legal: Frame = Plan(data, np.flatnonzero(rows.legal(cutoff[0], rows.finished(cutoff)[0]))).build()
    return legal


def check_timing(timing: Timing, also_known: Sequence[str] = ()) -> None:
    for key in timing:
        if key not in Timing.__annotations__:
            raise KnowableError(f"unknown argument `{key}`. {suggestion(key, [*Timing.__annotations__, *also_known])}")
    if "ledger" not in timing and timing.keys() & {"source", "label", "features"}:
        raise KnowableError("`source`, `label` and `features` need `ledger=`.")
    if "ledger" in timing and timing["ledger"].sources and not timing.keys() & {"label", "lag", "available_at"}:
        raise KnowableError("with `ledger=`, give `label=`: the source column that the label is made from.")


def timeline(data: Any, timing: Timing) -> Timeline:
    check_timing(timing)
    ledger = timing.get("ledger") or Ledger()
    entry = None
    if timing.keys() & {"source", "label", "features"}:
        if "source" not in timing and len(ledger.sources) != 1:
            raise KnowableError(f"give `source=`, one of the ledger's sources. {suggestion('', ledger.sources)}")
        entry = ledger.source(timing.get("source") or next(iter(ledger.sources)))
    names = frames.column_names(data) if hasattr(data, "iloc") or frames.is_frame(data) else []
    clock = _column(data, timing.get("time", entry and find_name(entry.time or "", names)), "time")
    entity = _column(data, timing["entity"], "entity") if "entity" in timing else None
    if entity is None and entry and entry.entity:
        entity = frames.column(data, entry.entity)
    entities = None if entity is None else frames.to_array(entity)[0]

    overrides = {key: value for key, value in timing.items() if key in SCHEDULE_KEYS}
    keys = {key: getattr(ledger.schedule.spec, key) for key in ScheduleSpec.__struct_fields__} | overrides
    zone = ledger.zone or frames.zone_of(clock)
    schedule = Schedule(read_keys(keys, ScheduleSpec, "schedule"), zone, ledger.schedule.holidays)
    calendar = Calendar(entry.zone or zone, entry.calendar.holidays) if entry else schedule.calendar
    event = frames.times_of(clock, calendar, "`time`")
    outcome = _outcome(event, entities, timing.get("horizon", 0), calendar)

    ready, stamped = [event], []
    if lag := optional_duration(timing.get("lag"), "lag"):
        ready.append(calendar.shift(outcome, lag, keep_month_ends=lag.months < 0))
    if "available_at" in timing:
        ready.append(frames.times_of(_column(data, timing["available_at"], "available_at"), calendar, "`available_at`"))
    if not timing.keys() & {"lag", "available_at", "label"}:
        stamped.append(outcome)
    ready.append(calendar.shift(event, optional_duration(timing.get("feature_lag"), "feature_lag")))
    if entry:
        loaded = frames.load(entry, entry.read() if entry.files() else data, zone)
        loaded.check_names()
        features = timing.get("features", ())
        reads = [(name, event) for name in ([features] if isinstance(features, str) else features)]
        for name, times in reads + ([(timing["label"], outcome)] if "label" in timing else []):
            arrival = _arrival(loaded, name, entities, event, times)
            stamped.append(times) if arrival is None else ready.append(arrival)
    earliest = np.full(len(event), np.datetime64("0001-01-01", "us"))
    return Timeline(event, outcome, np.maximum.reduce(ready), np.maximum.reduce([earliest, *stamped]), schedule)


def _column(data: Any, given: Any, parameter: str) -> Any:
    if given is None or isinstance(given, str):
        if not (frames.is_frame(data) or hasattr(data, "iloc")):
            raise KnowableError(f"a {type(data).__name__} has no columns, so pass `{parameter}=` an array.")
        return frames.clock_of(data, given, parameter)
    if data is not None and len(given) != (rows := np.shape(data)[0]):
        raise KnowableError(f"`{parameter}` has {len(given)} values, but the table has {rows} rows.")
    return given


def _outcome(event: Times, entities: Values | None, horizon: str | int, calendar: Calendar) -> Times:
    duration = Duration.parse(horizon, "horizon") if not isinstance(horizon, int | np.integer) else None
    if (duration.nominal_days if duration else int(horizon)) < 0:
        raise KnowableError("`horizon` cannot be negative.")
    if duration or not horizon:
        return calendar.shift(event, duration)
    rows = pl.DataFrame({"entity": entity_codes(entities, entities, (len(event),) * 2)[0], "event": event})
    later = rows.drop_nulls().unique().sort("event")
    later = later.with_columns(outcome=pl.col("event").shift(-int(horizon)).over("entity"))
    return rows.join(later, on=["entity", "event"], how="left", maintain_order="left")["outcome"].to_numpy()


def _arrival(loaded: Loaded, column: str, entities: Values | None, first: Times, last: Times) -> Times | None:
    """When a source column had arrived for all its rows after `first` up to `last`. None if it is undeclared."""
    name = find_name(column, loaded.columns)
    if name is None:
        raise KnowableError(f"`{loaded.where}` has no column `{column}`. {suggestion(column, loaded.columns)}")
    spec = next((spec for spec, names in declarations(loaded) if name in names), None)
    if spec is None:
        return None
    if spec.known_ahead:
        return first
    if spec.lag:
        return after_lag(loaded.entry, last, Duration.parse(spec.lag))
    available = rule_for(loaded, spec, (name,)).available
    if available is None:
        raise KnowableError(f"the ledger has no record of when `{column}` became available, so no row is known legal.")

    asked, groups = entity_codes(entities, loaded.entities, (len(first), len(available)))
    event = loaded.require_event()
    order = np.lexsort((event, groups))
    groups, event, available = groups[order], event[order], available[order]
    row, before = (last_at_or_before(groups, event, asked, times) for times in (last, first))
    following = np.minimum(row + 1, len(event) - 1)
    happened = (row != NO_ROW) & ((event[row] == last) | ((groups[following] == asked) & (event[following] > last)))
    arrival = np.where(happened, np.maximum(available[row], last), NO_TIME)
    pending: Rows = np.flatnonzero(happened)
    while len(pending):
        row[pending] -= 1
        pending = pending[row[pending] >= 0]
        inside = (row[pending] > before[pending]) | (event[row[pending]] == last[pending])
        pending = pending[inside & (groups[row[pending]] == asked[pending])]
        arrival[pending] = np.maximum(arrival[pending], available[row[pending]])
    return arrival
