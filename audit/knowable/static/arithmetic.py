"""Operators, and what their results mean: a change, a signal, a profit, an error."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from knowable.flows import Cause
from knowable.static import decisions, names, trading
from knowable.static.cells import Ahead, Cells, Coefficients, Learned, Predicted, Role, Stake, merge
from knowable.static.combining import align, as_data, combine
from knowable.static.learning import coefficients, fitted, predict
from knowable.static.linear import Linear
from knowable.static.rows import Kind, union
from knowable.static.run import LONGEST_SUBJECT, Run
from knowable.static.strings import LONGEST_TEXT, formatted, is_text, text_operation
from knowable.static.values import Const, Data, Expr, Items, Value, number

MOST_ITEMS = 200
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
POWERS = {Role.ERROR: Role.LOSS, Role.CHANGE: Role.NONE}
TIMES = (Role.TIME, Role.PERIOD, Role.CALENDAR)


def fold(op: Operator, a: object, b: object) -> Value:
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
        return fold(op, left.value, right.value)
    if isinstance(left, Expr) or isinstance(right, Expr):
        return deferred(lambda a, b: binary(run, op, a, b, node), left, right)
    if isinstance(left, Items) and (listed := _list_operation(op, left, right)):
        return listed
    if is_text(left) or is_text(right):
        return text_operation(op, left, right)
    a, b = as_data(left), as_data(right)
    if op is ast.MatMult and a.transposes and b.rows is a.transposes.rows:  # the sums of the normal equations
        return coefficients(fitted(run, "the product", run.place(node), combine(a.transposes, b), None, frozenset()))
    if op in (ast.Mult, ast.MatMult) and (forecast := _apply_coefficients(run, a, b, node)):
        return forecast
    result = combine(a, b)
    if a.rows is not None or b.rows is not None:
        result = meaning(run, op, a, b, result, node).marked(last_value(run, a, b, node))
    if (a.is_state or b.is_state) and op in (ast.Mult, ast.Div, ast.FloorDiv) and result.cells.role is Role.LEVEL:
        accumulated(run, traded(run, result, node), node)  # all the cash is turned into shares, or back
    if op is ast.Div and a.cells.marks and b.cells.marks:
        trading.compared(a.cells, b.cells)
    if op is ast.BitAnd and a.selects and b.selects:
        result.selects, result.is_rule = a.selects + b.selects, a.is_rule or b.is_rule
    elif may_be_number(left) and may_be_number(right):
        result.number = _arithmetic(run, op, run.number(left), run.number(right))
        if not result.number.terms and result.rows is None and not result.cells.marks:
            return number(result.number)
    return result


def last_value(run: Run, a: Data, b: Data, node: ast.expr) -> list[Learned]:
    """The last row of a series, when it is set against every row."""
    return [
        Learned(Cause.STATISTIC, "the last value", run.place(node), one.rows)
        for one, all_rows in ((a, b), (b, a))
        if one.rows and _is_last_row(one) and all_rows.rows and not all_rows.in_loop
    ]


def _is_last_row(data: Data) -> bool:
    rows = data.rows
    return bool(rows and rows.single and not rows.loops and rows.timed and rows.start.has("size") and data.flat.reads)


def may_be_number(value: Value) -> bool:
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
        joined.whole = left.stream or (right.stream and padded(right.stream, left))
        if left.stream and left.stream.rows and right.stream and right.stream.rows:
            cells = merge(left.stream.flat, right.stream.flat)
            joined.whole = Data(union((left.stream.rows, right.stream.rows)), cells)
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


def is_forecast(cells: Cells) -> bool:
    return any(isinstance(mark, Predicted) for mark in cells.marks)


def is_later(cells: Cells) -> bool:
    return any(isinstance(mark, Ahead) and mark.cause is Cause.FORWARD_OFFSET and mark.lead > 0 for mark in cells.marks)


def _is_outcome(cells: Cells) -> bool:
    """Whether these are later values of a column, as they are."""
    return cells.role in (Role.LEVEL, Role.CHANGE) and is_later(cells)


def _is_profile(guess: Data, outcome: Data) -> bool:
    """Whether held-out values are set against a statistic that each row looks up, such as its weekday's mean."""
    held_out = outcome.rows and outcome.rows.is_test_side and outcome.name and not outcome.cells.marks
    looked_up = any(isinstance(mark, Learned) for mark in guess.cells.marks) and guess.cells.role is Role.NONE
    return bool(held_out and looked_up and guess.cells.reads.keys().isdisjoint(outcome.cells.reads))


def missed(run: Run, guess: Data, outcome: Data, node: ast.expr, role: Role = Role.ERROR) -> Data:
    """How far a forecast that no model made is from what happened."""
    error = Stake(decisions.check_baseline(run, guess, outcome, run.place(node)))
    return combine(guess, outcome).mapped(lambda cells: cells.meaning(role).marked(error))


def portfolio(run: Run, returns: Data, node: ast.expr) -> Data:
    """The sum across columns of returns, which is a position if something fitted has picked or weighted them."""
    picks = returns.like(Cells(frozenset(mark for mark in returns.flat.marks if isinstance(mark, Learned))))
    return earned(run, picks, returns, returns, node) if picks.cells.marks else returns


def meaning(run: Run, op: Operator, a: Data, b: Data, result: Data, node: ast.expr) -> Data:
    _, seen_a, seen_b = align(a, b)
    x, y = seen_a.flat, seen_b.flat
    role, base = Role.NONE, None
    if _is_constant(a, b) or _is_constant(b, a):
        varying, fixed = (x, y) if _is_constant(b, a) else (y, x)
        if op is ast.MatMult and varying.role is Role.CHANGE and fixed.marks:
            return portfolio(run, result.like(result.flat._replace(role=Role.CHANGE, base=varying.base)), node)
        if varying.role in (Role.ERROR, Role.LOSS):  # errors may be measured against anything
            result = result.like(varying)
        if not result.columns or result.name:
            # A price or a return that has been standardised is no longer one.
            rescaled = varying.role in (Role.LEVEL, Role.CHANGE) and op is ast.Sub and bool(fixed.marks)
            role = POWERS.get(varying.role, varying.role) if op is ast.Pow else varying.role
            if role in TIMES and result.rows and not result.rows.single and op in (ast.Add, ast.Sub):
                role = Role.MOVED
            result.cells = result.cells._replace(role=Role.NONE if rescaled else role, base=varying.base)
            return result
        role, base = varying.role, varying.base
    elif op is ast.Sub and is_forecast(x) != is_forecast(y) and Role.PROFIT not in (x.role, y.role):
        forecast = a if is_forecast(x) else b
        return forecast.like(forecast.flat.meaning(Role.ERROR))
    elif op is ast.Sub and (_is_outcome(x) != _is_outcome(y)) and Role.INDICATOR in (x.role, y.role):
        return missed(run, b, a, node) if _is_outcome(x) else missed(run, a, b, node)
    elif op is ast.Sub and (_is_profile(a, b) or _is_profile(b, a)):
        return missed(run, a, b, node) if _is_profile(a, b) else missed(run, b, a, node)
    elif Role.PROFIT in (x.role, y.role):
        role = Role.PROFIT
    elif x.role in (Role.ERROR, Role.LOSS):
        role = Role.LOSS if op is ast.Mult and y.role is Role.ERROR else x.role
    elif op in (ast.Mult, ast.MatMult) and (earning := _position_and_outcome(a, b)):
        position, outcome = earning
        side = (node.right if position is b else node.left) if isinstance(node, ast.BinOp) else None
        result = earned(run, position, outcome, result, node, named=side)
        if op is ast.MatMult and outcome.name:
            return trading.total(run, result, run.place(node)) or result
        return result
    elif op is ast.Sub and x.role is y.role is Role.LEVEL and x.reads and x.reads == y.reads:
        return result.mapped(Cells.unaligned)  # a running total less its own last term
    elif op in (ast.Sub, ast.Div) and (base := _change_base(x, y)) is not None:
        role = Role.CHANGE
    elif x.role is Role.CHANGE and op is ast.Div and y.role is Role.NONE and y.base is not None:
        role = Role.INDICATOR  # returns relative to other returns are weights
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
    if rows.root.summary:
        return not other.rows.root.summary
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
    return result.mapped(lambda cells: cells.without(Stake).meaning(Role.PROFIT).marked(stake))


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
