"""Library calls that copy or reshape a table, or compute on each row by itself."""

import ast
from math import inf

from knowable.behaviour import Arg
from knowable.flows import Cause
from knowable.static import arithmetic, comparing, indexing, names, storing
from knowable.static.cells import DROPPED, NOTHING, Ahead, Cells, Role, Stake
from knowable.static.combining import as_data, combine, flattened, marks_of, seen_from
from knowable.static.rows import Kind, Rows, Step
from knowable.static.run import Invocation
from knowable.static.values import NONE, Const, Data, Entries, Function, Instance, Items, Model, Slice, Value, unknown

TO_ARRAY = {"to_numpy", "as_matrix", "tolist", "to_list", "array", "asarray", "ravel", "item", "tensor"}
OPERATORS: dict[str, arithmetic.Operator] = {
    **dict.fromkeys(("add", "radd"), ast.Add),
    **dict.fromkeys(("sub", "subtract"), ast.Sub),
    **dict.fromkeys(("mul", "rmul", "multiply"), ast.Mult),
    **dict.fromkeys(("div", "divide", "truediv", "true_divide"), ast.Div),
    **dict.fromkeys(("pow", "power"), ast.Pow),
    **dict.fromkeys(("dot", "matmul", "inner", "mm", "polyval"), ast.MatMult),
}
COMPARISONS: dict[str, arithmetic.Operator] = {
    **{"gt": ast.Gt, "ge": ast.GtE, "lt": ast.Lt, "le": ast.LtE, "eq": ast.Eq, "ne": ast.NotEq},
    **{"greater": ast.Gt, "less": ast.Lt, "equal": ast.Eq},
}


def is_time(data: Data, key: Value | None) -> bool:
    """Whether a key, or any of a list of keys, is the time column."""
    if isinstance(key, Items):
        return any(is_time(data, item) for item in key.items if not isinstance(item, Items))
    if isinstance(key, Const) and isinstance(key.value, str):
        return names.role_of(key.value) is Role.TIME or data.cells_of(key.value).is_dates
    return isinstance(key, Data) and key.cells.is_dates


def key_role(data: Data, key: Value | None) -> Role:
    if isinstance(key, Items):
        roles = {key_role(data, item) for item in key.items}
        return next((role for role in (Role.TIME, Role.PERIOD, Role.LEVEL) if role in roles), Role.NONE)
    if isinstance(key, Const) and isinstance(key.value, str):
        role = data.cells_of(key.value).role
        if role in (Role.LEVEL, Role.NONE) and names.role_of(key.value) is Role.TIME:
            return Role.TIME
        return role
    return key.cells.role if isinstance(key, Data) else Role.NONE


def copy(call: Invocation) -> Value:
    subject, name = call.subject, call.name
    if isinstance(subject, Const) and name in ("to_datetime", "float", "int", "astype"):
        return subject
    if isinstance(subject, Model | Instance | Function):
        return subject.copy() if isinstance(subject, Model) else subject
    data = as_data(subject)
    result = data.bare() if name in TO_ARRAY else data.copy()
    result.number, result.selects = data.number, data.selects
    if name in ("DataFrame", "Series", "LazyFrame", "to_frame", "from_dict", "from_records"):
        return _constructed(call, _titled(result, call.kwargs.get("columns")))
    if name in ("to_datetime", "DatetimeIndex"):
        result.cells = result.cells.meaning(Role.TIME)
        if data.rows and data.selects == ():
            data.rows.mark_timed()
    elif name == "to_period" and data.cells.role is Role.TIME:
        result.cells = result.cells.meaning(Role.PERIOD)
    elif name == "set_index" and data.rows and is_time(data, call.get(Arg(0, "keys"))):
        data.rows.mark_timed()
    elif name == "reset_index":
        result.labelled = result.labelled and (data.rows is None or not data.rows.positional)
        if data.name and call.option("drop") is not True:
            result = as_frame(result, str(call.option("name") or data.name))
    elif name == "rename":
        return _renamed(result, call.kwargs.get("columns") or call.get(Arg(0)))
    elif name in ("to_pandas", "from_pandas"):
        result.polars = name == "from_pandas"
    elif name in TO_ARRAY:
        result.polars = False
    return result


def as_frame(series: Data, name: str) -> Data:
    frame = series.like(NOTHING, {name: series.cells})
    frame.name = None
    return frame


def _titled(data: Data, titles: Value | None) -> Data:
    """An array's columns, once they are given names that need not be those they had."""
    if data.labelled or not data.columns or not isinstance(titles, Items):
        return data
    wanted = [indexing.column_key(title) for title in titles.items if isinstance(title, Const)]
    held = {name: cells for name, cells in data.columns.items() if cells is not DROPPED}
    if data.cells is not NOTHING or held.keys() >= set(wanted):
        return data
    if len(wanted) == len(held):
        return data.like(NOTHING, dict(zip(wanted, held.values(), strict=True)))
    return indexing.some_columns(data)


def _constructed(call: Invocation, result: Data) -> Data:
    index = call.get(Arg(1, "index"))
    if result.rows and result.rows.loops and not call.run.loops:  # a dict that a loop filled
        result = flattened(result).mapped(Cells.unaligned).on(result.rows.outside_loops())
    if isinstance(index, Data) and index.rows is not None:
        if result.rows is not None:
            result = seen_from(index.bare(), result.bare())
        result.rows, result.grid, result.labelled = index.rows, index.grid, True
    elif result.rows is None and call.subject is not None and not result.columns and not result.cells.marks:
        result.rows, result.cells, result.labelled = (made := unknown()).rows, made.cells, True
    if call.name != "Series" and result.name and not result.columns and not result.name.startswith("#"):
        result = as_frame(result, result.name)
    result.selects = None
    return result


def _renamed(data: Data, mapping: Value | None) -> Data:
    if isinstance(mapping, Const) and isinstance(mapping.value, str):
        data.name = mapping.value
    elif isinstance(mapping, Entries) and data.name is None:
        for old, new in mapping.entries.items():
            if isinstance(old, str) and (old in data.columns or data.cells is not NOTHING):
                cells = data.cells_of(old)
                data.columns[old] = DROPPED
                data.columns[indexing.column_key(new)] = cells
    return data


def row_wise(call: Invocation) -> Value:
    run, name, subject, others = call.run, call.name, call.subject or NONE, call.others
    if others and name in OPERATORS:
        return arithmetic.binary(run, OPERATORS[name], subject, others[0], call.node)
    if others and name in COMPARISONS:
        return comparing.compare(run, COMPARISONS[name], subject, others[0], call.node)
    data = as_data(subject)
    if name == "assign":
        return _assigned(call, data)
    if name == "insert" and len(call.args) > 2:
        storing.set_columns(run, data, call.args[1], call.args[2], call.node)
        return NONE
    if name in ("where", "mask", "select") and others:
        if call.receiver is None:
            values = others[0].items if name == "select" and isinstance(others[0], Items) else others
            return indexing.where(run, data, values, call.node)
        return indexing.where(run, as_data(others[0]), [data, *others[1:]], call.node)
    known = as_data(others[1]) if name == "interp" and len(others) > 1 else Data()
    if known.rows and known.rows.kind is Kind.FILTER and known.rows.parent:  # gaps are filled from both sides
        return Data(known.rows.parent, known.flat).marked([call.ahead(Cause.BACKFILL, inf, known.rows.parent)])
    if name == "isin" and others:
        return _membership(call, data, others[0])
    if name in ("between", "is_between") and len(others) > 1:
        low = comparing.compare(run, ast.GtE, data, others[0], call.node)
        high = comparing.compare(run, ast.LtE, data, others[1], call.node)
        return arithmetic.binary(run, ast.BitAnd, low, high, call.node)
    result = data.copy()
    varying = False
    for other in others:
        if not isinstance(other, Const):
            operand = as_data(other)
            varying = varying or operand.rows is not None
            result = combine(result, operand if isinstance(other, Data) or data.name is None else flattened(operand))
    if name in ("round", "floor", "ceil", "rint"):
        result.number = data.number
    return _yielding(call, result, None if varying else data)


def _yielding(call: Invocation, result: Data, alone: Data | None) -> Data:
    if result.rows is None:
        return result
    if call.entry.yields == "signal":
        return result.mapped(lambda c: (c.without(Stake) if c.role is Role.PROFIT else c).meaning(Role.SIGNAL))
    if call.entry.yields == "magnitude":
        return result.mapped(
            lambda c: (c.without(Stake) if c.role is Role.PROFIT else c).meaning(
                Role.LOSS if c.role in (Role.ERROR, Role.LOSS) else Role.NONE
            )
        )
    if alone is not None and not alone.columns:
        role = alone.cells.role
        if role is Role.TIME and call.name in (
            "floor",
            "normalize",
            "strftime",
            "to_period",
            "truncate",
            "date",
            "year",
        ):
            role = Role.PERIOD
        elif role is Role.TIME and call.name in names.CALENDAR:
            role = Role.CALENDAR
        result.cells = result.cells._replace(role=role, base=alone.cells.base)
    elif alone is None:
        return result.mapped(lambda cells: cells.meaning(Role.NONE) if cells.role is Role.LEVEL else cells)
    return result


def _membership(call: Invocation, data: Data, members: Value) -> Data:
    wanted = as_data(members)
    result = data.like(data.flat.marked(*wanted.flat.marks).meaning(Role.SIGNAL))
    rows = wanted.rows
    result = result.marked(last_day(call, wanted))
    if wanted.selects == () and rows is not None and rows.parent is data.rows:
        result.selects = (rows.step,)
    else:
        result.selects = (Step(Kind.FILTER, members),)
    return result


def last_day(call: Invocation, data: Data) -> list[Ahead]:
    """Entities that are read off the last day of a panel are those that survived."""
    rows = data.rows
    if rows and rows.parent and rows.step == Step(Kind.FILTER, ("time", call.run.symbol(("max", rows.parent)))):
        return [Ahead(Cause.SURVIVORSHIP, "the last day's entities", rows.place or call.place, inf, rows.parent)]
    return []


def _assigned(call: Invocation, data: Data) -> Data:
    result = data.copy()
    for name, value in call.kwargs.items():
        if not isinstance(value, Data | Const | Items):
            value = call.run.call(value, [result], {}, call.node)
        storing.set_columns(call.run, result, Const(name), value, _keyword_node(call.node, name))
    return result


def _keyword_node(node: ast.expr, name: str) -> ast.expr:
    return next((each.value for each in getattr(node, "keywords", ()) if each.arg == name), node)


def mix_columns(call: Invocation) -> Value:
    return flattened(as_data(call.subject)).copy()


def reshape(call: Invocation) -> Value:
    data, name = as_data(call.subject), call.name
    rows = data.rows
    if name in ("split", "array_split") and rows and isinstance(cuts := call.get(Arg(1)), Items) and cuts.exact:
        edges: list[Value | None] = [None, *cuts.items, None]
        spans = map(Slice, edges, edges[1:])
        return Items(indexing.pick_rows(call.run, data, span, "iloc", call.node) for span in spans)
    if name in ("pivot", "pivot_table") and rows:
        if is_time(data, call.kwargs.get("index")):
            rows.mark_timed()
        elif name == "pivot_table" and not rows.timed:
            return Data(None, data.flat.unaligned().marked(call.learned(Cause.STATISTIC, data, "pivot_table()")))
        values = call.kwargs.get("values")
        result = indexing.pick_columns(data, values) if isinstance(values, Const) else indexing.some_columns(data)
        result.name, result.labelled, result.grid = None, True, object()
        return result
    if name == "sliding_window_view" and rows:
        rows.mark_timed()
        size = call.run.number(call.get(Arg(1, "window_shape")) or Const(1))
        return data.on(rows.slice(size.moved(-1), None)).mapped(Cells.unaligned)
    if name == "repeat" and data.selects == ():
        repeated = Data()
        repeated.selects = (Step(Kind.COPIES, call.blame()),)
        return repeated
    result = data.copy()
    if name in ("repeat", "tile", "explode", "melt", "stack", "unstack", "pad", "split", "array_split", "unfold"):
        result = flattened(result).marked(marks_of(call.others))
        result.grid = object()
        if name in ("split", "array_split") and rows:
            result.rows = rows.opaque()
    return result


def product(call: Invocation) -> Value:
    operands = [call.subject or NONE, *call.others, NONE]
    return arithmetic.binary(call.run, ast.MatMult, operands[0], operands[1], call.node)


def categories(call: Invocation) -> Value:
    data = as_data(call.subject)
    if call.name in ("unique", "nunique", "n_unique"):
        if call.name == "unique" and data.cells.role in (Role.TIME, Role.PERIOD):
            return data.on(Rows()).bare()
        return Data().marked(last_day(call, data))
    result = data.copy()
    return Items([result, Data()]) if call.name == "factorize" else result


def meta(call: Invocation) -> Value:
    subject = call.subject
    if not isinstance(subject, Data) or not call.name.startswith(("is", "not", "dup")):
        return Data()
    result = subject.like(NOTHING)
    if subject.name:
        result.selects = (Step(Kind.FILTER, ("missing", subject.name), side="not" not in call.name),)
    return result
