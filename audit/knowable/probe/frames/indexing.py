"""Reading and writing cells: `[]`, `.loc`, `.iloc`, `.at` and attributes."""

from __future__ import annotations

import weakref
from typing import Any

import numpy as np
import pandas as pd

from .. import arithmetic, arrays, claims, columns, decisions, lineage, shadows, streams, ticks
from .. import lanes as L
from ..calls import replaying
from ..channel import settings
from ..lanes import BLANK, MARK, ROW, Lanes
from ..shadows import NOT_HANDLED, SCALARS, Entry, Items, lanes_of
from . import building, joins
from .table import LABELLED, Table, aligned, blank, column_numbers, keep, reconcile, stored, table_of

EVERYTHING: Entry = (slice(None), None)
_INTEGERS = (int, np.integer)


def _is_mask(key: Any) -> bool:
    if isinstance(key, list):
        return bool(key) and isinstance(key[0], (bool, np.bool_))
    return getattr(getattr(key, "dtype", None), "kind", "") == "b" and np.ndim(key) == 1


def _split_key(frame: Any, key: Entry, how: str) -> tuple[Entry, Entry]:
    """The row part and the column part."""
    value, place = key
    if frame.ndim == 1:
        return key, EVERYTHING
    if how == "plain":
        is_rows = isinstance(value, slice) or _is_mask(value) or (isinstance(value, str) and value not in frame.columns)
        return (key, EVERYTHING) if is_rows else (EVERYTHING, key)
    if type(value) is not tuple:
        return key, EVERYTHING
    if how == "loc" and frame.index.nlevels > 1 and all(map(pd.api.types.is_scalar, value)):
        if len(value) != 2 or value[1] not in frame.columns:
            return key, EVERYTHING
    rows, picked = zip(value, place if type(place) is Items else (place, place))
    return rows, picked


def _locate(axis: Any, key: Any, how: str, table: Table | None = None) -> Any:
    """A position, a slice of positions or an array of them."""
    if type(key) is slice and key == EVERYTHING[0]:
        return key
    if _is_mask(key):
        if isinstance(key, pd.Series):
            key = key.reindex(axis) if how != "iloc" and not key.index.equals(axis) else key
            return np.flatnonzero(key.to_numpy(dtype=bool, na_value=False))
        return np.flatnonzero(key)
    if how in ("iloc", "iat"):
        if isinstance(key, _INTEGERS):
            return int(key) % len(axis)
        return key if type(key) is slice else np.asarray(key, dtype=np.int64) % max(len(axis), 1)
    if type(key) is list and table is None and axis.nlevels == 1 and axis.is_unique:
        return np.array([axis.get_loc(label) for label in key], dtype=np.int64)
    if pd.api.types.is_scalar(key) and key in axis:
        found = axis.get_loc(key)
        return (
            np.flatnonzero(found)
            if getattr(found, "dtype", None) == bool
            else int(found)
            if isinstance(found, _INTEGERS)
            else found
        )
    if (
        type(key) is slice
        and how == "loc"
        and axis.nlevels == 1
        and isinstance(axis, pd.DatetimeIndex)
        and axis.is_monotonic_increasing
    ):
        return axis.slice_indexer(key.start, key.stop, key.step)
    numbered = table and table.numbered
    if numbered is None or numbered.index is not axis:
        numbered = pd.Series(np.arange(len(axis)), index=axis)
        if table is not None:
            table.numbered = numbered
    if (
        how == "plain"
        and type(key) is slice
        and all(isinstance(end, (*_INTEGERS, type(None))) for end in (key.start, key.stop))
    ):
        return key
    with replaying():
        found = numbered[key] if how == "plain" else numbered.loc[key]
    return found.to_numpy() if isinstance(found, pd.Series) else int(found)


def _positions(frame: Any, table: Table, rows: Any, picked: Any, how: str) -> tuple[Any, Any]:
    is_index = isinstance(frame, pd.Index)
    found = _locate(frame if is_index else frame.index, rows, "iloc" if is_index else how, table)
    if frame.ndim == 1:
        return found, 0
    numbers = _locate(frame.columns, picked, "loc" if how == "plain" else how)
    return found, numbers if type(numbers) is int else np.arange(frame.shape[1])[numbers].tolist()


def _chooser(frame: Any, key: Entry, rows: Any) -> Lanes:
    """What a row key knew, for each row that it picked."""
    value = key[0]
    if key[1] is None and (type(value) in SCALARS or type(value) is slice):
        return BLANK
    if not _is_mask(value):
        lanes = lanes_of(key) or BLANK
        fits = isinstance(rows, np.ndarray) and shadows.shape_of(value) == rows.shape
        return lanes if fits else L.latest(lanes)
    return L.take(building.as_column(key, frame if isinstance(frame, pd.Index) else frame.index), rows)


def filtered(site: int, table: Table, chooser: Lanes, share_kept: float) -> Table:
    """Rows that a mask kept. Dropping a few is cleaning; keeping some returns and not others is a position."""
    if chooser is not BLANK and share_kept < 0.9:
        kept = [claims.selected(site, chooser, lanes, f"column {n + 1}") for n, lanes in enumerate(table.columns)]
        table = Table(table.index, kept)
    return table.influenced(chooser)


def item(site: int, owner: Entry, key: Entry, result: Any, how: str = "plain") -> Any:
    frame = owner[0]
    table = table_of(*owner)
    if table is None:
        if shadows.summary(key) is None:
            return None
        table = blank(frame)
    if isinstance(key[0], pd.DataFrame):
        from .cellwise import masked

        return keep(result, masked(site, frame, table, key, (np.nan, None), keep_where=True))
    if callable(key[0]):
        with replaying():
            key = (key[0](frame), None)
    row_key, column_key = _split_key(frame, key, how)
    rows, numbers = _positions(frame, table, row_key[0], column_key[0], how)
    chooser = _chooser(frame, row_key, rows)
    by_column = None if column_key[1] is None and type(column_key[0]) in (str, slice) else shadows.summary(column_key)
    if by_column is not None:
        chooser = L.combine(chooser, L.influence(by_column))
    if type(rows) is int:
        return _one_row(site, table, rows, numbers, chooser, result)
    picked = Table(table.index, [table.columns[n] for n in ([numbers] if type(numbers) is int else numbers)])
    if rows is not EVERYTHING[0] and not (type(rows) is slice and rows == EVERYTHING[0]):
        picked = picked.take(rows).through(lineage.step(site, "read"))
        if type(rows) is slice and rows == slice(None, None, -1):
            reversed_source(picked, len(frame))
    elif type(numbers) is not int:
        picked = picked.through(lineage.step(site, "columns"))
    else:
        picked.parent = (weakref.ref(frame), column_key[0])
    if chooser is not BLANK:
        picked = filtered(site, picked, chooser, len(result) / max(len(frame), 1) if _is_mask(row_key[0]) else 1)
    return keep(result, picked) if isinstance(result, LABELLED) else shadows.attach(result, picked.columns[0])


def reversed_source(table: Table, length: int) -> None:
    """Putting a whole undated table in another order, before its order has mattered, says what its order is."""
    rows, mark = table.index[ROW], L.whole_mark(L.combine_all(table.columns)[MARK])
    undated = type(rows) is not int and ticks.NEVER != L.top(rows) < ticks.FIRST_DATE
    if undated and not columns.is_ordered(mark) and 2 * length > columns.source_length(mark):
        building.reclock(table, rows, np.sort(rows))


def _one_row(site: int, table: Table, row: int, numbers: Any, chooser: Lanes, result: Any) -> Any:
    step = lineage.step(site, "read")
    influence = BLANK if chooser is BLANK else L.influence(L.latest(chooser))
    if type(numbers) is int:
        cell = L.through(L.cell(table.columns[numbers], row), step)
        return shadows.attach(result, cell if influence is BLANK else L.combine_scalars(cell, influence))
    cells = L.from_scalars([L.cell(table.columns[number], row) for number in numbers])
    return keep(result, Table(BLANK, [L.through(L.combine(cells, influence), step)]))


def attribute(site: int, owner: Any, name: str, result: Any) -> Any:
    if name in ("loc", "iloc", "at", "iat", "plot", "style"):
        return None
    table = table_of(owner)
    if table is None:
        return None
    if name == "index":
        return keep(result, Table(table.index, [table.index]))
    if name in ("values", "array", "dt", "str", "cat"):
        return shadows.attach(result, table.as_array())
    if name == "T":
        return joins.transposed(owner, table, result)
    if isinstance(owner, pd.Index):
        return shadows.attach(result, table.columns[0]) if shadows.shape_of(result) == owner.shape else None
    if not hasattr(type(owner), name) and name in (owner.columns if owner.ndim > 1 else owner.index):
        return item(site, (owner, None), (name, None), result)
    return None if hasattr(type(owner), name) else NOT_HANDLED


def set_attribute(site: int, owner: Any, name: str, value: Entry) -> Any:
    table = stored(owner)
    if name == "columns" and table is not None:
        table.labels = owner.columns
    elif name == "index":
        given = stored(value[0])
        if table is not None:
            if given is not None and columns.only(L.whole_mark(given.columns[0][MARK]), "clock"):
                columns.note_order(L.whole_mark(given.columns[0][MARK]))
            takes_rows = given is not None and L.top(table.index[ROW]) == ticks.NEVER
            building.relabelled(owner, given.holding(table.columns) if given and takes_rows else table.copy())
    elif owner.ndim > 1 and name in owner.columns:
        return set_item(site, (owner, None), (name, None), value)
    else:
        return NOT_HANDLED


def _new_columns(site: int, value: Entry, index: Any, labels: Any, by_label: bool) -> list[Lanes]:
    """The shadow of an assigned value, for each column that it lands in."""
    data, count = value[0], len(labels)
    if isinstance(data, pd.DataFrame):
        table = aligned(data, value[1], index)
        numbers = column_numbers(data.columns, labels) if by_label else range(count)
        return [table.columns[number] if number >= 0 else BLANK for number in numbers]
    shape = shadows.shape_of(data)
    if count > 1 and (len(shape) == 2 or (shape == (count,) and not isinstance(data, pd.Series))):
        return building.split_columns(lanes_of(value) or BLANK, (len(index), count))
    return [building.as_column(value, index)] * count


def set_item(site: int, owner: Entry, key: Entry, value: Entry, how: str = "plain") -> None:
    frame = owner[0]
    table = stored(frame)
    if table is None:
        if shadows.summary(value) is None and shadows.summary(key) is None:
            return
        keep(frame, table := blank(frame))
    if not table.length and len(frame) and isinstance(value[0], (pd.Series, pd.DataFrame)):
        table.index, table.length = aligned(value[0], None, frame.index).index, len(frame)
        table.columns = [table.index] * len(table.columns)
    reconcile(frame, table, BLANK)
    if isinstance(key[0], pd.DataFrame):
        from .cellwise import masked

        keep(frame, masked(site, frame, table, key, value, keep_where=False))
        return
    row_key, column_key = _split_key(frame, key, how)
    rows, numbers = _positions(frame, table, row_key[0], column_key[0], how)
    one_column = type(numbers) is int
    numbers = [numbers] if one_column else numbers
    step = lineage.step(site, "store")
    if type(rows) is int:
        _set_row(site, frame, table, rows, numbers, value, _chooser(frame, row_key, rows), step)
    else:
        whole = type(rows) is slice and rows == EVERYTHING[0]
        if how in ("iloc", "iat") and isinstance(value[0], LABELLED):
            value = value[0], None
        index = frame.index if whole else frame.index[rows]
        if how in ("iloc", "iat") and isinstance(value[0], (pd.Series, pd.DataFrame)):
            index = value[0].index
        labels = frame.columns[numbers] if frame.ndim > 1 else [None]
        if isinstance(value[0], pd.Series) and len(numbers) > 1 and value[0].index.equals(labels):
            new = L.scalars(building.as_column(value, labels), len(labels))
        else:
            new = _new_columns(site, value, index, labels, by_label=how == "loc")
        for number, lanes in zip(numbers, new):
            if whole:
                table.columns[number] = table.placed(L.through(lanes, step))
            else:
                _set_rows(site, frame, table, number, row_key, rows, L.through(lanes, step))
        if whole and one_column and frame.ndim > 1 and getattr(getattr(value[0], "dtype", None), "kind", "") == "M":
            building.adopt_clock(frame, table, [frame.iloc[:, numbers[0]]])
    write_through(frame, table)
    for number in numbers if settings["decisions"] and frame.ndim > 1 else ():
        if frame.columns[number] in settings["decisions"]:
            written = table.columns[number]
            lanes, count = (L.cell(written, rows), 1) if type(rows) is int else (written, len(frame))
            decisions.declared_rows(site, frame.columns[number], [lanes], count)


def _kept_rows(table: Table, number: int, rows: Any, lanes: Lanes) -> Lanes:
    if type(table.index[ROW]) is int:
        return lanes
    own = (
        L.cell(table.columns[number], rows)
        if type(rows) is int
        else L.take(table.columns[number][:2] + BLANK[2:], rows)
    )
    return (*own[:2], *lanes[2:])


def _write(frame: Any, table: Table, number: int, rows: Any, lanes: Lanes) -> None:
    L.written(table.columns, number, (len(frame),), rows, _kept_rows(table, number, rows, lanes))


def _set_row(
    site: int, frame: Any, table: Table, row: int, numbers: list[int], value: Entry, chooser: Lanes, step: int
) -> None:
    data = value[0]
    if len(numbers) == 1 or type(data) in SCALARS:
        cells = [shadows.summary(value) or BLANK] * len(numbers)
    elif isinstance(data, (pd.Series, dict)):
        cells = L.scalars(building.as_column(value, frame.columns[numbers]), len(numbers))
    else:
        cells = [shadows.summary(entry) or BLANK for entry in streams.entries_of(site, value)]
    for number, cell in zip(numbers, cells):
        _write(frame, table, number, row, L.through(L.combine(cell, L.influence(L.latest(chooser))), step))


def _set_rows(site: int, frame: Any, table: Table, number: int, key: Entry, rows: Any, lanes: Lanes) -> None:
    if _is_mask(key[0]) and (condition := building.as_column(key, frame.index)) is not BLANK:
        holder, mask = [table.columns[number]], np.zeros(len(frame), bool)
        L.written(holder, 0, mask.shape, rows, lanes)
        mask[rows] = True
        old = table.columns[number]
        if np.any(old[L.MEANING] == L.LEVEL) and L.typical(lanes[L.MEANING]) != L.SIGNAL:
            table.columns[number] = table.placed(L.combine(holder[0], L.influence(condition)))
        else:
            table.columns[number] = table.placed(arithmetic.chosen_by(site, mask, condition, holder[0], old))
        return
    chooser = _chooser(frame, key, rows)
    lanes = arrays.fitted_to(lanes, np.empty(len(frame), bool)[rows].shape)
    _write(frame, table, number, rows, L.combine(lanes, L.influence(chooser)))


def write_through(series: Any, table: Table | None) -> None:
    """Before pandas 3, writing to `frame[column]` writes to the frame."""
    frame = table and table.parent and table.parent[0]()
    if frame is None or table is None or int(pd.__version__.partition(".")[0]) >= 3:
        return
    parent, own, label = table_of(frame), stored(series), table.parent[1]
    if parent and own and label in frame.columns and len(frame) == len(series):
        column = frame[label]
        if column is series or np.may_share_memory(column.values, series.values):
            parent.columns[frame.columns.get_loc(label)] = own.columns[0]
