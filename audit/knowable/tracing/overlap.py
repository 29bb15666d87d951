"""Invariant 5: no held-out row informs its own evaluation."""

from typing import TYPE_CHECKING, Any

import numpy as np

from knowable.flows import Breach, Cause
from knowable.tracing.batches import SCORES, Batch, groups_of
from knowable.tracing.blame import Culprit
from knowable.tracing.recording import Fit, Ints
from knowable.tracing.violations import Violation

if TYPE_CHECKING:
    from knowable.tracing.judge import Judge


def out_of_sample(judge: "Judge", batch: Batch, timed: bool) -> Any:
    """Invariant 5 for the model itself. Returns the decisions that are left to judge."""
    counted = np.ones(len(batch.call), bool) if batch.reported is None else batch.reported.copy()
    if batch.step.does not in ("predict", *SCORES):
        return counted
    seen, model_of = np.zeros(len(batch.call), bool), np.full(len(batch.call), -1)
    for mark, positions in groups_of(batch.parts.mark):
        models = judge.blame.models(mark)
        if models and (
            batch.step.does != "predict" or mark == batch.messages[batch.call[batch.owner[positions[0]]]]["model"]
        ):
            decisions = batch.owner[positions]
            seen[decisions] = np.logical_and.reduce([fit.rows.holds(batch.identities[decisions]) for fit in models])
            model_of[decisions] = models[-1].number
    if batch.step.does == "predict":
        is_mostly_seen = np.bincount(batch.call, seen) >= 0.99 * np.bincount(batch.call)
        return ~seen & ~is_mostly_seen[batch.call]  # what the script does with the rest is judged where it does it
    for _, decisions in groups_of(batch.call << 32 | model_of + 1) if seen.any() else ():
        decisions = decisions[counted[decisions]]
        repeated = decisions[seen[decisions]]
        if timed and batch.outcomes is not None and len(repeated) < 0.95 * len(decisions):
            # With a clock a scored row is its outcome, so a model may have read the row that it starts from.
            repeated = repeated[batch.parts.known[repeated] >= batch.outcomes.event[repeated]]
        if not len(repeated):
            continue
        fit = judge.trace.fits[int(model_of[repeated[0]])]
        if len(repeated) >= 0.95 * len(decisions) and len(np.unique(batch.identities[repeated])) >= 0.9 * fit.rows.size:
            judge.diagnostics.append((batch, repeated, fit))
            counted[decisions] = False
        elif len(repeated) == len(decisions):
            judge.spot_checks.append((batch, repeated, fit))
            counted[decisions] = False
        else:
            _overlap(judge, batch, repeated, fit, Breach.HELD_OUT)
    judge.held_out_models.update(np.unique(model_of[counted & ~seen]).tolist())
    return counted


def leave_out_variances(judge: "Judge", batch: Batch, counted: Any) -> None:
    """Deviations from a statistic of those very rows are a variance, or a baseline's training score."""
    assert batch.outcomes is not None
    for key, rows in groups_of(batch.call << 32 | batch.parts.mark):
        mark, identities = key & 0xFFFFFFFF, batch.outcomes.identity[rows]
        fits = [fit for fit in judge.blame.fits(mark) if fit.role != "transformer"]
        reads_cells = fits and judge.trace.marks[mark].fresh and judge.blame.steps(mark, "load")
        for fit in () if reads_cells else fits:
            if fit.rows.holds(identities).all() and len(np.unique(identities)) >= 0.9 * fit.rows.size:
                counted[rows] = False
                if batch.step.does == "metric":
                    judge.diagnostics.append((batch, rows, fit))


def _overlap(judge: "Judge", batch: Batch, decisions: Ints, fit: Fit, breach: Breach) -> None:
    trail = 0
    for reading in fit.readings:
        trail |= judge.trace.marks[reading.mark].steps
    copies = [step for step in judge.trace.steps_in(trail) if step.does == "copies" and breach is Breach.HELD_OUT]
    trail |= judge.trace.marks[int(batch.parts.mark[decisions[0]])].steps
    own = batch.step if breach is Breach.IN_SAMPLE else judge.trace.steps[fit.step]
    cause, step = (Cause.RESAMPLING, copies[0]) if copies else (Cause.TRAINING_ROWS, own)
    culprit = Culprit(cause, step, step.label if copies else fit.name, fit.readings[0], trail, fit)
    judge.violations.append(Violation(culprit, breach, batch, decisions))


def check_in_sample(judge: "Judge") -> None:
    """Scores on training rows are diagnostics beside a real test, and otherwise stand in for one."""
    for batch, decisions, fit in judge.spot_checks:
        if fit.number not in judge.held_out_models:
            _overlap(judge, batch, decisions, fit, Breach.HELD_OUT)
            judge.judged[batch][decisions] = True
    held_out = any(counted.any() for counted in judge.judged.values())
    for batch, decisions, fit in judge.diagnostics if not held_out else ():
        _overlap(judge, batch, decisions, fit, Breach.IN_SAMPLE)
        judge.judged[batch][decisions] = True


def check_held_out(judge: "Judge", batch: Batch, counted: Any) -> None:
    for mark, positions in groups_of(batch.parts.mark):
        decisions = batch.owner[positions][counted[batch.owner[positions]]]
        for culprit, read in judge.blame.held_out(mark, batch.identities[decisions]) if len(decisions) else ():
            judge.violations.append(Violation(culprit, Breach.HELD_OUT, batch, decisions[read]))
