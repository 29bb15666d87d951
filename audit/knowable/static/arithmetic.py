"""Operators, and what their results mean: a change, a signal, a profit, an error."""

import ast
import operator
import re
from collections.abc import Callable
from typing import Any

from knowable.flows import Cause
from knowable.static import decisions, names, trading
from knowable.static.cells import SOME, Ahead, Cells, Coefficients, Learned, Predicted, Role, Stake
from knowable.static.combining import align, as_data, combine, linear
from knowable.static.learning import predict
from knowable.static.linear import Linear
from knowable.static.rows import Blame, Kind, Step
from knowable.static.run import LONGEST_SUBJECT, Run
from knowable.static.values import FALSE, NONE, TRUE, Const, Data, Entries, Expr, Items, Value, constant, number

MOST_ITEMS = 200
LONGEST_TEXT = 500
Operator = type[ast.operator] | type[ast.cmpop]
FOLD: dict[Operator, Callable[[Any, Any], object]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda a, b: a in b,
    ast.NotIn: lambda a, b: a not in b,
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
}
MIRROR: dict[Operator, Operator] = {ast.Lt: ast.Gt, ast.LtE: ast.GtE, ast.Gt: ast.Lt, ast.GtE: ast.LtE}
TIMES = (Role.TIME, Role.PERIOD, Role.CALENDAR)


def _fold(op: Operator, a: object, b: object) -> Value:
    numbers = isinstance(a, int | float) and isinstance(b, int | float)
    if op not in FOLD or (op in (ast.Mult, ast.Mod) and not numbers):  # repeating or padding text can be huge
        return formatted(a) if op is ast.Mod and isinstance(a, str) else Data()
    try:
        result = FOLD[op](a, b)
    except (TypeError, ArithmeticError):
        return Const(b) if op is ast.Div and isinstance(b, str) else Data()
    too_large = (
        len(result) > LONGEST_TEXT
        if isinstance(result, str | bytes)
        else isinstance(result, int) and abs(result) > 1e15
    )
    return Data() if too_large else Const(result)


def some_text(template: str = SOME) -> Data:
    made = Data()
    made.text = template[:LONGEST_TEXT]
    return made


def concatenated(parts: list[Value]) -> Value:
    """Strings that are made alike are taken to name the same columns, as `f"lag{k}"` does in two loops."""
    if all(isinstance(part, Const) for part in parts):
        return Const("".join(str(constant(part)) for part in parts)[:LONGEST_TEXT])
    pieces = (str(part.value) if isinstance(part, Const) else as_data(part).text or SOME for part in parts)
    return some_text("".join(pieces))


def formatted(template: str) -> Data:
    return some_text(re.sub(r"\{[^{}]*\}|%[\d.]*[sdif]", SOME, template))


def deferred(compute: Callable[..., Value], *operands: Value, name: str | None = None) -> Value:
    """A polars expression that applies `compute` to its operands, once there is a frame to compute them on."""
    expressions = [operand for operand in operands if isinstance(operand, Expr)]
    depth = 1 + sum(each.depth for each in expressions)
    if depth > MOST_ITEMS:
        return Expr(lambda _: Data())

    def on(frame: Data) -> Value:
        return compute(*(operand.compute(frame) if isinstance(operand, Expr) else operand for operand in operands))

    return Expr(on, name or expressions[0].name, depth)


def binary(run: Run, op: Operator, left: Value, right: Value, node: ast.expr) -> Value:
    if isinstance(left, Const) and isinstance(right, Const):
        return _fold(op, left.value, right.value)
    if isinstance(left, Expr) or isinstance(right, Expr):
        return deferred(lambda a, b: binary(run, op, a, b, node), left, right)
    if isinstance(left, Items) and (listed := _list_operation(op, left, right)):
        return listed
    if _is_text(left) or _is_text(right):
        return _text_operation(op, left, right)
    a, b = as_data(left), as_data(right)
    if op in (ast.Mult, ast.MatMult) and (forecast := _apply_coefficients(run, a, b, node)):
        return forecast
    result = combine(a, b)
    if a.rows is not None or b.rows is not None:
        result = _meaning(run, op, a, b, result, node)
        for one, all_rows in ((a, b), (b, a)):
            if _is_last_row(one) and all_rows.rows and not all_rows.in_loop and one.rows:
                result = result.marked([Learned(Cause.STATISTIC, "the last value", run.place(node), one.rows)])
    if (a.is_state or b.is_state) and op in (ast.Mult, ast.Div, ast.FloorDiv) and result.cells.role is Role.LEVEL:
        accumulated(run, traded(run, result, node), node)  # all the cash is turned into shares, or back
    if op is ast.BitAnd and a.selects and b.selects:
        result.selects = a.selects + b.selects
    elif _may_be_number(left) and _may_be_number(right):
        result.number = _arithmetic(run, op, run.number(left), run.number(right))
        if not result.number.terms and result.rows is None and not result.cells.marks:
            return number(result.number)
    return result


def _is_last_row(data: Data) -> bool:
    rows = data.rows
    return bool(rows and rows.single and not rows.loops and rows.timed and rows.start.has("size") and data.flat.reads)


def _is_text(value: Value) -> bool:
    return isinstance(value.value, str) if isinstance(value, Const) else isinstance(value, Data) and bool(value.text)


def _text_operation(op: Operator, left: Value, right: Value) -> Value:
    for operand in (left, right):
        if isinstance(operand, Data) and operand.rows and operand.rows.root.real and not operand.in_loop:
            return operand.copy()  # a column of strings
    if op is ast.Div:
        return right  # of a path, only the file's own name is kept
    return formatted(str(constant(left))) if op is ast.Mod else concatenated([left, right])


def _may_be_number(value: Value) -> bool:
    if isinstance(value, Data):
        rows = value.rows
        return value.number is not None or rows is None or rows.single or not (rows.root.real or value.labelled)
    return isinstance(value, Const)


def _arithmetic(run: Run, op: Operator, a: Linear, b: Linear) -> Linear:
    if op in (ast.Add, ast.Sub):
        return a.plus(b, 1 if op is ast.Add else -1)
    if op is ast.Mult:
        for factor, other in ((a, b), (b, a)):
            if not factor.terms and abs(factor.constant) < 1e6:
                return other.times(factor.constant)
            if other.has("step") and not factor.has("step"):
                run.strides.update(dict.fromkeys(other.steps(), factor))
                return other._replace(constant=0).plus(factor, other.constant)  # a stride: only the order matters
    if op in (ast.Div, ast.FloorDiv) and not b.terms and b.constant:
        return a.times(1 / b.constant)
    return run.symbol((op.__name__, a, b))


def _list_operation(op: Operator, left: Items, right: Value) -> Value | None:
    if op is ast.Add and isinstance(right, Items):
        joined = Items((left.items + right.items)[:MOST_ITEMS], exact=left.exact and right.exact)
        joined.stream = left.stream or (right.stream and padded(right.stream, left))
        return joined
    if op is ast.Sub and isinstance(right, Items) and right.exact:
        removed = [item.value for item in right.items if isinstance(item, Const)]
        return Items((i for i in left.items if not (isinstance(i, Const) and i.value in removed)), exact=left.exact)
    if op is ast.Mult and not (isinstance(right, Data) and right.rows and right.rows.root.real):
        count = right.value if isinstance(right, Const) else None
        if isinstance(count, int) and count * len(left.items) <= MOST_ITEMS:
            return Items(left.items * count, exact=left.exact)
        return Items(left.items, exact=False)
    return None


def padded(data: Data, padding: Items) -> Data:
    """The same cells with some constants in front, which moves each of them down."""
    rows = data.rows
    if rows is None or (padding.exact and not padding.items):
        return data
    if not padding.exact:
        made = data.bare()
        made.grid = object()
        return made
    return data.on(rows.base.between(rows.start.moved(-len(padding.items)), rows.stop)).bare()


def _apply_coefficients(run: Run, a: Data, b: Data, node: ast.expr) -> Data | None:
    for weights, inputs in ((a, b), (b, a)):
        if weights.rows is None and inputs.rows is not None:
            for mark in weights.cells.marks:
                if isinstance(mark, Coefficients):
                    return predict(run, mark.fit, inputs, run.place(node), by_hand=True)
    return None


def _is_forecast(cells: Cells) -> bool:
    return any(isinstance(mark, Predicted) for mark in cells.marks)


def _is_outcome(cells: Cells) -> bool:
    """Whether these are later values of a column, as they are."""
    forward = (isinstance(mark, Ahead) and mark.cause is Cause.FORWARD_OFFSET and mark.lead > 0 for mark in cells.marks)
    return cells.role in (Role.LEVEL, Role.CHANGE) and any(forward)


def _meaning(run: Run, op: Operator, a: Data, b: Data, result: Data, node: ast.expr) -> Data:
    _, seen_a, seen_b = align(a, b)
    x, y = seen_a.flat, seen_b.flat
    role, base = Role.NONE, None
    if _is_constant(a, b) or _is_constant(b, a):
        varying, fixed = (x, y) if _is_constant(b, a) else (y, x)
        if not result.columns or result.name:
            # A price or a return that has been standardised is no longer one.
            rescaled = varying.role in (Role.LEVEL, Role.CHANGE) and op is ast.Sub and bool(fixed.marks)
            role = Role.LOSS if op is ast.Pow and varying.role is Role.ERROR else varying.role
            if role in TIMES and result.rows and not result.rows.single and op in (ast.Add, ast.Sub):
                role = Role.MOVED
            result.cells = result.cells._replace(role=Role.NONE if rescaled else role, base=varying.base)
            return result
        role, base = varying.role, varying.base
    elif op is ast.Sub and _is_forecast(x) != _is_forecast(y) and Role.PROFIT not in (x.role, y.role):
        forecast = a if _is_forecast(x) else b
        return forecast.like(forecast.flat.meaning(Role.ERROR))
    elif op is ast.Sub and (_is_outcome(x) != _is_outcome(y)) and Role.INDICATOR in (x.role, y.role):
        guess, outcome = (b, a) if _is_outcome(x) else (a, b)
        error = Stake(decisions.check_baseline(run, guess, outcome, run.place(node)))
        return result.mapped(lambda cells: cells.meaning(Role.ERROR).marked(error))
    elif Role.PROFIT in (x.role, y.role):
        role = Role.PROFIT
    elif x.role in (Role.ERROR, Role.LOSS):
        role = Role.LOSS if op is ast.Mult and y.role is Role.ERROR else x.role
    elif op in (ast.Mult, ast.MatMult) and (earning := _position_and_outcome(a, b)):
        position, outcome = earning
        side = (node.right if position is b else node.left) if isinstance(node, ast.BinOp) else None
        return earned(run, position, outcome, result, node, named=side)
    elif op in (ast.Sub, ast.Div) and (base := _change_base(x, y)) is not None:
        role = Role.CHANGE
    elif x.role is Role.CHANGE and (op is ast.Div or y.role is Role.CHANGE) and y.role is not Role.INDICATOR:
        if y.role is not Role.CHANGE or op in (ast.Add, ast.Sub) or x.base != y.base:
            role, base = Role.CHANGE, result.flat.base if y.role is Role.CHANGE else x.base
    elif Role.SIGNAL in (x.role, y.role):
        role, base = Role.SIGNAL, result.flat.base
    elif Role.INDICATOR in (x.role, y.role):
        role = Role.INDICATOR
    elif x.role in TIMES and y.role in TIMES:
        role = Role.CALENDAR
    return result.mapped(lambda cells: cells._replace(role=role, base=base))


def _position_and_outcome(a: Data, b: Data) -> tuple[Data, Data] | None:
    """Anything that multiplies a return is a position, and so is a signal that multiplies a price."""
    for position, outcome in ((a, b), (b, a)):
        held, earned = position.flat, outcome.flat
        if earned.role is Role.CHANGE and held.role is not Role.CHANGE:
            return position, outcome
        if held.role is Role.SIGNAL and _is_price(earned) and not outcome.in_loop:
            return position, outcome
    return None


def _is_price(cells: Cells) -> bool:
    fields = (names.bar_field(column.name) for column in cells.reads)
    return cells.role is Role.LEVEL and any(field not in (None, "volume") for field in fields)


def _is_constant(operand: Data, other: Data) -> bool:
    """Whether an operand is the same on every row: a literal, a statistic, or a parameter beside a real column."""
    rows = operand.rows
    if rows is None:
        return True
    if other.rows is None:
        return False
    plain = rows.parent is None and not (rows.real or rows.timed or operand.labelled or operand.name)
    fixed_row = rows.single and not rows.loops and rows.kind is not Kind.MOMENT and not other.rows.single
    return fixed_row or (plain and operand.cells.role is Role.LEVEL and rows is not other.rows.root)


def _change_base(x: Cells, y: Cells) -> float | None:
    """The row of the earlier operand, if the two are one price at different times."""
    if x.role is not Role.LEVEL or y.role is not Role.LEVEL or x.lead is None or y.lead is None or x.lead == y.lead:
        return None
    same = x.reads.keys() == y.reads.keys()
    prices = all(names.bar_field(column.name) in ("open", "close") for column in (*x.reads, *y.reads))
    return min(x.lead, y.lead) if same or prices else None


def earned(
    run: Run,
    position: Data,
    outcome: Data,
    result: Data,
    node: ast.expr,
    *,
    selects: bool = False,
    named: ast.expr | None = None,
) -> Data:
    if position.flat.role is Role.LEVEL and not position.flat.marks:
        return result.mapped(lambda cells: cells.meaning(Role.NONE))  # volume times a return is an indicator
    text = ast.unparse(named) if named else ""
    subject = text if 0 < len(text) <= LONGEST_SUBJECT else "the position"
    stake: Stake = trading.stake(run, position, outcome, run.place(node), subject, selects=selects)
    return result.mapped(lambda cells: cells.meaning(Role.PROFIT).marked(stake))


def negate(run: Run, op: type[ast.unaryop], value: Value, node: ast.expr) -> Value:
    if isinstance(value, Expr):
        return deferred(lambda operand: negate(run, op, operand, node), value)
    if op is ast.Not and (known := truth(value)) is not None:
        return FALSE if known else TRUE
    if isinstance(value, Const):
        return _fold(ast.Sub, 0, value.value) if op is ast.USub else value if op is ast.UAdd else Data()
    data = as_data(value)
    result = data.copy()
    if op is ast.USub:
        result.number = run.number(value).times(-1) if _may_be_number(value) else None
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
        return _fold(op, left.value, right.value)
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
    if op in (ast.Eq, ast.NotEq) and a.rows and b.rows and _is_forecast(a.flat) != _is_forecast(b.flat):
        forecast = a if _is_forecast(a.flat) else b
        return forecast.like(forecast.flat.meaning(Role.LOSS))
    result = combine(a, b)
    random = Role.RANDOM in (a.cells.role, b.cells.role)
    base = a.cells.base if b.rows is None or a.cells.base == b.cells.base else None
    role = Role.RANDOM if random else Role.SIGNAL
    result = result.mapped(lambda cells: decisions.chosen(cells)._replace(role=role, base=base))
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


def axis_of(column: Data) -> str:
    return "time" if column.cells.role is Role.TIME else column.name or ""


def _bounds(run: Run, op: Operator, column: Data, bound: Value) -> tuple[Step, ...] | None:
    """The rows where a column is on one side of a single value."""
    rows, axis = column.rows, axis_of(column)
    if rows is None or rows.single or not axis or not _may_be_number(bound):
        return None
    if op in (ast.Eq, ast.NotEq):
        at = linear(bound)
        if at is not None and at.has("step") and op is ast.Eq:
            return (Step(Kind.RANGE, axis, lo=at, hi=at.moved(1)),)
        return (Step(Kind.FILTER, (axis, run.number(bound)), side=op is ast.Eq),)
    if op not in MIRROR:
        return None
    edge = label(run, bound, inclusive=op in (ast.LtE, ast.Gt))
    return (Step(Kind.RANGE, axis, hi=edge) if op in (ast.Lt, ast.LtE) else Step(Kind.RANGE, axis, lo=edge),)


def accumulated(run: Run, value: Value, node: ast.expr) -> Value:
    """`total += value` in a loop over rows."""
    if run.loops and isinstance(value, Data) and value.in_loop:
        return trading.total(run, value, run.place(node)) or value
    return value


def traded(run: Run, value: Value, node: ast.expr) -> Value:
    """A price or a return that is booked only when a condition holds: a trade, if it is ever totalled."""
    condition = run.condition()
    if condition is None or condition.rows is None or not isinstance(value, Data) or not value.in_loop:
        return value
    cells = value.flat
    if cells.role is Role.CHANGE or (_is_price(cells) and value.rows and value.rows.single):
        position = condition.like(condition.cells.meaning(Role.SIGNAL))
        return earned(run, position, value, value, node, selects=True)
    return value
