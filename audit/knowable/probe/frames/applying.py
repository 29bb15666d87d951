"""pandas calling a function: the user's own, or one of a library's."""

from __future__ import annotations

import copy
import functools
import itertools
from typing import Any, Callable

import pandas as pd

from .. import array_calls, containers, shadows
from .. import lanes as L
from ..array_calls.applying import extra_places
from ..calls import Call, is_users, package_of, spec_of
from ..lanes import BLANK, Lanes
from ..shadows import NOT_HANDLED, Entry
from . import aggregates, building, cellwise, iterating, sequences, summaries
from .table import LABELLED, Table, columns_for, keep, shadowed, stored, table_of

Feed = Callable[["tuple[Any, ...]"], "list[Any]"]


def is_traced(function: Any) -> bool:
    return is_users(function.func if isinstance(function, functools.partial) else function)


def named(function: Any) -> tuple[str, Any]:
    """The name and table entry of a function that was passed by name, or from a library."""
    name = aggregates.name_of(function)
    owners = ("pandas.Frame", package_of(function), "numpy", "scipy")
    spec = None if is_traced(function) else next(filter(None, (spec_of(f"{o}.{name}") for o in owners)), None)
    if spec is not None:
        spec = copy.copy(spec)
        spec.data = None
    return name, spec


def returned(call: Call) -> Lanes:
    """What the functions knew besides their arguments, where those were not traced."""
    read = shadows.merge(map(shadows.summary, call.returns or ()))
    return L.influence(read) if read else BLANK


def per_result(returns: list[Entry]) -> Lanes:
    return L.from_scalars([shadows.summary(entry) or BLANK for entry in returns])


def apply(call: Call) -> Any:
    (frame, place), function = call.data, call.arguments[0] if call.arguments else (None, None)
    table, call.returns = table_of(frame, place), []
    if table is None and not is_traced(function[0]) and not shadows.summary(function):
        yield
        return None
    table = table or shadowed(frame)
    across = frame.ndim > 1 and call.field("axis")[0] in (1, "columns")
    by_cell = call.name in ("map", "applymap") or (frame.ndim == 1 and call.name != "pipe")
    if is_traced(function[0]):
        call.feed = _whole_feeder(call, table) if call.name == "pipe" else _feeder(call, table, across, by_cell)
    yield
    if isinstance(function[0], (dict, pd.Series)) and call.name == "map":
        return keep(call.result, table.holding([L.combine(table.columns[0], _looked_up(function, frame))]))
    if call.feed is None:
        return _library_function(call, table, function[0], across, by_cell)
    return _users_function(call, table, across, by_cell)


def _library_function(call: Call, table: Table, function: Any, across: bool, by_cell: bool) -> Any:
    frame, result, extra = call.data[0], call.result, returned(call)
    name, spec = named(function)
    if across:
        return keep(result, table.holding([L.combine_all([*table.columns, extra])]))
    keeps_rows = getattr(result, "index", None) is not None and result.index.equals(getattr(frame, "index", frame))
    if isinstance(function, (dict, list)) and keeps_rows:
        return _each_own_function(call, table, function, extra)
    is_each_cell = by_cell and not isinstance(function, (str, list)) and call.name not in ("agg", "aggregate")
    if (is_each_cell and not (spec and call.name == "transform")) or (spec and spec.does in ("row_wise", "copy")):
        if not isinstance(result, LABELLED):
            return shadows.attach(result, table.as_array())
        operator = (spec and spec.does == "row_wise" and spec.yields) or "other"
        return cellwise.operate(call.site, operator, [call.data, (0, None if extra is BLANK else extra)], result)
    if spec is None and (keeps_rows or call.name == "pipe"):
        return NOT_HANDLED
    call.spec, call.name, call.positional = spec or spec_of("pandas.Frame.std"), name or call.name, call.positional[1:]
    call.keywords.pop("func", None)
    if call.spec.does in sequences.HANDLERS and call.spec.axis is not None:
        return sequences.HANDLERS[call.spec.does](call)
    if call.spec.does == "prefix":
        return array_calls.along.prefix(call)
    if call.spec.does == "whole":
        return summaries.whole(call)
    return summaries.reduce(call) if call.spec.does in ("reduce", "categories") else NOT_HANDLED


def _each_own_function(call: Call, table: Table, functions: Any, extra: Lanes) -> Any:
    """`transform({"x": "cumsum", "y": "abs"})`, followed where no function reads later rows."""
    specs = [named(function)[1] for function in (functions.values() if isinstance(functions, dict) else functions)]
    if not all(spec and spec.does in ("row_wise", "copy", "prefix", "shift") for spec in specs):
        return NOT_HANDLED
    sources = columns_for(call.result, call.data[0], table)
    return keep(call.result, table.holding([L.combine(L.running(lanes), extra) for lanes in sources]))


def _users_function(call: Call, table: Table, across: bool, by_cell: bool) -> Any:
    frame, result, returns = call.data[0], call.result, call.returns or []
    if call.name == "pipe" or (returns and returns[-1][0] is result and isinstance(result, LABELLED)):
        return returns[-1][1] if returns else None
    if not len(frame):
        return keep(result, table.copy())
    if by_cell and not isinstance(result, LABELLED):
        return shadows.attach(result, shadows.summary(returns[-1]))
    if by_cell and len(returns) != frame.size:  # some cells were skipped, so none was given its shadow
        return keep(result, table.influenced(returned(call)))
    if result.ndim > (1 if across else frame.ndim) and (across or by_cell):
        return keep(result, table.holding(building.from_records(call.site, returns[-len(frame) :], result.columns)))
    if across:
        return keep(result, table.holding([per_result(returns[-len(frame) :])]))
    if by_cell:
        made = [per_result(returns[start : start + len(frame)]) for start in range(0, frame.size, len(frame))]
        return keep(result, table.holding([L.combine(own, new) for own, new in zip(table.columns, made)]))
    returns = returns[-len(table.columns) :]
    if result.ndim < frame.ndim:
        return keep(result, Table(BLANK, [per_result(returns)]))
    made = [building.as_column(entry, result.index) for entry in returns]
    return keep(result, table.holding(made) if result.index.equals(frame.index) else Table(BLANK, made))


def _whole_feeder(call: Call, table: Table) -> Feed:
    def feed(values: tuple[Any, ...]) -> list[Any]:
        for value in values:  # pandas 3 passes a shallow copy
            if type(value) is type(call.data[0]) and stored(value) is None and value.shape == call.data[0].shape:
                keep(value, table.copy())
                break
        return extra_places(call, values)

    return feed


def _feeder(call: Call, table: Table, across: bool, by_cell: bool) -> Feed:
    frame, function = call.data[0], call.arguments[0][0]
    position = len(function.args) if isinstance(function, functools.partial) else int(hasattr(function, "__self__"))
    # Categories and skipped gaps break the order of the cells; the function then sees untraced values.
    dtypes = frame.dtypes if frame.ndim > 1 else [frame.dtype]
    in_order = not any(isinstance(dtype, pd.CategoricalDtype) for dtype in dtypes) and not call.kwargs.get("na_action")
    rows, sources = iterating.rows_of(table, len(frame)), itertools.cycle(table.columns)
    cells = itertools.chain.from_iterable(iterating.cells_of(c, len(frame)) for c in table.columns if in_order)

    def feed(values: tuple[Any, ...]) -> list[Any]:
        first, places = values[position], extra_places(call, values)
        if across:
            iterating.attach_row(first, next(rows)[1:])
        elif isinstance(first, pd.DataFrame):
            keep(first, table.copy())
        elif isinstance(first, pd.Series):
            keep(first, Table(table.index, columns_for(first, frame, table)))
        else:
            places[position] = shadows.attach(first, next(cells, None) if by_cell else next(sources))
        return places

    return feed


def _looked_up(mapping: Entry, keys: Any) -> Lanes:
    if isinstance(mapping[0], pd.Series):
        return L.take(shadowed(*mapping).columns[0], mapping[0].index.get_indexer(keys))
    lanes = shadows.stacked(containers.mapping_entries(mapping, with_keys=False))
    return BLANK if lanes is None else L.take(lanes, pd.Index(list(mapping[0]), tupleize_cols=False).get_indexer(keys))
