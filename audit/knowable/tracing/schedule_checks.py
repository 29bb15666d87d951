"""What the ledger's schedule asks of a run beyond its times: runs of steps, new entities and enough origins."""

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from knowable.findings import Gap
from knowable.flows import Breach, Cause
from knowable.tracing.batches import SCORES, Batch, groups_of
from knowable.tracing.blame import Culprit
from knowable.tracing.recording import Fit, Ints, Trace
from knowable.tracing.violations import Violation

if TYPE_CHECKING:
    from knowable.tracing.judge import Judge

FEWEST_ORIGINS = 3
NO_ENTITY = -1


def check(judge: "Judge") -> None:
    if judge.schedule.goal == "new-entities":
        _check_entities(judge)
    _count_origins(judge)


def run_starts(trace: Trace, batch: Batch, starts: Ints, counted: NDArray[np.bool_], steps: int) -> Ints:
    """Each run of `steps` forecasts for one entity starts from its first one's row."""
    widths = np.array([message.get("width", 1) for message in batch.messages])
    # A model with an output for each step makes a whole run from one row.
    order, moved = np.flatnonzero(counted & (widths[batch.call] < steps)), starts.copy()
    for _, positions in groups_of(_series_of(trace, starts[order], batch.identities[order])):
        decisions = order[positions]
        calls, count = batch.call[decisions], np.arange(len(decisions))
        opens_block = np.r_[True, calls[1:] != calls[:-1]] & (np.bincount(calls)[calls] > 1)
        block = np.maximum.accumulate(np.where(opens_block, count, 0))  # a call that makes several begins a new run
        moved[decisions] = starts[decisions[count - (count - block) % steps]]
    return moved


def _series_of(trace: Trace, starts: Ints, identities: Ints) -> Ints:
    """Whose each forecast is. With no entity declared, rows that share a time are told apart by their order."""
    entities = _entity_of_each_row(trace)[np.maximum(identities, NO_ENTITY)]
    if (entities != NO_ENTITY).any():
        return entities
    rows, positions = np.unique(np.column_stack([starts, identities]), axis=0, return_inverse=True)
    ranks: Ints = np.arange(len(rows)) - np.searchsorted(rows[:, 0], rows[:, 0])
    return ranks[positions.ravel()]


def _check_entities(judge: "Judge") -> None:

    entities = _entity_of_each_row(judge.trace)
    for batch, counted in judge.judged.items():
        for mark, positions in groups_of(batch.parts.mark) if batch.step.does in ("predict", *SCORES) else ():
            decisions = batch.owner[positions][counted[batch.owner[positions]]]
            scored = entities[np.maximum(batch.identities[decisions], NO_ENTITY)]
            for fit in judge.blame.models(mark) if len(decisions) else ():
                trained = entities[fit.rows.holds(np.arange(len(entities)))]
                shared = np.isin(scored, trained) & (scored != NO_ENTITY)
                if shared.any():
                    culprit = _split_behind(judge, fit, mark)
                    judge.violations.append(Violation(culprit, Breach.HELD_OUT, batch, decisions[shared]))
                elif (scored == NO_ENTITY).all() or (trained == NO_ENTITY).all():
                    judge.trace.gaps.append(_entities_unknown(batch))


def _entity_of_each_row(trace: Trace) -> Ints:
    """By row identity, with one more item at the end for rows that have none."""
    entities = np.full(max((source.first_row + source.rows for source in trace.sources), default=0) + 1, NO_ENTITY)
    numbers: dict[str, int] = {}
    for source in trace.sources:
        if source.entry and source.entry.loaded_entities is not None:
            names, rows = np.unique(source.entry.loaded_entities, return_inverse=True)
            spelt = (str(name).removesuffix(".0") for name in names)  # a gap turns whole numbers into floats
            known = [NO_ENTITY if name in ("", "nan") else numbers.setdefault(name, len(numbers)) for name in spelt]
            entities[source.first_row : source.first_row + source.rows] = np.array(known, np.int64)[rows]
    return entities


def _split_behind(judge: "Judge", fit: Fit, mark: int) -> Culprit:
    trail = judge.trace.marks[mark].steps
    for reading in fit.readings:
        trail |= judge.trace.marks[reading.mark].steps
    shuffles = [step for reading in fit.readings for step in judge.blame.steps(reading.mark, "shuffle")]
    step = next(iter(shuffles), None) or judge.blame.row_choice(fit.readings) or judge.trace.steps[fit.step]
    subject = step.label if step.does == "shuffle" else f"`{step.text}`"
    return Culprit(Cause.SHARED_ENTITY, step, subject, fit.readings[0], trail, fit)


def _entities_unknown(batch: Batch) -> Gap:
    reason = "The goal is new entities, but the ledger names no `entity` column for the rows of this evaluation."
    return Gap(reason, batch.step.place)


def _count_origins(judge: "Judge") -> None:
    """A line that refits as time moves on is a walk-forward."""
    windows: dict[int, set[int]] = defaultdict(set)
    for batch, counted in judge.judged.items():
        for mark in batch.marks if counted.any() and batch in judge.limits else ():
            for fit in judge.blame.models(mark):
                windows[fit.step].add(fit.last_row)
    for step, ends in windows.items():
        if 1 < len(ends) < FEWEST_ORIGINS:
            judge.trace.assumptions.append(
                f"The walk-forward at line {judge.trace.steps[step].place.line} refits at only {len(ends)} origins, "
                "too few to show how its errors vary."
            )
