"""The abstract values that the interpreter computes with."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Hashable, Iterable
from functools import cache
from typing import NamedTuple

from knowable.behaviour import Call, Does
from knowable.flows import Place
from knowable.sources import Source
from knowable.static import names
from knowable.static.cells import (
    DROPPED,
    NOTHING,
    SOME,
    UNNAMED,
    Cells,
    Column,
    Fit,
    Mark,
    Marks,
    Role,
    merge,
    merge_all,
)
from knowable.static.linear import Linear, Symbol
from knowable.static.rows import Blame, Rows, Step
from knowable_rules.library.python import DISPLAY_PACKAGES

MOST_COLUMNS = 200


class Value:
    __slots__ = ()


class Const(Value):
    __slots__ = ("value",)

    def __init__(self, value: object) -> None:
        self.value = value


NONE, TRUE, FALSE = Const(None), Const(True), Const(False)


class View(NamedTuple):
    """What `groupby`, `resample`, `rolling` or `.str` returned, before the method that completes it."""

    does: Does
    blame: Blame
    key: Role = Role.NONE  # of a group
    size: float | None = None  # of a window
    ahead: float = 0  # how far past its label a window or a period reaches
    context: tuple[Place, ...] = ()


class Data(Value):
    """A table, column, array or number, and also anything unknown. A value with no rows is the same for all rows."""

    name: str | None = None
    labelled = False  # aligned by its index, as in pandas, rather than by position
    grid: object = None  # changes when rows are dropped, after which positions no longer match
    polars = False
    trail: tuple[Place, ...] = ()  # the last few assignments that it passed through
    # These describe one value, and are not inherited by what is computed from it.
    number: Linear | None = None
    selects: tuple[Step, ...] | None = None  # the rows that it picks when used as a mask or an index
    view: View | None = None
    model: Model | None = None
    text: str | None = None  # of a string that the script put together, with "?" for each part that is not known
    has_gaps = True
    is_rule = False  # a mask made from an indicator or a signal, rather than one that cleans the data
    transposes: Data | None = None
    is_state = False  # a number that a loop keeps from step to step, such as cash
    maker: str | None = None  # the name of the call that returned it, if that could not be followed
    key: str | None = None  # its name as a column, when it is a string that is not known

    def __init__(self, rows: Rows | None = None, cells: Cells = NOTHING, columns: dict[str, Cells] | None = None):
        self.rows = rows
        self.cells = cells  # of the columns that are not in `columns`
        self.columns = {} if columns is None else columns

    def like(self, cells: Cells, columns: dict[str, Cells] | None = None) -> Data:
        """Other cells on the same rows."""
        made = Data(self.rows, cells, columns)
        made.name, made.labelled, made.grid, made.polars = self.name, self.labelled, self.grid, self.polars
        made.trail = self.trail
        return made

    def copy(self) -> Data:
        return self.like(self.cells, dict(self.columns))

    def on(self, rows: Rows | None) -> Data:
        made = self.copy()
        made.rows = rows
        return made

    def bare(self) -> Data:
        made = self.copy()
        made.labelled, made.selects, made.number = False, self.selects, self.number
        return made

    def mapped(self, change: Callable[[Cells], Cells]) -> Data:
        if not self.columns:
            return self.like(change(self.cells))
        columns = {name: cells if cells is DROPPED else change(cells) for name, cells in self.columns.items()}
        return self.like(NOTHING if self.cells is NOTHING else change(self.cells), columns)

    def marked(self, marks: Collection[Mark]) -> Data:
        return self.mapped(lambda cells: cells.marked(*marks)) if marks else self

    def become(self, other: Data) -> None:
        self.rows, self.cells, self.grid = other.rows, other.cells, other.grid
        self.columns, self.selects = dict(other.columns), other.selects

    @property
    def flat(self) -> Cells:
        """All of its columns at once."""
        if not self.columns:
            return self.cells
        kept = [cells for cells in self.columns.values() if cells is not DROPPED]
        return merge(self.cells.partial() if len(kept) < len(self.columns) else self.cells, merge_all(kept))

    def cells_of(self, name: str) -> Cells:
        found = self.columns.get(name)
        if found is not None and found is not DROPPED:
            return found
        rest = self.cells
        if rest is NOTHING and found is None:  # a part of a statistic, or the key of a table of aggregates
            if self.rows is None:
                return self.flat
            return NOTHING.meaning(Role.TIME) if names.role_of(name) is Role.TIME else rest
        if not any(column.name in (UNNAMED, SOME) for column in rest.reads):
            return rest
        field = names.bar_field(name)
        reads = {}
        for column, lead in rest.reads.items():
            if column.name in (UNNAMED, SOME):
                reads[Column(column.source, name)] = lead + (names.OPEN_LEAD if field == "open" else 0)
                if field == "close":
                    column.source.mark_timed()
            else:
                reads[column] = lead
        if rest.role is not Role.LEVEL:
            return rest._replace(reads=reads)
        role = names.role_of(name)
        return Cells(rest.marks, reads, role, max(reads.values()) - 1 if role is Role.CHANGE else None)

    def column(self, name: str) -> Data:
        cells = self.cells_of(name)
        if cells is self.cells and cells.reads and name != self.name:
            # One entity of a wide table, whose columns all came from one source column.
            reads = {Column(c.source, f"{c.name.partition(':')[0]}:{name}"): lead for c, lead in cells.reads.items()}
            cells = cells._replace(reads=reads)
        made = self.like(cells)
        made.name, made.view = name, self.view
        made.trail = (made.cells.place,) if made.cells.place else ()
        return made

    @property
    def in_loop(self) -> bool:
        """Whether it is one row, or one window, that a loop is looking at."""
        return self.rows is not None and (self.rows.single or bool(self.rows.loops))


def table(rows: Rows, *, labelled: bool = False) -> Data:
    made = Data(rows, Cells(reads={Column(rows.root, UNNAMED): 0}, role=Role.LEVEL))
    made.labelled = labelled
    return made


def unknown() -> Data:
    return table(Rows())


def number(value: Linear) -> Value:
    if not value.terms:
        return Const(int(value.constant) if value.constant == int(value.constant) else value.constant)
    made = Data()
    made.number = value
    return made


class Items(Value):
    """A list, tuple or set."""

    exact = True  # `items` are all of its items
    late = 0  # how many of them a loop appended
    whole: Data | None = None  # all that a loop over rows appends
    growing: tuple[Symbol, Data] | None = None  # that loop, and what the list holds at one of its steps

    def __init__(self, items: Iterable[Value] = (), *, exact: bool = True) -> None:
        self.items = list(items)
        self.exact = exact

    @property
    def stream(self) -> Data | None:
        """The rows that it holds now. A list that a loop is still filling has only those up to the current step."""
        if self.growing and not self.growing[0].finished:
            return self.growing[1]
        return self.whole


class Entries(Value):
    """A dict. A key that is not constant is stored under its own identity."""

    def __init__(self, entries: dict[Hashable, Value] | None = None, *, exact: bool = True) -> None:
        self.entries = entries or {}
        self.exact = exact


class Slice(Value):
    def __init__(self, lower: Value | None, upper: Value | None, step: Value | None = None) -> None:
        self.lower, self.upper, self.step = lower, upper, step


class Count(Value):
    """A `range` too long to unroll."""

    def __init__(self, start: Linear, stop: Linear, stride: Linear | None = None) -> None:
        self.start, self.stop, self.stride = start, stop, stride


class Lazy(Value):
    """An iterator. `element` makes its item for a loop that has taken so many steps."""

    def __init__(self, element: Callable[[Linear], Value]) -> None:
        self.element = element


class Model(Value):
    """Anything that is fitted, and the splitters and datasets that go with it."""

    fit: Fit | None = None
    marks: Marks = frozenset()  # of its settings
    given: tuple[Data | None, Data | None] | None = None  # features and labels handed to the constructor
    blame: Blame | None = None  # folds that ignore time order
    gap: Linear | None = None  # folds in time order
    folds: Value | None = None
    place: Place | None = None
    stops_early = False
    picks_columns = False  # it may be given a whole frame, label and all
    reported = False  # a search whose own scores are read

    def __init__(self, name: str, entry: Call | None = None) -> None:
        self.name, self.entry = name, entry
        self.does = entry.does if entry else None

    def copy(self) -> Model:
        made = Model(self.name)
        made.__dict__.update(self.__dict__)
        return made


class Scope:
    def __init__(self, parent: Scope | None = None) -> None:
        self.names: dict[str, Value] = {}
        self.parent = parent
        self.outer: dict[str, Scope] = {}  # global and nonlocal names
        self.starred: list[str] = []

    def find(self, name: str) -> Value | None:
        scope: Scope | None = self
        while scope:
            if (found := scope.names.get(name)) is not None:
                return found
            scope = scope.parent
        return None


class Site(NamedTuple):
    """Where code is: its source and its notebook cell."""

    source: Source
    cell: int | None
    lines: list[str]


class Function(Value):
    owner: Class | None = None
    called = False

    def __init__(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, scope: Scope, site: Site) -> None:
        self.node, self.scope, self.site = node, scope, site
        decorators = getattr(node, "decorator_list", ())
        self.decorators = {getattr(each, "id", None) or getattr(each, "attr", "") for each in decorators}


class Class(Value):
    def __init__(self, name: str, bases: list[Value], members: dict[str, Value], fields: list[str]) -> None:
        self.name, self.members, self.fields = name, members, fields
        inherited = [base for base in bases if isinstance(base, Class)]
        self.lineage: list[Class] = list(dict.fromkeys([self, *(each for base in inherited for each in base.lineage)]))
        self.libraries: list[Library] = [base for base in bases if isinstance(base, Library)]
        self.libraries += [library for base in inherited for library in base.libraries]

    def find(self, name: str, after: Class | None = None) -> Value | None:
        lineage = self.lineage[self.lineage.index(after) + 1 :] if after in self.lineage else self.lineage
        return next((each.members[name] for each in lineage if name in each.members), None)


class Instance(Value):
    model: Model | None = None

    def __init__(self, of: Class) -> None:
        self.of = of
        self.attributes: dict[str, Value] = {}


class Super(Value):
    def __init__(self, instance: Instance, after: Class) -> None:
        self.instance, self.after = instance, after


class Bound(Value):
    """A callable with some of its arguments already given."""

    def __init__(self, function: Value, args: list[Value], kwargs: dict[str, Value] | None = None) -> None:
        self.function, self.args, self.kwargs = function, args, kwargs or {}


class Native(Value):
    """A callable that the analyzer implements."""

    def __init__(self, call: Callable[[list[Value], dict[str, Value]], Value]) -> None:
        self.call = call


class Import(Value):
    """A name from one of the project's modules, which is not read until the name is used."""

    def __init__(self, load: Callable[[], Value]) -> None:
        self.load = cache(load)


class Module(Value):
    """One of the project's own modules."""

    def __init__(self, name: str, scope: Scope, source: Source) -> None:
        self.name, self.scope, self.source = name, scope, source


class Library(Value):
    """A name from outside the project, by its dotted path."""

    __slots__ = ("key", "name", "package", "path", "shows")

    def __init__(self, path: str) -> None:
        self.path, self.package, self.name = path, path.partition(".")[0], path.rpartition(".")[2]
        self.key = f"{self.package}.{self.name}"
        self.shows = self.package in DISPLAY_PACKAGES or self.key == "builtins.print"


class Expr(Value):
    """A polars expression: a column that is computed once there is a frame."""

    def __init__(self, compute: Callable[[Data], Value], name: str | None = None, depth: int = 0) -> None:
        self.compute, self.name, self.depth = compute, name, depth


def constant(value: Value | None, default: object = None) -> object:
    """A literal's value; `default` when it was not given; and Ellipsis when it is not known."""
    if value is None:
        return default
    return value.value if isinstance(value, Const) else ...
