"""Making tables: from sources, arrays, lists and each other, and giving them a new index."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from .. import arithmetic, arrays, columns, containers, retiming, shadows, sources, streams
from .. import lanes as L
from ..calls import Call
from ..lanes import BLANK, IDENTITY, MARK, ROW, Lanes
from ..shadows import Entry, lanes_of
from ..ticks import FIRST_DATE, NEVER
from . import iterating
from .table import (
    LABELLED,
    Table,
    aligned,
    column_numbers,
    index_lanes,
    keep,
    label_rows,
    named_columns,
    stored,
    table_of,
    times_in,
)


def as_source(value: Any) -> sources.Loaded | None:
    if isinstance(value, pd.Index):
        return None
    frame = value.to_frame() if value.ndim == 1 else value
    index = frame.index
    levels = [] if isinstance(index, pd.RangeIndex) else [index.get_level_values(n) for n in range(index.nlevels)]
    names = [" ".join(map(str, label)) if isinstance(label, tuple) else str(label) for label in frame.columns]

    def values(number: int) -> Any:
        column = frame.iloc[:, number] if number < len(names) else levels[number - len(names)]
        times = times_in(column)
        if times is not None or (isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"):
            return np.asarray(column) if times is None else times
        return column.array

    def attach(index_lanes: Lanes, lanes: list[Lanes]) -> None:
        keep(value, Table(index_lanes, lanes))

    level_names = [str(level.name or "index") for level in levels]
    return sources.Loaded(names, level_names, len(frame), values, pd.factorize, attach)


def split_columns(lanes: Lanes, shape: tuple[int, ...]) -> list[Lanes]:
    lanes = arrays.fitted_to(lanes, shape)
    if len(shape) == 1:
        return [L.moved(lanes, lambda lane: lane[0] if lane.size == 1 else lane)]

    def column(lane: Any, number: int) -> Any:
        part = lane[:, number if lane.shape[1] > 1 else 0]
        return part[0] if len(part) == 1 else part

    shared = {id(lane): column(lane, 0) for lane in lanes if type(lane) is not int and lane.shape[1] == 1}
    return [
        L.moved(lanes, lambda lane, n=n: shared[id(lane)] if id(lane) in shared else column(lane, n))  # type: ignore[misc]
        for n in range(shape[1])
    ]


def attach(value: Any, lanes: Lanes) -> None:
    """A library's result: its rows are those of its cells, whatever its index says."""
    found = split_columns(lanes, value.shape)
    rows = found[0] if found and all(each[ROW] is found[0][ROW] for each in found) else BLANK
    keep(value, Table((rows[ROW], rows[IDENTITY], *BLANK[2:]), found))


def _rows_of(value: Any, given: list[Entry], index: Any, own: Any) -> Lanes:
    """What the rows of a new table stand for: its index, or else the tables that it was made from."""
    if (given_index := stored(index)) is not None and len(index) == len(value):
        return given_index.index
    tables = [aligned(v, None, value.index).index for v, _ in given if isinstance(v, (pd.Series, pd.DataFrame))]
    rows = L.combine_all(tables)
    return rows if L.top(rows[ROW]) != NEVER else index_lanes(value.index, own)


def as_column(entry: Entry, index: Any) -> Lanes:
    """The shadow of a value that becomes a column with this index."""
    value, place = entry
    if isinstance(value, (pd.Series, pd.DataFrame)):
        return L.combine_all(aligned(value, place, index).columns)
    if isinstance(value, dict):
        held = dict(zip(value, containers.mapping_entries(entry, with_keys=False)))
        return shadows.stacked([held.get(label, (None, None)) for label in index]) or BLANK
    lanes = lanes_of(entry)
    if lanes is None:
        return BLANK
    return split_columns(lanes, (len(index),))[0] if shadows.shape_of(value) else arithmetic.as_parameter(lanes)


def _construct(call: Call) -> Any:
    result, (data, place) = call.result, call.entry(0, "data")
    given, labels = [(data, place)], result.columns if result.ndim > 1 else None
    if isinstance(data, dict) and labels is not None:
        given = containers.mapping_entries((data, place), with_keys=False)
        if call.kwargs.get("orient") == "index":
            found = from_records(call.site, given, labels)
        else:
            by_label = dict(zip(data, given))
            found = [as_column(by_label.get(label, (None, None)), result.index) for label in labels]
    elif isinstance(data, pd.DataFrame):
        table = aligned(data, place, result.index)
        found = [table.columns[n] if n >= 0 else BLANK for n in column_numbers(data.columns, labels)]
    elif labels is None or isinstance(data, pd.Series):
        found = [as_column(given[0], result.index)] * (1 if labels is None else len(labels))
    elif isinstance(data, (list, tuple)) and data and isinstance(data[0], (dict, pd.Series)):
        found, given = from_records(call.site, streams.entries_of(call.site, given[0]), labels), []
    else:
        lanes = lanes_of(given[0]) or BLANK
        flat = len(shadows.shape_of(data)) == 1
        found = split_columns(arrays.by_row(lanes, 2) if flat else lanes, result.shape)
    index = call.value(1, "index")
    if not any(np.any(lanes[MARK]) for lanes in found) and stored(index) is None:
        return sources.adopt(call.site, result, call)
    own = L.combine_all(found)
    rows = _rows_of(result, given, index, own[ROW])
    if NEVER != L.top(own[ROW]) < FIRST_DATE <= L.top(rows[ROW]):
        rows = L.edit(rows, row=own[ROW], identity=own[IDENTITY])
    table = Table(rows, []).holding(found)
    keep(result, table)
    return adopt_clock(result, table, [result.index, *(result.iloc[:, n] for n in _date_columns(result))])


def _date_columns(frame: Any) -> list[int]:
    return [n for n, dtype in enumerate(frame.dtypes) if dtype.kind == "M"] if frame.ndim > 1 else []


def from_records(site: int, records: list[Entry], labels: Any) -> list[Lanes]:
    rows = []
    for record in records:
        value = record[0]
        if isinstance(value, dict):
            rows.append(dict(zip(value, containers.mapping_entries(record, with_keys=False))))
        else:
            cells = streams.entries_of(site, record) if shadows.shape_of(value) else [record]
            rows.append(dict(zip(value.index if isinstance(value, pd.Series) else labels, cells)))
    return [
        L.from_scalars([shadows.summary(row.get(label, (None, None))) or BLANK for row in rows]) for label in labels
    ]


def adopt_clock(value: Any, table: Table, candidates: list[Any]) -> None:
    """A table that had only its row order has been given dates, so they become its clock."""
    rows = table.index[ROW] if L.top(table.index[ROW]) != NEVER else L.combine_all(table.columns)[ROW]
    if type(rows) is int or not NEVER != L.top(rows) < FIRST_DATE:
        return
    for candidate in candidates:
        dated = label_rows(candidate)
        if dated is not None:
            reclock(table, rows, dated)
            mark = table.mark()
            sources.dated(mark, dated, str(candidate.name or "index"))
            if candidate is value.index:
                columns.note_order(mark)
            return


def reclock(table: Table, old: Any, new: Any) -> None:
    change = retiming.retimer(old, new)
    table.index, table.columns = change(table.index), [change(lanes) for lanes in table.columns]


def relabelled(value: Any, table: Table) -> None:
    """The rows have a new index. A row never moves earlier than what it holds: rounding a date is no peek."""
    keep(value, table)
    index = value if isinstance(value, pd.Index) else value.index
    if index is not value:
        adopt_clock(value, table, [index])
    rows = label_rows(index, table.index[ROW])
    is_dated = L.top(table.index[ROW]) >= FIRST_DATE or table.index is BLANK
    if rows is not None and is_dated and not np.array_equal(rows, table.index[ROW]):
        own = table.index[ROW] if table.index is not BLANK else L.combine_all(table.columns)[ROW]
        table.index = L.edit(table.index, row=L.later(rows, own))
        table.columns = [table.placed(lanes) for lanes in table.columns]


def copy(call: Call) -> Any:
    name, result = call.name, call.result
    if name in ("DataFrame", "Series", "from_dict", "from_records"):
        return _construct(call)
    frame, place = call.data
    table = table_of(frame, place)
    if table is None:
        return shadows.attach(result, lanes_of(call.data))
    if name == "to_dict":
        return iterating.to_dict(call, frame, table)
    if not isinstance(result, LABELLED) or len(result) != len(frame):
        lanes = table.as_array()
        if name in ("squeeze", "to_records"):
            lanes = L.moved(lanes, np.ravel) if name == "squeeze" else L.combine_all(table.columns)
        return shadows.attach(result, lanes)
    table = table.copy()
    if name == "set_index":
        numbers = column_numbers(frame.columns, result.columns)
        for key in named_columns(frame, table, call.value(0, "keys")):
            if columns.only(L.whole_mark(key[MARK]), "clock"):
                columns.note_order(L.whole_mark(key[MARK]))
        table.columns = [table.columns[number] for number in numbers]
    elif name == "reset_index":
        added = (result.shape[1] if result.ndim > 1 else 1) - len(table.columns)
        table.columns = [table.index] * added + table.columns
        table.kept_by = None
    if name in ("set_index", "set_axis", "to_period", "to_timestamp") and not isinstance(result, pd.Index):
        return relabelled(result, table)
    return keep(result, table)
