"""Reading part of a value: rows by position, label or mask, and columns by name or position."""

import ast
from math import inf
from typing import Any

from knowable.flows import Cause
from knowable.static import arithmetic, comparing, names, trading
from knowable.static.cells import DROPPED, NOTHING, Ahead, Cells, Column, Role, Scored, Stake, merge
from knowable.static.combining import as_data, combine, join, linear, marks_of
from knowable.static.linear import ZERO, Linear
from knowable.static.rows import Kind, Rows, Step
from knowable.static.run import LONGEST_SUBJECT, Run
from knowable.static.values import Const, Count, Data, Entries, Expr, Items, Slice, Value, number, unknown

INDEXERS = {"loc": "loc", "at": "loc", "ix": "loc", "iloc": "iloc", "iat": "iloc"}
MOST_JOINED = 8


class OtherColumns(Data):
    """In a frame's list of columns, all of those that the script has not named."""

    def __init__(self, frame: Data) -> None:
        super().__init__()
        self.named = frozenset(frame.columns)


def indexer(node: ast.Subscript) -> tuple[ast.expr, str]:
    """What a subscript applies to, and whether it goes through `.loc` or `.iloc`."""
    holder = node.value
    if isinstance(holder, ast.Attribute) and holder.attr in INDEXERS:
        return holder.value, INDEXERS[holder.attr]
    return holder, ""


def column_names(frame: Data) -> Items:
    named: list[Value] = [Const(name) for name, cells in frame.columns.items() if cells is not DROPPED]
    if frame.cells is NOTHING and named:
        return Items(named)
    others = OtherColumns(frame)
    if frame.rows is None:
        others.cells = frame.cells  # the labels of a statistic, once it has been filtered or sorted
    return Items([others, *named], exact=False)


def column_key(value: Value) -> str:
    """The name under which a column is kept. One that is not known goes by the identity of its value."""
    if isinstance(value, Const):
        return str(value.value)
    if isinstance(value, Data):
        value.key = value.key or value.text or f"?{id(value)}"
        return value.key
    return f"?{id(value)}"


def any_item(values: list[Value]) -> Value:
    if not values:
        return Data()
    result = values[0]
    for value in values[1:MOST_JOINED]:
        result = join(result, value)
    return result


def subscript(run: Run, base: Value, key: Value, how: str, node: ast.expr) -> Value:
    if isinstance(base, Data):
        return select(run, base, key, how, node)
    if isinstance(base, Items):
        return select(run, as_data(base), key, "iloc", node) if base.stream else _item(run, base, key)
    if isinstance(base, Entries):
        found = base.entries.get(key.value if isinstance(key, Const) else key)
        if found is not None:
            return found
        if not base.entries:
            return base.entries.setdefault(key.value if isinstance(key, Const) else key, unknown())
        return _picked(run, any_item(list(base.entries.values())), key) if not isinstance(key, Const) else unknown()
    if isinstance(base, Const) and isinstance(base.value, str) and isinstance(key, Slice | Const):
        return Data()
    return base if not isinstance(base, Const) else unknown()


def _picked(run: Run, value: Value, key: Value) -> Value:
    """An item that was chosen by a key which depends on data."""
    marks = marks_of([key])
    if not marks:
        return value
    run.conditions.append(Data(None, Cells(marks)))
    try:
        return run.decided(value)
    finally:
        run.conditions.pop()


def _item(run: Run, base: Items, key: Value) -> Value:
    items = base.items
    if any(isinstance(item, OtherColumns) for item in items):  # the order of columns is not known
        return Data(None, Cells(marks_of([*items, key])))
    if isinstance(key, Const) and isinstance(key.value, int) and -len(items) <= key.value < len(items):
        return items[key.value]
    if isinstance(key, Slice):
        bounds: list[Any] = [
            part.value if isinstance(part, Const) else part for part in (key.lower, key.upper, key.step)
        ]
        if base.exact and all(part is None or isinstance(part, int) for part in bounds) and bounds[2] != 0:
            return Items(items[slice(*bounds)])
        return Items((_picked(run, item, key) for item in items), exact=False)
    return _picked(run, any_item(items), key)


def split_key(key: Value, how: str, node: ast.expr) -> tuple[Value | None, Value | None]:
    """The row part and the column part of a subscript."""
    if isinstance(key, Items) and isinstance(getattr(node, "slice", None), ast.Tuple) and key.items:
        rest = [item for item in key.items[1:] if not _is_everything(item)]
        return None if _is_everything(key.items[0]) else key.items[0], rest[-1] if rest else None
    if not how and _names_columns(key):
        return None, key
    return None if _is_everything(key) else key, None


def _is_everything(key: Value) -> bool:
    if isinstance(key, Slice):
        return key.lower is None and key.upper is None and key.step is None
    return isinstance(key, Const) and key.value in (None, ...)


def _names_columns(key: Value) -> bool:
    if isinstance(key, Const):
        return isinstance(key.value, str) and names.day_number(key.value) is None
    if isinstance(key, Items):
        return not key.stream and not any(map(linear, key.items))
    if isinstance(key, Data):
        if key.number is not None or key.selects is not None or (key.cells.role is Role.SIGNAL and key.rows):
            return False
        return key.rows is None or key.rows.root.summary or not (key.rows.root.real or key.labelled or key.in_loop)
    return False


def _is_array(data: Data) -> bool:
    return data.rows is not None and data.rows.root.real and not (data.labelled or data.polars or data.in_loop)


def select(run: Run, data: Data, key: Value, how: str, node: ast.expr) -> Data:
    if data.view and isinstance(key, Slice | Const) and data.view.size == 0:
        return data.copy()  # `.str[0]`
    row_key, column_part = split_key(key, how, node)
    if data.rows is not None and data.rows.single and row_key is not None and not _names_columns(row_key):
        return pick_columns(data, row_key) if isinstance(row_key, Const | Slice) else data.marked(marks_of([key]))
    if row_key is None and isinstance(key, Data) and not key.text and _is_array(data):
        row_key, column_part = key, None
    result = data if column_part is None else pick_columns(data, column_part)
    if row_key is None:
        return result.copy() if result is data else result
    return pick_rows(run, result, row_key, how, node)


def pick_columns(data: Data, key: Value) -> Data:
    if isinstance(key, Const) and isinstance(key.value, str):
        return data.column(key.value)
    if isinstance(key, Items) and not any(isinstance(item, Const) and linear(item) for item in key.items):
        return _listed_columns(data, key).marked(marks_of(key.items))
    if isinstance(key, Data) and column_key(key) in data.columns:
        return data.column(column_key(key))
    if data.name is not None and not data.columns:
        return _part_of_windows(data, key).marked(marks_of([key])).copy()
    last = _appended_column(data)
    if last and isinstance(key, Const) and key.value == -1:
        return data.column(last)
    if last and isinstance(key, Slice) and key.lower is None and linear(key.upper) == Linear(-1):
        return drop_columns(data, Const(last))
    result = some_columns(data).marked(marks_of([key]))
    if len(result.cells.reads) > 1 or result.cells.role is Role.INDICATOR:
        result.cells = result.cells._replace(reads=result.cells.uncertain().reads)
    elif isinstance(key, Const) and result.cells.reads:
        ((column, lead),) = result.cells.reads.items()
        result.cells = result.cells._replace(reads={Column(column.source, f"#{key.value}"): lead})
        result.name = f"#{key.value}"
    result.view = data.view
    return result


def _part_of_windows(data: Data, key: Value) -> Data:
    """Where each row is a window of one series, leaving out the last columns leaves out the latest values."""
    if not isinstance(key, Slice) or key.upper is None or data.cells.role is not Role.INDICATOR:
        return data
    end = (linear(key.upper) or ZERO).nominal() or 0
    return data.like(data.cells.advanced(end) if end < 0 else data.cells.unaligned())


def _appended_column(data: Data) -> str | None:
    """The last column, if the script added it rather than overwrote it."""
    name, cells = next(reversed(data.columns.items()), ("", DROPPED))
    if cells is DROPPED or (data.cells is not NOTHING and any(column.name == name for column in cells.reads)):
        return None
    return name


def some_columns(data: Data) -> Data:
    """Columns that are chosen in a way that cannot be followed."""
    flat = data.flat
    if any(cells is not DROPPED for cells in data.columns.values()):
        return data.like(flat.uncertain())
    return data.like(flat.partial())


def _listed_columns(data: Data, key: Items) -> Data:
    columns: dict[str, Cells] = {}
    rest = NOTHING
    for item in key.items:
        if isinstance(item, OtherColumns):
            rest = merge(rest, some_columns(data.like(data.cells)).cells)
        elif isinstance(item, Const) or (isinstance(item, Data) and column_key(item) in data.columns):
            name = column_key(item)
            columns[name] = data.cells_of(name)
        else:
            rest = merge(rest, some_columns(data).cells)
    result = data.like(rest, columns)
    result.name, result.view = None, data.view
    return result


def drop_columns(data: Data, key: Value) -> Data:
    listed = key.items if isinstance(key, Items) else [key]
    result = data.copy()
    unsure = isinstance(key, Items) and not key.exact
    for item in listed:
        if isinstance(item, Const) or (isinstance(item, Data) and column_key(item) in data.columns):
            result.columns[column_key(item)] = DROPPED
        else:
            unsure = True
    return some_columns(result).marked(marks_of([key])) if unsure else result


def pick_rows(run: Run, data: Data, key: Value, how: str, node: ast.expr) -> Data:
    rows = data.rows
    if rows is None:
        result = data.marked(marks_of([key])).copy()
        if data.selects is not None and isinstance(key, Slice):  # part of an array of row numbers
            result.selects = (*data.selects, _range(run, key))
        return result
    if rows.root.summary and isinstance(key, Data) and key.rows and not key.rows.root.summary:
        return key.like(key.flat.marked(*data.flat.marks).meaning(Role.NONE))  # each row looks up its group
    if isinstance(key, Items):
        if len(key.items) == 1 and linear(key.items[0]):
            return pick_rows(run, data, key.items[0], how, node)
        key = as_data(key)
    if isinstance(key, Count):
        key, how = Slice(number(key.start), number(key.stop)), "iloc"
    if isinstance(key, Expr):
        key = key.compute(data)
    if isinstance(key, Slice):
        result = _sliced(run, data, rows, key, how, node)
    elif isinstance(key, Data) and key.rows and key.rows.single and key.cells.role is Role.TIME and not linear(key):
        result = data.on(rows.base.row(key.rows.start))
    elif (at := linear(key)) is not None or (
        how == "iloc" and isinstance(key, Data) and key.rows is None and key.selects is None
    ):
        at = at or run.number(key)
        if rows.root.bar_by_bar:
            return _from_present(run, data, rows, at, node)
        data = data.mapped(lambda cells: cells.at_end_of(rows)) if at == Linear(-1) else data
        result = _peeked(run, data.on(rows.at(at)), at, node)
        result.labelled = False
    elif isinstance(key, Const):
        step = Step(Kind.RANGE, "time", lo=comparing.label(run, key), hi=comparing.label(run, key, inclusive=True))
        result = data.on(rows.take(step))
    else:
        result = masked(run, data, as_data(key), node)
    if data.selects is not None and isinstance(key, Slice):
        result.selects = (*data.selects, _range(run, key))
    note_cut(run, result, node)
    return result


def _from_present(run: Run, data: Data, rows: Rows, at: Linear, node: ast.expr) -> Data:
    later = at.nominal() or 0
    result = data.mapped(lambda cells: cells.advanced(later)).on(rows.moment())
    peek = Ahead(Cause.FORWARD_OFFSET, ast.unparse(node), run.place(node), later, rows)
    return result.marked([peek]) if later > 0 else result


def note_cut(run: Run, data: Data, node: ast.expr) -> None:
    if data.rows and data.rows.place is None and data.rows.parent:
        data.rows.place, data.rows.cut_from = run.place(node), data.grid


def _range(run: Run, key: Slice) -> Step:
    lo, hi = (run.number(bound) if bound else None for bound in (key.lower, key.upper))
    return Step(Kind.RANGE, lo=lo, hi=hi)


def _is_date(bound: Value | None) -> bool:
    if isinstance(bound, Const):
        return isinstance(bound.value, str)
    return isinstance(bound, Data) and bound.cells.role is Role.TIME


def _sliced(run: Run, data: Data, rows: Rows, key: Slice, how: str, node: ast.expr) -> Data:
    if linear(key.step) == Linear(-1) and not (key.lower or key.upper):
        return reversed_rows(data, rows)
    if key.step is not None:
        return data.on(rows.opaque()).mapped(Cells.unaligned)
    if not key.lower and (own := comparing.own_position(rows, key.upper)):
        rows.mark_timed()
        return data.on(rows.slice(None, own.moved(1)))
    dated = _is_date(key.lower) or _is_date(key.upper)
    if dated or (how == "loc" and not any(linear(bound) for bound in (key.lower, key.upper))):
        lo = comparing.label(run, key.lower) if key.lower else None
        hi = comparing.label(run, key.upper, inclusive=True) if key.upper else None
        if dated:
            rows.mark_timed()
        return data.on(rows.take(Step(Kind.RANGE, "time", lo=lo, hi=hi)))
    step = _range(run, key)
    stop = step.hi.moved(1) if step.hi and how == "loc" else step.hi
    result = data.on(rows.slice(step.lo, stop)).marked(marks_of([key]) if not rows.loops else frozenset())
    return _peeked(run, result, stop.moved(-1), node) if stop and stop.steps().isdisjoint(run.strides) else result


def reversed_rows(data: Data, rows: Rows) -> Data:
    """A trailing window over rows that are turned round and then back again has read later rows."""
    if rows.kind is not Kind.REVERSED or rows.parent is None:
        return data.on(rows.take(Step(Kind.REVERSED)))

    def turned(cells: Cells) -> Cells:
        waiting = [mark for mark in cells.marks if isinstance(mark, Ahead) and mark.rows is rows and mark.lead == -inf]
        return cells.marked(*(mark._replace(lead=inf, rows=rows.in_order()) for mark in waiting))

    return data.mapped(turned).on(rows.parent)


def _peeked(run: Run, data: Data, index: Linear, node: ast.expr) -> Data:
    """Note an index that is past the loop's own. That is harmless until the value is used at an earlier row."""
    if not index.terms or not data.rows:
        return data
    steps = index.steps()
    for step in steps:
        index = index.minus(run.starts.get(step, ZERO)).without(step)
    if not steps or (index.nominal() or 0) <= 0:
        return data
    text = ast.unparse(node)
    subject = text if len(text) <= LONGEST_SUBJECT else "an index past the current row"
    return data.marked(frozenset({Ahead(Cause.FORWARD_OFFSET, subject, run.place(node), 0, data.rows.outside_loops())}))


def masked(run: Run, data: Data, mask: Data, node: ast.expr) -> Data:
    """The rows picked by a mask, an index, or an array of row numbers."""
    rows = data.rows
    if rows is None:
        return data.marked(mask.flat.marks).copy()
    if mask.selects == () and mask.rows is not None:  # another table's index
        return data.on(mask.rows if mask.rows.root is rows.root else rows.opaque())
    is_mask = mask.selects is not None or (mask.cells.role in (Role.SIGNAL, Role.RANDOM, Role.NONE) and mask.rows)
    if is_mask:
        for step in comparing.selection(run, mask, node):
            rows = rows.take(step)
            if step.key == "time":
                rows.mark_timed()
    elif mask.rows is None and mask.cells.marks and not data.columns and data.name is None:
        return Data(None, data.cells.unaligned().marked(*mask.cells.marks))  # the value at a chosen position
    else:
        rows = rows.opaque()
    result = data.on(rows)
    if mask.rows is None and mask.trail and rows.parent:
        rows.place = rows.place or mask.trail[0]
    if rows.kind is Kind.FILTER:
        result.grid = rows
    flat = mask.flat
    if data.flat.role is Role.CHANGE and flat.role is Role.SIGNAL and flat.reads and mask.rows:
        return arithmetic.earned(run, mask, data, result, node, selects=True)
    if flat.role is Role.SIGNAL and (mask.is_rule or mask.name) and flat.reads and rows.timed:
        for name, cells in data.columns.items():
            if cells.role is Role.CHANGE:  # held only on these rows, should anyone add it up
                stake = trading.stake(run, mask, data.column(name), run.place(node), "the filter", selects=True)
                result.columns[name] = cells.marked(stake)
    axis = rows.step.key[0] if rows.kind is Kind.FILTER and type(rows.step.key) is tuple else rows.step.key
    if isinstance(axis, str) and names.counts_time(axis):
        return result  # a cut-off date only places the split, however it was computed
    kept = (
        mark._replace(
            cause=Cause.SURVIVORSHIP,
            subject="the filter",
            place=run.place(node),
            context=(mark.place._replace(note="it depends on later rows here"),),
        )
        if isinstance(mark, Ahead) and mark.cause is Cause.FORWARD_OFFSET
        else mark
        for mark in flat.marks
        if not isinstance(mark, Stake | Scored) and not (isinstance(mark, Ahead) and mark.lead <= 0)
    )
    return result.marked(frozenset(kept))


def where(run: Run, condition: Data, values: list[Value], node: ast.expr) -> Data:
    """Each cell from one value or another, by a condition. Picking returns is taking a position."""
    choices = [as_data(value) for value in values]
    result = condition
    for choice in choices:
        result = combine(result, choice)
    varying = [choice for choice in choices if choice.rows is not None]
    roles = {choice.flat.role for choice in varying}
    if roles == {Role.CHANGE} and condition.flat.reads:
        return arithmetic.earned(run, condition, varying[0], result, node, selects=True)
    role = Role.SIGNAL if not roles or Role.SIGNAL in roles else Role.PROFIT if Role.PROFIT in roles else Role.NONE
    return result.mapped(lambda cells: cells.meaning(role))
