"""Comparisons and negation, and which rows the resulting masks select."""

import ast

from knowable.static import decisions, names
from knowable.static.arithmetic import (
    Operator,
    deferred,
    fold,
    is_forecast,
    is_later,
    last_value,
    may_be_number,
    missed,
)
from knowable.static.cells import Cells, Role
from knowable.static.combining import as_data, combine, linear
from knowable.static.linear import Linear
from knowable.static.rows import Blame, Kind, Rows, Step
from knowable.static.run import Run
from knowable.static.values import FALSE, NONE, TRUE, Const, Data, Entries, Expr, Items, Value

MIRROR: dict[Operator, Operator] = {ast.Lt: ast.Gt, ast.LtE: ast.GtE, ast.Gt: ast.Lt, ast.GtE: ast.LtE}


def negate(run: Run, op: type[ast.unaryop], value: Value, node: ast.expr) -> Value:
    if isinstance(value, Expr):
        return deferred(lambda operand: negate(run, op, operand, node), value)
    if op is ast.Not and (known := truth(value)) is not None:
        return FALSE if known else TRUE
    if isinstance(value, Const):
        return fold(ast.Sub, 0, value.value) if op is ast.USub else value if op is ast.UAdd else Data()
    data = as_data(value)
    result = data.copy()
    if op is ast.USub:
        result.number = run.number(value).times(-1) if may_be_number(value) else None
    elif op is not ast.UAdd:
        steps = selection(run, data, node)
        opposite = steps[0].opposite() if len(steps) == 1 else None
        result.selects = (opposite or Step(Kind.FILTER, steps, side=False),)
    return result


def selection(run: Run, mask: Data, node: ast.expr) -> tuple[Step, ...]:
    """The rows that a mask keeps."""
    if mask.selects is None:
        if mask.cells.role is Role.RANDOM:
            mask.selects = (Step(Kind.SIDE, Blame("a random mask", mask.trail[0] if mask.trail else run.place(node))),)
        else:
            mask.selects = (Step(Kind.FILTER, object()),)
    return mask.selects


def truth(value: Value) -> bool | None:
    if isinstance(value, Const):
        return bool(value.value)
    if isinstance(value, Items) and value.exact and not value.stream:
        return bool(value.items)
    return None


def compare(run: Run, op: Operator, left: Value, right: Value, node: ast.expr) -> Value:
    if isinstance(left, Const) and isinstance(right, Const):
        return fold(op, left.value, right.value)
    if isinstance(left, Expr) or isinstance(right, Expr):
        return deferred(lambda a, b: compare(run, op, a, b, node), left, right)
    if op in (ast.Is, ast.IsNot):
        other = left if right is NONE else None
        if other is None or (isinstance(other, Data) and not (other.rows and other.rows.root.real)):
            return Data()
        return FALSE if op is ast.Is else TRUE
    if op in (ast.In, ast.NotIn) and isinstance(right, Items | Entries):
        found = contains(right, left)
        if found is not None:
            return TRUE if found == (op is ast.In) else FALSE
    a, b = as_data(left), as_data(right)
    if op in (ast.Eq, ast.NotEq) and a.rows and b.rows and is_forecast(a.flat) != is_forecast(b.flat):
        forecast = a if is_forecast(a.flat) else b
        return forecast.like(forecast.flat.meaning(Role.LOSS))
    if (
        op in (ast.Eq, ast.NotEq)
        and a.cells.role is b.cells.role is Role.SIGNAL
        and is_later(a.cells) != is_later(b.cells)
    ):
        guess, outcome = (b, a) if is_later(a.cells) else (a, b)
        return missed(run, guess, outcome, node, Role.LOSS)  # a hit rate
    result = combine(a, b).marked(last_value(run, a, b, node))
    random = Role.RANDOM in (a.cells.role, b.cells.role)
    base = a.cells.base if b.rows is None or a.cells.base == b.cells.base else None
    role = Role.RANDOM if random else Role.SIGNAL
    result = result.mapped(lambda cells: Cells(cells.marks, cells.reads, role, base))
    if not (is_forecast(a.flat) or is_forecast(b.flat)):  # trying each cut-off of a curve chooses nothing yet
        result = result.mapped(decisions.chosen)
    result.is_rule = not {a.cells.role, b.cells.role}.isdisjoint((Role.SIGNAL, Role.INDICATOR, Role.CHANGE))
    if not random:
        result.selects = _bounds(run, op, a, right) or (_bounds(run, MIRROR[op], b, left) if op in MIRROR else None)
    return result


def contains(container: Items | Entries, item: Value) -> bool | None:
    if not isinstance(item, Const):
        return None
    if isinstance(container, Entries):
        return True if item.value in container.entries else False if container.exact else None
    if any(isinstance(each, Const) and each.value == item.value for each in container.items):
        return True if container.exact else None
    return False if container.exact and all(isinstance(each, Const) for each in container.items) else None


def label(run: Run, bound: Value, *, inclusive: bool = False) -> Linear:
    """A date or another value of a column, as a number. With `inclusive`, the first value after it."""
    if isinstance(bound, Const) and isinstance(bound.value, str):
        day = names.day_number(bound.value, end=inclusive)
        if day is not None:
            return Linear(day)
    return run.number(bound).moved(inclusive)


def own_position(rows: Rows, stamp: Value | None) -> Linear | None:
    """Where among these rows a date is, if a loop took it from their own index."""
    if not isinstance(stamp, Data) or stamp.cells.role is not Role.TIME or stamp.cells.reads or stamp.number:
        return None
    at = stamp.rows
    return at.start.minus(rows.start) if at and at.single and at.loops and at.base is rows.base else None


def axis_of(column: Data) -> str:
    return "time" if column.cells.role is Role.TIME else column.name or ""


def _bounds(run: Run, op: Operator, column: Data, bound: Value) -> tuple[Step, ...] | None:
    """The rows where a column is on one side of a single value."""
    rows, axis = column.rows, axis_of(column)
    if rows is None or rows.single or not axis or not may_be_number(bound):
        return None
    own = own_position(rows, bound) if axis == "time" else None
    if own is not None and op in MIRROR:
        own = own.moved(op in (ast.LtE, ast.Gt))
        return (Step(Kind.RANGE, hi=own) if op in (ast.Lt, ast.LtE) else Step(Kind.RANGE, lo=own),)
    if op in (ast.Eq, ast.NotEq):
        at = linear(bound)
        if at is not None and at.has("step") and op is ast.Eq:
            return (Step(Kind.RANGE, axis, lo=at, hi=at.moved(1)),)
        return (Step(Kind.FILTER, (axis, run.number(bound)), side=op is ast.Eq),)
    if op not in MIRROR:
        return None
    if column.selects == () and (at := linear(bound)) and not rows.timed and not at.has("step"):
        axis = "index"
    edge = label(run, bound, inclusive=op in (ast.LtE, ast.Gt))
    return (Step(Kind.RANGE, axis, hi=edge) if op in (ast.Lt, ast.LtE) else Step(Kind.RANGE, axis, lo=edge),)
