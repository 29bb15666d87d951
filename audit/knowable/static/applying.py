"""Library calls that run the user's function: apply, map, transform, agg and pipe."""

from knowable.behaviour import Arg, Does
from knowable.static import statistics, timing
from knowable.static.cells import NOTHING, Role
from knowable.static.combining import as_data, combine_all, flattened
from knowable.static.indexing import pick_columns
from knowable.static.run import Invocation
from knowable.static.values import Const, Data, Entries, Items, Value

ONE_AT_A_TIME = ("map", "applymap", "map_elements", "apply_along_axis")


def apply(call: Invocation) -> Value:
    data, run = as_data(call.subject), call.run
    function = call.get(Arg(0, "func")) or call.kwargs.get("arg")
    if call.name in ("pipe", "map_batches") and function is not None:
        return run.call(function, [call.subject or data, *call.args[1:]], call.kwargs, call.node)
    view, rows = data.view, data.rows
    if view and view.does is Does.WINDOW:
        return timing.windowed(data, view, "")
    if call.name in ("agg", "aggregate") or function is None:
        return _aggregated(call, data, function)
    if isinstance(function, Data | Entries):  # a lookup table
        lookup = as_data(function).flat
        role = Role.SIGNAL if data.cells.role is Role.SIGNAL else Role.NONE
        lookup = lookup.finished() if data.cells.role is Role.MOVED else lookup
        return flattened(data).like(flattened(data).cells.marked(*lookup.marks).meaning(role))
    if isinstance(function, Const):
        return _named(call, data, str(function.value))
    if rows is None:
        return as_data(run.call(function, [data], {}, call.node)).copy()
    by_row = timing.across_columns(call) or call.name in ONE_AT_A_TIME or (call.name == "apply" and data.name)
    one_moment = view.key is Role.TIME if view else by_row
    piece = data.on(rows.moment() if one_moment else rows)
    extra = call.kwargs.get("args")
    settings = {k: v for k, v in call.kwargs.items() if k not in ("axis", "args", "func", "raw", "include_groups")}
    returned = run.call(function, [piece, *(extra.items if isinstance(extra, Items) else ())], settings, call.node)
    result = as_data(returned).copy()
    if ((view and view.does is Does.PERIOD) or (view and view.key is Role.PERIOD)) and result.rows is None:
        return _named(call, data, "apply")
    if result.rows is None and not one_moment and call.name == "apply":
        return result
    if result.rows is None or result.rows.single:
        result.rows, result.grid = rows, data.grid
    result.labelled, result.name = data.labelled, None if result.columns else data.name
    return result


def _named(call: Invocation, data: Data, name: str) -> Value:
    """`transform("mean")`, and the like."""
    entry = call.run.table.get(f"pandas.Frame.{name}")
    if call.name != "transform":
        return statistics.statistic(call, data, name)
    if name == "first":
        return data.copy()
    if entry is None or entry.does in (Does.REDUCE, Does.SELECT, Does.CATEGORIES):
        summary = data.mapped(lambda cells: cells.unaligned().meaning(Role.NONE))
        return statistics.broadcast(call, summary, data.view, repr(name))
    return call.run.method(data, name, [], {}, call.node)


def _aggregated(call: Invocation, data: Data, function: Value | None) -> Data:
    wanted: dict[str, tuple[Value, Value | None]] = {}
    if isinstance(function, Entries):
        wanted = {key: (Const(key), how) for key, how in function.entries.items() if isinstance(key, str)}
    elif function is None:
        for name, pair in call.kwargs.items():
            if isinstance(pair, Items) and len(pair.items) == 2:
                wanted[name] = (pair.items[0], pair.items[1])
    if not wanted:
        name = str(function.value) if isinstance(function, Const) else "agg"
        return flattened(statistics.statistic(call, data, name, totals=name in ("sum", "mean", "prod")))
    parts = {}
    for name, (column, how) in wanted.items():
        parts[name] = statistics.statistic(
            call, pick_columns(data, column), str(how.value) if isinstance(how, Const) else "agg"
        )
    result = combine_all(parts.values()).like(NOTHING, {name: part.flat for name, part in parts.items()})
    result.name = None
    return result
