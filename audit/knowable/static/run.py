"""The state of one interpretation, and the operations on it that every part of the analyzer needs."""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import copysign
from typing import TYPE_CHECKING, Any

from knowable.behaviour import Arg, Call, Table
from knowable.flows import Cause, Place
from knowable.sources import Project, Source
from knowable.static.cells import Ahead, Cells, Column, Learned, Role
from knowable.static.combining import as_element, combine, combine_all, flattened, linear
from knowable.static.linear import NOMINAL, Linear, Symbol
from knowable.static.relevance import vocabulary
from knowable.static.rows import Blame, Rows
from knowable.static.values import (
    Class,
    Const,
    Data,
    Entries,
    Function,
    Items,
    Model,
    Module,
    Scope,
    Site,
    Value,
    constant,
)
from knowable.static.verdicts import Verdicts

if TYPE_CHECKING:
    from knowable.ledger.hints import Hints

MOST_STEPS = 60_000  # statements, for one file and all that it calls
MOST_CALLERS = 3
LONGEST_SUBJECT = 40
UNSET: Any = object()


class OutOfSteps(Exception):
    pass


@dataclass(slots=True)
class Frame:
    """One call of one of the project's functions."""

    conditions: int  # how many were in force when it began
    function: Function | None
    first: list[Value]  # its first argument, if any
    returns: list[Value] = field(default_factory=list)
    yields: list[Value] = field(default_factory=list)


class Run(ABC):
    def __init__(self, source: Source, project: Project) -> None:
        self.project, self.source = project, source
        self.config = project.config_for(source)
        self.table: Table = self.config.table
        self.vocabulary = vocabulary(self.table)
        self.packages = self.vocabulary.packages
        self.own_methods: set[str] = set()  # the project's functions, as `.name`
        self.site = Site(source, None, [])
        self.scope = Scope()
        self.verdicts = Verdicts()
        self.steps_left = MOST_STEPS
        self.loops: list[Symbol] = []  # the loops being run once for all of their steps
        self.starts: dict[Symbol, Linear] = {}
        self.strides: dict[Symbol, Linear] = {}  # of loops that take more than one row at a step
        self.lengths: dict[Symbol, Linear | None] = {}
        self.conditions: list[Data] = []  # data that decided whether the current statement runs
        self.undo: list[tuple[dict[Any, Any], Hashable, Any]] | None = None
        self.files: dict[str, Value | None] = {}  # what was saved under each name
        self.produced: dict[Source, dict[str, Value | None]] = {}
        self.fits = 0
        self.repeats = 1  # how often the unrolled loops around it run the current statement
        self.frame = Frame(0, None, [])
        self.active: set[Function] = set()
        self.calls: dict[ast.AST, int] = {}
        self.defined: list[Function | Class] = []
        self.modules: dict[Source, Module] = {}
        self.shown, self.exits = Data(), Data()  # what plotting and `sys.exit` return
        self.deals: dict[Hashable, object] = {}  # random splits, by their rows and seed
        self.last_forward: tuple[Model, Data, ast.expr] | None = None
        self.hints: dict[str | None, Hints] = {}  # by file name
        self.lagged: dict[tuple[Column, float], Place] = {}  # where each source column was shifted by so much
        self.callers: list[tuple[Site, ast.expr]] = []
        self._symbols: dict[Hashable, Linear] = {}

    @abstractmethod
    def execute(self, body: list[ast.stmt]) -> None: ...

    @abstractmethod
    def execute_guarded(self, statement: ast.stmt) -> None:
        """Run a top-level statement, whatever goes wrong in it."""

    @abstractmethod
    def producers(self, name: str) -> list[Source]:
        """The other scripts that may write a file."""

    @abstractmethod
    def evaluate(self, node: ast.expr) -> Value: ...

    @abstractmethod
    def call(self, function: Value, args: list[Value], kwargs: dict[str, Value], node: ast.expr) -> Value: ...

    @abstractmethod
    def method(self, on: Value, name: str, args: list[Value], kwargs: dict[str, Value], node: ast.expr) -> Value: ...

    @abstractmethod
    def attribute(self, of: Value, name: str, node: ast.expr) -> Value: ...

    @abstractmethod
    def saved_by(self, script: Source) -> dict[str, Value | None]:
        """The files that another script writes."""

    def spend(self) -> None:
        self.steps_left -= 1
        if self.steps_left < 0:
            raise OutOfSteps

    def place(self, node: ast.expr | ast.stmt, site: Site | None = None) -> Place:
        source, cell, _ = site or self.site
        line, column = node.lineno, node.col_offset
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.end_lineno != line:
            # In a chain of calls over several lines, the line to change is that of the method.
            line = node.func.end_lineno or line
            column = max(0, (node.func.end_col_offset or 0) - len(node.func.attr))
        return Place(source.path, line, cell, column, node.end_lineno, node.end_col_offset)

    def context(self) -> tuple[Place, ...]:
        """The innermost calls that led to the current statement."""
        if not self.callers:
            return ()
        calls = (self.place(node, site) for site, node in self.callers[-MOST_CALLERS:] if hasattr(node, "lineno"))
        return tuple(Place(*place[:-1], "called from here") for place in calls)[::-1]

    def write(self, table: dict[Any, Any], key: Hashable, value: object) -> None:
        """Set a variable, attribute or column, so that a branch can be undone and joined with the other."""
        if self.undo is not None:
            self.undo.append((table, key, table.get(key, UNSET)))
        table[key] = value

    def symbol(self, key: Hashable) -> Linear:
        if key not in self._symbols:
            self._symbols[key] = Linear.of(Symbol("other"))
        return self._symbols[key]

    def number(self, value: Value) -> Linear:
        """The value as a number; one that is not known becomes a symbol, the same each time."""
        known = linear(value)
        if known is not None:
            return known
        if isinstance(value, Data) and value.name and value.rows:
            return self.symbol((value.rows, value.name))
        return self.symbol(value.value if isinstance(value, Const) else value)

    def distance(self, value: Value | None, default: float = 1) -> float | None:
        """A number of rows. For a loop variable, that of the first step, or the first forward one."""
        if value is None:
            return default
        if isinstance(value, Const) and not isinstance(value.value, int | float):
            return None
        amount = self.number(value)
        for symbol, weight in amount.terms:
            if symbol.kind == "step":
                amount = amount.without(symbol).moved(min(weight, 0))
        if amount.has("size") and abs(sum(weight for _, weight in amount.terms)) < 0.5 and (far := amount.extent()):
            return copysign(NOMINAL, far)  # a small share of the table
        return amount.nominal()

    def decide(self, test: Value, node: ast.expr | None = None) -> None:
        """From here on, statements run because of this test. Only a row's values, or a choice by score, count."""
        if not isinstance(test, Data):
            return
        if test.in_loop:
            condition = flattened(as_element(test)).copy()
            condition.trail = (*test.trail[-2:], self.place(node)) if node else test.trail
            self.conditions.append(condition)
        elif choices := [
            mark for mark in test.flat.marks if isinstance(mark, Learned) and mark.cause is Cause.SELECTION
        ]:
            self.conditions.append(Data(None, Cells(frozenset(choices))))

    @contextmanager
    def deciding(self, *tests: Value, node: ast.expr | None = None) -> Iterator[None]:
        depth = len(self.conditions)
        for test in tests:
            self.decide(test, node)
        try:
            yield
        finally:
            del self.conditions[depth:]

    def condition(self) -> Data | None:
        return combine_all(self.conditions) if self.conditions else None

    def decided(self, value: Value, *, inner: bool = False) -> Value:
        """A value that is assigned only because of the conditions around it."""
        condition = self.condition()
        if condition is None:
            return value
        if isinstance(value, Const):
            if condition.rows is None or isinstance(value.value, int | float | str):
                return condition.like(condition.cells.meaning(Role.SIGNAL))
        elif isinstance(value, Model):
            value = value.copy()
            value.marks |= condition.cells.marks
        elif isinstance(value, Data) and not value.model:
            return self._decided_data(value, condition)
        elif inner or condition.rows is not None:
            return value
        elif isinstance(value, Items) and not value.stream:
            return Items((self.decided(item, inner=True) for item in value.items), exact=value.exact)
        elif isinstance(value, Entries):
            return Entries({k: self.decided(item, inner=True) for k, item in value.entries.items()}, exact=value.exact)
        return value

    def _decided_data(self, value: Data, condition: Data) -> Data:
        if condition.rows is None:
            made = value.marked(condition.cells.marks).copy()
        elif value.rows is not None and not value.rows.single and value.rows.parent is not None:
            return value  # a slice taken on some steps, such as the training rows at each refit
        elif value.rows is not None and not value.rows.single and (value.rows.real or value.columns):
            return value
        else:
            made = combine(flattened(as_element(value)), condition)
            role = Role.SIGNAL if value.rows is None or not value.rows.single else value.flat.role
            made.cells = Cells(made.cells.marks, made.cells.reads, role if role is Role.SIGNAL else Role.NONE)
        made.number = value.number
        return made


@dataclass(slots=True)
class Invocation:
    """One call of something in the library table."""

    run: Run
    name: str
    entry: Call
    receiver: Value | None
    args: list[Value]
    kwargs: dict[str, Value]
    node: ast.expr

    def get(self, arg: Arg | None) -> Value | None:
        if arg is None:
            return None
        if arg.keyword in self.kwargs:
            return self.kwargs[arg.keyword]
        if arg.position is not None and arg.position < len(self.args):
            return self.args[arg.position]
        return None if arg.default is None else Const(arg.default)

    def option(self, keyword: str, position: int | None = None, default: object = None) -> object:
        return constant(self.get(Arg(position, keyword)), default)

    @property
    def subject(self) -> Value | None:
        """What the call works on."""
        if self.entry.data:
            return self.get(self.entry.data)
        if self.receiver is not None:
            return self.receiver
        return self.args[0] if self.args else next(iter(self.kwargs.values()), None)

    @property
    def others(self) -> list[Value]:
        subject = self.subject
        return [value for value in (*self.args, *self.kwargs.values()) if value is not subject]

    @property
    def place(self) -> Place:
        return self.run.place(self.node)

    def blame(self, detail: str = "") -> Blame:
        return Blame(f"{self.name}({detail})", self.place)

    def ahead(self, cause: Cause, lead: float, rows: Rows, detail: str = "") -> Ahead:
        return Ahead(cause, *self.blame(detail), lead, rows, self.run.context())

    def learned(self, cause: Cause, data: Data, subject: str) -> Learned:
        source = (place._replace(note="from these rows") for place in data.trail[-1:])
        return Learned(cause, subject, self.place, data.rows or Rows(), (*source, *self.run.context()))

    def spelling(self) -> str:
        """The arguments as they were written, if they are short."""
        node = self.node
        if not isinstance(node, ast.Call):
            return ""
        text = ", ".join(map(ast.unparse, (*node.args[self.receiver is None :], *node.keywords)))
        return text if len(text) <= LONGEST_SUBJECT else "..."
