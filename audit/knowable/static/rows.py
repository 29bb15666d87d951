"""Which rows a value holds, as a path from a source, and what two such paths have in common.

Every answer is about what is certain: where two selections cannot be compared, they share nothing.
"""

from __future__ import annotations

from collections.abc import Hashable
from enum import Enum, auto
from math import inf
from typing import NamedTuple

from knowable.flows import Place
from knowable.static.linear import ZERO, Linear, Symbol

MOST_PARTS = 8
MOST_DEPTH = 40
LONGEST_TRIM = 100  # dropping a warm-up period does not split a table


class Kind(Enum):
    SOURCE = auto()
    UNION = auto()
    RANGE = auto()  # by position, or by the value of the column named in `key`
    SIDE = auto()  # one side of a random split
    FILTER = auto()  # the rows where a condition holds, or those where it does not
    SHUFFLED = auto()
    REVERSED = auto()  # its key is True when that is known to put the newest row first
    COPIES = auto()
    PERIODS = auto()  # one row for each calendar period
    MOMENT = auto()  # any one row, or one timestamp of a panel
    GROUP = auto()  # each group in turn
    OPAQUE = auto()  # whatever a call that cannot be followed returned


class Blame(NamedTuple):
    subject: str
    place: Place


class Step(NamedTuple):
    """One selection. An open bound is None."""

    kind: Kind
    key: Hashable = None
    side: bool = True  # of a random split, True is the training side
    lo: Linear | None = None
    hi: Linear | None = None

    def opposite(self) -> Step | None:
        if self.kind in (Kind.SIDE, Kind.FILTER):
            return self._replace(side=not self.side)
        if self.kind is Kind.RANGE and (self.lo is None) != (self.hi is None):
            return self._replace(lo=self.hi, hi=self.lo)
        return None


class Rows:
    """A node in the tree of selections from one source. Equal selections are the same object."""

    name: str | None = None  # of the file or table
    file: str | None = None  # its path, if that is a literal
    real = False  # loaded or generated in sight, as opposed to a parameter that may be anything
    generated = False
    summary = False  # one row for each group of some other table
    parts: tuple[Rows, ...] = ()
    place: Place | None = None  # where the script first took them
    cut_from: object = ...  # the grid on which their positions were counted there
    walked: Rows | None = None  # what a loop took these rows from
    bar_by_bar = False  # backtrader's lines, where [0] is the present
    _timed = False

    def __init__(self, parent: Rows | None = None, step: Step = Step(Kind.SOURCE)) -> None:  # noqa: B008
        self.parent, self.step, self.kind = parent, step, step.kind
        self.path: tuple[Rows, ...] = (*parent.path, self) if parent else (self,)
        self.root = self.path[0]
        self.children: dict[Hashable, Rows] = {}
        self.positional = step.kind is Kind.RANGE and step.key is None
        self.loops: frozenset[Symbol] = parent.loops if parent else frozenset()
        if step.hi and step.hi.terms:
            self.loops |= step.hi.steps()
        self.single: bool = step.kind is Kind.MOMENT or bool(
            step.lo and step.hi == step.lo.moved(1) and self.positional
        )
        self._size: Linear | None = None

    @property
    def timed(self) -> bool:
        """Whether the script has shown that these rows are in time order."""
        return self.root._timed or any(part.timed for part in self.root.parts)

    def mark_timed(self) -> None:
        self.root._timed = True

    @property
    def size(self) -> Linear:
        if self._size is None:
            if self.positional:
                self._size = self.stop.minus(self.start)
            elif self.parts:
                self._size = ZERO
                for part in self.parts:
                    self._size = self._size.plus(part.size)
            elif self.parent and self.kind in (Kind.SHUFFLED, Kind.REVERSED):
                self._size = self.parent.size
            else:
                self._size = Linear.of(Symbol("size"))
        return self._size

    @property
    def base(self) -> Rows:
        """The rows within which `start` and `stop` count."""
        return self.parent if self.positional and self.parent else self

    @property
    def start(self) -> Linear:
        return (self.positional and self.step.lo) or ZERO

    @property
    def stop(self) -> Linear:
        return (self.positional and self.step.hi) or self.base.size

    def take(self, step: Step) -> Rows:
        if step.kind is Kind.RANGE and step.key is None:
            return self.slice(step.lo, step.hi)
        if step.kind is Kind.RANGE and self.parent and self.kind is Kind.RANGE and self.step.key == step.key:
            return self.parent._child(step._replace(lo=step.lo or self.step.lo, hi=step.hi or self.step.hi))
        return self._child(step)

    def _child(self, step: Step) -> Rows:
        if len(self.path) > MOST_DEPTH:
            return Rows()
        found = self.children.get(step)
        if found is None:
            found = self.children[step] = Rows(self, step)
        return found

    def slice(self, lo: Linear | None, hi: Linear | None) -> Rows:
        start = self.start if lo is None else self.position(lo)
        stop = self.stop if hi is None else self.position(hi)
        return self._parts_between(start, stop) or self._from(self.base.between(start, stop))

    def at(self, index: Linear) -> Rows:
        return self._from(self.base.row(self.position(index)))

    def _from(self, part: Rows) -> Rows:
        if part.loops:
            part.walked = self.outside_loops()
        return part

    def position(self, index: Linear) -> Linear:
        extent = index.extent()
        from_end = extent is not None and extent < 0 and not index.has("step")
        return (self.stop if from_end else self.start).plus(index)

    def between(self, start: Linear, stop: Linear) -> Rows:
        lo, hi = None if start == ZERO else start, None if stop == self.size else stop
        if lo is None and hi is None:
            return self
        return self._child(Step(Kind.RANGE, lo=start if stop == start.moved(1) else lo, hi=hi))

    def row(self, position: Linear) -> Rows:
        return self._child(Step(Kind.RANGE, lo=position, hi=position.moved(1)))

    def _parts_between(self, start: Linear, stop: Linear) -> Rows | None:
        """Cutting a concatenation where it was joined gives its parts back."""
        if not self.parts:
            return None
        edges = [ZERO]
        for part in self.parts:
            edges.append(edges[-1].plus(part.size))
        if start in edges and stop in edges and edges.index(start) < edges.index(stop):
            return union(self.parts[edges.index(start) : edges.index(stop)])
        if len(self.parts) == 2 and self.parts[0].root is not self.parts[1].root:
            if start == ZERO and not stop.terms and stop.constant > LONGEST_TRIM:
                return self.parts[0]
            if stop == edges[-1] and not start.terms and start.constant > LONGEST_TRIM:
                return self.parts[1]
        return None

    def moment(self) -> Rows:
        return self._child(Step(Kind.MOMENT))

    def opaque(self) -> Rows:
        return self._child(Step(Kind.OPAQUE, object()))

    def in_order(self) -> Rows:
        return self.parent if self.kind in (Kind.SHUFFLED, Kind.REVERSED) and self.parent else self

    def outside_loops(self) -> Rows:
        """All the rows that a loop walks over."""
        return next((rows.walked or rows for rows in reversed(self.path) if rows.walked or not rows.loops), self)

    @property
    def is_trim(self) -> bool:
        if not self.positional:
            return False
        cut = self.base.size.minus(self.size)
        return not cut.terms and cut.constant <= LONGEST_TRIM and not self.has_complement

    @property
    def has_complement(self) -> bool:
        """Whether the script also took the other side of this selection."""
        return self.parent is not None and self.step.opposite() in self.parent.children

    @property
    def is_training_side(self) -> bool:
        """Whether the script set the rows that follow these aside."""
        for rows in self.path:
            if rows.kind is Kind.RANGE and rows.parent and rows.step.hi and not rows.loops:
                others = (other for other in rows.parent.children.values() if other.kind is Kind.RANGE)
                starts = (other.step.lo for other in others if other.step.key == rows.step.key and not other.single)
                gaps = (start.minus(rows.step.hi).extent() for start in starts if start)
                if any(gap is not None and -1 <= gap <= LONGEST_TRIM for gap in gaps):
                    return not rows.positional or rows.base.size.minus(rows.stop).extent() != 1
        return False

    @property
    def reversal(self) -> Rows | None:
        return next((rows for rows in self.path if rows.kind is Kind.REVERSED), None)

    @property
    def is_tail(self) -> bool:
        """Whether these are the last share of a table, or its rows from some date on."""
        start = self.step.lo
        if self.kind is not Kind.RANGE or start is None or self.step.hi is not None:
            return False
        return self.step.key == "time" or (self.positional and not self.is_trim and self.timed and not self.single)

    @property
    def is_test_side(self) -> bool:
        return any(
            not rows.step.side if rows.kind is Kind.SIDE else rows.step.lo is not None and rows.has_complement
            for rows in self.path
            if rows.kind in (Kind.SIDE, Kind.RANGE)
        )


def source(name: str | None = None, *, generated: bool = False) -> Rows:
    rows = Rows()
    rows.name, rows.real, rows.generated = name, True, generated
    return rows


def union(parts: tuple[Rows, ...]) -> Rows:
    parts = tuple(dict.fromkeys(inner for part in parts for inner in part.parts or (part,)))
    first = parts[0]
    if len(parts) == 1:
        return first
    if len(parts) > MOST_PARTS or any(part.root.parts and part.root.parts[0].root.parts for part in parts):
        return Rows()
    if parts not in first.children:
        joined = first.children[parts] = Rows(None, Step(Kind.UNION))
        joined.parts, joined.real = parts, any(part.root.real for part in parts)
        joined.loops = frozenset().union(*(part.loops for part in parts))
    return first.children[parts]


def fork(a: Rows, b: Rows) -> int:
    """How many nodes two paths have in common."""
    count = 0
    for x, y in zip(a.path, b.path, strict=False):
        if x is not y:
            break
        count += 1
    return count


def _spread(path: tuple[Rows, ...]) -> bool:
    """Whether these steps keep rows from every part of what they start with."""
    kinds = (Kind.SIDE, Kind.SHUFFLED, Kind.REVERSED, Kind.COPIES, Kind.PERIODS, Kind.MOMENT)
    return all(
        rows.kind in kinds or rows.is_trim or (rows.positional and rows.base.kind is Kind.SHUFFLED) for rows in path
    )


def _gap(later: Linear | None, earlier: Linear | None) -> float | None:
    return inf if later is None or earlier is None else later.minus(earlier).extent()


def _covers(outer: Rows, inner: Rows) -> bool:
    if outer.kind is not Kind.RANGE or inner.kind is not Kind.RANGE or outer.step.key != inner.step.key:
        return False
    if outer.positional:
        gaps = [_gap(inner.start, outer.start), _gap(outer.stop, inner.stop)]
    else:
        a, b = outer.step, inner.step
        gaps = [_gap(b.lo, a.lo) if b.lo or not a.lo else None, _gap(a.hi, b.hi) if b.hi or not a.hi else None]
    return all(gap is not None and gap >= 0 for gap in gaps)


def overlap(a: Rows, b: Rows) -> float:
    """How many rows are certainly in both: 0, a count where slices overlap by a constant, or infinity."""
    if a.root is not b.root:
        for x, y in ((a, b), (b, a)):
            if x.root.parts:
                amounts = [overlap(part, y) for part in x.root.parts]
                return max(amounts) if _spread(x.path[1:]) else min(amounts)
        return 0
    if a.loops and not b.loops:
        return 0  # what one step of a loop read says nothing about the rows of the loop as a whole
    at = fork(a, b)
    if at in (len(a.path), len(b.path)):
        return inf
    x, y = a.path[at], b.path[at]
    a_spreads, b_spreads = _spread(a.path[at + 1 :]), _spread(b.path[at + 1 :])
    if x.kind is y.kind is Kind.RANGE and x.step.key == y.step.key:
        if (a_spreads and _covers(x, y)) or (b_spreads and _covers(y, x)):
            return inf
        gaps = (_gap(x.step.hi, y.step.lo), _gap(y.step.hi, x.step.lo))
        if not (a_spreads and b_spreads) or gaps[0] is None or gaps[1] is None:
            return 0
        return max(0, min(gaps[0], gaps[1]))
    if x.kind is y.kind is Kind.SIDE or Kind.OPAQUE in (x.kind, y.kind):
        return 0
    if x is a and x.kind is Kind.GROUP and y.kind in (Kind.SIDE, Kind.RANGE):
        return inf
    return inf if _spread(a.path[at:]) or _spread(b.path[at:]) else 0


def within(inner: Rows, outer: Rows) -> bool:
    """Whether every row of `inner` is certainly among those of `outer`."""
    if inner.root is not outer.root:
        if inner.root.parts:
            return all(within(part, outer) for part in inner.root.parts)
        return _whole(outer.path[1:]) and any(within(inner, part) for part in outer.root.parts)
    at = fork(inner, outer)
    if _whole(outer.path[at:]):
        return True
    return at < len(inner.path) and _covers(outer.path[at], inner.path[at]) and _whole(outer.path[at + 1 :])


def _whole(path: tuple[Rows, ...]) -> bool:
    return all(rows.kind in (Kind.SHUFFLED, Kind.REVERSED, Kind.COPIES) for rows in path)


def copied(rows: Rows) -> Blame | None:
    """The step, if any, that put copies of some rows among these."""
    for node in rows.path:
        if node.kind is Kind.COPIES and isinstance(node.step.key, Blame):
            return node.step.key
    return next(filter(None, map(copied, rows.root.parts)), None)


def shuffled(train: Rows, test: Rows) -> Blame | None:
    """The step, if any, that dealt rows to these two sides without regard to their order."""
    at = fork(train, test)
    if not at or at in (len(train.path), len(test.path)):
        return None
    side = train.path[at]
    if side.kind is Kind.SIDE and side.step.key == test.path[at].step.key:
        key = side.step.key
    elif side.positional:
        key = next((rows.step.key for rows in reversed(train.path[:at]) if rows.kind is Kind.SHUFFLED), None)
    else:
        return None
    return key if isinstance(key, Blame) else None
