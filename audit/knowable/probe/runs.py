"""Reading along the rows of a table, or of each of its groups."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Callable

import numpy as np

from . import columns
from . import lanes as L
from .lanes import BLANK, Lanes

_MOST_REMEMBERED = 12


class Runs:
    """The rows in the order of their groups, so that each group is one run of positions."""

    def __init__(self, length: int, codes: Any = None) -> None:
        self.length, self.codes = length, codes
        self.order: Any = None
        self.first: Any = 0
        self.last: Any = length - 1
        self._remembered: dict[Any, Any] = {}
        if codes is not None and length:
            if not L.ascending(codes):
                self.order = np.argsort(codes.astype(np.int16) if codes.max() < 2**15 else codes, kind="stable")
                codes = codes[self.order]
            starts = np.flatnonzero(np.append(True, codes[1:] != codes[:-1]))
            sizes = np.diff(starts, append=length)
            self.first, self.last = np.repeat(starts, sizes), np.repeat(starts + sizes - 1, sizes)

    @cached_property
    def positions(self) -> Any:
        return np.arange(self.length)

    @cached_property
    def inverse(self) -> Any:
        inverse = np.empty(self.length, np.int64)
        inverse[self.order] = self.positions
        return inverse

    def _once(self, key: Any, compute: Callable[[], Any], keep_alive: Any = None) -> Any:
        if key not in self._remembered:
            if len(self._remembered) >= _MOST_REMEMBERED:
                del self._remembered[next(iter(self._remembered))]
            self._remembered[key] = (compute(), keep_alive)
        return self._remembered[key][0]

    def arranged(self, values: Any) -> Any:
        return values if self.order is None else values[self.order]

    def in_group_order(self, lanes: Lanes) -> Lanes:
        def arrange(lane: Any) -> Any:
            return self._once(("arranged", id(lane)), lambda: L.spread(lane, (self.length,))[self.order], lane)

        return lanes if self.order is None else L.moved(lanes, arrange)

    def sources(self, positions: Any) -> Any:
        """For each row in its usual place, the usual place of the row at these positions; -1 outside its group."""
        inside = (positions >= self.first) & (positions <= self.last)
        if self.order is None:
            return np.where(inside, positions, -1)
        return np.where(inside, self.order.take(positions, mode="clip"), -1)[self.inverse]

    def shifted(self, amount: int) -> Any:
        """The row that a shift brings to each row."""
        return self._once(amount, lambda: self.sources(self.positions - amount))

    def neighbours(self, missing: Any, direction: int) -> list[Any]:
        """The rows that fill each gap: the nearest that is present before it (-1), after it (1), or both (0)."""
        present, sides = ~self.arranged(missing), []
        if direction <= 0:
            sides.append(np.maximum.accumulate(np.where(present, self.positions, -1)))
        if direction >= 0:
            sides.append(np.minimum.accumulate(np.where(present, self.positions, self.length)[::-1])[::-1])
        return [self.sources(side) for side in sides]

    def windows(self, first: Any, last: Any, restore: bool = True) -> Callable[[Lanes], Lanes]:
        """Each row reads its run from position `first` to `last`. Without `restore`, results stay in group order."""
        first, last = np.maximum(first, self.first), np.minimum(last, self.last)
        memos: list[L.Memo] = [{}, {}]

        def window(lanes: Lanes) -> Lanes:
            own = self.in_group_order(lanes)
            result = L.windowed(BLANK[:2] + own[2:], first, last, memos[0])
            if self.order is None or not restore:
                return own[:2] + result[2:]
            return lanes[:2] + L.take(result, self.inverse, memos[1])[2:]

        return window

    def trailing(self, size: int | None = None) -> Callable[[Lanes], Lanes]:
        """Each row reads the `size` rows of its run that end with it, or else all that do."""
        searches: list[Callable[[Lanes], Lanes]] = []

        def window(lanes: Lanes) -> Lanes:
            if not all(self._rises(lane) for lane in lanes[L.EVENT : L.MEANING]):
                if not searches:
                    searches.append(self.windows(self.positions - (size or self.length) + 1, self.positions))
                return searches[0](lanes)
            # Where time only rises, the latest cell of each window is its own, and the earliest base is its first's.
            meaning = lanes[L.MEANING]
            if size and type(meaning) is not int and meaning.size > 1:
                meaning = np.maximum(meaning, meaning[self._once(("starts", size), lambda: self._starts(size))])
            return (*lanes[: L.MEANING], meaning, L.whole_mark(lanes[L.MARK]))

        return window

    def _starts(self, size: int) -> Any:
        return self.sources(np.maximum(self.positions - size + 1, self.first))

    def _rises(self, lane: Any) -> bool:
        def check() -> bool:
            arranged = self.arranged(lane)
            if self.codes is None:
                return L.ascending(arranged)
            falls = np.flatnonzero(arranged[1:] < arranged[:-1]) + 1
            return bool((self.first[falls] == falls).all())

        return type(lane) is int or lane.size == 1 or bool(self._once(("rises", id(lane)), check, lane))

    def note_order(self, lanes: Lanes) -> None:
        if not columns.is_ordered(L.whole_mark(lanes[L.MARK])):
            columns.note_sequence(self.in_group_order(lanes))


_latest = [Runs(0)]


def runs_of(length: int, codes: Any) -> Runs:
    """A script groups by the same key line after line, so the last arrangement is kept."""
    if codes is None:
        return Runs(length)
    if not np.array_equal(_latest[0].codes, codes):
        _latest[0] = Runs(length, codes)
    return _latest[0]
