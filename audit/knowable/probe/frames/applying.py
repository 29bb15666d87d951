"""pandas calling the user's functions, and the user iterating over pandas."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any, Callable

import numpy as np
import pandas as pd

from .. import arithmetic, calls, containers, shadows
from .. import lanes as L
from ..calls import Call, is_users, spec_of
from ..lanes import BLANK, Lanes
from ..shadows import NOT_HANDLED, Entry, Items
from ..streams import Stream
from . import building, groups, joins, summaries
from .table import LABELLED, Table, aligned, columns_for, keep, shadowed, table_of


def cell_by_cell(lanes: Lanes, length: int) -> Callable[[Any], Any]:
    cells = iter(L.scalars(lanes, length))
    return lambda value: shadows.attach(value, next(cells, None))


def items(site: int, value: Any) -> Callable[[Any], Any] | None:
    table = table_of(value)
    return None if table is None or value.ndim > 1 else cell_by_cell(table.columns[0], len(value))


def _rows(table: Table, length: int) -> Any:
    return zip(*(L.scalars(lanes, length) for lanes in [table.index, *table.columns]))


def _attach_row(row: Any, cells: list[Lanes]) -> None:
    shadows.attach(row, L.from_scalars(cells)) if isinstance(row, np.ndarray) else keep(
        row, Table(BLANK, [L.from_scalars(cells)])
    )


def iterate(call: Call) -> Any:
    frame, table = call.data[0], table_of(*call.data)
    if table is None:
        return None
    rows, sources = _rows(table, len(frame)), iter(table.columns)
    skip_index = call.name == "itertuples" and not call.value(0, "index", True)

    def next_place(item: Any) -> Any:
        if frame.ndim > 1 and call.name.endswith("items"):
            return keep(item[1], Table(table.index, [next(sources)]))
        label, *cells = next(rows)
        if call.name == "iterrows":
            _attach_row(item[1], cells)
            return Items([label, None])
        return Items(cells if skip_index else [label, *cells])

    return Stream(next_place, [call.data])


def _as_named(call: Call, function: Any) -> Any:
    """The table's entry for a function that was passed by name, or as numpy's."""
    name = function if isinstance(function, str) else getattr(function, "__name__", "")
    name = {"amax": "max", "amin": "min", "len": "size"}.get(name, name)
    spec = spec_of(f"pandas.Frame.{name}") or spec_of(f"numpy.{name}") or spec_of(f"builtins.{name}")
    return SimpleNamespace(name=name, spec=spec)


def _returned(call: Call) -> Lanes:
    return L.influence(shadows.merge(map(shadows.summary, call.returns or ())) or BLANK)


def apply(call: Call) -> Any:
    (frame, place), function = call.data, call.arguments[0] if call.arguments else (None, None)
    table, call.returns = table_of(frame, place), []
    across = frame.ndim > 1 and call.field("axis")[0] in (1, "columns")
    by_cell = frame.ndim == 1 or call.name in ("map", "applymap")
    if call.name == "pipe" or table is None:
        yield
        return NOT_HANDLED
    if is_users(function[0]):
        call.feed = _feeder(call, frame, table, across, by_cell)
    yield
    result, returns = call.result, call.returns
    if isinstance(function[0], (dict, pd.Series)) and call.name == "map":
        return keep(result, table.holding([L.combine(table.columns[0], _looked_up(function, frame))]))
    if not is_users(function[0]):
        named = _as_named(call, function[0])
        if across:
            return keep(result, table.holding([L.combine_all(table.columns)]))
        elementwise = by_cell and call.name not in ("agg", "aggregate", "transform")
        if elementwise or (named.spec and named.spec.does in ("row_wise", "copy")):
            return shadows.attach(result, L.combine(table.as_array(), _returned(call)))
        if getattr(result, "shape", None) == frame.shape:
            return NOT_HANDLED
        call.spec, call.name, call.positional = named.spec or spec_of("pandas.Frame.std"), named.name, []
        return summaries.reduce(call)
    if by_cell and not (returns and isinstance(returns[-1][0], pd.Series) and call.name != "apply"):
        if frame.ndim > 1 or len(returns) != len(frame):
            return keep(
                result,
                table.each(lambda lanes: lanes)
                if frame.ndim > 1 and not call.feed
                else table.influenced(_returned(call)),
            )
        return keep(result, table.holding([L.combine(table.columns[0], _per_result(returns))]))
    if across and result.ndim > 1:
        return keep(result, table.holding(building.from_records(call.site, returns[-len(frame) :], result.columns)))
    if across:
        return keep(result, table.holding([_per_result(returns[-len(frame) :])]))
    returns = returns[-len(table.columns) :]
    if result.ndim == frame.ndim:
        made = [building.as_column(entry, result.index) for entry in returns]
        return keep(result, table.holding(made) if result.index.equals(frame.index) else Table(BLANK, made))
    return keep(result, Table(BLANK, [_per_result(returns)]))


def _per_result(returns: list[Entry]) -> Lanes:
    return L.from_scalars([shadows.summary(entry) or BLANK for entry in returns])


def _feeder(
    call: Call, frame: Any, table: Table, across: bool, by_cell: bool
) -> Callable[[tuple[Any, ...]], list[Any]] | None:
    if by_cell and frame.ndim > 1:
        return None
    # Categories and skipped gaps break the order of the cells; the function then sees untraced values.
    in_order = not isinstance(getattr(frame, "dtype", None), pd.CategoricalDtype) and not call.kwargs.get("na_action")
    rows = _rows(table, len(frame)) if across or (by_cell and in_order) else iter(())

    def feed(values: tuple[Any, ...]) -> list[Any]:
        position = int(hasattr(call.args[0] if call.args else None, "__self__"))
        first, place = values[position], None
        if isinstance(first, pd.Series) and not across:
            keep(first, Table(table.index, columns_for(first, frame, table)))
        elif (row := next(rows, None)) is not None:
            place = _attach_row(first, row[1:]) if across else shadows.attach(first, row[1])
        return [place if number == position else calls.remembered(value) for number, value in enumerate(values)]

    return feed


def _looked_up(mapping: Entry, keys: Any) -> Lanes:
    if isinstance(mapping[0], pd.Series):
        return L.take(shadowed(*mapping).columns[0], mapping[0].index.get_indexer(keys))
    lanes = shadows.stacked(containers.mapping_entries(mapping, with_keys=False))
    return BLANK if lanes is None else L.take(lanes, pd.Index(list(mapping[0]), tupleize_cols=False).get_indexer(keys))


def apply_to_groups(call: Call) -> Any:
    view, function = groups.view_of(call.receiver[0]), call.arguments[0][0] if call.arguments else None
    assert view is not None
    call.returns, seen = [], []
    follows = is_users(function) and view.window is None and call.name in ("apply", "transform")
    if follows:
        next_rows = groups.rows_of_groups(view)

        def feed(values: tuple[Any, ...]) -> list[Any]:
            group = next(value for value in values if isinstance(value, LABELLED))
            seen.append(
                (next_rows(group), group.ndim == 1 and view.selected is None and view.frame.ndim > 1 and group.name)
            )
            groups.attach_group(view, group, seen[-1][0])
            return [calls.remembered(value) for value in values]

        call.feed = feed
    yield
    if call.name == "pipe":
        return NOT_HANDLED
    named = _as_named(call, function)
    yields = named.spec and named.spec.yields
    if view.window is not None:
        return groups.over_windows(call, view, _returned(call))
    if follows and len(seen) == len(call.returns):
        return _from_groups(call, view, seen)
    if call.name != "transform" and not (call.name == "apply" and len(call.result) == len(view.frame)):
        return groups.aggregate(call, view, named.name if named.spec else call.name, yields, _returned(call))
    if named.spec is None:
        return NOT_HANDLED
    if named.spec.does in ("reduce", "categories") or named.name in ("first", "last"):
        return groups.broadcast(call, view, named.name, yields)
    call.spec, call.name, call.positional = named.spec, named.name, call.positional[1:]
    return groups.follow(call, view)


def _from_groups(call: Call, view: groups.View, seen: list[tuple[Any, Any]]) -> Any:
    """Put together what the user's function returned for each group."""
    result, frame, table = call.result, view.frame, view.table
    latest = {
        (int(rows[0]), label): (rows, entry) for (rows, label), entry in zip(seen, call.returns or ()) if len(rows)
    }
    same_rows = all(getattr(entry[0], "shape", ())[:1] == rows.shape for rows, entry in latest.values())
    if call.name == "transform" or (same_rows and result.index.equals(frame.index)):
        made = [BLANK] * (result.shape[1] if result.ndim > 1 else 1)
        for (_, label), (rows, (value, place)) in latest.items():
            index = frame.index[rows]
            if isinstance(value, pd.DataFrame):
                new = dict(enumerate(columns_for(result, value, aligned(value, place, index))))
            elif result.ndim > 1 and label is False:
                new = dict(
                    enumerate(
                        map(
                            arithmetic.as_parameter,
                            L.scalars(building.as_column((value, place), result.columns), len(made)),
                        )
                    )
                )
            else:
                own = value.index if isinstance(value, pd.Series) and call.name == "transform" else index
                new = {result.columns.get_loc(label) if result.ndim > 1 else 0: building.as_column((value, place), own)}
            for number, lanes in new.items():
                L.written(made, number, (len(frame),), rows, BLANK[:2] + lanes[2:])
        return keep(result, table.holding(made))
    pieces = [entry for _, entry in latest.values() if entry[0] is not None]
    if all(isinstance(value, (pd.Series, pd.DataFrame)) and value.ndim == result.ndim for value, _ in pieces):
        return (
            keep(result, joins.end_to_end(result, pieces))
            if sum(len(v) for v, _ in pieces) == len(result)
            else NOT_HANDLED
        )
    if len(pieces) != len(result):
        return groups.aggregate(call, view, call.name, None)
    made = building.from_records(call.site, pieces, result.columns) if result.ndim > 1 else [_per_result(pieces)]
    return building.relabelled(result, Table(BLANK, made))
