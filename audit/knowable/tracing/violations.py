"""A broken invariant, and the grouping of many into one finding."""

from collections import defaultdict
from typing import Any, NamedTuple

from knowable.flows import Breach, Cause
from knowable.tracing.batches import Batch
from knowable.tracing.blame import Culprit
from knowable.tracing.origins import Limits
from knowable.tracing.recording import Ints

_MOST_TELLING = (Cause.CENTRED_WINDOW, Cause.RESAMPLING, Cause.TRAINING_ROWS, Cause.SELECTION, Cause.FIT)


class Violation(NamedTuple):
    culprit: Culprit
    breach: Breach
    batch: Batch
    decisions: Ints
    limit: Limits | None = None  # of the earliest of those decisions
    limits: Limits | None = None  # of all the batch's, where it was a decision's own limit that was passed


def by_cause(found: list[Violation]) -> list[list[Violation]]:
    """One cause is one finding, however many origins it spoils."""
    groups: dict[Any, list[Violation]] = defaultdict(list)
    for violation in found:
        groups[violation.culprit.step.place].append(violation)
    causes = []
    for violations in groups.values():
        first = min(violations, key=lambda each: (list(Breach).index(each.breach) > 1, _precedence(each)))
        causes.append([each for each in violations if _precedence(each) == _precedence(first)])
    return causes


def _precedence(violation: Violation) -> tuple[int, Cause, bool]:
    """Of several ways to describe one line, the one that says most."""
    cause = violation.culprit.cause
    rank = _MOST_TELLING.index(cause) if cause in _MOST_TELLING else len(_MOST_TELLING)
    return rank, cause, cause is Cause.TRAINING_ROWS and violation.breach is not Breach.HELD_OUT
