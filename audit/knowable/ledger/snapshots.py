"""A table as it was at one time."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knowable.ledger import frames
from knowable.ledger.availability import declarations, received, rule_for
from knowable.ledger.columns import NO_ROW, Rows, cell_codes, last_at_or_before
from knowable.ledger.entry import SourceEntry
from knowable.ledger.loaded import Loaded
from knowable.ledger.names import find_name
from knowable.ledger.plans import Pick, Plan
from knowable.ledger.schedule import Schedule
from knowable.ledger.times import NO_TIME, Times
from knowable.ledger.vintages import Releases

Mask = NDArray[np.bool_]


def as_of(entry: SourceEntry, frame: Any, time: frames.Moment, schedule: Schedule) -> Any:
    loaded = frames.load(entry, frame)
    loaded.check_names()
    loaded.require(entry.entity)
    then = frames.moment(time, loaded.entry.calendar, loaded.event, entry.spec.day_first)
    picks = _picks(loaded, frame, then)

    present = np.zeros(len(frame), bool)
    for pick in picks.values():
        present |= pick.rows != NO_ROW
    if entry.spec.available_at:
        present = _current_versions(loaded, entry.spec.available_at, then)
    elif not picks:
        present = loaded.require_event() <= then
    shown = [present & (pick.rows != NO_ROW) for pick in picks.values()]
    # When a value will arrive is no more known than the value.
    for rule in entry.spec.columns.values():
        name = find_name(rule.available_at or "", loaded.timing_columns - {loaded.clock or ""})
        if name and (arrival := loaded.times(name)) is not None:
            picks[name] = Pick(frame, name, _where(arrival <= then))

    kept = np.flatnonzero(present)
    body = set(map(str, frame.columns))
    changed = {
        name: pick._replace(rows=pick.rows[kept])
        for name, pick in picks.items()
        if name in body and (pick.frame is not frame or not np.array_equal(pick.rows[kept], kept))
    }
    return Plan(frame, kept, changed, lambda: _frontier(loaded, shown, then, schedule)[kept]).build()


def _frontier(loaded: Loaded, shown: list[Mask], then: Times, schedule: Schedule) -> Times:
    """A forecast made from the newest values of a snapshot is issued at its time. Older rows keep their own."""
    if loaded.event is None:
        return np.full(len(shown[0]), NO_TIME)
    start = schedule.calendar.shift(then, schedule.origin_offset and -schedule.origin_offset)
    entities = np.unique(loaded.entity_codes(), return_inverse=True)[1]
    newest = np.zeros(len(entities), bool)
    for cells in shown:
        latest = np.full(len(entities), NO_TIME)
        np.fmax.at(latest, entities[cells], loaded.event[cells])
        newest |= loaded.event >= latest[entities]
    return schedule.table_calendar.to_wall(np.where(newest & (loaded.event < start), start, NO_TIME))


def warn_unknown(names: tuple[str, ...]) -> None:
    listed = ", ".join(f"`{name}`" for name in names)
    warnings.warn(f"There is no record of when {listed} became available, so it is left empty.", stacklevel=5)


def _picks(loaded: Loaded, frame: Any, then: Times) -> dict[str, Pick]:
    """For each column of values, the cell that each row showed."""
    picks: dict[str, Pick] = {}
    for spec, names in declarations(loaded):
        if spec.vintages:
            releases, event = Releases.read(loaded.entry, spec.vintages, names[0]), loaded.require_event()
            ours, theirs = cell_codes(releases.keys(event, loaded.entities), (event, releases.event))
            rows = last_at_or_before(theirs, releases.available, ours, np.full(len(frame), then[0]))
            picks[names[0]] = Pick(releases.table, releases.column, rows)
            continue
        loaded.require(spec.available_at)
        rule = rule_for(loaded, spec, names)
        if rule.kind == "unknown":
            warn_unknown(names)
        shown = np.full(len(frame), rule.kind == "known_ahead") if rule.available is None else rule.available <= then
        rows = _where(shown)
        picks |= {name: Pick(frame, name, rows) for name in names if name not in loaded.timing_columns}
    if undeclared := [name for name in loaded.columns if name not in picks and name not in loaded.timing_columns]:
        event = loaded.require_event()
        rows = _where(event <= loaded.entry.calendar.last_finished(then, event))
        picks |= {name: Pick(frame, name, rows) for name in undeclared}
    return picks


def _where(shown: Mask) -> Rows:
    return np.where(shown, np.arange(len(shown)), NO_ROW)


def _current_versions(loaded: Loaded, column: str, then: Times) -> Mask:
    """In a table with a row for each version, those that had arrived and had not been replaced."""
    published = loaded.times(column)
    if published is None:
        raise loaded.missing(column)
    arrival = received(loaded.entry, published)
    if loaded.event is None:
        return arrival <= then
    entities = loaded.entity_codes()
    cells, _ = cell_codes((entities, entities[:0]), (loaded.event, loaded.event[:0]))
    latest = last_at_or_before(cells, arrival, cells, np.full(len(cells), then[0]))
    current: Mask = (latest != NO_ROW) & (arrival == arrival[latest])
    return current
