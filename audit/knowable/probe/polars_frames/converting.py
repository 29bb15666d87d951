"""Cells on their way into polars and out of it: sources, constructors, numpy, pandas and plain Python."""

from __future__ import annotations

from typing import Any, Callable, Iterator

import numpy as np
import polars as pl

from .. import arithmetic, arrays, containers, shadows, sources, streams, ticks
from .. import lanes as L
from ..calls import Call
from ..channel import settings
from ..lanes import BLANK, ROW, Lanes
from ..retiming import retimer
from ..shadows import Entry, Items
from .layouts import is_calendar
from .table import Table, as_frame, is_blank, is_traced, keep, names_in, rows_of, store, table_of


def times_in(values: Any) -> Any:
    """A column's dates as numpy's: by the wall clock for whole days, else in the ledger's zone or UTC."""
    if getattr(values.dtype, "time_zone", None):
        wall = values.dt.replace_time_zone(None).to_numpy()
        if ticks.period_of(wall) >= ticks.DAY:
            return wall
        values = values.dt.convert_time_zone(settings.get("zone") or "UTC").dt.replace_time_zone(None)
    return values.to_numpy()


def _factorize(values: Any) -> tuple[Any, list[Any]]:
    text = (
        values
        if values.dtype == pl.String
        else pl.Series([None if x is None else str(x) for x in values], dtype=pl.String)
    )
    distinct = text.drop_nulls().unique(maintain_order=True)
    return text.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy(), distinct.to_list()


def as_source(value: Any) -> sources.Loaded:
    frame = as_frame(value)

    def values(number: int) -> Any:
        column = frame.to_series(number)
        if column.dtype in (pl.Date, pl.Datetime):
            return times_in(column)
        return column.to_numpy() if column.dtype.is_integer() or column.dtype.is_float() else column

    def attach(rows: Lanes, columns: list[Lanes]) -> None:
        store(value, rows_of(rows), columns)

    return sources.Loaded(frame.columns, [], len(frame), values, _factorize, attach)


def columns_from(lanes: Lanes, shape: tuple[int, ...]) -> list[Lanes]:
    """An array's shadow, column by column. What the columns share stays shared."""
    lanes = arrays.fitted_to(lanes, shape)
    if len(shape) == 1:
        return [L.moved(lanes, lambda lane: lane[0] if lane.size == 1 else lane)]
    shared = {id(lane): lane[:, 0] for lane in lanes if type(lane) is not int and lane.shape[1] == 1}

    def column(number: int) -> Lanes:
        found = L.moved(lanes, lambda lane: shared[id(lane)] if id(lane) in shared else lane[:, number])
        return L.moved(found, lambda lane: lane[0] if lane.size == 1 else lane)

    return [column(number) for number in range(shape[1])]


def attach(value: Any, lanes: Lanes) -> None:
    found = columns_from(lanes, value.shape)
    is_shared = bool(found) and all(each[ROW] is found[0][ROW] for each in found)
    store(value, rows_of(found[0]) if is_shared else BLANK, found)


def _as_column(entry: Entry, length: int) -> Lanes:
    lanes = shadows.lanes_of(entry) or BLANK
    return columns_from(lanes, (length,))[0] if shadows.shape_of(entry[0]) else arithmetic.as_parameter(lanes)


def _from_records(site: int, records: Entry, names: list[str]) -> list[Lanes]:
    rows = []
    for record in streams.entries_of(site, records):
        is_named = isinstance(record[0], dict)
        cells = containers.mapping_entries(record, with_keys=False) if is_named else streams.entries_of(site, record)
        rows.append(dict(zip(record[0] if is_named else names, map(shadows.summary, cells))))
    return [L.from_scalars([row.get(name) or BLANK for row in rows]) for name in names]


def _columns_given(call: Call, data: Entry, result: Any) -> list[Lanes]:
    value, names, length = data[0], names_in(result), len(result)
    if isinstance(value, dict):
        given = dict(zip(value, containers.mapping_entries(data, with_keys=False)))
        entries = [given[name] for name in names] if given.keys() >= set(names) else given.values()
        return [_as_column(entry, length) for entry in entries]
    if hasattr(value, "columns"):
        found = shadows.kind_of(value).parts(value) or [BLANK] * value.shape[1]
        found = [rows_of(found[0])] * (len(names) - len(found)) + found  # pandas' index comes first
        return [L.combine(lanes, L.influence(shadows.flatten(data[1]) or BLANK)) for lanes in found]
    shape = shadows.shape_of(value)
    is_listed = isinstance(result, pl.DataFrame) and isinstance(value, (list, tuple))
    if is_listed and (isinstance(value[0], dict) or (call.kwargs.get("orient") == "row" and len(shape) > 1)):
        return _from_records(call.site, data, names)
    if is_listed and isinstance(value[0], pl.Series):
        return [_as_column(entry, length) for entry in streams.entries_of(call.site, data)]
    if isinstance(result, pl.Series) or len(shape) < 2:
        return [_as_column(data, length)] * len(names)
    by_column = call.kwargs.get("orient") == "col" or not isinstance(value, np.ndarray)
    lanes = shadows.lanes_of(data) or BLANK
    if shape != result.shape or (by_column and shape[0] == shape[1]):
        lanes = L.moved(lanes, np.transpose)
    return columns_from(lanes, result.shape)


def construct(call: Call, result: Any) -> None:
    data = call.entry(0, "data")
    if call.name == "Series" and (isinstance(data[0], str) or data[0] is None):
        data = call.entry(1, "values")
    found = _columns_given(call, data, result) if data[0] is not None and len(result) else []
    if not any(map(is_traced, found)):
        sources.adopt(call.site, result, call)
        return
    timed = [lanes for lanes in found if not is_blank(lanes[ROW])]
    clock = next((lanes for lanes in timed if is_calendar(lanes)), None)
    if clock is None and timed and all(np.array_equal(lanes[ROW], timed[0][ROW]) for lanes in timed):
        clock = timed[0]
    store(result, rows_of(clock or BLANK), found)
    if clock is not None and isinstance(result, pl.DataFrame):
        keep(result, with_dates(table_of(result), result))


def is_undated(table: Table) -> bool:
    return type(table.rows[ROW]) is not int and ticks.NEVER != L.top(table.rows[ROW]) < ticks.FIRST_DATE


def retimed(table: Table, rows: Any) -> Table:
    change = retimer(table.rows[ROW], rows)
    found = {name: change(lanes) for name, lanes in table.columns.items()}
    return Table(change(table.rows), found, table.length, lambda: table.data)


def with_dates(table: Table, new_columns: Any) -> Table:
    """Where a table that had only its row order has been given dates, they become its clock."""
    dates = [column for column in new_columns if column.dtype in (pl.Date, pl.Datetime)] if is_undated(table) else []
    if not dates or dates[0].null_count():
        return table
    rows = ticks.of_stamps(times_in(dates[0]))
    sources.dated(table.mark(), rows, dates[0].name)
    return retimed(table, rows)


def row_place(row: Any, cells: Any) -> Any:
    """Give a tuple or a dict the shadows of its cells."""
    places = [shadows.attach(value, cell) for value, cell in zip(row.values() if isinstance(row, dict) else row, cells)]
    if isinstance(row, dict):
        pairs = zip(row.items(), places)
        return containers.built(
            row, [entry for (key, value), place in pairs for entry in ((key, None), (value, place))]
        )
    return Items(places)


def each_row(table: Table) -> Iterator[Any]:
    return zip(*(L.scalars(lanes, table.length) for lanes in table.columns.values()))


def iterate(call: Call) -> Any:
    table, result = table_of(*call.receiver), call.result
    follow: Callable[[Any], Any]
    if call.name in ("iter_columns", "get_columns"):
        follow = lambda series: store(series, table.rows, [table.columns[series.name]])  # noqa: E731
    elif call.name == "iter_slices":
        size = call.value(0, "n_rows", 10_000)
        starts = iter(range(0, table.length, size))
        follow = lambda part: keep(part, table.take(slice(start := next(starts), start + size)))  # noqa: E731
    else:
        rows = each_row(table)
        follow = lambda row: row_place(row, next(rows))  # noqa: E731
    if isinstance(result, list):
        return containers.built(result, [(item, follow(item)) for item in result])
    return streams.Stream(follow, [call.receiver])


def export(call: Call) -> Any:
    """The same cells in pandas, numpy, torch or plain Python."""
    (value, _), table, result = call.receiver, table_of(*call.receiver), call.result
    found = list(table.columns.values())
    if call.name == "to_pandas":
        from .. import frames

        clock = next((lanes for lanes in found if is_calendar(lanes)), table.rows)
        return frames.keep(result, frames.Table(clock, found))
    if call.name == "to_dict":
        for name, column in result.items():
            shadows.attach(column, table.columns[name])
        return None
    if getattr(getattr(result, "dtype", None), "names", None):
        return shadows.attach(result, L.combine_all(found))
    return shadows.attach(result, found[0] if isinstance(value, pl.Series) else table.as_array())
