"""Library calls that copy, select, reshape and join rows."""

import ast
import re
from itertools import permutations
from math import inf

from knowable.behaviour import Arg
from knowable.flows import Cause
from knowable.static import arithmetic, indexing, names, storing
from knowable.static.cells import DROPPED, NOTHING, Ahead, Cells, Role, Stake, merge, merge_all
from knowable.static.combining import as_data, combine, combine_all, flattened, marks_of, seen_from
from knowable.static.rows import MOST_PARTS, Blame, Kind, Rows, Step, copied, union, within
from knowable.static.run import Invocation
from knowable.static.values import NONE, Const, Data, Entries, Items, Slice, Value, constant, unknown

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

QUERY = re.compile(r"""\s*(\w+)\s*([<>]=?|[=!]=)\s*(@\w+|-?\d{1,15}(?:\.\d+)?|'[^']*'|"[^"]*")\s*""")
QUERY_OPERATORS = dict(zip((">", ">=", "<", "<=", "==", "!="), COMPARISONS.values(), strict=False))


def is_time(data: Data, key: Value | None) -> bool:
    """Whether a key, or any of a list of keys, is the time column."""
    return key_role(data, key) is Role.TIME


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
    if subject is not None and not isinstance(subject, Data | Items | Entries | Const):
        return subject.copy() if hasattr(subject, "copy") else subject
    data = as_data(subject)
    result = data.bare() if name in TO_ARRAY else data.copy()
    result.number, result.selects = data.number, data.selects
    if name in ("DataFrame", "Series", "LazyFrame", "to_frame", "from_dict", "from_records"):
        return _constructed(call, result)
    if name in ("to_datetime", "DatetimeIndex"):
        result.cells = result.cells.meaning(Role.TIME)
    elif name == "to_period" and data.cells.role is Role.TIME:
        result.cells = result.cells.meaning(Role.PERIOD)
    elif name == "set_index" and data.rows and is_time(data, call.get(Arg(0, "keys"))):
        data.rows.mark_timed()
    elif name == "reset_index":
        result.labelled = result.labelled and (data.rows is None or not data.rows.positional)
        if data.name and call.option("drop") is not True:
            result = _as_frame(result, str(call.option("name") or data.name))
    elif name == "rename":
        return _renamed(result, call.kwargs.get("columns") or call.get(Arg(0)))
    elif name in ("to_pandas", "from_pandas"):
        result.polars = name == "from_pandas"
    elif name in TO_ARRAY:
        result.polars = False
    return result


def _as_frame(series: Data, name: str) -> Data:
    frame = series.like(NOTHING, {name: series.cells})
    frame.name = None
    return frame


def _constructed(call: Invocation, result: Data) -> Data:
    index = call.get(Arg(1, "index"))
    if isinstance(index, Data) and index.rows is not None:
        if result.rows is not None:
            result = seen_from(index.bare(), result.bare())
        result.rows, result.grid, result.labelled = index.rows, index.grid, True
    elif result.rows is None and call.subject is not None and not result.columns and not result.cells.marks:
        result.rows, result.cells, result.labelled = (made := unknown()).rows, made.cells, True
    if call.name != "Series" and result.name and not result.columns and not result.name.startswith("#"):
        result = _as_frame(result, result.name)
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
        return arithmetic.compare(run, COMPARISONS[name], subject, others[0], call.node)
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
    if name == "interp" and len(others) > 1 and (known := as_data(others[1])).rows:
        if known.rows.kind is Kind.FILTER and known.rows.parent:
            filled = Data(known.rows.parent, known.flat)
            return filled.marked([call.ahead(Cause.BACKFILL, inf, known.rows.parent)])
    if name == "isin" and others:
        return _membership(call, data, others[0])
    if name in ("between", "is_between") and len(others) > 1:
        low = arithmetic.compare(run, ast.GtE, data, others[0], call.node)
        high = arithmetic.compare(run, ast.LtE, data, others[1], call.node)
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
        return result.mapped(lambda cells: cells.meaning(Role.SIGNAL))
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
    result = result.marked(_last_day(call, wanted))
    if wanted.selects == () and rows is not None and rows.parent is data.rows:
        result.selects = (rows.step,)
    else:
        result.selects = (Step(Kind.FILTER, members),)
    return result


def _last_day(call: Invocation, data: Data) -> list[Ahead]:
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


def select(call: Invocation) -> Value:
    data, name, run = as_data(call.subject), call.name, call.run
    first = call.others[0] if call.others else None
    if name == "drop":
        return _dropped(call, data)
    if name in ("pop", "get", "get_column") and first is not None:
        column = indexing.pick_columns(data, first)
        if name == "pop":
            data.become(indexing.drop_columns(data, first))
        return column
    if name == "filter" and data.view and data.rows:  # whole groups are kept or dropped
        by_entity = data.rows.timed and data.view.key not in (Role.TIME, Role.PERIOD)
        return data.marked([call.ahead(Cause.SURVIVORSHIP, inf, data.rows)] if by_entity else []).copy()
    if name in ("select_dtypes", "delete") or (name == "filter" and not data.polars):
        return indexing.some_columns(data)
    if call.entry.shuffle or name in ("shuffle", "permutation", "choice"):
        return _sampled(call, data)
    rows = data.rows
    if rows is None:
        return data.marked(marks_of(call.others)).copy()
    if name in ("head", "tail", "limit", "slice"):
        return indexing.pick_rows(run, data, _end(call, first), "iloc", call.node)
    if name == "query" and (condition := _query(call, data, first)):
        return indexing.pick_rows(run, data, condition, "loc", call.node)
    if name in ("take", "gather", "filter") and first is not None:
        return indexing.pick_rows(run, data, first, "iloc", call.node)
    if name in ("sort_values", "sort_index", "sort"):
        return _sorted(call, data, rows, first)
    if name in ("reverse", "flip", "flipud", "reversed"):
        return indexing.reversed_rows(data, rows)
    if name == "dropna" and call.option("axis") in (1, "columns"):
        return _complete_columns(call, data, rows)
    result = data.copy()
    result.grid = object()
    if name not in ("dropna", "drop_nulls", "drop_nans", "drop_duplicates", "unique"):
        result.rows = rows.take(Step(Kind.FILTER, result.grid))
    elif name in ("drop_duplicates", "unique") and rows.kind is Kind.COPIES:
        result.rows = rows.parent
    return result


def _query(call: Invocation, data: Data, text: Value | None) -> Value | None:
    """The mask of a query that makes one comparison of a column with a literal or a variable."""
    found = QUERY.fullmatch(str(constant(text)))
    if not found:
        return None
    name, op, bound = found.groups()
    if bound.startswith("@"):
        value = call.run.scope.find(bound[1:]) or Data()
    else:
        value = Const(bound[1:-1] if bound[0] in "'\"" else float(bound))
    return arithmetic.compare(call.run, QUERY_OPERATORS[op], data.column(name), value, call.node)


def _complete_columns(call: Invocation, data: Data, rows: Rows) -> Data:
    """In a table of prices with a column for each entity, these are the entities that last to the end."""
    reads = data.flat.reads
    wide = bool(reads) and not data.columns and all(names.bar_field(column.name) for column in reads)
    if not wide or rows.loops or call.option("how") == "all":
        return data.copy()
    return data.marked([call.ahead(Cause.SURVIVORSHIP, inf, rows, "axis=1")])


def _end(call: Invocation, first: Value | None) -> Slice:
    if call.name == "slice":
        length = call.get(Arg(1, "length"))
        return Slice(first, length and arithmetic.binary(call.run, ast.Add, first or NONE, length, call.node))
    count = first or Const(5)
    if call.name == "tail":
        return Slice(arithmetic.negate(call.run, ast.USub, count, call.node), None)
    return Slice(None, count)


def _sorted(call: Invocation, data: Data, rows: Rows, key: Value | None) -> Data:
    by_time = is_time(data, key) or (call.name == "sort_index" and rows.timed)
    descending = call.option("ascending") is False or call.option("descending") is True
    if by_time:
        rows.mark_timed()
        if descending:
            return data.on(rows.in_order().take(Step(Kind.REVERSED, key=True)))
    if rows.parts and call.name != "sort_index":  # the parts are interleaved, so positions no longer tell them apart
        return data.on(rows.take(Step(Kind.SHUFFLED)))
    return data.on(rows.in_order())


def _dropped(call: Invocation, data: Data) -> Data:
    columns, labels = call.kwargs.get("columns"), call.get(Arg(0, "labels")) or call.kwargs.get("index")
    if data.polars:
        columns = labels if isinstance(labels, Items) else Items(call.args)
    elif columns is None and call.option("axis", 1) in (1, "columns"):
        columns = labels
    if columns is not None:
        return indexing.drop_columns(data, columns)
    gone, rows = as_data(labels), data.rows
    if rows is None:
        return data.copy()
    rest = gone.rows.step.opposite() if gone.rows is not None and gone.rows.parent is rows else None
    result = data.marked(gone.flat.marks).copy()
    if rest is not None and (rest.kind is Kind.SIDE or rest.key in (None, "time")):
        result.rows = rows.take(rest)
    else:
        result.grid = object()
    return result


def _sampled(call: Invocation, data: Data) -> Value:
    blame = call.blame()
    if call.name in ("permutation", "choice") and data.rows is None:
        picks = Data(None, NOTHING.meaning(Role.RANDOM))
        picks.selects = (Step(Kind.SHUFFLED if call.name == "permutation" else Kind.SIDE, blame),)
        return picks
    if call.name == "sample":
        whole = call.option("frac") == 1 or call.option("fraction") == 1
        replace = call.option("replace") is True or call.option("with_replacement") is True
        kind = Kind.COPIES if replace else Kind.SHUFFLED if whole else Kind.SIDE
        share = call.option("frac") or call.option("fraction")
        held_out = kind is Kind.SIDE and isinstance(share, float) and share < 0.5
        result = data.on(data.rows and data.rows.take(Step(kind, blame, side=not held_out)))
        indexing.note_cut(call.run, result, call.node)
        return result
    step = Step(Kind.SHUFFLED, blame)
    results = []
    for value in call.args:
        each = as_data(value)
        result = each.on(each.rows and each.rows.take(step))
        result.selects = (step,) if each.rows is None or each.selects is not None else None
        if not call.entry.shuffle and call.name == "shuffle":
            each.become(result)
        results.append(result)
    return results[0] if len(results) == 1 else Items(results)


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
        values = call.kwargs.get("values")
        result = indexing.pick_columns(data, values) if isinstance(values, Const) else indexing.some_columns(data)
        result.name, result.labelled, result.grid = None, True, object()
        return result
    if name == "sliding_window_view" and rows:
        rows.mark_timed()
        size = call.run.number(call.get(Arg(1, "window_shape")) or Const(1))
        return data.on(rows.slice(size.moved(-1), None)).mapped(Cells.unaligned)
    result = data.copy()
    if name in ("repeat", "tile", "explode", "melt", "stack", "unstack", "pad", "split", "array_split", "unfold"):
        result = flattened(result).marked(marks_of(call.others))
        result.grid = object()
        if name in ("split", "array_split") and rows:
            result.rows = rows.opaque()
    return result


def concat(call: Invocation) -> Value:
    subject, name = call.subject, call.name
    if isinstance(subject, Entries):
        return as_data(subject)
    if (name in ("append", "vstack", "extend") and call.others and not isinstance(subject, Items)) or name == "append":
        pieces = [subject or NONE, *call.others[:1]]
    elif name == "insert":
        pieces = [Items([NONE]), subject or NONE]
    else:
        pieces = subject.items if isinstance(subject, Items) and not subject.stream else [subject or NONE]
    across = name in ("hstack", "column_stack", "dstack") or call.option("how") == "horizontal"
    across = across or (call.receiver is None and name != "insert" and call.option("axis", 1) in (1, -1, "columns"))
    across = across or call.option("dim") in (1, -1)
    parts = [as_data(piece) for piece in pieces]
    if across:
        return side_by_side(parts)
    if name != "insert" and call.option("axis") is ...:
        return combine_all(map(flattened, parts))
    return _moved_up(call, parts) or stacked(pieces, call.blame())


def _moved_up(call: Invocation, parts: list[Data]) -> Data | None:
    """An array that loses its first rows and is padded at the end has been shifted."""
    if len(parts) != 2 or parts[1].rows or parts[0].labelled or not (rows := parts[0].rows) or not rows.positional:
        return None
    lead = rows.start.nominal()
    if not lead or lead < 0 or rows.step.hi or rows.loops or parts[0].flat.marks:
        return None
    result = parts[0].mapped(lambda cells: cells.advanced(lead)).on(rows.base)
    return result.marked([call.ahead(Cause.FORWARD_OFFSET, lead, rows.base)])


def side_by_side(parts: list[Data]) -> Data:
    anchor = combine_all(flattened(part) for part in parts)
    rest, columns = NOTHING, {}
    for part in parts:
        part = seen_from(anchor, part)
        if part.name is not None and part.name not in columns and not part.columns:
            columns[part.name] = part.cells
        else:
            rest = merge(rest, part.cells)
            columns.update({k: v for k, v in part.columns.items() if v is not DROPPED or k not in columns})
    result = anchor.like(rest, columns)
    result.name = None
    return result


def stacked(pieces: list[Value], blame: Blame) -> Data:
    parts = [as_data(piece) for piece in pieces]
    held = [part for part in parts if part.rows is not None]
    if len(held) < 2:
        result = combine_all(parts).copy()
        if held and parts[0].rows is None and not held[0].labelled:
            front = pieces[0] if isinstance(pieces[0], Items) else Items(pieces[:1], exact=isinstance(pieces[0], Const))
            return arithmetic.padded(result, front)
        return result
    all_rows = tuple(part.rows for part in held if part.rows)
    rows = union(all_rows)
    if not copied(rows) and any(_repeats(a, b) for a, b in permutations(held[:MOST_PARTS], 2)):
        rows = rows.take(Step(Kind.COPIES, blame))
    named = dict.fromkeys(name for part in held for name in part.columns)
    columns = {}
    for name in named:
        present = [part.cells_of(name) for part in held if part.columns.get(name) is not DROPPED]
        columns[name] = (
            merge_all(present) if any(p.columns.get(name, DROPPED) is not DROPPED for p in held) else DROPPED
        )
    result = held[0].like(merge_all(part.cells for part in parts), columns)
    result.rows, result.grid = rows, None if rows.parts else held[0].grid
    return result


def _repeats(a: Data, b: Data) -> bool:
    """Whether one part holds rows of another over again, rather than other columns of them."""
    if a.rows is None or b.rows is None or a.in_loop or b.in_loop or not within(a.rows, b.rows):
        return False
    own, other = (frozenset(column for column in part.flat.reads if not column.source.generated) for part in (a, b))
    return bool(own) and own == other and a.rows.kind is not Kind.OPAQUE and (a.rows is b.rows or a.rows.root.real)


def join(call: Invocation) -> Value:
    data, name = as_data(call.subject), call.name
    other = as_data(call.kwargs.get("right") or call.kwargs.get("other") or next(iter(call.others), None))
    if name in ("reindex", "reindex_like", "asfreq", "upsample", "align"):
        return _reindexed(call, data, other)
    other = _as_frame(other, other.name) if other.name and not other.columns else other
    direction = call.option("direction") or call.option("strategy")
    if direction in ("forward", "nearest") and data.rows:
        ahead = Ahead(Cause.FORWARD_JOIN, f"{name}({direction})", call.place, inf, data.rows)
        other = other.marked(frozenset({ahead}))
    if name in ("merge_asof", "join_asof") and data.rows:
        data.rows.mark_timed()
    if data.rows is None or (other.rows and other.rows.root.real and data.rows.kind is Kind.PERIODS):
        data, other = other, data
    keys = [call.kwargs.get(keyword) for keyword in ("on", "left_on", "right_on", "by")]
    listed = [key for each in keys for key in (each.items if isinstance(each, Items) else [each])]
    if any(key_role(data, key) is Role.MOVED for key in listed):
        other = other.mapped(Cells.finished)
    added = {k: v for k, v in other.columns.items() if v is not DROPPED and k not in map(constant, listed)}
    columns = dict(data.columns)
    for column, cells in added.items():
        # Under a name that both sides have, pandas keeps both, with suffixes.
        clash = data.columns.get(column, DROPPED) is not DROPPED or data.name == column
        columns[f"?{column}" if clash else column] = cells
    rest = merge(data.cells, other.cells)
    if other.cells.marks and data.cells.reads:
        rest = data.cells.marked(*other.cells.marks)
    result = data.like(rest, columns)
    result.name = None
    return result


def _reindexed(call: Invocation, data: Data, index: Data) -> Data:
    if "columns" in call.kwargs or call.option("axis") in (1, "columns"):
        return indexing.some_columns(data)
    result = data.copy()
    if index.rows is not None and call.name != "align":
        result.rows, result.grid = index.rows, index.grid
    elif data.rows is not None and data.rows.kind is Kind.PERIODS:
        result.rows = data.rows.parent
    method = call.option("method")
    if method in ("bfill", "backfill", "nearest") and result.rows:
        ahead = Ahead(Cause.BACKFILL, f"{call.name}(method={method!r})", call.place, inf, result.rows)
        result = result.marked(frozenset({ahead}))
    return result


def product(call: Invocation) -> Value:
    operands = [call.subject or NONE, *call.others, NONE]
    return arithmetic.binary(call.run, ast.MatMult, operands[0], operands[1], call.node)


def categories(call: Invocation) -> Value:
    data = as_data(call.subject)
    if call.name in ("unique", "nunique", "n_unique"):
        if call.name == "unique" and data.cells.role in (Role.TIME, Role.PERIOD):
            return data.on(Rows()).bare()
        return Data().marked(_last_day(call, data))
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
