"""Library calls that keep, drop, sample or reorder rows and columns."""

import ast
import re
from math import inf

from knowable.behaviour import Arg
from knowable.flows import Cause
from knowable.static import arithmetic, comparing, decisions, indexing, names
from knowable.static.cells import NOTHING, Role
from knowable.static.combining import as_data, marks_of
from knowable.static.moving import COMPARISONS, is_time
from knowable.static.rows import Kind, Rows, Step
from knowable.static.run import Invocation
from knowable.static.values import NONE, Const, Data, Items, Slice, Value, constant

QUERY = re.compile(r"""\s*(\w+)\s*([<>]=?|[=!]=)\s*(@\w+|-?\d{1,15}(?:\.\d+)?|'[^']*'|"[^"]*")\s*""")


QUERY_OPERATORS = dict(zip((">", ">=", "<", "<=", "==", "!="), COMPARISONS.values(), strict=False))


def select(call: Invocation) -> Value:
    data, name, run = as_data(call.subject), call.name, call.run
    first = call.others[0] if call.others else None
    if name == "drop":
        return _dropped(call, data)
    if name == "get" and data.rows and data.rows.root.bar_by_bar:  # the bars that end at an offset from the present
        return indexing.pick_rows(run, data, call.get(Arg(0, "ago", 0)) or NONE, "iloc", call.node)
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
        ranked = data.mapped(decisions.chosen) if name in ("sort_values", "sort", "nlargest", "nsmallest") else data
        return ranked.marked(marks_of(call.others)).copy()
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
    return comparing.compare(call.run, QUERY_OPERATORS[op], data.column(name), value, call.node)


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
        return Slice(comparing.negate(call.run, ast.USub, count, call.node), None)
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
        drawn = Kind.COPIES if call.option("replace", 2, True) is True else Kind.SIDE
        picks.selects = (Step(Kind.SHUFFLED if call.name == "permutation" else drawn, blame),)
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
