"""Naive forecasts of the same outcomes, from only what was available at each origin."""

from typing import NamedTuple

import numpy as np

from knowable.probe.ticks import NEVER
from knowable.report.times import Clock, instants
from knowable.tracing.batches import Cells, groups_of
from knowable.tracing.measures import Floats, History, Measures, Pairs
from knowable.tracing.origins import Limits
from knowable.tracing.recording import Ints, Trace

MOST_TRIES = 2000  # how many values back a baseline looks for one that is available


class Baselines(NamedTuple):
    last: Floats
    seasonal: Floats


def baselines_of(trace: Trace, measures: Measures, pairs: Pairs, limits: Limits, clock: Clock) -> Baselines:
    result = Baselines(*np.full((2, len(pairs.actual)), np.nan))
    by_column: dict[int, list[Ints]] = {}
    for mark, rows in groups_of(pairs.outcome.mark):
        by_column.setdefault(trace.marks[mark].fresh, []).append(rows)
    for column, groups in by_column.items():
        rows = np.concatenate(groups)
        history, entities = _history(measures.histories.get(column), pairs.at(rows))
        members = dict(groups_of(_entities_of(history)))
        for entity, own in groups_of(entities):
            past, chosen = members[entity], rows[own]
            found = _of_series(
                history.values[past], history.cells.at(past), pairs.outcome.event[chosen], limits.at(chosen), clock
            )
            result.last[chosen], result.seasonal[chosen] = found
    return result


def _history(column: History | None, pairs: Pairs) -> tuple[History, Ints]:
    """The source column if the outcomes are its cells, and otherwise the outcomes themselves; and their entities."""
    entities = np.zeros(len(pairs.actual), np.int64)
    if column is not None:
        rows = pairs.outcome.identity - column.cells.identity[0]
        if column.entities is not None and rows.min() >= 0 and rows.max() < len(column.values):
            entities = column.entities[rows]
        values = dict(zip(_cells(_entities_of(column), column.cells), column.values.tolist(), strict=True))
        same = [values.get(cell, np.nan) for cell in _cells(entities, pairs.outcome)]
        if np.allclose(same, pairs.actual, rtol=1e-6, atol=0):
            return column, entities
    cells = _cells(entities, pairs.outcome)
    if len(set(zip(cells, pairs.actual.tolist(), strict=True))) > len(set(cells)):
        entities = pairs.slots  # the columns hold different series, and not one series at different horizons
    return History(pairs.actual, pairs.outcome, entities), entities


def _cells(entities: Ints, cells: Cells) -> list[tuple[int, int]]:
    return list(zip(entities.tolist(), cells.event.tolist(), strict=True))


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
