"""The information ledger of each origin: the fits behind it, and the latest that each had read."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from knowable.flows import Breach
from knowable.probe.ticks import NEVER
from knowable.render.plain import location
from knowable.report.model import FitEntry, Origin, Spans, Timeline
from knowable.report.times import arrival, instant, same_clock, stamp
from knowable.tracing.batches import Batch
from knowable.tracing.judge import Judge
from knowable.tracing.origins import Limits
from knowable.tracing.recording import Fit, Reading, Trace

MOST_FITS_BEHIND = 200  # a model that is updated at every origin stands on all of its earlier selves
_SPOILS = (Breach.FUTURE, Breach.HELD_OUT)


@dataclass
class Moment:
    """Everything that was decided at one origin."""

    limit: Limits
    decisions: int = 0
    affected: int = 0
    event: int = NEVER
    known: int = NEVER
    due: int = NEVER
    outcome: int = NEVER
    marks: set[int] = field(default_factory=set)


def deciding(judge: Judge) -> list[Batch]:
    """The batches that make decisions. A forecast that is then scored is still one decision."""
    judged = [batch for batch, counted in judge.judged.items() if counted.any()]
    predicted = any(batch.step.does == "predict" for batch in judged)
    own = [batch for batch in judged if not (predicted and scores_predictions(judge, batch))]
    if judge.schedule.horizon:  # the origins come from the outcomes
        return [batch for batch in judged if batch.outcomes is not None] or own
    return own


def scores_predictions(judge: Judge, batch: Batch) -> bool:
    return batch.outcomes is not None and any(judge.blame.steps(mark, "predict") for mark in batch.marks)


def issue_times(judge: Judge, batch: Batch) -> Limits:
    """The origin of each decision. Predictions keep the origin at which they were made, wherever they are scored."""
    limits = judge.limits[batch]
    if judge.schedule.horizon or not scores_predictions(judge, batch):
        return limits
    for earlier, issued in judge.limits.items():
        if earlier.step.does == "predict" and judge.trace.marks[batch.marks[-1]].steps >> earlier.step.number & 1:
            order = np.argsort(earlier.rows, kind="stable")
            found = order[np.minimum(np.searchsorted(earlier.rows[order], batch.rows), len(order) - 1)]
            if np.array_equal(earlier.rows, batch.rows):  # then even a row that is predicted twice is told apart
                found = np.arange(len(order))
            same = (earlier.rows[found] == batch.rows) & (issued.origin[found] < limits.origin)
            limits = Limits(*(np.where(same, new, old) for new, old in zip(issued.at(found), limits, strict=True)))
    return limits


def moments_of(judge: Judge) -> dict[int, Moment]:
    """In order of time, on the clock that most decisions count on."""
    moments: dict[int, Moment] = {}
    spoiled: dict[Batch, set[int]] = defaultdict(set)
    for violation in judge.violations:
        if violation.breach in _SPOILS:
            spoiled[violation.batch].update(violation.decisions.tolist())
    primary = deciding(judge)
    for batch in sorted(judge.limits, key=lambda each: each not in primary):
        _gather(judge, batch, moments, spoiled[batch], is_primary=batch in primary)
    times = sorted(moments)
    return {time: moments[time] for time in times if same_clock(time, times[len(times) // 2])}


def _gather(judge: Judge, batch: Batch, moments: dict[int, Moment], spoiled: set[int], *, is_primary: bool) -> None:
    limits = issue_times(judge, batch)
    counted = (judge.judged[batch] & (limits.origin != NEVER)).tolist()
    origins, affected = limits.origin.tolist(), defaultdict[int, int](int)
    outcomes = batch.outcomes.event.tolist() if batch.outcomes is not None else [NEVER] * len(origins)
    for number in np.flatnonzero(counted).tolist():
        time = origins[number]
        if time not in moments and is_primary:
            moments[time] = Moment(Limits(*map(int, limits.at(number))))
        if moment := moments.get(time):
            moment.decisions += is_primary
            moment.outcome = max(moment.outcome, outcomes[number])
            affected[time] += number in spoiled
    for time, count in affected.items():
        moments[time].affected = min(moments[time].decisions, max(moments[time].affected, count))
    parts = batch.parts
    lanes = (batch.owner, parts.event, parts.known, parts.due, parts.mark) if is_primary else ()
    for owner, event, known, due, mark in zip(*(lane.tolist() for lane in lanes), strict=True):
        if counted[owner]:
            moment = moments[origins[owner]]
            moment.event, moment.known = max(moment.event, event), max(moment.known, known)
            moment.due = max(moment.due, due)
            moment.marks.add(mark)


def whole_fits(trace: Trace) -> dict[int, Fit]:
    """By the number of each record. A scaler is recorded once for each group of columns, and is still one fit."""
    groups: dict[object, list[Fit]] = defaultdict(list)
    for fit in trace.fits.values():
        groups[
            (fit.step, fit.first_row, fit.last_row, fit.rows.size) if fit.role == "transformer" else fit.number
        ].append(fit)
    wholes: dict[int, Fit] = {}
    for group in groups.values():
        features = list({reading[:4]: reading for fit in group for reading in fit.features}.values())
        wholes |= dict.fromkeys((fit.number for fit in group), group[0]._replace(features=features))
    return wholes


def timeline_of(judge: Judge, moments: dict[int, Moment]) -> Timeline:
    trace, wholes, positions = judge.trace, whole_fits(judge.trace), dict[int, int]()

    @cache
    def behind(marks: frozenset[int]) -> list[Fit]:
        found = dict.fromkeys(number for mark in marks for number in trace.marks[mark].fits)
        waiting = list(found)
        for number in waiting:
            for reading in trace.fits[number].readings if len(found) < MOST_FITS_BEHIND else ():
                inner = [each for each in trace.marks[reading.mark].fits if each not in found]
                found.update(dict.fromkeys(inner))
                waiting += inner
        return [wholes[first] for first in sorted({wholes[number].number for number in found})]

    origins, spans = [], []
    for time, moment in moments.items():
        fits = behind(frozenset(moment.marks))
        numbers = [positions.setdefault(fit.number, len(positions)) for fit in fits]
        late = [n for n, fit in zip(numbers, fits, strict=True) if moment.affected and _is_late(fit, moment.limit)]
        times = stamp(moment.event), stamp(arrival(moment.known, moment.due)), stamp(moment.outcome)
        origins.append(Origin(stamp(time), moment.decisions, moment.affected, *times, tuple(numbers), tuple(late)))
        spans.append(_spans(judge, time, moment))
    return Timeline(tuple(origins), tuple(_entry(judge, wholes[number]) for number in positions), tuple(spans))


def _is_late(fit: Fit, limit: Limits) -> bool:
    return any(limit.passed_by(reading.known, reading.due) for reading in fit.readings)


def _latest(readings: list[Reading]) -> tuple[int, int]:
    """The latest time that the cells are about, and when the last of them was available."""
    event = max((reading.event for reading in readings), default=NEVER)
    return event, max((arrival(reading.known, reading.due) for reading in readings), default=NEVER)


def _entry(judge: Judge, fit: Fit) -> FitEntry:
    times = (fit.first_row, fit.last_row, *_latest(fit.features), *_latest(fit.labels))
    where = location(judge.trace.steps[fit.step].place)
    return FitEntry(fit.name, fit.role, where, fit.rows.size or fit.notes.get("length", 0), *map(stamp, times))


def trainer_of(judge: Judge, moment: Moment) -> Fit | None:
    """The fit whose rows are the origin's training rows: the model, or failing that the longest statistic."""
    fits = (fit for mark in moment.marks for fit in judge.blame.fits(mark) if fit.last_row != NEVER)
    return max(fits, key=lambda fit: (fit.role == "model", fit.rows.size, fit.number), default=None)


def _spans(judge: Judge, origin: int, moment: Moment) -> Spans:
    def span(start: int, end: int) -> tuple[int, int] | None:
        return (start, end) if start <= end and same_clock(start, origin) and same_clock(end, origin) else None

    training = immature = gap = None
    if fit := trainer_of(judge, moment):
        last = instant(fit.last_row)
        training, gap = span(instant(fit.first_row), last), span(last, origin) if last < origin else None
        # A label that a full-sample statistic has shaped is a leak of another kind, and says nothing of its delay.
        matures = max(
            (
                instant(label.event) if judge.blame.fits(label.mark) else arrival(label.known, label.due)
                for label in fit.labels
            ),
            default=NEVER,
        )
        if same_clock(matures, last) and matures > last:
            immature = span(origin - (matures - last), origin)
    read = max(origin, arrival(moment.known, moment.due))
    beyond = span(origin, read if same_clock(read, origin) else origin) if moment.affected else None
    return Spans(origin, training, immature, gap, span(origin, instant(moment.outcome)), beyond)
