"""Methods that keep, drop or reorder rows and columns: find where each row came from, and move its shadow."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
import pandas as pd

from .. import columns, fits, shadows
from .. import lanes as L
from ..calls import Call, replaying
from ..lanes import BLANK, MARK, ROW, Lanes
from ..shadows import NOT_HANDLED
from . import cellwise, indexing
from .table import (
    LABELLED,
    Table,
    as_positions,
    columns_for,
    keep,
    named_columns,
    positions_in,
    shadowed,
    stored,
    table_of,
)

_BY_LABEL = ("sort_index", "drop", "truncate", "xs", "first", "last", "between_time", "at_time", "head", "tail", "take")


def _replayed(call: Call, frame: Any) -> Any:
    """The positions of the result's rows, from the same call on numbered rows."""
    kwargs = {name: value for name, value in call.kwargs.items() if name not in ("ignore_index", "columns", "inplace")}
    numbers = np.arange(len(frame))
    if call.name == "query":
        kwargs["local_dict"] = cellwise.users_variables()
    with replaying():
        if isinstance(frame, pd.Index):
            frame = frame.to_series()
        if call.name in (*_BY_LABEL, "filter", "asof"):
            return as_positions(getattr(pd.Series(numbers, index=frame.index), call.name)(*call.args, **kwargs))
        stand_in = frame.copy(deep=False)
        by_level = call.name in ("query", "sort_values") and any(frame.index.names) and frame.ndim > 1
        stand_in = stand_in.set_index(numbers, append=True) if by_level else stand_in.reset_index(drop=True)
        kwargs = copy.deepcopy(kwargs) if call.name == "sample" else kwargs  # it may hold a random generator
        return getattr(stand_in, call.name)(*call.args, **kwargs).index.get_level_values(-1).to_numpy()


def _source_rows(call: Call, frame: Any, result: Any) -> Any:
    old, new = (value if isinstance(value, pd.Index) else value.index for value in (frame, result))
    renumbered = call.kwargs.get("ignore_index") or (call.name == "sort_values" and not old.is_unique)
    if not renumbered and len(old) == len(new) and (old is new or old.equals(new)):
        return None
    if renumbered or old.nlevels != new.nlevels or not old.is_unique:
        return _replayed(call, frame)
    return old.get_indexer(new)


def _with_columns_of(result: Any, frame: Any, table: Table) -> Table:
    if frame.ndim > 1 and frame.columns.nlevels > (result.columns.nlevels if result.ndim > 1 else 1):
        return table.same_rows([L.combine_all(table.columns)])
    return table.same_rows(columns_for(result, frame, table))


def select(call: Call) -> Any:
    (frame, place), result, name = call.data, call.result, call.name
    table = table_of(frame, place)
    if table is None:
        return None
    if name == "get":
        default = call.entry(1, "default")
        return default[1] if result is default[0] else indexing.item(call.site, call.data, call.entry(0, "key"), result)
    if name == "xs" and call.value(1, "axis") in (1, "columns"):
        with replaying():
            numbers = pd.Series(np.arange(frame.shape[1]), index=frame.columns).xs(
                call.value(0, "key"), level=call.value(2, "level")
            )
        return keep(result, Table(table.index, [table.columns[n] for n in np.atleast_1d(numbers)]))
    if name in ("xs", "asof") and getattr(result, "ndim", 0) < frame.ndim:
        return indexing.item(call.site, call.data, (int(_replayed(call, frame)), None), result, "iloc")
    if not isinstance(result, LABELLED):
        return NOT_HANDLED
    chooser, positions = _chooser(call, frame, table, result), _source_rows(call, frame, result)
    picked, order = _with_columns_of(result, frame, table), table.order if name != "sort_index" else None
    if name == "sort_values":
        order = _order(call, frame, table)
        if order and len(frame) and (type(table.index[ROW]) is int or np.ptp(table.index[ROW]) == 0):
            chooser = L.combine(chooser, order)  # a ranking at one time, or of statistics, is made to be used
    kept_by = (indexing.labels_of(frame), chooser) if name == "query" else None
    if positions is not None:
        picked, chooser = picked.take(positions), chooser if chooser is BLANK else L.take(chooser, positions)
        order = order and L.take(order, positions)
        if name not in ("dropna", "drop_duplicates"):
            picked = picked.through(call.step("order" if "sort" in name else "read"))
        if name in ("sort_values", "sort_index") and _sorts_by_calendar(call, frame):
            indexing.reversed_source(picked, len(frame))
    elif frame.shape != result.shape:
        picked = picked.through(call.step("columns"))
    is_choice = name in ("query", "nlargest", "nsmallest") or (name in ("head", "tail") and table.order)
    picked = indexing.filtered(call.site, picked, chooser, len(result) / max(len(frame), 1) if is_choice else 1)
    picked.order, picked.kept_by = order, kept_by
    return keep(result, picked)


def _sorts_by_calendar(call: Call, frame: Any) -> bool:
    keys = str(call.value(0, "by") if call.name == "sort_values" else frame.index.names).lower()
    descends = call.name == "sort_index" and call.kwargs.get("ascending") is False
    return descends or any(word in keys for word in ("date", "time", "year", "month", "week", "day", "period", "step"))


def _chooser(call: Call, frame: Any, table: Table, result: Any) -> Lanes:
    """What decided which rows were kept, for each row of the original."""
    name, parameters = call.name, call.parameters_read()
    if name == "query":
        return indexing.without_names(frame, table, cellwise.expression_reads(call, frame, table))
    if name == "dropna" and frame.ndim > 1 and result.shape[1] < frame.shape[1]:
        return _survivors(call, frame, table, result)
    if name == "drop" and len(result) < len(frame):
        # The dropped labels say nothing of the rows that stay, but the mask that found them does.
        masks = [found.kept_by for value, _ in call.arguments if (found := stored(value)) and found.kept_by]
        for labels, mask in masks:
            positions = positions_in(labels, indexing.labels_of(frame))
            return mask if positions is None else L.take(mask, positions)
        return BLANK
    if name in ("nlargest", "nsmallest"):
        keys = named_columns(frame, table, call.value(1, "columns")) if frame.ndim > 1 else table.columns
        if not _is_clock(keys[0]):
            return L.combine(parameters, L.influence(fits.statistic(call.site, f"{name}()", keys)))
    if table.order and name in ("head", "tail", "take", "drop_duplicates"):
        return L.combine(parameters, table.order)
    return parameters


def _is_clock(key: Lanes) -> bool:
    return columns.only(L.whole_mark(key[MARK]), "clock")


def _order(call: Call, frame: Any, table: Table) -> Lanes | None:
    """What decided each row's place in a sort. Names, dates and counters decide nothing."""
    by = call.value(0, "by") if frame.ndim > 1 else [None]
    if call.kwargs.get("axis") in (1, "columns"):
        return None
    by = by if isinstance(by, list) else [by]
    keys = named_columns(frame, table, by) if frame.ndim > 1 else table.columns
    measured: list[Lanes] = []
    for label, key in zip(by, keys):
        if _is_clock(key):
            columns.note_order(L.whole_mark(key[MARK]))
            if not measured and label != by[0]:
                return None
        elif type(table.index[ROW]) is int or _is_measured(frame, label):
            measured.append(key)
    if not measured:
        return None
    if not _is_clock(keys[0]) or type(table.index[ROW]) is int:
        return L.influence(fits.statistic(call.site, "sort_values()", measured))
    codes, days = pd.factorize(table.index[ROW])
    ranked = L.take(L.grouped(L.combine_all(measured), codes, len(days)), codes)
    return L.through(L.influence(ranked), call.step("signal"))


def _is_measured(frame: Any, label: Any) -> bool:
    values = frame if frame.ndim == 1 else frame.get(label)
    if getattr(getattr(values, "dtype", None), "kind", "") != "f":
        return False
    return bool((values.iloc[:1000] % 1 > 0).any()) and not L.ascending(values.to_numpy(float, na_value=np.nan))


def _survivors(call: Call, frame: Any, table: Table, result: Any) -> Lanes:
    """Dropping the columns whose history stops early chooses entities by whether they have later data."""
    dropped = frame.drop(columns=result.columns)
    kept = L.combine_all(table.columns)
    is_wide = len({dtype.kind for dtype in frame.dtypes}) == 1 and type(table.index[ROW]) is not int
    if not is_wide or not (dropped.iloc[-3:].isna().all() & dropped.iloc[:3].notna().all()).any():
        return BLANK
    return L.through(L.influence(L.latest(kept)), call.step("filter", cause="survivorship"))


def sample(call: Call) -> Any:
    frame, place = call.receiver
    table = table_of(frame, place)
    positions = None if table is None or call.kwargs.get("axis") in (1, "columns") else _replayed(call, frame)
    yield
    if table is None or positions is None:
        return table and select(call)
    kind = "copies" if call.value(2, "replace") else "shuffle"
    return keep(call.result, table.take(positions).through(call.step(kind)))


def popped(call: Call, before: Any, frame: Any) -> Any:
    table = shadowed(before)
    if frame.ndim > 1:
        keep(frame, Table(table.index, columns_for(frame, before, table)))
    else:
        shadows.attach(frame, L.take(table.columns[0], before.index.get_indexer(frame.index)))
    return indexing.item(call.site, (before, None), call.entry(0, "item"), call.result)
