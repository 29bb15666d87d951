"""polars: expressions, and the frame methods that take them."""

import ast
from math import inf

from knowable.behaviour import Does
from knowable.flows import Cause
from knowable.static import indexing, storing
from knowable.static.arithmetic import binary, deferred
from knowable.static.cells import NOTHING, Ahead, Learned, Role
from knowable.static.combining import as_data, combine_all, flattened
from knowable.static.moving import key_role
from knowable.static.rows import Blame
from knowable.static.run import Run
from knowable.static.values import NONE, Const, Data, Expr, Items, Value

CONTEXTS = ("with_columns", "select", "agg", "filter")


class When(Expr):
    """A chain of `when` and `then`."""

    def __init__(self, run: Run, conditions: list[Value], values: list[Value], node: ast.expr) -> None:
        def compute(frame: Data) -> Value:
            condition = combine_all(as_data(computed(frame, each)) for each in conditions)
            return indexing.where(run, condition, [computed(frame, each) for each in values], node)

        parts = [each for each in (*values, *conditions) if isinstance(each, Expr)]
        super().__init__(compute, parts[0].name if parts else None, 1 + sum(each.depth for each in parts))
        self.conditions, self.values = conditions, values


def computed(frame: Data, value: Value) -> Value:
    """An expression's value. Where polars expects an expression, a string names a column."""
    if isinstance(value, Expr):
        return value.compute(frame)
    return frame.column(value.value) if isinstance(value, Const) and isinstance(value.value, str) else value


def column(args: list[Value]) -> Expr:
    key = args[0] if len(args) == 1 else Items(args)
    name = indexing.column_key(key) if isinstance(key, Const | Data) else None
    return Expr(lambda frame: indexing.pick_columns(frame, key), name)


def function(run: Run, name: str, args: list[Value], node: ast.expr) -> Value | None:
    """The functions of the polars module that start an expression."""
    if name == "col":
        return column(args)
    if name == "all":
        return Expr(lambda frame: frame)
    if name == "exclude":
        return Expr(lambda frame: indexing.drop_columns(frame, args[0] if len(args) == 1 else Items(args)))
    if name == "lit":
        return Expr(lambda _: args[0] if args else NONE)
    if name == "when":
        return When(run, args, [], node)
    entry = run.table.get(f"polars.{name}")
    if entry and entry.does is Does.REDUCE:
        return method(run, column(args[:1]), name, [], {}, node)
    if entry and entry.does in (Does.MIX_COLUMNS, Does.ROW_WISE):
        return Expr(lambda frame: combine_all(flattened(as_data(computed(frame, each))) for each in _spread(args)))
    return None


def method(run: Run, expr: Expr, name: str, args: list[Value], kwargs: dict[str, Value], node: ast.expr) -> Value:
    if name == "alias" and args:
        return Expr(expr.compute, indexing.column_key(args[0]), expr.depth)
    if name in ("suffix", "prefix") and args:
        parts = [Const(expr.name), args[0]][:: 1 if name == "suffix" else -1]
        return Expr(
            lambda frame: flattened(as_data(expr.compute(frame))),
            indexing.column_key(binary(run, ast.Add, parts[0], parts[1], node)),
        )
    if isinstance(expr, When) and name in ("when", "then", "otherwise"):
        if name == "when":
            return When(run, expr.conditions + args, expr.values, node)
        return When(run, expr.conditions, expr.values + args, node)
    site = run.site

    def compute(receiver: Value, *given: Value) -> Value:
        outer, run.site = run.site, site
        try:
            data = as_data(receiver)
            data.polars = True
            result = run.method(
                data, name, list(given[: len(args)]), dict(zip(kwargs, given[len(args) :], strict=True)), node
            )
        finally:
            run.site = outer
        return result

    if name == "over":
        blame = Blame("over()", run.place(node))
        return Expr(lambda frame: _over(frame, expr, args, blame), expr.name, expr.depth + 1)
    return deferred(compute, expr, *args, *kwargs.values())


def _over(frame: Data, expr: Expr, keys: list[Value], blame: Blame) -> Value:
    role = key_role(frame, Items(computed(frame, key) if isinstance(key, Expr) else key for key in _spread(keys)))
    if frame.rows and role is Role.PERIOD:
        result, before = as_data(expr.compute(frame)), frame.flat.marks
        if any(isinstance(mark, Learned) for mark in result.flat.marks - before):
            cells = result.flat._replace(marks=result.flat.marks & before)
            return frame.like(cells.marked(Ahead(Cause.UNFINISHED_PERIOD, *blame, inf, frame.rows)))
    if frame.rows is None or role is not Role.TIME:
        return expr.compute(frame)
    result = as_data(expr.compute(frame.on(frame.rows.moment())))
    return result.on(frame.rows)


def _spread(args: list[Value]) -> list[Value]:
    return [item for each in args for item in (each.items if isinstance(each, Items) else [each])]


def context(run: Run, frame: Data, name: str, args: list[Value], kwargs: dict[str, Value], node: ast.expr) -> Data:
    """`select`, `with_columns`, `agg` or `filter`."""
    if name == "filter":
        for condition in _spread(args):
            frame = indexing.masked(run, frame, as_data(computed(frame, condition)), node)
        indexing.note_cut(run, frame, node)
        return frame
    result = frame.copy() if name == "with_columns" else frame.like(NOTHING)
    named = [(None, each) for each in _spread(args)]
    for key, item in (*named, *kwargs.items()):
        value = as_data(
            computed(frame, item) if not isinstance(item, Data) or item.rows else indexing.pick_columns(frame, item)
        )
        key = key or (item.name if isinstance(item, Expr) else None) or value.name
        if name == "agg" and (value.rows or value.cells.marks):
            result.rows, result.grid = value.rows, value.grid
        if key is not None:
            storing.set_columns(run, result, Const(key), value, node)
        elif value.columns or value.cells.marks or name != "with_columns":
            result.columns.update(value.columns)
            result.cells = value.cells if value.cells is not NOTHING else result.cells
    result.polars = True
    return result
