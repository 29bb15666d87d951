"""A loop that refits gives the same columns again and again. After its first turns, they are recorded in groups."""

from __future__ import annotations

from collections import Counter, defaultdict
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from .. import lineage
from ..lanes import DUE, EVENT, KNOWN, LEVEL, MARK, ROW, Lanes
from ..ticks import NEVER

RUNS_IN_FULL = 3
_runs: Counter[int] = Counter()


def condensed(site: int, parts: list[Lanes]) -> list[Lanes]:
    """One part for the columns that read their own row, and one for the lags. A suspect column stays apart."""
    _runs[site] += 1
    if len(parts) < 3 or _runs[site] <= RUNS_IN_FULL:
        return parts
    groups: dict[Any, list[Lanes]] = defaultdict(list)
    for number, part in enumerate(parts):
        row, event, mark = _middle(part[ROW]), _middle(part[EVENT]), part[MARK]
        is_plain = type(mark) is type(part[DUE]) is int and part[DUE] == NEVER and event <= row
        is_plain = is_plain and not _looks_ahead(lineage.LINEAGES[mark].steps)
        groups[(row, event == row) if is_plain else number].append(part)
    return [group[0] if len(group) == 1 else _merged(group) for group in groups.values()]


def _middle(lane: Any) -> int:
    return lane if type(lane) is int else lane.item(lane.size // 2) if lane.size else NEVER


@lru_cache(maxsize=2**12)
def _looks_ahead(steps: int) -> bool:
    return any(lineage.STEPS[number].cause for number in lineage.bits(steps))


def _latest(lanes: tuple[Any, ...]) -> Any:
    distinct = list({id(lane): lane for lane in lanes}.values())
    return max(distinct) if all(type(lane) is int for lane in distinct) else reduce(np.maximum, distinct)


def _merged(group: list[Lanes]) -> Lanes:
    lanes = list(zip(*group))
    row, identity, event = map(_latest, lanes[:KNOWN])
    known = event if all(part[KNOWN] is part[EVENT] for part in group) else _latest(lanes[KNOWN])
    newest = _middle(event)
    lineages = [lineage.LINEAGES[mark] for mark in lanes[MARK]]
    steps = columns = fresh = 0
    for part, each in zip(group, lineages):
        steps, columns = steps | each.steps, columns | each.columns
        fresh |= each.fresh if _middle(part[EVENT]) == newest else 0
    fits = frozenset().union(*(each.fits for each in lineages))
    direct = any(each.direct for each in lineages)
    mark = lineage.mark_of(lineage.Lineage(steps, columns, fresh, fits, direct=direct))
    return (row, identity, event, known, NEVER, LEVEL, mark)
