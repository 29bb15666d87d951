"""Joining each row to what was known at its origin."""

from typing import Any, NamedTuple, TypeVar

import numpy as np

from knowable.errors import KnowableError
from knowable.ledger import frames
from knowable.ledger.availability import declarations, rule_for
from knowable.ledger.columns import NO_ROW, Rows, entity_codes, last_at_or_before
from knowable.ledger.entry import SourceEntry
from knowable.ledger.plans import Pick, Plan
from knowable.ledger.schedule import Schedule
from knowable.ledger.snapshots import warn_unknown
from knowable.ledger.spec import ScheduleSpec, read_keys, read_source
from knowable.ledger.times import NO_TIME, Times, Values
from knowable.ledger.vintages import Releases

Frame = TypeVar("Frame")
ALWAYS = np.datetime64("0001-01-01", "us")


class Questions(NamedTuple):
    """For each left row: whose it is, the latest event that it may be joined to, and its origin."""

    entities: Values | None
    latest_event: Times
    origin: Times


def point_in_time_join(
    left: Frame,
    right: Any,
    *,
    on: str | None = None,
    time: str | None = None,
    available_at: str | None = None,
    lag: str | None = None,
    by: str | None = None,
    origin_offset: str | None = None,
) -> Frame:
    """Add to each row of `left` the latest event in `right` that was available then, in the version of that day.

    `on` is the time column of `left` and `time` that of `right`. A row of `right` is available at its
    `available_at` column, or `lag` after its time. `by` is the entity column of both.
    """
    keys = {"time": time, "available_at": available_at, "lag": lag, "entity": by}
    entry = SourceEntry("right", read_source(keys, "point_in_time_join"))
    schedule = Schedule(read_keys({"origin_offset": origin_offset}, ScheduleSpec, "point_in_time_join"))
    joined: Frame = join(left, entry, right, schedule, on, by)
    return joined


def join(left: Any, entry: SourceEntry, right: Any, schedule: Schedule, on: str | None, by: str | None) -> Any:
    frames.require_frame(left)
    clock = frames.clock_of(left, on, "on")
    loaded = frames.load(entry, right, frames.zone_of(clock))
    loaded.check_names()
    loaded.require(entry.entity)
    entry, event = loaded.entry, loaded.require_event()
    schedule = schedule.in_zone(frames.zone_of(clock) or entry.zone)
    if by and not entry.entity:
        raise KnowableError(f"`by` needs `sources.{entry.name}.entity`, the source's own entity column.")
    row_times = frames.times_of(clock, schedule.calendar, "the left table's times")
    origins = schedule.origins(schedule.before_horizon(row_times))
    entities = frames.to_array(frames.column(left, by or entry.entity))[0] if entry.entity else None
    questions = Questions(entities, np.maximum(row_times, origins), origins)

    picks: dict[str, Pick] = {}
    for spec, names in declarations(loaded):
        if spec.vintages:
            releases = Releases.read(entry, spec.vintages, names[0])
            rows = _latest(questions, releases.entities, releases.event, releases.available)
            picks[names[0]] = Pick(releases.table, releases.column, rows)
        elif values := [name for name in names if name not in loaded.timing_columns]:
            loaded.require(spec.available_at)
            rule = rule_for(loaded, spec, names)
            if rule.kind == "unknown":
                warn_unknown(names)
            fixed = np.full(len(event), ALWAYS if rule.kind == "known_ahead" else NO_TIME)
            rows = _latest(questions, loaded.entities, event, fixed if rule.available is None else rule.available)
            picks |= {name: Pick(right, name, rows) for name in values}
    wanted = [name for name in loaded.columns if name not in loaded.timing_columns]
    if undeclared := [name for name in wanted if name not in picks]:
        finished = questions._replace(origin=entry.calendar.last_finished(origins, event))
        rows = _latest(finished, loaded.entities, event, event)
        picks |= {name: Pick(right, name, rows) for name in undeclared}

    taken = frames.column_names(left)
    return Plan(left, None, {_free_name(name, taken): picks[name] for name in wanted}).build()


def _free_name(name: str, taken: list[str]) -> str:
    return _free_name(f"{name}_right", taken) if name in taken else name


def _latest(questions: Questions, entities: Values | None, event: Times, available: Times) -> Rows:
    """The row with the latest event that each question may see, in its latest available version."""
    asked, groups = entity_codes(questions.entities, entities, (len(questions.origin), len(event)))
    dated = np.flatnonzero(~np.isnat(event) & ~np.isnat(available))
    if not len(dated):
        return np.full(len(asked), NO_ROW)
    order = dated[np.lexsort((available[dated], event[dated], groups[dated]))]
    groups, event, available = groups[order], event[order], available[order]
    starts = np.r_[True, (groups[1:] != groups[:-1]) | (event[1:] != event[:-1])]
    cell_group, cell_event, first_release = groups[starts], event[starts], available[starts]

    # Among events up to the origin, the answer changes only when a later event than any so far comes out.
    visible = np.maximum(cell_event, first_release)
    by_visibility = np.lexsort((visible, cell_group))
    newest = np.maximum.accumulate(by_visibility)
    found = last_at_or_before(cell_group[by_visibility], visible[by_visibility], asked, questions.origin)
    cells = np.where(found == NO_ROW, NO_ROW, newest[found])

    # A row dated after its origin may also see events in between that were announced early.
    waiting = np.flatnonzero(questions.latest_event > questions.origin)
    candidate = last_at_or_before(cell_group, cell_event, asked[waiting], questions.latest_event[waiting])
    while len(waiting):
        possible = (candidate > cells[waiting]) & (cell_group[candidate] == asked[waiting])
        possible &= cell_event[candidate] > questions.origin[waiting]
        announced = possible & (first_release[candidate] <= questions.origin[waiting])
        cells[waiting[announced]] = candidate[announced]
        waiting, candidate = waiting[possible & ~announced], candidate[possible & ~announced] - 1

    version = last_at_or_before(np.cumsum(starts) - 1, available, cells, questions.origin)
    return np.where(version == NO_ROW, NO_ROW, order[version])
