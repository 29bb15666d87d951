"""Check every decision against the five invariants."""

from typing import Any

import numpy as np

from knowable.probe import ticks
from knowable.probe.ticks import FIRST_DATE, NEVER
from knowable.tracing import clocks, overlap, schedule_checks, selection, timing, training
from knowable.tracing.batches import SCORES, Batch, batches_of, results_among
from knowable.tracing.blame import Blame
from knowable.tracing.origins import Limits, Origins
from knowable.tracing.recording import Fit, Ints, Trace
from knowable.tracing.violations import Violation, by_cause


class Judge:
    """What the checks share, and what they found."""

    def __init__(self, trace: Trace) -> None:
        self.trace, self.blame = trace, Blame(trace)
        self.schedule, self.origins = trace.ledger.schedule, Origins(trace.ledger.schedule)
        self.violations: list[Violation] = []
        self.judged: dict[Batch, Any] = {}  # which of each batch's decisions count
        self.limits: dict[Batch, Limits] = {}
        self.diagnostics: list[tuple[Batch, Ints, Fit]] = []  # scores on a model's own training rows
        self.spot_checks: list[tuple[Batch, Ints, Fit]] = []  # scores on some of them
        self.held_out_models: set[int] = set()
        self.batches = results_among(trace, batches_of(trace))
        for batch in self.batches:
            self._judge(batch)
        overlap.check_in_sample(self)
        selection.excuse_validation_scores(self)
        selection.check_untested_choices(self)
        schedule_checks.check(self)

    def _judge(self, batch: Batch) -> None:
        timed = clocks.is_timed(self, batch)
        modelled = any(self.blame.models(mark) for mark in batch.marks)
        if not timed and not modelled and batch.step.does not in ("predict", "metric", "declared"):
            return  # without a clock or a model, it is only arithmetic
        counted = self.judged[batch] = overlap.out_of_sample(self, batch, timed)
        if batch.step.does in SCORES and not modelled:
            overlap.leave_out_variances(self, batch, counted)
        if timed:
            timing.check_times(self, batch, counted)
        if not timed or _spans_clocks(batch):
            overlap.check_held_out(self, batch, counted)
        training.check_training(self, batch, counted, timed)

    def by_cause(self) -> list[list[Violation]]:
        return by_cause(self.violations)


def _spans_clocks(batch: Batch) -> bool:
    """Whether it mixes undated tables, whose row numbers cannot be compared as times."""
    known = batch.parts.known
    return bool(batch.rows.max() < FIRST_DATE and len(np.unique(ticks.clock_of(known[known != NEVER]))) > 1)
