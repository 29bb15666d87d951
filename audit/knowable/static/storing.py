"""Writing into part of a value, and collecting what a loop produces."""

import ast

from knowable.static import arithmetic, trading
from knowable.static.availability import hints
from knowable.static.cells import DROPPED, NOTHING, Ahead, Cells, Predicted, Role, merge
from knowable.static.combining import as_data, as_element, combine, flattened, join, linear, offset, seen_from
from knowable.static.indexing import OtherColumns, column_key, pick_columns, split_key
from knowable.static.linear import ZERO, Linear, Symbol
from knowable.static.rows import Kind, Rows
from knowable.static.run import Run
from knowable.static.values import MOST_COLUMNS, Const, Data, Entries, Items, Slice, Value


def unrolled(run: Run, element: Data, first: Linear) -> Data:
    """All that a loop produced, given what one step produced and the position at which the first step put it."""
    rows = element.rows
    if rows is None or not rows.positional or not run.loops:
        return element
    start = rows.start
    step = next((step for step in reversed(run.loops) if step in start.steps()), None)
    if step is None:
        return element
    origin = start.without(step)
    length = run.lengths.get(step)
    stop = origin.plus(length) if length else rows.base.size
    walked = rows.walked
    if walked and walked.base is rows.base and (stop.minus(walked.stop).nominal() or 0) > 0:
        stop = walked.stop.moved(-1)  # the loop must break off before its windows run past the end
    result = element.on(rows.base.between(origin.minus(first), stop))
    result.labelled = False
    return result


def append(run: Run, items: Items, value: Value, node: ast.expr) -> None:
    value = run.decided(arithmetic.traded(run, value, node))
    data = as_data(value) if isinstance(value, Data | Items | Entries) else None
    if data is None or not run.loops or not data.in_loop or data.rows is None or not data.rows.loops:
        if len(items.items) < arithmetic.MOST_ITEMS:
            items.items.append(value)
            items.late += bool(run.loops)
        if run.loops or run.undo is not None or len(items.items) == arithmetic.MOST_ITEMS:
            items.exact = False
        return
    rows = data.rows
    slides = rows.positional and run.loops[-1] in rows.start.steps() and rows.loops.isdisjoint(run.strides)
    if slides and (rows.size.nominal() or 0) > 1:
        rows.mark_timed()  # sliding windows
    before = len(items.items) - items.late
    item = _item_of(run, data)
    stream = unrolled(run, item, Linear(before))
    if not items.exact and before and not items.late and items.stream is None:
        stream.grid = object()
    items.whole = stream if items.whole is None else _extended(items.whole, stream)
    items.growing = _so_far(run, items.whole, item)
    items.exact = False


def _so_far(run: Run, whole: Data, newest: Data) -> tuple[Symbol, Data] | None:
    rows = newest.rows
    step = next((step for step in reversed(run.loops) if rows and rows.positional and step in rows.start.steps()), None)
    if step is None or rows is None:
        return None
    start = whole.rows.start if whole.rows and whole.rows.base is rows.base else ZERO
    return step, whole.on(rows.base.between(start, rows.stop))


def _item_of(run: Run, data: Data) -> Data:
    """A window stands at its last row. Blocks that follow each other, such as forecasts, stand at their first."""
    rows = data.rows
    if rows and rows.positional and not rows.single:
        if rows.size.has("size") or (rows.size.nominal() or 0) < 0:  # a whole column at each of several offsets
            return data.mapped(Cells.unaligned).on(rows.outside_loops().opaque())
        is_block = any(run.strides.get(step) == rows.size for step in rows.loops)
        if is_block or any(isinstance(mark, Predicted) for mark in data.flat.marks):
            return data.on(rows.base.row(rows.start))
    return as_element(data)


def _extended(old: Data, new: Data) -> Data:
    distance = offset(old, new)
    if old.rows and new.rows and distance is not None and abs(distance) <= trading.NEAR:
        return as_data(join(old, new))
    if old.rows is None or new.rows is None:
        return combine(old, new)
    return Data(Rows(), merge(old.flat, new.flat).unaligned())


def store(run: Run, base: Value, key: Value, how: str, value: Value, node: ast.expr) -> None:
    if isinstance(base, Entries):
        base.exact = base.exact and isinstance(key, Const)
        run.write(base.entries, key.value if isinstance(key, Const) else key, run.decided(value))
    elif isinstance(base, Items):
        _store_item(run, base, key, value, node)
    elif isinstance(base, Data):
        row_key, column_part = split_key(key, how, node)
        if row_key is None and column_part is not None:
            set_columns(run, base, column_part, value, node)
        else:
            _store_cells(run, base, row_key, column_part, value, node)


def _store_item(run: Run, items: Items, key: Value, value: Value, node: ast.expr) -> None:
    at = linear(key)
    if at is not None and at.has("step"):
        array = items.stream or Data()
        _store_cells(run, array, key, None, value, node)
        if array.rows or array.cells.marks:
            items.whole = array
    elif at is not None and not at.terms and -len(items.items) <= at.constant < len(items.items):
        items.items[int(at.constant)] = run.decided(value)
    else:
        append(run, items, value, node)


def set_columns(run: Run, frame: Data, key: Value, value: Value, node: ast.expr) -> None:
    if (
        frame.rows is None
        or frame.rows.single
        or (isinstance(value, Data) and run.conditions and run.conditions[-1].rows is None)
    ):
        value = run.decided(value)
    data = as_data(value)
    _adopt(frame, data)
    restamp(frame, data)
    data = seen_from(frame, data) if not data.in_loop or frame.in_loop else flattened(data).mapped(Cells.unaligned)
    if isinstance(key, Const) and isinstance(key.value, str):
        set_column(run, frame, key.value, data.flat, node)
    elif isinstance(key, Items) and all(isinstance(item, Const) for item in key.items):
        for name in map(column_key, key.items):
            set_column(run, frame, name, data.cells_of(name) if data.name is None else data.flat, node)
    elif isinstance(key, Data) and not isinstance(key, OtherColumns) and key.text:
        set_column(run, frame, column_key(key), data.flat, node)
    else:
        # Some existing columns are overwritten, and it is not known which.
        marks = data.flat.uncertain().marks
        for name, cells in frame.columns.items():
            if cells is not DROPPED and not marks <= cells.marks and cells.role is not Role.SIGNAL:
                run.write(frame.columns, name, cells.marked(*marks))
        frame.cells = frame.cells.marked(*marks)
        if isinstance(key, Data):
            set_column(run, frame, column_key(key), data.flat, node)


def restamp(frame: Data, stamps: Data) -> None:
    if stamps.cells.role is Role.MOVED and frame.rows and frame.rows.kind is Kind.PERIODS:
        frame.become(frame.mapped(Cells.finished))


def _adopt(frame: Data, data: Data) -> None:
    """An empty frame or array takes the rows of the first thing that is put into it."""
    if frame.rows is None and data.rows is not None and not data.in_loop:
        frame.rows, frame.grid = data.rows, data.grid


def set_column(run: Run, frame: Data, name: str, cells: Cells, node: ast.expr) -> None:
    if len(frame.columns) >= MOST_COLUMNS and name not in frame.columns:
        frame.cells = merge(frame.cells, cells.uncertain())
        return
    place = run.place(node)
    run.write(frame.columns, name, Cells(*cells[:-1], place))
    frame.name = None
    if (declared := hints(run)) and name in declared.decisions:
        trading.check_order(run, frame.column(name), place)


def _store_cells(
    run: Run, base: Data, row_key: Value | None, column: Value | None, value: Value, node: ast.expr
) -> None:
    """Some rows are overwritten, so the column depends on what it held, on the new cells, and on the choice of rows."""
    value = run.decided(arithmetic.traded(run, value, node))
    data = flattened(as_data(value))
    at = linear(row_key.lower if isinstance(row_key, Slice) else row_key)
    if isinstance(row_key, Data) and row_key.rows and row_key.rows.single and at is None:
        at = row_key.rows.start.minus(base.rows.start if base.rows else ZERO)
        if row_key.cells.role is Role.SIGNAL:  # a count of events, such as trades, and not the loop's own row
            at, row_key, data = None, Data(), data.mapped(Cells.unaligned)
    if at is not None and at.has("step"):
        cells = _stored_by_loop(run, base, at, data)
    elif isinstance(row_key, Data) and row_key.rows is not None and at is None:
        mask = flattened(row_key)
        _adopt(base, mask)
        chose = seen_from(base, mask).cells
        cells = merge(chose, seen_from(base, data).cells if data.rows else data.cells)
        cells = cells.meaning(Role.SIGNAL if data.rows is None and chose.reads else data.cells.role)
    else:
        _adopt(base, data)
        cells = data.cells if (base.labelled and data.labelled) or row_key is None else data.cells.unaligned()
    if (isinstance(column, Const) and isinstance(column.value, str)) or (isinstance(column, Data) and column.text):
        name = column_key(column)
        old = base.columns.get(name) or (NOTHING if data.rows is None else base.cells_of(name).unaligned())
        set_column(run, base, name, _overwritten(old, cells), node)
    elif isinstance(column, Items):
        for name in map(column_key, column.items):
            set_column(run, base, name, _overwritten(pick_columns(base, Const(name)).cells, cells), node)
    elif base.columns and base.name is None:
        set_columns(run, base, Slice(None, None), base.like(cells), node)
    else:
        base.cells = _overwritten(base.cells, cells)


def _overwritten(old: Cells, new: Cells) -> Cells:
    if not new.reads and not new.marks:
        return old
    if not old.reads:
        return new.marked(*old.marks)
    return merge(old, new).meaning(new.role if old.role in (new.role, Role.SIGNAL) else old.role)


def _stored_by_loop(run: Run, base: Data, at: Linear, data: Data) -> Cells:
    element = _item_of(run, data)
    rows = element.rows
    if rows is None:
        return element.cells
    if base.rows is None or not (base.labelled or base.cells.reads or base.columns):
        for step in at.steps():
            at = at.without(step)
        whole = unrolled(run, element, at)
        base.rows, base.grid = whole.rows, whole.grid
        return element.cells
    target = base.on(base.rows.base.row(base.rows.start.plus(at)))
    cells = seen_from(target, element).cells
    if (base.labelled or not cells.marks) or not any(isinstance(mark, Ahead) and mark.lead > 0 for mark in cells.marks):
        return cells
    # A bare array has no stamps of its own, so its rows move to the latest that any of its cells read.
    later = offset(target, element) or 0
    base.become(base.on(base.rows.base.between(base.rows.start.moved(later), base.rows.stop.moved(later))))
    base.cells = base.cells.advanced(-later)
    return element.cells
