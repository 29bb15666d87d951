"""Invariant 3: a training row's features were available at that row's own origin, and do not hold its label."""

from typing import TYPE_CHECKING, Any

import numpy as np

from knowable.flows import Breach, Cause
from knowable.probe.ticks import NEVER
from knowable.tracing.batches import SCORES, Batch, groups_of
from knowable.tracing.blame import Culprit
from knowable.tracing.recording import Fit, Reading
from knowable.tracing.violations import Violation

if TYPE_CHECKING:
    from knowable.tracing.judge import Judge

_CANNOT_BE_APPLIED_LIVE = (Cause.TWO_SIDED_FILTER, Cause.BACKFILL, Cause.CENTRED_WINDOW)


def check_training(judge: "Judge", batch: Batch, counted: Any, timed: bool) -> None:
    """Invariant 3, and the label among the features, for the models behind a batch."""
    leading = []
    for mark, positions in groups_of(batch.parts.mark):
        models = judge.blame.models(mark)
        decisions = batch.owner[positions][counted[batch.owner[positions]]] if models else positions[:0]
        for fit in models if len(decisions) else ():
            for reading in fit.features:
                trail = judge.trace.marks[reading.mark].steps | judge.trace.marks[mark].steps
                if reading.holds_label and _is_forecast(judge, batch):
                    judge.violations.append(
                        Violation(_target(judge, fit, reading, trail), Breach.HELD_OUT, batch, decisions)
                    )
                if reading.lead and timed and not judge.schedule.horizon:
                    leading.append((fit, reading, trail, decisions))
    rows = np.array([reading.lead[0] for _, reading, _, _ in leading if reading.lead], dtype=np.int64)
    limits = judge.origins.of_rows(rows, issued=False)
    for number, (fit, reading, trail, decisions) in enumerate(leading):
        assert reading.lead is not None
        _, event, known, due = reading.lead
        cell = Reading(reading.mark, event, min(event, known), NEVER if judge.blame.fits(reading.mark) else due)
        limit = limits.at(number)
        if limit.passed_by(cell.known, cell.due):
            for culprit in judge.blame.direct(cell, limit, trail, fit, explained=False):
                breach = Breach.TRAINING_ONLY if culprit.cause in _CANNOT_BE_APPLIED_LIVE else Breach.FUTURE
                judge.violations.append(Violation(culprit, breach, batch, decisions, limit))


def _is_forecast(judge: "Judge", batch: Batch) -> bool:
    """A regression on the same row is no forecast when it only gives a hedge ratio or a fair value to trade on."""
    traded = any(other.noun != "forecasts" for other in judge.batches)
    return batch.step.does in SCORES or (batch.step.does == "predict" and not traded)


def _target(judge: "Judge", fit: Fit, reading: Reading, trail: int) -> Culprit:
    own = judge.trace.marks[reading.mark].steps & ~judge.trace.marks[fit.labels[0].mark].steps
    order = {"window": 3, "compute": 2, "columns": 1}
    step = max(
        judge.trace.steps_in(own),
        key=lambda each: (order.get(each.does, 0), -each.number),
        default=judge.trace.steps[fit.step],
    )
    column = judge.trace.marks[fit.labels[0].mark].fresh.bit_length() - 1
    source = judge.trace.sources_in(1 << column)[0]
    return Culprit(Cause.TARGET, step, f"`{source.columns[column - source.first_column]}`", reading, trail, fit)
