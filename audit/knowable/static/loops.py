"""Loops. A short one is unrolled; any other is run once, for a step that stands for all of them."""

from collections.abc import Callable

from knowable.static.cells import Learned, Mark, Role
from knowable.static.combining import as_data
from knowable.static.indexing import any_item
from knowable.static.linear import ZERO, Linear, Symbol
from knowable.static.rows import Kind, Step
from knowable.static.run import Run
from knowable.static.values import Const, Count, Data, Entries, Items, Lazy, Value, number, unknown

MOST_UNROLLED = 8
MOST_REPEATS = 24  # of one statement, through nested loops


def listed(iterable: Value, most: int) -> list[Value] | None:
    """The items, if they are known and few."""
    if isinstance(iterable, Entries):
        iterable = keys_of(iterable)
    if isinstance(iterable, Items) and not iterable.stream and len(iterable.items) <= most:
        return list(iterable.items) if iterable.items or iterable.exact else None
    if isinstance(iterable, Count) and not iterable.start.terms and not iterable.stop.terms:
        start, stop = int(iterable.start.constant), int(iterable.stop.constant)
        stride = iterable.stride or Linear(1)
        numbers = range(start, stop, max(1, int(stride.constant)))
        if not stride.terms and len(numbers) <= min(most, MOST_UNROLLED):
            return [Const(each) for each in numbers]
    return None


def keys_of(entries: Entries) -> Items:
    return Items((key if isinstance(key, Value) else Const(key) for key in entries.entries), exact=entries.exact)


def element(iterable: Value, steps: Linear) -> Value:
    """The item that a loop has reached after so many steps."""
    if isinstance(iterable, Count):
        return number(iterable.start.plus(steps))
    if isinstance(iterable, Lazy):
        return iterable.element(steps)
    if isinstance(iterable, Entries):
        iterable = keys_of(iterable)
    if isinstance(iterable, Items) and not iterable.stream:
        if not iterable.items:
            return unknown()
        return Data() if all(isinstance(item, Const) for item in iterable.items) else any_item(iterable.items)
    data = as_data(iterable)
    rows = data.rows
    if data.view and rows:
        return Items(
            [Data(), data.on(rows.moment() if data.view.key is Role.TIME else rows.take(Step(Kind.GROUP, steps)))]
        )
    if rows is None or rows.single:  # the items of one row all belong to that row
        return data.copy()
    made = data.on(rows.at(steps))
    made.labelled = False
    if data.cells.role in (Role.TIME, Role.PERIOD) and data.selects is None:
        made.number = rows.start.plus(steps) if not rows.root.real else None
    return made


def any_element(run: Run, iterable: Value) -> Value:
    return element(iterable, Linear.of(Symbol("step")))


def length(iterable: Value) -> Linear | None:
    if isinstance(iterable, Count):
        return iterable.stop.minus(iterable.start)
    if isinstance(iterable, Items) and not iterable.stream:
        return Linear(len(iterable.items)) if iterable.exact else None
    rows = as_data(iterable).rows if isinstance(iterable, Data | Items) else None
    return rows.size if rows and not rows.single else None


def iterate(run: Run, iterable: Value, body: Callable[[Value], bool], most: int = MOST_UNROLLED) -> None:
    """Run the body for the items. It returns whether to go on."""
    if most == MOST_UNROLLED:
        most = min(most, MOST_REPEATS // run.repeats)
    items = listed(iterable, most)
    if items is not None:
        repeats = run.repeats
        run.repeats *= max(1, len(items))
        try:
            for item in items:
                run.spend()
                if not body(item):
                    break
        finally:
            run.repeats = repeats
        return
    step = Symbol("step")
    run.starts[step] = iterable.start if isinstance(iterable, Count) else ZERO
    run.lengths[step] = length(iterable)
    if isinstance(iterable, Count) and iterable.stride:
        run.strides[step] = iterable.stride
    run.loops.append(step)
    try:
        body(element(iterable, Linear.of(step)))
    finally:
        run.loops.pop().finished = True


def carried(value: Value, step: Symbol) -> Data | None:
    """A value that one step of a loop over rows leaves for the next, to which it is one row old."""
    if not isinstance(value, Data) or value.rows is None or not value.rows.single or step not in value.rows.loops:
        return None
    rows = value.rows
    if not (value.flat.marks or rows.timed):
        return None
    older = value.mapped(lambda cells: cells._replace(marks=frozenset(_aged(mark, step) for mark in cells.marks)))
    return older.on(rows.base.row(rows.start.moved(-1)))


def _aged(mark: Mark, step: Symbol) -> Mark:
    """The window that a statistic read at the step before ended one row earlier."""
    if not isinstance(mark, Learned) or not mark.rows.positional or step not in mark.rows.stop.steps():
        return mark
    return mark._replace(rows=mark.rows.base.between(mark.rows.start, mark.rows.stop.moved(-1)))
