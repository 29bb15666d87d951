"""The shadow of a value's cells: seven lanes of integers, and the arithmetic on them.

Each lane is a Python integer, or an array with the value's number of dimensions that broadcasts to its shape. So a
scalar's shadow is a tuple of integers, and a wide table costs one column until its columns diverge. Lanes are shared
freely and never changed in place, except by `written`, which first proves that it is the only owner.
"""

from __future__ import annotations

import sys
from functools import lru_cache, reduce
from typing import Any, Callable, Dict, Iterable, Optional, Sequence, Tuple

import numpy as np

from . import lineage
from .ticks import NEVER as NEVER

Lanes = Tuple[Any, ...]
Memo = Optional[Dict[Any, Any]]

ROW = 0  # the time that the row stands for
IDENTITY = 1  # which source row it is
EVENT = 2  # the latest event time that the cell read directly, leaving out fits and branches
KNOWN = 3  # when it is known, from the columns that the ledger says nothing of
DUE = 4  # when it is known, from the columns that the ledger declares
MEANING = 5  # LEVEL, SIGNAL, or for a return or a change the negated time of its base price
MARK = 6  # its lineage

LEVEL = NEVER + 1
SIGNAL = 2**63 - 1
BLANK: Lanes = (NEVER, NEVER, NEVER, NEVER, NEVER, NEVER, 0)


def edit(lanes: Lanes, **changes: Any) -> Lanes:
    values = list(lanes)
    for name, lane in changes.items():
        values[_POSITIONS[name]] = lane
    return tuple(values)


_POSITIONS = {"row": ROW, "identity": IDENTITY, "event": EVENT, "known": KNOWN, "due": DUE, "meaning": MEANING}


def top(lane: Any) -> int:
    if type(lane) is int:
        return lane
    return int(lane.max()) if lane.size else NEVER


def typical(lane: Any) -> int:
    """One cell that stands for the lane: the edges of a table, and of its groups, are often blank."""
    if type(lane) is int:
        return lane
    if not lane.size:
        return NEVER
    for share in (0.53, 0.71, 0.37):
        where = int(len(lane) * share) if lane.ndim == 1 else tuple([int(length * share) for length in lane.shape])
        found: int = lane.item(where)
        if found > LEVEL:
            return found
    return top(lane)


def later(a: Any, b: Any, memo: Memo = None) -> Any:
    if a is b:
        return a
    if type(a) is int:
        if type(b) is int:
            return a if a > b else b
        a, b = b, a
    if type(b) is int and b == NEVER:
        return a
    if memo is None:
        return np.maximum(a, b)
    key = (id(a), b if type(b) is int else (id(b),))
    if key not in memo:
        memo[key] = (np.maximum(a, b), a, b)
    return memo[key][0]


def marks_in(lane: Any) -> list[int]:
    if type(lane) is int:
        return [lane]
    if not lane.size:
        return []
    lowest, highest = int(lane.min()), int(lane.max())
    if lowest == highest:
        return [lowest]
    if highest - lowest > 8 * lane.size:
        return list(map(int, np.unique(lane)))
    return list(map(int, np.flatnonzero(np.bincount((lane - lowest).ravel())) + lowest))


def whole_mark(lane: Any) -> int:
    return lane if type(lane) is int else reduce(lineage.join, marks_in(lane), 0)


def map_marks(lane: Any, change: Callable[[int], int]) -> Any:
    if type(lane) is int:
        return change(lane)
    old = marks_in(lane)
    new = [change(mark) for mark in old]
    if len(set(new)) <= 1:
        return new[0] if new else 0
    return np.array(new)[np.searchsorted(old, lane)]


def join_marks(a: Any, b: Any) -> Any:
    if type(a) is int:
        return lineage.join(a, b) if type(b) is int else map_marks(b, lambda mark: lineage.join(a, mark))
    if type(b) is int:
        return join_marks(b, a)
    if a is b:
        return a
    return map_marks((a << 32) | b, lambda pair: lineage.join(pair >> 32, pair & 0xFFFFFFFF))


def remarked(lanes: Lanes, change: Callable[..., int], *arguments: Any) -> Lanes:
    """The same cells, with `change(mark, *arguments)` as their marks."""
    a, b, c, d, e, f, mark = lanes
    if type(mark) is int:
        return a, b, c, d, e, f, change(mark, *arguments)
    return a, b, c, d, e, f, map_marks(mark, lambda each: change(each, *arguments))


def through(lanes: Lanes, step: int) -> Lanes:
    a, b, c, d, e, f, mark = lanes
    if type(mark) is int:
        return a, b, c, d, e, f, lineage.through(mark, step)
    return remarked(lanes, lineage.through, step)


def meaning_as(lanes: Lanes, meaning: Any) -> Lanes:
    a, b, c, d, e, _, mark = lanes
    return a, b, c, d, e, meaning, mark


def combine_scalars(a: Lanes, b: Lanes) -> Lanes:
    """`combine`, unrolled: a loop over numbers spends its time here."""
    a0, a1, a2, a3, a4, a5, a6 = a
    b0, b1, b2, b3, b4, b5, b6 = b
    if a2 < b2:
        a2, a6 = b2, _join_stale(b6, a6) if a2 != NEVER else lineage.join(a6, b6)
    elif b2 < a2 and b2 != NEVER:
        a6 = _join_stale(a6, b6)
    elif a6 != b6:
        a6 = lineage.join(a6, b6)
    return (
        a0 if a0 > b0 else b0,
        a1 if a1 > b1 else b1,
        a2,
        a3 if a3 > b3 else b3,
        a4 if a4 > b4 else b4,
        a5 if a5 > b5 else b5,
        a6,
    )


@lru_cache(maxsize=2**16)
def _join_stale(newer: int, older: int) -> int:
    return lineage.join(newer, lineage.stale(older))


def combine(a: Lanes, b: Lanes, memo: Memo = None) -> Lanes:
    """The shadow of cells computed from both."""
    if a is b or b is BLANK:
        return a
    if a is BLANK:
        return b
    memo = {} if memo is None else memo
    marks = [a[MARK], b[MARK]]
    events = typical(a[EVENT]), typical(b[EVENT])
    if NEVER != min(events) != max(events):
        older = events.index(min(events))
        marks[older] = map_marks(marks[older], lineage.stale)
    return (*(later(a[k], b[k], memo) for k in range(MARK)), join_marks(*marks))


def combine_all(many: Iterable[Lanes]) -> Lanes:
    memo: Memo = {}
    return reduce(lambda a, b: combine(a, b, memo), many, BLANK)


def influence(lanes: Lanes) -> Lanes:
    """What a mask, an index or a parameter passes on: what it knows, but not its row or its meaning."""
    return (NEVER, NEVER, NEVER, lanes[KNOWN], lanes[DUE], NEVER, map_marks(lanes[MARK], _as_influence))


def _as_influence(mark: int) -> int:
    return lineage.changed(mark, fresh=0, differences=0, stakes=0, direct=False, quoted=False)


def moved(lanes: Lanes, move: Callable[[Any], Any], memo: Memo = None) -> Lanes:
    """Do one move on each distinct array. A lane that is the same everywhere stays as it is."""
    memo = {} if memo is None else memo
    result = []
    for lane in lanes:
        if type(lane) is not int:
            key = id(lane)
            if key not in memo:
                new = move(lane)
                memo[key] = (int(new) if not getattr(new, "ndim", 0) else compact(new), lane)
            lane = memo[key][0]
        result.append(lane)
    return tuple(result)


def compact(lane: Any) -> Any:
    """Undo a broadcast."""
    if 0 in lane.strides and lane.size:
        return lane[tuple(slice(0, 1) if stride == 0 else slice(None) for stride in lane.strides)]
    return lane


def spread(lane: Any, shape: Sequence[int]) -> Any:
    if type(lane) is not int and lane.shape == shape:
        return lane
    return np.broadcast_to(lane, shape)


def take(lanes: Lanes, positions: Any, memo: Memo = None) -> Lanes:
    """Rows by position or slice. Position -1 is a row that was not there."""
    if isinstance(positions, slice):
        return moved(lanes, lambda lane: lane[positions] if len(lane) != 1 or lane.ndim == 1 else lane, memo)
    memo = {} if memo is None else memo
    if "missing" not in memo:
        missing = positions < 0
        memo["missing"] = missing if missing.any() else None
    missing = memo["missing"]

    def gather(lane: Any) -> Any:
        if len(lane) == 1 and missing is None:
            return lane if lane.ndim > 1 else lane[0]
        rows = lane[np.minimum(positions, 0) if len(lane) == 1 else positions] if len(lane) else positions
        if missing is not None:
            rows = np.where(missing.reshape(missing.shape + (1,) * (rows.ndim - missing.ndim)), NEVER, rows)
        return rows

    marks = lanes[MARK]
    if type(marks) is not int:
        marks = gather(marks)
        marks = np.maximum(marks, 0) if np.ndim(marks) else int(marks)
    return (*moved(lanes[:MARK], gather, memo), marks)


def cell(lanes: Lanes, position: int) -> Lanes:
    """One cell of a column."""
    return tuple([lane if type(lane) is int else lane.item(position if lane.size > 1 else 0) for lane in lanes])


def scalars(lanes: Lanes, length: int) -> list[Lanes]:
    """Every cell of a column."""
    lists = {id(lane): [lane] * length if type(lane) is int else spread(lane, (length,)).tolist() for lane in lanes}
    return list(zip(*(lists[id(lane)] for lane in lanes)))


def row(lanes: Lanes, position: int) -> Lanes:
    return moved(lanes, lambda lane: lane[position if len(lane) > 1 else 0])


def latest(lanes: Lanes, axis: Any = None, keepdims: bool = False) -> Lanes:
    """The shadow of results that each read all the cells along an axis, or all the cells."""
    if axis is None:
        return (*moved(lanes[:MARK], top), whole_mark(lanes[MARK]))
    times = moved(lanes[:MARK], lambda lane: lane.max(axis=axis, keepdims=keepdims, initial=NEVER))
    marks = lanes[MARK]
    if type(marks) is not int:
        lowest = marks.min(axis=axis, keepdims=keepdims, initial=2**62)
        uniform = lowest == marks.max(axis=axis, keepdims=keepdims, initial=0)
        marks = np.where(uniform, lowest, whole_mark(marks)) if np.ndim(uniform) else whole_mark(marks)
    return (*times, marks)


def choose(condition: Any, a: Lanes, b: Lanes) -> Lanes:
    """Each cell's shadow from `a` where the condition holds, else from `b`."""
    if condition.all():
        return a
    if not condition.any():
        return b
    done: dict[Any, Any] = {}
    result = []
    for x, y in zip(a, b):
        key = (id(x), id(y))
        if key not in done:
            done[key] = x if x is y or (type(x) is type(y) is int and x == y) else np.where(condition, x, y)
        result.append(done[key])
    return tuple(result)


def with_dimensions(lanes: Lanes, ndim: int) -> Lanes:
    if all(type(lane) is int or lane.ndim == ndim for lane in lanes):
        return lanes
    return moved(lanes, lambda lane: lane.reshape((1,) * (ndim - lane.ndim) + lane.shape))


def concatenate(pieces: Sequence[Lanes], shapes: Sequence[tuple[int, ...]], axis: int = 0, memo: Memo = None) -> Lanes:
    """Join shadows end to end, without widening the axes along which none of them varies."""
    done = {} if memo is None else memo
    result = []
    for group in zip(*pieces):
        key = tuple(lane if type(lane) is int else (id(lane),) for lane in group)
        if key not in done:
            first = group[0]
            if len(set(key)) == 1 and (type(first) is int or first.shape[axis] == 1):
                done[key] = first
            else:
                common = list(map(max, zip((1,) * len(shapes[0]), *(x.shape for x in group if type(x) is not int))))
                full = []
                for lane, shape in zip(group, shapes):
                    common[axis] = shape[axis]
                    full.append(spread(lane, tuple(common)))
                done[key] = np.concatenate(full, axis=axis)
        result.append(done[key])
    return tuple(result)


def from_scalars(scalars: Sequence[Lanes]) -> Lanes:
    result: list[Any] = []
    groups = list(zip(*scalars))
    for number, group in enumerate(groups):
        if group.count(group[0]) == len(group):
            result.append(group[0])
        else:
            same = groups.index(group)
            result.append(result[same] if same < number else np.array(group, dtype=np.int64))
    return tuple(result) or BLANK


def written(holder: list[Lanes], slot: int, shape: tuple[int, ...], key: Any, new: Lanes) -> None:
    """Store shadows at `key` of `holder[slot]`. Copying only what is shared keeps a cell-by-cell loop linear."""
    shared = sys.getrefcount(holder[slot]) > 2
    lanes = holder[slot]
    copies: dict[int, Any] = {}
    for k in range(7):
        if type(lanes[k]) is int and type(new[k]) is int and lanes[k] == new[k]:
            continue
        if shared or type(lanes[k]) is int or sys.getrefcount(lanes[k]) > 2 or lanes[k].base is not None:
            copies[k] = np.array(spread(lanes[k], shape), dtype=np.int64, order="C")
        elif lanes[k].shape != shape:
            copies[k] = np.broadcast_to(lanes[k], shape).copy()
        target: Any = copies.get(k, lanes[k])
        target[key] = new[k]
        del target  # a lingering reference would look like another owner
    if copies:
        holder[slot] = tuple([copies.get(k, lanes[k]) for k in range(7)])


def running(lanes: Lanes, axis: int = 0, memo: Memo = None) -> Lanes:
    """Each result reads its own cell and all the earlier ones."""
    return (*moved(lanes[:MARK], lambda lane: _accumulated(lane, axis), memo), whole_mark(lanes[MARK]))


def _accumulated(lane: Any, axis: int) -> Any:
    return lane if lane.ndim == 1 and ascending(lane) else np.maximum.accumulate(lane, axis=axis)


def ascending(lane: Any) -> bool:
    return bool((lane[1:] >= lane[:-1]).all())


def windowed(lanes: Lanes, first: Any, last: Any, memo: Memo = None) -> Lanes:
    """Each result reads the cells of a column from position `first` to `last`, inclusive."""
    memo = {} if memo is None else memo
    return (*moved(lanes[:MARK], lambda lane: _range_maximum(lane, first, last), memo), whole_mark(lanes[MARK]))


def _range_maximum(lane: Any, first: Any, last: Any) -> Any:
    if len(lane) <= 1:
        return top(lane)
    empty = last < first
    first, last = np.clip(first, 0, len(lane) - 1), np.clip(last, 0, len(lane) - 1)
    result = lane[last]
    # Time mostly rises, so only the windows that hold a fall need a search.
    falls = np.concatenate([[0], np.cumsum(lane[1:] < lane[:-1])])
    hard = np.flatnonzero((falls[last] != falls[first]) & ~empty) if falls[-1] else first[:0]
    level, width = lane, 1
    while len(hard):
        fits = last[hard] - first[hard] + 1 < 2 * width
        now, hard = hard[fits], hard[~fits]
        result[now] = np.maximum(level[first[now]], level[last[now] - width + 1])
        level, width = np.maximum(level[:-width], level[width:]), 2 * width
    result[empty] = NEVER
    return result


def grouped(lanes: Lanes, codes: Any, count: int, memo: Memo = None) -> Lanes:
    """One result for each group. Rows with code -1 belong to none."""

    def maxima(lane: Any) -> Any:
        result = np.full(count + 1, NEVER)
        np.maximum.at(result, codes, lane)
        return result[:count]

    return (*moved(lanes[:MARK], maxima, memo), whole_mark(lanes[MARK]))
