"""Putting values next to each other: aligning their rows, joining branches, and reading any value as data."""

from collections.abc import Iterable

from knowable.static.cells import DROPPED, NOTHING, Cells, Marks, Role, either, merge, merge_all
from knowable.static.linear import Linear
from knowable.static.rows import Kind, Rows, within
from knowable.static.values import NONE, Const, Count, Data, Entries, Items, Model, Slice, Value

MOST_NESTING = 3


def offset(a: Data, b: Data) -> float | None:
    """How many rows later than `a` the value `b` starts, or None when that is not known."""
    if a.rows is None or b.rows is None:
        return 0
    singles = a.rows.single or b.rows.single
    if a.labelled and b.labelled and not singles:
        return 0
    if a.grid is not b.grid:
        return None
    if a.rows is b.rows:
        return 0
    if Kind.OPAQUE in (a.rows.base.kind, b.rows.base.kind) and a.rows.base is not b.rows.base:
        return None
    if a.rows.root is b.rows.root and a.rows.base is not b.rows.base:
        return 0 if Kind.MOMENT in (a.rows.kind, b.rows.kind) else None
    return b.rows.start.minus(a.rows.start).nominal()


def seen_from(anchor: Data, other: Data) -> Data:
    """`other`, with its leads counted from the rows of `anchor`."""
    if other.rows and other.rows.single and anchor.rows and not anchor.rows.single:
        return other.mapped(Cells.unaligned)  # one number for all rows
    distance = offset(anchor, other)
    if distance == 0:
        return other
    if distance is None:
        return other.mapped(Cells.unaligned)
    return other.mapped(lambda cells: cells.advanced(distance))


def _weight(data: Data) -> int:
    """Of two operands, the one with the greater weight lends its rows to the result."""
    rows = data.rows
    if rows is None:
        return 0
    if rows.root.summary or (rows.single and not rows.loops and rows.kind is not Kind.MOMENT):
        return 2
    if not rows.root.real and rows.parent is None and not (data.labelled or data.name or data.columns or rows.timed):
        return 1
    if rows.root.generated or rows.kind is Kind.OPAQUE:
        return 3
    return 4 if rows.single else 5


def anchor_of(a: Data, b: Data) -> Data:
    """The operand whose rows the result has. In bare arrays and loops that is the later one."""
    if a.rows is b.rows:
        return b if b.labelled and not a.labelled else a
    first, second = _weight(a), _weight(b)
    if first != second or a.rows is None or b.rows is None:
        return a if first >= second else b
    if (offset(a, b) or 0) > 0:
        return b
    return b if a.labelled and b.labelled and within(b.rows, a.rows) else a


def align(a: Data, b: Data) -> tuple[Data, Data, Data]:
    """The anchor, and both operands as seen from it."""
    anchor = anchor_of(a, b)
    return anchor, a if anchor is a else seen_from(anchor, a), b if anchor is b else seen_from(anchor, b)


def combine(a: Data, b: Data) -> Data:
    """A value whose cells each depend on the cells of both."""
    if b.rows is None and b.cells is NOTHING and not b.columns:
        return a.copy()
    anchor, a, b = align(a, b)
    if not a.columns and not b.columns:
        return anchor.like(merge(a.cells, b.cells))
    columns = {}
    for name, cells in (b.columns | a.columns).items():
        columns[name] = cells if cells is DROPPED else merge(_part(a, name), _part(b, name))
    closed = any(side.columns and side.cells is NOTHING for side in (a, b))
    return anchor.like(NOTHING if closed else merge(a.cells, b.cells), columns)


def _part(data: Data, name: str) -> Cells:
    return data.cells_of(name) if data.name is None else data.cells


def combine_all(many: Iterable[Data]) -> Data:
    result = None
    for data in many:
        result = data if result is None else combine(result, data)
    return result or Data()


def flattened(data: Data) -> Data:
    return data.like(data.flat) if data.columns else data


def _at_last_row(cells: Cells, window: Rows) -> Cells:
    cells = cells.at_end_of(window)
    return cells.meaning(Role.INDICATOR) if cells.role is Role.LEVEL else cells


def as_element(data: Data) -> Data:
    """A window that a loop took, as one item that stands at the window's last row."""
    rows = data.rows
    if rows is None or rows.single or not rows.loops:
        return data
    if rows.positional:
        made = data.mapped(lambda cells: _at_last_row(cells, rows))
        made.rows = rows.base.row(rows.stop.moved(-1))
        made.rows.walked = rows.walked
        made.labelled = False
        return made
    return data.mapped(Cells.unaligned).on(None)


def as_data(value: Value | None, nesting: int = 0) -> Data:
    if isinstance(value, Data):
        return value
    if nesting < MOST_NESTING:
        if isinstance(value, Items):
            parts = [as_data(item, nesting + 1) for item in value.items if not isinstance(item, Const)]
            if value.stream:
                return value.stream.marked(merge_all(part.flat for part in parts).marks).copy()
            return parts[0] if len(parts) == 1 else combine_all(map(flattened, parts))
        if isinstance(value, Entries):
            parts = [flattened(as_data(item, nesting + 1)) for item in value.entries.values()]
            anchor = combine_all(parts)
            keys = (key if isinstance(key, str) else f"?{id(key)}" for key in value.entries)
            made = anchor.like(NOTHING, {k: seen_from(anchor, p).cells for k, p in zip(keys, parts, strict=True)})
            made.name = None
            return made
    if isinstance(value, Model):
        if value.given and value.given[0]:
            return value.given[0]
        return Data(None, Cells(value.marks))
    return Data()


def marks_of(values: Iterable[Value | None]) -> Marks:
    marks: Marks = frozenset()
    for value in values:
        if isinstance(value, Data):
            marks |= value.flat.marks
        elif isinstance(value, Model):
            marks |= value.marks
        elif isinstance(value, Slice):
            marks |= marks_of((value.lower, value.upper))
        elif isinstance(value, Items | Entries):
            marks |= as_data(value).flat.marks
    return marks


def linear(value: Value | None) -> Linear | None:
    """The value as a number, if it is known to be one."""
    if isinstance(value, Data):
        return value.number
    if isinstance(value, Const) and isinstance(value.value, int | float) and abs(value.value) < 1e15:
        return Linear(value.value)
    return None


def join(a: Value, b: Value, nesting: int = 0) -> Value:
    """A value that may be either."""
    if a is b or b is NONE:
        return a
    if a is NONE:
        return b
    if isinstance(a, Const) and isinstance(b, Const):
        return a if a.value == b.value else Data()
    if isinstance(a, Data) and isinstance(b, Data):
        return _join_data(a, b)
    if nesting < MOST_NESTING and isinstance(a, Items) and isinstance(b, Items):
        if len(a.items) == len(b.items) and not (a.stream or b.stream):
            return Items((join(x, y, nesting + 1) for x, y in zip(a.items, b.items, strict=True)), exact=a.exact)
        return b if b.stream or (not a.stream and len(b.items) > len(a.items)) else a
    if isinstance(a, Model) and isinstance(b, Model) and not b.marks <= a.marks:
        return b
    if isinstance(a, Const | Count):
        a, b = b, a
    if isinstance(a, Data) and isinstance(b, Const) and a.number:
        return a.copy()
    return b if isinstance(a, Data) and a.rows is None and not isinstance(b, Const) else a


def _join_data(a: Data, b: Data) -> Data:
    if a.model or b.model:
        return a if a.model else b
    joined = combine(a, b)
    if a.rows is b.rows and not (a.in_loop or joined.columns):
        joined.cells = either(a.cells, b.cells)
    if not joined.columns and joined.cells.role is Role.NONE and Role.SIGNAL in (a.cells.role, b.cells.role):
        joined.cells = joined.cells.meaning(Role.SIGNAL)
    if a.rows and b.rows and a.rows is not b.rows and not (a.in_loop or b.in_loop) and min(map(_weight, (a, b))) > 1:
        # Different rows on the two branches: what is said of the result must hold for either.
        if within(a.rows, b.rows) or within(b.rows, a.rows):
            joined.rows = a.rows if within(a.rows, b.rows) and b.rows.kind is not Kind.COPIES else b.rows
        elif a.rows.root is b.rows.root:
            joined.rows = Rows()
    if a.number == b.number:
        joined.number = a.number
    return joined
