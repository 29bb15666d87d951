"""Invariant 4: a decision is known before the outcome that it is scored against."""

from typing import TYPE_CHECKING

import numpy as np

from knowable.flows import Cause
from knowable.probe import ticks
from knowable.probe.lanes import LEVEL, SIGNAL
from knowable.probe.ticks import FIRST_DATE, NEVER, TAG
from knowable.tracing.batches import SCORES, Batch, Cells, groups_of
from knowable.tracing.blame import Culprit
from knowable.tracing.origins import NO_LIMIT, Limits
from knowable.tracing.recording import Ints, Reading

if TYPE_CHECKING:
    from knowable.tracing.judge import Judge


def before_outcome(judge: "Judge", batch: Batch, parts: Cells, limits: Limits) -> Limits:
    """Invariant 4: the latest that each decision may know, given what it is scored against."""
    outcomes = batch.outcomes
    assert outcomes is not None
    base, latest = bases(outcomes), np.full(len(parts.mark), NO_LIMIT)
    prices, returns = (judge.trace.roles.get(role, 0) for role in ("price", "return"))
    market = prices | returns | judge.trace.roles.get("volume", 0)
    for pair, rows in groups_of(parts.mark << 32 | outcomes.mark):
        ours, theirs = judge.trace.marks[pair >> 32], judge.trace.marks[pair & 0xFFFFFFFF]
        event = outcomes.event[rows]
        # Another column of the outcome's own row is taken to come first, unless both belong to one price bar.
        shares_row = ours.fresh & theirs.fresh or (ours.fresh & market and theirs.fresh & market)
        limit = (event & ~TAG) - 1 if shares_row else event | TAG
        if batch.step.does == "trade":
            limit = event | TAG
        elif batch.step.does not in SCORES or theirs.columns & prices:
            computed = bool(theirs.columns & ~returns) and not theirs.fresh & returns
            limit = np.where(
                base[rows] == NEVER,
                limit if batch.step.does in SCORES else NO_LIMIT,
                base[rows] | TAG if computed or shares_row else limit,
            )
        same_clock = ticks.clock_of(event) == ticks.clock_of(parts.known[rows])
        latest[rows] = np.where((event == NEVER) | ~same_clock, NO_LIMIT, limit)
    origin = np.where(base == NEVER, outcomes.event, base)
    return Limits(latest, np.full(len(latest), NO_LIMIT), judge.origins.of_rows(origin, issued=False).origin)


def or_same_bar(judge: "Judge", culprits: list[Culprit], cell: Reading, batch: Batch) -> list[Culprit]:
    """Where nothing looked ahead, the fault is in the pairing of the decision with its outcome."""
    found = [
        culprit
        for culprit in culprits
        if culprit.cause is not Cause.FORWARD_OFFSET
        or culprit.step.cause
        or culprit.step == judge.blame.peek(culprit.reading.mark)
    ]
    if found:
        return found
    trail = judge.trace.marks[cell.mark].steps
    if batch.step.does in SCORES:
        if any(reading.holds_label for fit in judge.blame.models(cell.mark) for reading in fit.features):
            return []  # reported as the label among the features
        picked = judge.blame.steps(cell.mark, "columns", "window", "blend", "name")
        return [Culprit(Cause.SAME_BAR, picked[-1] if picked else batch.step, "The forecast", cell, trail)]
    if batch.step.does == "trade" and _is_resting_order(judge, cell, batch):
        return []
    return [
        Culprit(Cause.SAME_BAR, batch.step, "The trade" if batch.step.does == "trade" else "The position", cell, trail)
    ]


def _is_resting_order(judge: "Judge", cell: Reading, batch: Batch) -> bool:
    """A stop or a limit is filled at a price that an earlier bar set, and that a branch has kept since."""
    assert batch.outcomes is not None
    first = np.flatnonzero((batch.parts.mark == cell.mark) & (batch.parts.known == cell.known))[0]
    filled_at = batch.outcomes.event[first]
    is_same_bar = filled_at >= ticks.openings(np.array([cell.known]))[0]
    return not is_same_bar and bool(judge.blame.steps(int(batch.outcomes.mark[first]), "branch"))


def bases(outcomes: Cells) -> Ints:
    return np.where((outcomes.meaning > LEVEL) & (outcomes.meaning < SIGNAL), -outcomes.meaning, NEVER)


def with_outcomes_lag(limits: Limits, outcomes: Cells) -> Limits:
    """A position may know whatever its base price knows, and that price arrives as late as the outcome's does."""
    lagged = (outcomes.due != NEVER) & (bases(outcomes) >= FIRST_DATE) & (outcomes.event >= FIRST_DATE)
    declared = limits.declared.copy()
    if lagged.any():
        base, event = (ticks.from_times(ticks.stamps(lane[lagged])) for lane in (bases(outcomes), outcomes.event))
        declared[lagged] = np.maximum(declared[lagged], (base + outcomes.due[lagged] - event) | TAG)
    return limits._replace(declared=declared)
