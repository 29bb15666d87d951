"""Scores that choose something."""

from typing import TYPE_CHECKING

import numpy as np

from knowable.flows import Breach, Cause
from knowable.tracing.blame import Culprit
from knowable.tracing.violations import Violation

if TYPE_CHECKING:
    from knowable.tracing.judge import Judge


def excuse_validation_scores(judge: "Judge") -> None:
    """A score on the rows that tuned a model is a diagnostic, where that choice is also tested on other rows."""
    for step in {each.culprit.step for each in judge.violations if each.culprit.cause is Cause.SELECTION}:
        own = [each for each in judge.violations if each.culprit.step == step]
        spoiled = {(each.batch, call) for each in own for call in np.unique(each.batch.call[each.decisions])}
        for batch, counted in judge.judged.items():
            chosen = [mark for mark in batch.marks if judge.trace.reach(mark) >> step.number & 1]
            tested = batch.owner[np.isin(batch.parts.mark, chosen) & counted[batch.owner]]
            calls = np.unique(batch.call[tested]) if batch.outcomes is not None else ()
            if any((batch, call) not in spoiled for call in calls) and (
                batch.step.does == "metric" or all(each.batch is not batch for each in own)
            ):
                judge.violations = [each for each in judge.violations if each.culprit.step != step]


def check_untested_choices(judge: "Judge") -> None:
    """The best of several scores on the same rows, where nothing then tests it on others, is itself the result."""
    trace, used = judge.trace, 0
    for batch in judge.batches:
        for mark in batch.marks:
            used |= trace.reach(mark)
    for choice in trace.extras.get("choice", []):
        fit, trail = trace.fits[choice["fit"]], trace.marks[choice["mark"]].steps | 1 << choice["step"]
        for batch, counted in judge.judged.items():
            is_chosen = any(trail >> total["step"] & 1 for total in trace.totals.get(batch.step.number, []))
            if is_chosen and counted.any() and not used >> fit.step & 1:
                culprit = Culprit(Cause.SELECTION, trace.steps[fit.step], fit.name, fit.readings[0], trail, fit)
                judge.violations.append(Violation(culprit, Breach.HELD_OUT, batch, np.flatnonzero(counted)))
