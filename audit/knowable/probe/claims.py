"""Claims: pairs of a possible decision and its outcome, met in ordinary arithmetic.

A position times a return, or a forecast less an actual, is a decision only if the script goes on to total it. So each
line keeps its pairs until then, and the parent never hears of the rest.
"""

from __future__ import annotations

from collections import deque
from functools import lru_cache
from typing import Any

import numpy as np

from . import channel, lineage
from . import lanes as L
from .lanes import EVENT, KNOWN, MARK, MEANING, Lanes
from .ticks import NEVER

MOST_SCALARS = 200_000
MOST_CELLS = 20_000_000
BATCH = 4096


class Claim:
    def __init__(self, step: int) -> None:
        self.step = step
        self.scalars: deque[tuple[Lanes, Lanes]] = deque(maxlen=MOST_SCALARS)
        self.arrays: deque[tuple[Lanes, Lanes, int]] = deque()
        self.cells = 0
        self.totalled = self.overflowed = False
        self.sent = 0
        self.last_sent = (0, 0)  # which of its messages the latest total is about

    def add(self, decision: Lanes, outcome: Lanes) -> None:
        if np.ndarray not in map(type, decision + outcome):
            self.scalars.append((decision, outcome))
            # Batches start small, so that a run that is killed early has still reported something.
            if self.totalled and len(self.scalars) >= (BATCH if self.sent > 2 else 16):
                self.flush()
            return
        size = max(np.size(lane) for lane in decision + outcome)
        self.arrays.append((decision, outcome, size))
        self.cells += size
        while self.cells > MOST_CELLS and len(self.arrays) > 1:
            self.cells -= self.arrays.popleft()[2]
            self.overflowed = True

    def flush(self) -> None:
        if self.overflowed or len(self.scalars) == MOST_SCALARS:
            self.overflowed = False
            gap(
                lineage.STEPS[self.step].site,
                "more values were computed here than could be kept until they were totalled",
            )
        if self.scalars:
            decisions, outcomes = zip(*self.scalars)
            self.arrays.append((L.from_scalars(decisions), L.from_scalars(outcomes), 0))
            self.scalars.clear()
        if self.arrays:
            self.last_sent = (self.sent, self.sent + len(self.arrays))
            self.sent += len(self.arrays)
        while self.arrays:
            send_pairs(self.step, *self.arrays.popleft()[:2])
        self.cells = 0


_claims: dict[int, Claim] = {}
_totals: set[tuple[int, int]] = set()
_choices: set[tuple[int, int]] = set()


def gap(site: int, reason: str) -> None:
    channel.send("gap", site=lineage.SITES[site], reason=reason)


def export(*many: Lanes) -> None:
    for lanes in many:
        for mark in L.marks_in(lanes[MARK]):
            lineage.export(mark)


def send_pairs(step: int, decision: Lanes, outcome: Lanes, **more: Any) -> None:
    shapes = [lane.shape for lane in decision + outcome if type(lane) is not int]
    shape = np.broadcast(*(np.broadcast_to(0, each) for each in {*shapes, ()}), 0).shape
    memo: L.Memo = {}
    decision, outcome = (L.moved(x, lambda lane: L.spread(lane, shape).ravel(), memo) for x in (decision, outcome))
    export(decision, outcome)
    lineage.export_step(step)
    channel.send("pairs", step=step, count=int(np.prod(shape)), decision=decision, outcome=outcome, **more)


@lru_cache(maxsize=None)
def at(site: int, kind: str, label: str = "") -> Claim:
    step = lineage.step(site, kind, label)
    return _claims.setdefault(step, Claim(step))


@lru_cache(maxsize=2**16)
def staked(mark: int, step: int) -> int:
    return lineage.changed(lineage.through(mark, step), stakes=lineage.LINEAGES[mark].stakes | 1 << step)


def stake(claim: Claim, decision: Lanes, outcome: Lanes, result: Lanes) -> Lanes:
    claim.add(decision, outcome)
    return L.remarked(result, staked, claim.step)


def is_change(meaning: int) -> bool:
    return L.LEVEL < meaning < L.SIGNAL


def selected(site: int, condition: Lanes, lanes: Lanes, label: str = "") -> Lanes:
    """Keeping a return because of a condition is taking a position."""
    if not is_change(L.typical(lanes[MEANING])) or max(L.top(condition[KNOWN]), L.top(condition[L.DUE])) == NEVER:
        return lanes
    mark = L.whole_mark(lanes[MARK])
    if not site or lineage.LINEAGES[mark].stakes:
        return lanes
    # Splitting returns into gains and losses describes them. Only compounding that split would be a strategy.
    by_own_sign = "sign" in lineage.step_kinds(L.whole_mark(condition[MARK]))
    describes = by_own_sign and L.typical(condition[EVENT]) in (L.typical(lanes[EVENT]), NEVER)
    return stake(at(site, "split" if describes else "selection", label), condition, lanes, lanes)


def held(site: int, condition: Lanes, lanes: Lanes) -> Lanes:
    """A number that is kept under a branch: a return that is earned, or a price that is traded at."""
    if lanes[MEANING] == L.LEVEL and is_price(lanes[MARK]) and not lineage.LINEAGES[lanes[MARK]].stakes:
        return stake(at(site, "trade"), condition, lanes, lanes)
    return selected(site, condition, lanes)


def is_price(mark: int) -> bool:
    return lineage.LINEAGES[mark].quoted


def are_profits(stakes: int) -> bool:
    return any(lineage.STEPS[step].kind == "position" for step in lineage.bits(stakes))


def total(site: int, label: str, mark: int, compounds: bool, rows: Any = NEVER) -> int | None:
    """The script has summed, averaged or compounded these rows. Returns the step, if that made a result of any claim.

    With no label it is a running total in a loop, which is reported once and covers every row.
    """
    stakes = lineage.LINEAGES[mark].stakes
    if not stakes:
        return None
    step, counted = lineage.step(site, "total", label), False
    for number in lineage.bits(stakes):
        claim = _claims[number]
        if compounds or lineage.STEPS[number].kind != "split":
            counted = True
            if label or (step, number) not in _totals:
                _totals.add((step, number))
                claim.totalled = True
                claim.flush()
                lineage.export_step(step)
                span = None if type(rows) is int else (int(np.min(rows, initial=L.SIGNAL)), L.top(rows))
                channel.send("total", step=step, claim=number, rows=span, pairs=claim.last_sent if span else None)
    return step if counted else None


@lru_cache(maxsize=2**16)
def running_total(mark: int, site: int) -> int:
    step = total(site, "", mark, compounds=True)
    return mark if step is None else lineage.through(mark, step)


@lru_cache(maxsize=2**12)
def chose(site: int, mark: int) -> None:
    """A maximum was taken, or a branch kept something. Tell the parent if that ranked scores of the same rows."""
    seen = set()
    for number in lineage.LINEAGES[mark].fits:
        fit = lineage.FITS[number]
        same_rows = (fit["step"], fit["first_row"], fit["last_row"], fit["rows"]["count"])
        if fit["role"] == "score" and same_rows in seen and (site, fit["step"]) not in _choices:
            _choices.add((site, fit["step"]))
            step = lineage.step(site, "choice")
            lineage.export(mark)
            lineage.export_step(step)
            channel.send("choice", step=step, mark=mark, fit=number)
        seen.add(same_rows)


def flush_all() -> None:
    for claim in _claims.values():
        if claim.totalled and claim.scalars:
            claim.flush()
