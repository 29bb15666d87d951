"""Library calls that stack tables, set them side by side, or join them."""

from itertools import permutations
from math import inf

from knowable.flows import Cause
from knowable.static import arithmetic, indexing
from knowable.static.cells import DROPPED, NOTHING, Ahead, Cells, Role, merge, merge_all
from knowable.static.combining import as_data, combine_all, flattened, seen_from
from knowable.static.moving import as_frame, key_role
from knowable.static.rows import MOST_PARTS, Blame, Kind, Step, copied, union, within
from knowable.static.run import Invocation
from knowable.static.values import NONE, Const, Data, Entries, Items, Value, constant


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
        elif not part.columns and arithmetic.is_later(part.cells):  # kept apart, as it may well be the label
            columns[f"?{len(columns)}"] = part.cells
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
    other = as_frame(other, other.name) if other.name and not other.columns else other
    direction = call.option("direction") or call.option("strategy")
    if direction in ("forward", "nearest") and data.rows:
        ahead = Ahead(Cause.FORWARD_JOIN, f"{name}({direction})", call.place, inf, data.rows)
        other = other.marked(frozenset({ahead}))
    if name in ("merge_asof", "join_asof") and data.rows:
        data.rows.mark_timed()
    is_coarser = data.rows is not None and (data.rows.kind is Kind.PERIODS or data.rows.summary)
    if data.rows is None or (is_coarser and other.rows and other.rows.root.real):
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
