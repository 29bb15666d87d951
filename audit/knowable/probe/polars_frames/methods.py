"""Handlers: from a call that the script makes, to the code that follows it."""

from __future__ import annotations

import os
from functools import partial
from types import SimpleNamespace
from typing import Any, Callable, Generator

import polars as pl

from .. import claims, saving, shadows, sources
from ..calls import Call, Handler, replaying
from ..lanes import BLANK
from ..shadows import NOT_HANDLED
from . import access, cellwise, converting, grouping, joins, steps
from .expressions import plain_cells
from .layouts import Context
from .operations import Operand, Operation, is_selection, record_function, rehearsal, trees
from .table import UNREPEATABLE, Plan, Table, Unfollowed, has_shadow, keep, lost, plans, rows_of, store, table_of

Step = Callable[[Operation, Table], Table]
Steps = Generator[None, None, Any]

_STEPS_BY_ROLE: dict[str, Step] = {
    "copy": steps.same_rows,
    "categories": steps.same_rows,
    "row_wise": steps.with_columns,
    "mix_columns": steps.across,
    "select": steps.rows,
    "shift": steps.each_column,
    "fill": steps.each_column,
    "reduce": steps.each_column,
    "concat": joins.concat,
    "join": joins.join,
}
_STEPS_BY_NAME: dict[str, Step] = {
    **dict.fromkeys(["lazy", "clone", "rechunk", "cache", "shrink_to_fit"], lambda _, table: table),
    **dict.fromkeys(["filter", "remove"], steps.filter_rows),
    **dict.fromkeys(["sort", "top_k", "bottom_k"], steps.sort),
    **dict.fromkeys(["drop_nulls", "drop_nans"], steps.complete_rows),
    **dict.fromkeys(["insert_column", "replace_column"], steps.insert_column),
    **dict.fromkeys(["describe", "corr"], steps.summary),
    **dict.fromkeys(["unpivot", "melt"], joins.unpivot),
    "drop": steps.same_rows,
    "unique": steps.distinct_rows,
    "sample": steps.sample,
    "explode": steps.explode,
    "pivot": joins.pivot,
    "transpose": joins.transpose,
    "upsample": joins.upsample,
}
_EXPORTS = ("to_pandas", "to_numpy", "to_torch", "to_list", "to_dict")
_TAKE_FUNCTIONS = ("map_elements", "map_batches", "rolling_map", "map_groups", "rename")
ROW_WISE = SimpleNamespace(does="row_wise", yields=None)
_SAME_CELLS = SimpleNamespace(does="copy")
# The methods of `.dt`, `.str`, `.list` and the like that read more than their own row.
_ACROSS_ROWS = {
    "str": ("join", "concat", "explode"),
    "dt": ("min", "max", "mean", "median"),
    "cat": ("get_categories",),
}


def handler_for(call: Call) -> Handler | None:
    does, owner = call.spec.does, call.receiver[0]
    if does == "load":
        return _scan if call.name.startswith("scan") else sources.handler_for(call)
    if does == "save":
        return _sink if isinstance(owner, pl.LazyFrame) else saving.handler_for(call)
    if call.name in ("collect", "collect_all"):
        return _collect
    if not call.is_method:
        return _construct if does == "copy" else _function
    if call.name == "pipe":
        return None
    if call.name in _EXPORTS:
        return _if_traced(converting.export)
    if call.name in ("item", "row", "get_column", "to_series"):
        return access.by_method
    if does == "iterate" or call.name == "to_dicts":
        return _if_traced(converting.iterate)
    if isinstance(owner, pl.Series):
        return on_series
    if call.name == "partition_by":
        return _if_traced(_partition)
    return extend_tree if does in ("group", "period", "window") else _on_frame


def _if_traced(handler: Handler) -> Handler:
    return lambda call: handler(call) if has_shadow(call.receiver[0]) or call.receiver[1] else None


def _begin(call: Call) -> Operand:
    """The receiver, as it is before a method changes it in place."""
    if call.name in _TAKE_FUNCTIONS:
        record_function(call)
    return Operand(call.site, call.receiver)


def _deliver(operation: Operation, result: Any, follow: Callable[[Operation], Table]) -> None:
    """Give a result its shadow: now if it is eager, and when it is collected if it is lazy."""
    if isinstance(result, pl.LazyFrame):
        plans.keep(result, Plan(partial(_followed, operation, follow), operation.takes_batches))
        return
    operation.result = result.clone()
    try:
        keep(result, follow(operation))
    except Unfollowed as error:
        if str(error) == UNREPEATABLE:  # decisions inside the query were judged in the replay's order
            claims.gap(operation.site, f"this is {error}; sort the rows after a group_by, a join or unique")
        shadows.attach(result, lost(error.site or operation.site, str(error)))


def _followed(operation: Operation, follow: Callable[[Operation], Table]) -> Table:
    try:
        table = follow(operation)
    except Unfollowed as error:
        error.site = error.site or operation.site
        raise
    if rehearsal.is_on and operation.recorders:
        raise Unfollowed("a function that has not run yet")
    return table


def _stepped(step: Step, operation: Operation) -> Table:
    table = operation.operands[0].table
    result = step(operation, table)
    result.in_any_order |= table.in_any_order
    return result


def _follow_call(call: Call, follow: Callable[[Operation], Table], is_eager: bool) -> Steps:
    receiver = _begin(call)
    if is_eager and (early := Operation.of(call, receiver)).takes_batches:
        rehearsal.run(partial(follow, early))
    yield
    operation = Operation.of(call, receiver)  # only now are the items of a generator known
    if operation.is_traced:
        return _deliver(operation, call.result, follow)
    return _new_source(call.result) if call.name == "lazy" else None


def _on_frame(call: Call) -> Steps:
    step = _STEPS_BY_NAME.get(call.name) or _STEPS_BY_ROLE[call.spec.does]
    return (yield from _follow_call(call, partial(_stepped, step), isinstance(call.receiver[0], pl.DataFrame)))


def on_groups(call: Call) -> Steps:
    return (yield from _follow_call(call, grouping.aggregate, "Lazy" not in type(call.receiver[0]).__name__))


def _partition(call: Call) -> None:
    operation = Operation.of(call)
    grouping.partition(operation, operation.operands[0].table, call.result)


def _collect(call: Call) -> Steps:
    given = Operand(call.site, call.receiver if call.is_method else call.entry(0, "lazy_frames")).spread()
    for lazy in given:
        if lazy.plan is not None and lazy.plan.takes_batches:
            rehearsal.run(partial(getattr, lazy, "table"))
    yield
    for lazy, result in zip(given, [call.result] if call.is_method else call.result):
        if lazy.plan is None:
            sources.adopt(call.site, result, call)
        elif isinstance(result, pl.DataFrame):
            _deliver(Operation(call.site, call.name, call.spec, lazy, []), result, _receiver_table)
        else:
            return NOT_HANDLED
    return None


def _receiver_table(operation: Operation) -> Table:
    return operation.operands[0].table


def _new_source(lazy: Any, fill: Callable[[Any], Any] | None = None) -> None:
    """A lazy frame that starts a query has an eager twin, which holds its shadow."""
    with replaying():
        twin = lazy.collect()
    if fill is not None:
        fill(twin)
    plans.keep(lazy, Plan(partial(table_of, twin)))


def _scan(call: Call) -> None:
    def load(twin: Any) -> None:
        call.result = twin
        handler = sources.handler_for(call)
        assert handler is not None
        handler(call)

    _new_source(call.result, load)


def _sink(call: Call) -> None:
    """Only the file shows in what order polars wrote the rows."""
    operation, path = Operation.of(call), call.field("target")[0]
    if operation.is_traced and isinstance(path, (str, os.PathLike)) and os.path.isfile(path):
        options = {"schema": call.receiver[0].collect_schema(), "separator": call.kwargs.get("separator", ",")}
        read = getattr(pl, call.name.replace("sink", "read"))
        written = read(path, **options) if call.name == "sink_csv" else read(path)
        _deliver(operation, written, _receiver_table)
        saving.save(call, (written, None))


def _construct(call: Call) -> None:
    if isinstance(call.result, pl.LazyFrame):
        _new_source(call.result, partial(converting.construct, call))
    else:
        converting.construct(call, call.result)


def _function(call: Call) -> Any:
    operation, result = Operation.of(call), call.result
    if isinstance(result, (pl.DataFrame, pl.LazyFrame, pl.Series)):
        if call.name != "concat":
            return NOT_HANDLED
        return _deliver(operation, result, joins.concat) if operation.is_traced else None
    if is_selection(result):
        return shadows.merge(map(shadows.summary, call.arguments))
    return trees.keep(result, operation)


def extend_tree(call: Call) -> Steps:
    receiver = _begin(call)
    yield
    if is_selection(call.result):
        return shadows.merge([shadows.flatten(call.receiver[1]), *map(shadows.summary, call.arguments)])
    if type(call.result).__module__.startswith("polars.") and call.result is not call.receiver[0]:
        trees.keep(call.result, Operation.of(call, receiver))
    return None


def in_namespace(call: Call) -> Steps:
    """A method of `.dt`, `.str`, `.name` and the like."""
    space, owner = trees.find(call.receiver[0]).name, trees.find(call.receiver[0]).receiver
    across_rows = call.name in _ACROSS_ROWS.get(space, ("explode",))
    call.spec = _SAME_CELLS if space == "name" else None if across_rows else ROW_WISE
    if space == "name":
        record_function(call)
    yield
    operation = Operation.of(call, owner)
    operation.name = f"{space}.{call.name}"
    if isinstance(call.result, pl.Expr):
        return trees.keep(call.result, operation)
    return _series_result(operation, call.result) if operation.is_traced else None


def _series_result(operation: Operation, result: Any) -> Any:
    own = plain_cells(operation.operands[0])
    assert own.layout is not None
    operation.result = result
    try:
        lanes, layout = cellwise.follow(Context(operation, own, own.layout, plain_cells))
        if layout is not None and shadows.shape_of(result)[:1] != (layout.length,):
            raise Unfollowed(operation.label)
    except Unfollowed as error:
        lanes, layout = lost(operation.site, str(error), own.lanes), None
    if isinstance(result, (pl.Series, pl.DataFrame)):
        return store(result, BLANK if layout is None else rows_of(layout.rows), [lanes] * (*result.shape, 1)[1])
    return shadows.attach(result, lanes)


def on_series(call: Call) -> Steps:
    receiver = _begin(call)
    yield
    operation, result = Operation.of(call, receiver), call.result
    if not operation.is_traced or call.name == "n_unique":
        return None
    if call.name == "implode":
        trees.keep(result, operation)  # for `is_in`, which looks inside
    if call.name == "scatter":
        return access.set_item(call.site, call.receiver, call.entry(0, "indices"), call.entry(1, "values"))
    if call.spec.does == "concat":
        return _deliver(operation, result, partial(_stepped, joins.concat))
    if any(isinstance(operand.value, pl.Expr) for operand in operation.arguments):
        return NOT_HANDLED
    return _series_result(operation, result)
