"""Invariants 1 and 2: a decision, and every fit behind it, knows only what was available at its origin."""

from typing import TYPE_CHECKING, Any

import numpy as np

from knowable.flows import Breach, Cause
from knowable.probe import ticks
from knowable.probe.ticks import FIRST_DATE, NEVER
from knowable.tracing import schedule_checks
from knowable.tracing.batches import SCORES, Batch, Cells, groups_of
from knowable.tracing.blame import Culprit
from knowable.tracing.origins import Limits
from knowable.tracing.outcomes import bases, before_outcome, or_same_bar, with_outcomes_lag
from knowable.tracing.recording import Ints, Reading
from knowable.tracing.violations import Violation

if TYPE_CHECKING:
    from knowable.tracing.judge import Judge


def check_times(judge: "Judge", batch: Batch, counted: Any) -> None:
    """Invariants 1, 2 and 4."""
    starts = _starts(judge, batch)
    own = judge.origins.of_rows(starts, issued=False)
    is_first_hand = batch.step.does == "predict" or not any(judge.blame.steps(m, "predict") for m in batch.marks)
    if judge.schedule.steps and is_first_hand and batch.noun == "forecasts":
        starts = schedule_checks.run_starts(judge.trace, batch, starts, counted, judge.schedule.steps)
    is_issued = judge.schedule.steps or judge.schedule.issue
    limits = judge.limits[batch] = judge.origins.of_rows(starts) if is_issued else own
    if batch.step.does == "predict" and judge.schedule.horizon and _is_scored(judge, batch):
        return  # its origins come from its outcomes
    if batch.outcomes is not None and batch.step.does not in SCORES:
        limits = with_outcomes_lag(limits, batch.outcomes)
        counted &= batch.outcomes.event != NEVER
    parts = _on_same_clock(batch.parts, starts[batch.owner])
    late = limits.at(batch.owner).passed_by(parts.known, parts.due) & counted[batch.owner]
    if batch.step.does == "trade":
        late &= False  # a trade's origin is its price, which invariant 4 checks
    early = before_outcome(judge, batch, parts, limits) if batch.outcomes is not None else None
    for positions, cell, limit in _by_mark(batch, parts, late, limits):
        culprits = judge.blame.late(cell, limit, batch.step)
        first = batch.owner[positions[0]]
        if _feeds_actuals(judge, cell, own.at(first), limit):
            step = judge.blame.peek(cell.mark) or judge.blame.last_lag(cell.mark) or batch.step
            culprits = [Culprit(Cause.MULTI_STEP, step, f"`{step.text}`", cell, judge.trace.marks[cell.mark].steps)]
        elif early is not None and batch.step.does not in SCORES:
            culprits = or_same_bar(judge, culprits, cell, batch)
        judge.violations += [
            Violation(culprit, Breach.FUTURE, batch, batch.owner[positions], limit, limits) for culprit in culprits
        ]
    if early is not None:
        for positions, cell, limit in _by_mark(batch, parts, (parts.known > early.assumed) & counted & ~late, early):
            culprits = or_same_bar(judge, judge.blame.late(cell, limit, batch.step), cell, batch)
            judge.violations += [
                Violation(culprit, Breach.FUTURE, batch, positions, limit, early) for culprit in culprits
            ]
    if early is not None and batch.step.does in SCORES:
        # A late fit must not hide a feature that belongs to the outcome's own bar.
        hidden = late & (parts.event > early.assumed) & (parts.event <= limits.assumed) & (parts.known != NEVER)
        for positions, cell, limit in _by_mark(batch, parts._replace(known=parts.event), hidden, early):
            culprits = or_same_bar(judge, [], cell, batch)
            judge.violations += [Violation(each, Breach.FUTURE, batch, positions, limit, early) for each in culprits]
    if judge.schedule.retrain or judge.schedule.training_takes:
        _check_retraining(judge, batch, parts, starts, counted[batch.owner] & ~late)


def _starts(judge: "Judge", batch: Batch) -> Ints:
    """The row time that each decision is issued from."""
    rows, outcomes = batch.rows, batch.outcomes
    if outcomes is not None and batch.step.does in SCORES and judge.schedule.horizon:
        return judge.origins.starts_before(outcomes.event)
    if outcomes is not None and batch.step.does not in SCORES:
        base = bases(outcomes)
        return np.where(base == NEVER, rows, np.where(rows == NEVER, base, np.minimum(rows, base)))
    return rows


def _feeds_actuals(judge: "Judge", cell: Reading, own: Limits, limit: Limits) -> bool:
    """The step's own row would allow it, and the model is not the reason."""
    readings = [reading for fit in judge.blame.fits(cell.mark) for reading in fit.readings]
    return not own.passed_by(cell.known, cell.due) and not any(limit.passed_by(r.known, r.due) for r in readings)


def _is_scored(judge: "Judge", batch: Batch) -> bool:
    scores = (other for other in judge.batches if other.step.does in SCORES)
    return any(judge.trace.marks[mark].steps >> batch.step.number & 1 for other in scores for mark in other.marks)


def _check_retraining(judge: "Judge", batch: Batch, parts: Cells, starts: Ints, eligible: Any) -> None:
    cutoffs = judge.origins.of_training(starts)
    late = cutoffs.at(batch.owner).passed_by(parts.known, parts.due) & eligible
    for positions, cell, limit in _by_mark(batch, parts, late, cutoffs):
        for fit in judge.blame.models(cell.mark):
            for reading in [reading for reading in fit.readings if limit.passed_by(reading.known, reading.due)][:1]:
                trail = judge.trace.marks[reading.mark].steps | judge.trace.marks[cell.mark].steps
                culprit = Culprit(Cause.RETRAIN, judge.trace.steps[fit.step], fit.name, reading, trail, fit)
                judge.violations.append(
                    Violation(culprit, Breach.FUTURE, batch, batch.owner[positions], limit, cutoffs)
                )


def _on_same_clock(parts: Cells, rows: Ints) -> Cells:
    """Row numbers of different tables say nothing of which came first."""
    if (rows >= FIRST_DATE).all():
        return parts
    apart = (ticks.clock_of(parts.known) != ticks.clock_of(rows)) & (rows != NEVER)
    return parts._replace(known=np.where(apart, NEVER, parts.known))


def _by_mark(batch: Batch, parts: Cells, late: Any, limits: Limits) -> list[tuple[Ints, Reading, Limits]]:
    """The late parts of each lineage, earliest first, with the first one's reading and limit."""
    found, chosen = [], np.flatnonzero(late)
    chosen = chosen[np.argsort(limits.assumed[batch.owner[chosen]], kind="stable")]
    for mark, positions in groups_of(parts.mark[chosen]):
        first = chosen[positions[0]]
        cell = Reading(mark, int(parts.event[first]), int(parts.known[first]), int(parts.due[first]))
        found.append((chosen[positions], cell, Limits(*map(int, limits.at(batch.owner[first])))))
    return found
