"""Choose an observed origin, and the source cells that were not available at it."""

from typing import Any, NamedTuple

import numpy as np

from knowable.flows import Place
from knowable.probe import ticks
from knowable.probe.ticks import NEVER, TAG
from knowable.tracing.batches import Batch
from knowable.tracing.judge import Judge
from knowable.tracing.origins import NO_LIMIT, Limits, show
from knowable.tracing.recording import Fit, Source, Step, Trace
from knowable.tracing.violations import Violation

Changes = dict[str, dict[str, Any]]  # by source and column number, a mask of the rows to change


class Experiment(NamedTuple):
    step: Step  # the suspect
    batch: Batch
    decision: int | None  # the one to watch; a held-out row's own forecast would change for no fault
    fit: Fit | None
    changes: Changes
    change: str  # in words
    fit_place: Place | None


def of_violations(judge: Judge, violations: list[Violation]) -> Experiment:
    timed = [each for each in violations if each.limits]
    violation = max(timed or violations, key=lambda each: (each.batch.outcomes is not None, len(each.decisions)))
    culprit, batch = violation.culprit, violation.batch
    if violation.limit is not None:
        if violation.limits is None:
            return _at(judge.trace, culprit.step, batch, None, culprit.fit, violation.limit)
        decision = int(violation.decisions[len(violation.decisions) // 2])  # the first ones are often still empty
        return _at(judge.trace, culprit.step, batch, decision, culprit.fit, violation.limits.at(decision))
    held_out = batch.identities[violation.decisions]
    changes = {}
    for source in judge.trace.sources:
        rows = np.isin(source.first_row + np.arange(source.rows), held_out)
        changes[str(source.number)] = dict.fromkeys(map(str, _data_columns(source)), rows)
    return Experiment(
        culprit.step, batch, None, culprit.fit, changes, "changing the held-out rows", _place(judge.trace, culprit.fit)
    )


def of_unknown_calls(judge: Judge) -> list[Experiment]:
    """Three origins for each line whose decisions passed through a call that could not be followed."""
    trace, found = judge.trace, []
    for batch, limits in judge.limits.items():
        steps = (step for mark in batch.marks for step in trace.steps_in(trace.reach(mark)))
        suspect = next((step for step in steps if step.does == "unknown" and step.label.endswith("()")), None)
        if batch.outcomes is not None:  # with no row of its own, a decision must at least come before its outcome
            no_origin = (limits.assumed == NO_LIMIT) & (batch.outcomes.event != NEVER)
            limits = limits._replace(assumed=np.where(no_origin, batch.outcomes.event | TAG, limits.assumed))
            limits = limits._replace(origin=np.where(no_origin, batch.outcomes.event, limits.origin))
        usable = np.flatnonzero(judge.judged[batch] & (limits.assumed != NO_LIMIT))
        if suspect is not None and len(usable):
            for decision in dict.fromkeys(usable[len(usable) * share // 4] for share in (2, 1, 3)):
                found.append(_at(trace, suspect, batch, int(decision), None, limits.at(decision)))
    return found


def _place(trace: Trace, fit: Fit | None) -> Place | None:
    return None if fit is None else trace.steps[fit.step].place


def _data_columns(source: Source) -> list[int]:
    keys = (source.time_column, source.entry and source.entry.entity)
    return [number for number, name in enumerate(source.columns) if name not in keys]


def _at(trace: Trace, step: Step, batch: Batch, decision: int | None, fit: Fit | None, limit: Limits) -> Experiment:
    changes: Changes = {}
    for source in trace.sources:
        times = ticks.of_row_order(source.clock, source.rows) if source.times is None else source.times
        rules = {name: each for each in trace.declared if each.source is source for name in each.rule.columns}
        same_clock = ticks.clock_of(times) == ticks.clock_of(np.int64(limit.assumed))
        for number in _data_columns(source):
            name = source.columns[number]
            if name in rules:
                due = rules[name].due
                late = np.zeros(source.rows, bool) if due is None else due > limit.declared
            else:
                is_open = trace.roles.get("price", 0) & source.bits_of([name]) and "open" in name.lower()
                late = ((ticks.openings(times) if is_open else times) > limit.assumed) & same_clock
            if late.any():
                changes.setdefault(str(source.number), {})[str(number)] = late
    names = " and ".join(dict.fromkeys(trace.sources[int(number)].name for number in changes)) or "the data"
    origin = show(int(limit.origin), stamp=bool(limit.origin & TAG))
    return Experiment(
        step, batch, decision, fit, changes, f"changing what {names} did not yet hold at {origin}", _place(trace, fit)
    )
