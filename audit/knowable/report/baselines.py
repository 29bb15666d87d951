"""Naive forecasts of the same outcomes, from only what was available at each origin."""

from typing import NamedTuple

import numpy as np

from knowable.probe.ticks import NEVER
from knowable.report.times import Clock, instants
from knowable.tracing.batches import Cells, groups_of
from knowable.tracing.measures import Floats, History, Measures
from knowable.tracing.origins import Limits
from knowable.tracing.recording import Ints, Trace

MOST_TRIES = 2000  # how many values back a baseline looks for one that is available


class Baselines(NamedTuple):
    last: Floats
    seasonal: Floats


def baselines_of(
    trace: Trace, measures: Measures, actual: Floats, outcome: Cells, limits: Limits, clock: Clock
) -> Baselines:
    result = Baselines(*np.full((2, len(actual)), np.nan))
    by_column: dict[int, list[Ints]] = {}
    for mark, rows in groups_of(outcome.mark):
        by_column.setdefault(trace.marks[mark].fresh, []).append(rows)
    for column, groups in by_column.items():
        rows = np.concatenate(groups)
        history, entities = _history(measures.histories.get(column), actual[rows], outcome.at(rows))
        members = dict(groups_of(_entities_of(history)))
        for entity, own in groups_of(entities):
            past, chosen = members[entity], rows[own]
            found = _of_series(
                history.values[past], history.cells.at(past), outcome.event[chosen], limits.at(chosen), clock
            )
            result.last[chosen], result.seasonal[chosen] = found
    return result


def _history(column: History | None, actual: Floats, outcome: Cells) -> tuple[History, Ints]:
    """The source column if the outcomes are its cells, and otherwise the outcomes themselves; and their entities."""
    entities = np.zeros(len(actual), np.int64)
    if column is None:
        return History(actual, outcome, None), entities
    rows = outcome.identity - column.cells.identity[0]
    if rows.min() < 0 or rows.max() >= len(column.values):
        return History(actual, outcome, None), entities
    if column.entities is not None:
        entities = column.entities[rows]
    if (column.cells.event != NEVER).any():
        # A shifted cell keeps its own event time, but stands in another row of its entity.
        cells = zip(_entities_of(column).tolist(), column.cells.event.tolist(), strict=True)
        values = dict(zip(cells, column.values.tolist(), strict=True))
        same = [values.get(cell, np.nan) for cell in zip(entities.tolist(), outcome.event.tolist(), strict=True)]
        if np.allclose(same, actual, rtol=1e-6, atol=0):
            return column, entities
    return History(actual, outcome, entities), entities


def _entities_of(history: History) -> Ints:
    return np.zeros(len(history.values), np.int64) if history.entities is None else history.entities


def _of_series(values: Floats, cells: Cells, targets: Ints, limits: Limits, clock: Clock) -> tuple[Floats, Floats]:
    usable = np.flatnonzero(np.isfinite(values) & (cells.event != NEVER))
    events, first, inverse = np.unique(cells.event[usable], return_index=True, return_inverse=True)
    nothing = np.full(len(targets), np.nan)
    if not len(events) or not np.allclose(values[usable], values[usable[first]][inverse]):
        return nothing, nothing  # several series share these times, and nothing tells them apart
    values, cells = values[usable[first]], cells.at(usable[first])

    def latest_available(positions: Ints, wanted: Ints, stride: int) -> Floats:
        """The value at the position `wanted`, or whole strides before it."""
        result, waiting = nothing.copy(), np.arange(len(targets))
        for tries in range(MOST_TRIES):
            waiting = waiting[wanted[waiting] - tries * stride >= positions[0]]
            if not len(waiting):
                break
            at = np.searchsorted(positions, wanted[waiting] - tries * stride, "right") - 1
            is_there = positions[at] == wanted[waiting] - tries * stride
            found = is_there & ~limits.at(waiting).passed_by(cells.known[at], cells.due[at])
            result[waiting[found]] = values[at[found]]
            waiting = waiting[~found]
        return result

    last = latest_available(np.arange(len(events)), np.searchsorted(events, targets) - 1, 1)
    if not (season := clock.season):
        return last, nothing
    positions, ahead = clock.positions(instants(events)), clock.positions(instants(targets))
    return last, latest_available(positions, ahead - season, season)
