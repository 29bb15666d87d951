"""Iterating over the rows of a table, and turning them into Python's containers."""

from __future__ import annotations

from typing import Any, Callable, Iterator

import numpy as np

from .. import containers, shadows
from .. import lanes as L
from ..calls import Call
from ..lanes import BLANK, Lanes
from ..shadows import Items
from ..streams import Stream
from .table import Table, keep, table_of

_CHUNK = 4096


def cells_of(lanes: Lanes, length: int) -> Iterator[Lanes]:
    for start in range(0, length, _CHUNK):
        part = L.moved(lanes, lambda lane, at=start: lane[at : at + _CHUNK] if len(lane) > 1 else lane)  # type: ignore[misc]
        yield from L.scalars(part, min(_CHUNK, length - start))


def cell_by_cell(lanes: Lanes, length: int) -> Callable[[Any], Any]:
    cells = cells_of(lanes, length)
    return lambda value: shadows.attach(value, next(cells, None))


def items(site: int, value: Any) -> Callable[[Any], Any] | None:
    table = table_of(value)
    return None if table is None or value.ndim > 1 else cell_by_cell(table.columns[0], len(value))


def rows_of(table: Table, length: int) -> Iterator[tuple[Lanes, ...]]:
    """The label and the cells of each row."""
    return zip(*(cells_of(lanes, length) for lanes in [table.index, *table.columns]))


def attach_row(row: Any, cells: Any) -> None:
    if isinstance(row, np.ndarray):
        shadows.attach(row, L.from_scalars(cells))
    else:
        keep(row, Table(BLANK, [L.from_scalars(cells)]))


def iterate(call: Call) -> Any:
    frame, table = call.data[0], table_of(*call.data)
    if table is None:
        return None
    rows, sources = rows_of(table, len(frame)), iter(table.columns)
    skip_index = call.name == "itertuples" and not call.value(0, "index", True)

    def next_place(item: Any) -> Any:
        if frame.ndim > 1 and call.name.endswith("items"):
            return keep(item[1], Table(table.index, [next(sources)]))
        label, *cells = next(rows)
        if call.name == "iterrows":
            attach_row(item[1], cells)
            return Items([label, None])
        return Items(cells if skip_index else [label, *cells])

    return Stream(next_place, [call.data])


def _attach_values(mapping: Any, cells: Any) -> None:
    pairs = [((key, None), (value, cell)) for (key, value), cell in zip(mapping.items(), cells)]
    containers.built(mapping, [entry for pair in pairs for entry in pair])


def to_dict(call: Call, frame: Any, table: Table) -> Any:
    result, orient = call.result, call.value(0, "orient", "dict")
    if frame.ndim == 1:
        by_label = dict(zip(frame.index, cells_of(table.columns[0], len(frame))))
        return _attach_values(result, by_label.values())
    if orient in ("records", "index"):
        for record, row in zip(result if orient == "records" else result.values(), rows_of(table, len(frame))):
            _attach_values(record, row[1:])
    elif orient in ("dict", "list", "series"):
        for column, lanes in zip(result.values(), table.columns):
            if orient == "dict":
                _attach_values(column, dict(zip(frame.index, cells_of(lanes, len(frame)))).values())
            else:
                shadows.attach(column, lanes)
    else:
        shadows.attach(result["data"], table.as_array())
    return None
