"""What the cells of one column were computed from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from enum import Enum, auto
from typing import NamedTuple

from knowable.flows import Cause, Flow, Place
from knowable.static.linear import Symbol
from knowable.static.rows import Rows

MOST_MARKS = 48
MOST_READS = 48
UNNAMED = "*"  # all the columns of a table that the script has not named
SOME = "?"  # some of them


class Role(Enum):
    """What a number means, which tells positions, returns and errors from other arithmetic."""

    NONE = auto()
    LEVEL = auto()  # a source column, perhaps lagged or rescaled
    CHANGE = auto()  # a return or a difference over time
    INDICATOR = auto()  # computed over a window
    SIGNAL = auto()
    PROFIT = auto()
    ERROR = auto()
    LOSS = auto()
    TIME = auto()
    PERIOD = auto()  # the day, week or month that a row falls in
    MOVED = auto()  # a time or a period, plus or minus something
    CALENDAR = auto()  # the hour of the day, the day of the week
    RANDOM = auto()


class Column(NamedTuple):
    source: Rows
    name: str


class Ahead(NamedTuple):
    """An operation that read `lead` rows past the cell's own. A lag brings that down, and at 0 it is harmless."""

    cause: Cause
    subject: str
    place: Place
    lead: float
    rows: Rows
    context: tuple[Place, ...] = ()  # the calls that led there


class Learned(NamedTuple):
    """A statistic, fit or choice that read `rows`."""

    cause: Cause
    subject: str
    place: Place
    rows: Rows
    context: tuple[Place, ...] = ()  # where its rows came from


class Fit:
    """One fit of a model, as it was at that moment."""

    def __init__(self, subject: str, place: Place, rows: Rows, features: Cells, labels: Cells) -> None:
        self.subject, self.place, self.rows, self.features, self.labels = subject, place, rows, features, labels
        self.grid: object = None
        self.horizon = 0.0  # how many rows past its features a label reads
        self.faults: list[Flow] = []  # findings that need only a decision from this model
        self.by_hand = False  # its coefficients are applied by the script
        self.context: tuple[Place, ...] = ()  # where its rows were chosen, and the calls that led to it

    def but(self, **changes: object) -> Fit:
        made = copy(self)
        made.__dict__.update(changes)
        return made


class Predicted(NamedTuple):
    """A model's output for `rows`."""

    fit: Fit
    rows: Rows


class Coefficients(NamedTuple):
    fit: Fit


class Scored(NamedTuple):
    """A score on `rows`: whatever it chooses has read them."""

    place: Place
    rows: Rows
    subject: str
    context: tuple[Place, ...] = ()
    loops: frozenset[Symbol] = frozenset()  # while these run it is a running total, which has read only the past


# Given the rows that are totalled: the flows that depend on which rows those are, each with its fit or statistic.
Hindsight = Callable[[Rows | None], Iterable[tuple[Flow, object]]]


class Stake:
    """A position times a return. Its findings stand once it is totalled, unless that proves to be an indicator."""

    def __init__(self, flows: list[Flow], hindsight: Hindsight = lambda _: ()) -> None:
        self.flows = flows
        self.hindsight = hindsight
        self.totalled: set[Rows | None] = set()
        self.is_indicator = False
        self.is_plain = False  # a signal times a return, which could hardly be anything else


Mark = Ahead | Learned | Predicted | Coefficients | Scored | Stake
Marks = frozenset[Mark]


class Cells(NamedTuple):
    marks: Marks = frozenset()
    reads: Mapping[Column, float] = {}  # the latest row of each source column, counted from the cell's own row
    role: Role = Role.NONE
    base: float | None = None  # the row of a change's starting value
    place: Place | None = None  # where the column was assigned

    @property
    def lead(self) -> float | None:
        return max(self.reads.values(), default=None)

    @property
    def is_dates(self) -> bool:
        """Any index has the role of a time column, but is no evidence of time order."""
        return self.role is Role.TIME and bool(self.reads)

    def marked(self, *marks: Mark) -> Cells:
        if not marks or len(self.marks) > MOST_MARKS:
            return self
        return Cells(self.marks.union(marks), self.reads, self.role, self.base, self.place)

    def meaning(self, role: Role) -> Cells:
        return self if role is self.role else Cells(self.marks, self.reads, role, self.base)

    def without(self, *kinds: type) -> Cells:
        if not self.marks:
            return self
        return self._replace(marks=frozenset(mark for mark in self.marks if not isinstance(mark, kinds)))

    def advanced(self, by: float) -> Cells:
        """These cells, seen from a row that is `by` rows earlier."""
        if not by:
            return self
        marks = frozenset(m._replace(lead=m.lead + by) if isinstance(m, Ahead) else m for m in self.marks)
        reads = {column: lead + by for column, lead in self.reads.items()}
        return Cells(marks, reads, self.role, None if self.base is None else self.base + by)

    def unaligned(self) -> Cells:
        """These cells, when it is not known which row they are next to."""
        return Cells(self.marks, {}, Role.NONE if self.role is Role.CHANGE else self.role)

    def at_end_of(self, window: Rows) -> Cells:
        """These cells at the last row of a loop's window, past which nothing within the window has read."""
        inner = {m for m in self.marks if isinstance(m, Ahead) and m.rows is window and window.loops}
        return self._replace(marks=self.marks - inner).unaligned() if inner else self

    def finished(self) -> Cells:
        """These cells, once they are looked up under some other stamp than their period's own."""
        kept = (m for m in self.marks if not (isinstance(m, Ahead) and m.cause is Cause.UNFINISHED_PERIOD))
        return self._replace(marks=frozenset(kept))

    def partial(self) -> Cells:
        """These cells, once they no longer stand for all of the unnamed columns."""
        reads = {Column(c.source, SOME) if c.name == UNNAMED else c: lead for c, lead in self.reads.items()}
        return self._replace(reads=reads) if reads else self

    def uncertain(self) -> Cells:
        """Some of the columns that these cells stand for. A forward shift is most likely the label, and left out."""
        marks = frozenset(m for m in self.marks if not (isinstance(m, Ahead) and m.cause is Cause.FORWARD_OFFSET))
        return Cells(marks, {Column(column.source, SOME): 0 for column in self.reads})


NOTHING = Cells()
DROPPED = Cells(reads={})  # stands in a frame for a column that was removed; compared by identity


def merge(a: Cells, b: Cells) -> Cells:
    if a is b or b is NOTHING:
        return a
    if a is NOTHING:
        return b
    reads = a.reads
    if not reads:
        reads = b.reads
    elif b.reads and b.reads is not reads and len(reads) < MOST_READS:
        reads = dict(reads)
        for column, lead in b.reads.items():
            reads[column] = max(lead, reads.get(column, lead))
    marks = a.marks | b.marks if b.marks and len(a.marks) < MOST_MARKS else a.marks
    if a.role is not b.role:
        return Cells(marks, reads)
    return Cells(marks, reads, a.role, None if a.base is None or b.base is None else min(a.base, b.base))


def either(a: Cells, b: Cells) -> Cells:
    """Cells that a setting chooses between. A column is only taken to be as recent as it is in both."""
    merged = merge(a, b)
    earlier = {column: min(lead, b.reads[column]) for column, lead in a.reads.items() if column in b.reads}
    return merged if earlier.items() <= merged.reads.items() else merged._replace(reads={**merged.reads, **earlier})


def merge_all(many: Iterable[Cells]) -> Cells:
    """As `merge`, in one pass, because a wide frame is merged each time that it is used as a whole."""
    parts = [cells for cells in many if cells is not NOTHING]
    if len(parts) < 3:
        return merge(parts[0], parts[-1]) if parts else NOTHING
    marks: set[Mark] = set()
    reads: dict[Column, float] = {}
    for cells in parts:
        if len(marks) < MOST_MARKS:
            marks |= cells.marks
        if len(reads) < MOST_READS:
            for column, lead in cells.reads.items():
                if column not in reads or reads[column] < lead:
                    reads[column] = lead
    role, bases = parts[0].role, [cells.base for cells in parts if cells.base is not None]
    if any(cells.role is not role for cells in parts):
        return Cells(frozenset(marks), reads)
    return Cells(frozenset(marks), reads, role, min(bases) if len(bases) == len(parts) else None)
