"""Violations as flow facts: the line to change, the path to the decision, and the evidence in dates and rows."""

from collections import defaultdict

import numpy as np

from knowable.flows import Breach, Cause, Evidence, Flow, Place, Record
from knowable.probe import ticks
from knowable.probe.ticks import FIRST_DATE, NEVER
from knowable.tracing.batches import Batch
from knowable.tracing.blame import Culprit, late_record
from knowable.tracing.judge import Judge
from knowable.tracing.origins import Limits, lead_between, show
from knowable.tracing.recording import Step, Trace
from knowable.tracing.violations import Violation

MOST_RELATED = 8
_NOTES = {
    "load": "the data is loaded here",
    "read": "rows are chosen here",
    "columns": "columns are chosen here",
    "shuffle": "rows are shuffled here",
    "copies": "rows are copied here",
    "shift": "shifted here",
    "window": "a window reads it here",
    "join": "joined here",
    "fill": "gaps are filled here",
    "transform": "applied here",
    "call": "called from here",
    "append": "added here",
    "choice": "the best is chosen here",
    "branch": "this branch depends on it",
    "predict": "the forecast is made here",
}
# When a path is too long, the steps that choose rows say more than arithmetic does.
_TELLING = (
    "fit",
    "score",
    "choice",
    "call",
    "shuffle",
    "copies",
    "read",
    "name",
    "shift",
    "join",
    "branch",
    "predict",
    "load",
    "transform",
)
_WARNINGS = (Breach.TRAINING_ONLY, Breach.IN_SAMPLE, Breach.SAVED)


def flow_of(judge: Judge, violations: list[Violation]) -> Flow:
    errors = [violation for violation in violations if violation.breach not in _WARNINGS]
    by_batch: dict[Batch, list[Violation]] = defaultdict(list)
    for violation in errors or violations:
        by_batch[violation.batch].append(violation)
    affected = {
        batch: len(np.unique(np.concatenate([v.decisions for v in found]))) for batch, found in by_batch.items()
    }
    batch = max(affected, key=lambda each: (affected[each], each.step.does == "predict"))
    first = min(by_batch[batch], key=lambda violation: violation.limit.origin if violation.limit else 0)
    culprit, trace = first.culprit, judge.trace
    record, leads = None, []
    details: list[str] = []
    if first.limit is not None:
        record, details = _record(trace, culprit, first.limit)
        leads = [(_arrival(v.culprit, v.limit), v.limit.origin) for v in by_batch[batch] if v.limit]
    arrival, origin = max(leads, key=lambda pair: pair[0] // 2 - pair[1] // 2, default=(NEVER, NEVER))
    total = max(int(judge.judged[batch].sum()), affected[batch])
    evidence = Evidence(
        affected[batch], total, batch.noun, lead_between(origin, arrival) if leads else None, record, tuple(details)
    )
    note = _cause_note(culprit, record, first.breach)
    related = _path(trace, culprit, batch.step, f"issued from {record.origin}" if record else "scored as unseen here")
    return Flow(culprit.cause, first.breach, culprit.subject, culprit.step.place._replace(note=note), related, evidence)


def _arrival(culprit: Culprit, limit: Limits) -> int:
    cell = culprit.reading
    if cell.due > limit.declared:
        return cell.due
    known = min(cell.known, cell.event) if culprit.step.cause and cell.event > limit.assumed else cell.known
    return int(ticks.from_times(ticks.stamps(np.array([known])))[0]) if known >= FIRST_DATE else known


def _record(trace: Trace, culprit: Culprit, limit: Limits) -> tuple[Record | None, list[str]]:
    cell, details = culprit.reading, []
    origin, arrival = show(int(limit.origin)), _arrival(culprit, limit)
    if culprit.cause is Cause.IMMATURE_LABEL and culprit.fit and "label_rows" in culprit.fit.notes:
        rows, known, due = culprit.fit.notes["label_rows"]
        late = limit.passed_by(known, due)
        legal = rows[rows < rows[late].min()] if late.any() else rows
        if len(legal):
            details.append(f"The last legal training row is {show(int(legal.max()), stamp=True)}.")
    found = late_record(trace, cell) if cell.due > limit.declared else None
    if found:
        source = found.declared.source
        event = show(int(source.times[found.row]), stamp=True) if source.times is not None else f"row {found.row}"
        details += filter(None, [found.declared.rule.describe(found.row)])
        return Record(source.name, found.column, event, show(arrival), origin), details
    mark = trace.marks[cell.mark]
    columns = mark.fresh or mark.columns
    sources = trace.sources_in(columns)
    if not sources:
        return None, details
    source = next((each for each in sources if each.times is not None and (each.times == cell.known).any()), sources[0])
    names = [name for offset, name in enumerate(source.columns) if columns >> (source.first_column + offset) & 1]
    available = show(arrival) if show(arrival) > origin or arrival < FIRST_DATE else f"the close of {show(arrival)}"
    return Record(source.name, names[0] if len(names) == 1 else None, show(arrival), available, origin), details


def _cause_note(culprit: Culprit, record: Record | None, breach: Breach) -> str:
    if record is not None:
        return f"reads {record.source} up to {record.event_time}"
    if culprit.fit and breach is Breach.HELD_OUT and culprit.cause is not Cause.TARGET:
        return f"reads {culprit.fit.rows.size:,} rows, held-out ones among them"
    return ""


def _path(trace: Trace, culprit: Culprit, decision: Step, closing: str) -> tuple[Place, ...]:
    steps = {step.number: step for step in trace.steps_in(culprit.trail)}
    if culprit.fit:
        steps |= {number: trace.steps[number] for number in (culprit.fit.step, *culprit.fit.notes.get("callers", ()))}
    cause = culprit.step
    upstream = culprit.cause in (Cause.TRAINING_ROWS, Cause.IMMATURE_LABEL, Cause.RETRAIN, Cause.RESAMPLING) or (
        not cause.cause and cause.does not in ("fit", "score", "shuffle")
    )
    lines = {
        (cause.place.path, cause.place.cell, cause.place.line),
        (decision.place.path, decision.place.cell, decision.place.line),
    }
    chosen: list[Step] = []
    reads = (step for step in steps.values() if step.does in ("read", "name", "append") and step.number < cause.number)
    rows_read = max(reads, default=None)

    def importance(step: Step) -> tuple[int, int]:
        return _TELLING.index(step.does) if step.does in _TELLING else len(_TELLING), -step.number

    for step in sorted(steps.values(), key=importance):
        line = (step.place.path, step.place.cell, step.place.line)
        follows = step.after >> cause.number & 1 or (step.does == "fit" and step.number > cause.number)
        follows |= step.does in ("call", "choice") or (step == rows_read and cause.does in ("fit", "score"))
        is_needed = step.does != "load" or culprit.cause in (Cause.REVISION, Cause.PUBLICATION)
        if (
            step.place.line
            and line not in lines
            and (follows or upstream)
            and is_needed
            and len(chosen) < MOST_RELATED - 1
        ):
            lines.add(line)
            chosen.append(step)
    places = [step.place._replace(note=_note(step)) for step in sorted(chosen)]
    return (*places, decision.place._replace(note=closing)) if decision.place != cause.place else tuple(places)


def _note(step: Step) -> str:
    if step.does in ("fit", "score"):
        return f"{step.label} reads it here" if step.label.endswith(")") else f"{step.label} is fitted here"
    return _NOTES.get(step.does, "it passes through here")
