"""Handlers: from a call that the script makes, to the code that follows it."""

from __future__ import annotations

import contextlib
from functools import partial
from types import SimpleNamespace
from typing import Any, Callable, Generator

import polars as pl

from .. import saving, shadows, sources
from ..calls import Call, Handler, replaying
from ..lanes import BLANK
from ..shadows import NOT_HANDLED
from . import access, cellwise, converting, grouping, joins, steps
from .expressions import plain_cells
from .layouts import Context
from .operations import Operand, Operation, is_selection, record_function, trees
from .table import Plan, Table, Unfollowed, has_shadow, keep, lost, plans, rows_of, store, table_of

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
_TAKE_FUNCTIONS = ("map_elements", "map_batches", "rolling_map", "map_groups")
_ROW_WISE = SimpleNamespace(does="row_wise", yields=None)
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
    if not call.is_method:
        return _construct if does == "copy" and call.name != "collect_all" else _function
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
    if call.name == "collect":
        return _collect
    return extend_tree if does in ("group", "period", "window") and call.name != "partition_by" else _on_frame


def _if_traced(handler: Handler) -> Handler:
    return lambda call: handler(call) if has_shadow(call.receiver[0]) or call.receiver[1] else None


def _begin(call: Call, receiver: Operand | None = None) -> Operation:
    if call.name in _TAKE_FUNCTIONS:
        record_function(call)
    return Operation.of(call, receiver)


def _deliver(operation: Operation, result: Any, follow: Callable[[], Table]) -> None:
    """Give a result its shadow: now if it is eager, and when it is collected if it is lazy."""
    if isinstance(result, pl.LazyFrame):
        plans.keep(result, Plan(partial(_explained, operation, follow)))
        return
    operation.result = result.clone()
    try:
        keep(result, follow())
    except Unfollowed as error:
        shadows.attach(result, lost(error.site or operation.site, str(error)))


def _explained(operation: Operation, follow: Callable[[], Table]) -> Table:
    try:
        return follow()
    except Unfollowed as error:
        error.site = error.site or operation.site
        raise


def _stepped(step: Step, operation: Operation) -> Table:
    table = operation.operands[0].table
    result = step(operation, table)
    result.in_any_order |= table.in_any_order
    return result


def _prepare_batches(operation: Operation, follow: Callable[[], Any]) -> None:
    """A function of whole batches runs inside polars, so their shadows must be ready before the call."""
    if any(recorder.takes_batches for recorder in operation.recorders):
        with contextlib.suppress(Unfollowed):
            follow()


def _on_frame(call: Call) -> Steps:
    operation = _begin(call)
    step = _STEPS_BY_NAME.get(call.name) or _STEPS_BY_ROLE.get(call.spec.does)
    if step is not None and isinstance(call.receiver[0], pl.DataFrame):
        _prepare_batches(operation, partial(_stepped, step, operation))
    yield
    if not operation.is_traced:
        return _new_source(call, call.result) if isinstance(call.result, pl.LazyFrame) and call.name == "lazy" else None
    if call.name == "partition_by":
        operation.result = call.result
        return grouping.partition(operation, operation.operands[0].table)
    return NOT_HANDLED if step is None else _deliver(operation, call.result, partial(_stepped, step, operation))


def on_groups(call: Call) -> Steps:
    operation, opener = _begin(call), trees.find(call.receiver[0])
    if opener is not None and call.name == "map_groups" and opener.name == "group_by":
        grouping.show_groups(operation, opener)
    yield
    if opener is None or not operation.is_traced:
        return None
    if call.name == "having":
        return trees.keep(call.result, operation)
    return _deliver(operation, call.result, partial(grouping.aggregate, operation, opener))


def _collect(call: Call) -> Any:
    return _collected(call, Operand(call.site, call.receiver), call.result)


def _collected(call: Call, lazy: Operand, result: Any) -> Any:
    if lazy.plan is None:
        return sources.adopt(call.site, result, call)
    if not isinstance(result, pl.DataFrame):
        return NOT_HANDLED
    return _deliver(Operation(call.site, call.name, call.spec, lazy, []), result, lambda: lazy.table)


def _new_source(call: Call, lazy: Any, fill: Callable[[Any], Any] | None = None) -> None:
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

    _new_source(call, call.result, load)


def _sink(call: Call) -> Any:
    plan = plans.find(call.receiver[0])
    if plan is None:
        return None
    twin = plan.table.data.clone()
    keep(twin, plan.table)
    call.receiver = (twin, call.receiver[1])
    handler = saving.handler_for(call)
    return handler and handler(call)


def _construct(call: Call) -> None:
    if isinstance(call.result, pl.LazyFrame):
        _new_source(call, call.result, partial(converting.construct, call))
    else:
        converting.construct(call, call.result)


def _function(call: Call) -> Any:
    operation, result = Operation.of(call), call.result
    if call.name == "collect_all":
        for lazy, frame in zip(operation.get(0, "lazy_frames").spread(), result):
            _collected(call, lazy, frame)
        return None
    if isinstance(result, (pl.DataFrame, pl.LazyFrame, pl.Series)):
        if call.name != "concat":
            return NOT_HANDLED
        return _deliver(operation, result, partial(joins.concat, operation)) if operation.is_traced else None
    if is_selection(result):
        return shadows.merge(map(shadows.summary, call.arguments))
    return trees.keep(result, operation)


def extend_tree(call: Call) -> Steps:
    operation = _begin(call)
    yield
    if is_selection(call.result):
        return shadows.merge([shadows.flatten(call.receiver[1]), *map(shadows.summary, call.arguments)])
    if type(call.result).__module__.startswith("polars.") and call.result is not call.receiver[0]:
        trees.keep(call.result, operation)
    return None


def in_namespace(call: Call) -> Steps:
    """A method of `.dt`, `.str`, `.name` and the like."""
    space, owner = trees.find(call.receiver[0]).name, trees.find(call.receiver[0]).receiver
    across_rows = call.name in _ACROSS_ROWS.get(space, ("explode",))
    call.spec = _SAME_CELLS if space == "name" else None if across_rows else _ROW_WISE
    operation = Operation.of(call, owner)
    operation.name = f"{space}.{call.name}"
    yield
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
    operation = _begin(call)
    yield
    result = call.result
    if not operation.is_traced or call.name == "n_unique":
        return None
    if call.name == "unique":
        return access.distinct(operation.operands[0].table, result)
    if call.spec.does == "concat":
        return _deliver(operation, result, partial(_stepped, joins.concat, operation))
    if any(isinstance(operand.value, pl.Expr) for operand in operation.arguments):
        return NOT_HANDLED
    return _series_result(operation, result)
