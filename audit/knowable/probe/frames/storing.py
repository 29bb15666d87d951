"""Writing cells: `[]`, `.loc`, `.iloc`, `.at` and attributes."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from .. import arithmetic, arrays, columns, decisions, lineage, shadows, streams, ticks
from .. import lanes as L
from ..channel import settings
from ..lanes import BLANK, MARK, ROW, Lanes
from ..shadows import NOT_HANDLED, SCALARS, Entry, lanes_of
from . import building, cellwise
from .indexing import EVERYTHING, chooser_of, column_chooser, is_mask, locate_cells, split_key
from .table import Table, aligned, blank, column_numbers, keep, reconcile, stored, table_of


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
        keep(frame, cellwise.masked(site, frame, table, key, value, keep_where=False))
        return
    row_key, column_key = split_key(frame, key, how)
    rows, numbers = locate_cells(frame, table, row_key[0], column_key[0], how)
    numbers = [numbers] if type(numbers) is int else numbers
    if by_column := column_chooser(column_key):
        value = value[0], shadows.taint(value, L.influence(by_column))
    if type(rows) is int:
        _set_row(site, frame, table, rows, numbers, value, chooser_of(frame, row_key, rows))
    else:
        _set_columns(site, frame, table, row_key, rows, numbers, value, how)
    write_through(frame, table)
    for number in numbers if settings["decisions"] and frame.ndim > 1 else ():
        if frame.columns[number] in settings["decisions"]:
            written = table.columns[number]
            lanes, count = (L.cell(written, rows), 1) if type(rows) is int else (written, len(frame))
            decisions.declared_rows(site, frame.columns[number], [lanes], count)


def _set_columns(
    site: int, frame: Any, table: Table, key: Entry, rows: Any, numbers: list[int], value: Entry, how: str
) -> None:
    data, step = value[0], lineage.step(site, "store")
    is_whole = type(rows) is slice and rows == EVERYTHING[0]
    index = frame.index if is_whole else frame.index[rows]
    if how in ("iloc", "iat") and isinstance(data, (pd.Series, pd.DataFrame)) and len(data) == len(index):
        index = data.index
    labels = frame.columns[numbers] if frame.ndim > 1 else [None]
    if isinstance(data, pd.Series) and len(numbers) > 1 and data.index.equals(labels):
        new = L.scalars(building.as_column(value, labels), len(labels))
    elif isinstance(data, pd.Series) and not is_whole and data.index.equals(frame.index):
        new = [L.take(building.as_column(value, frame.index), rows)] * len(numbers)
    else:
        new = _new_columns(site, value, index, labels, by_label=how == "loc")
    for number, lanes in zip(numbers, new):
        if is_whole:
            table.columns[number] = table.placed(L.through(lanes, step))
        else:
            _set_rows(site, frame, table, number, key, rows, L.through(lanes, step))
    if is_whole and len(numbers) == 1 and frame.ndim > 1 and getattr(getattr(data, "dtype", None), "kind", "") == "M":
        building.adopt_clock(frame, table, [frame.iloc[:, numbers[0]]])


def _write(table: Table, number: int, rows: Any, lanes: Lanes) -> None:
    if type(table.index[ROW]) is int:
        return L.written(table.columns, number, (table.length,), rows, lanes)
    # The cells keep their rows, whose lanes stay shared with the index.
    own = table.columns[number][:2]
    table.columns[number] = BLANK[:2] + table.columns[number][2:]
    L.written(table.columns, number, (table.length,), rows, BLANK[:2] + lanes[2:])
    table.columns[number] = own + table.columns[number][2:]


def _set_row(site: int, frame: Any, table: Table, row: int, numbers: list[int], value: Entry, chooser: Lanes) -> None:
    data, step = value[0], lineage.step(site, "store")
    if len(numbers) == 1 or type(data) in SCALARS:
        cells = [shadows.summary(value) or BLANK] * len(numbers)
    elif isinstance(data, (pd.Series, dict)):
        cells = L.scalars(building.as_column(value, frame.columns[numbers]), len(numbers))
    else:
        cells = [shadows.summary(entry) or BLANK for entry in streams.entries_of(site, value)]
    influence = None if chooser is BLANK else L.influence(L.latest(chooser))
    for number, cell in zip(numbers, cells):
        _write(table, number, row, L.through(L.combine_scalars(cell, influence) if influence else cell, step))


def _set_rows(site: int, frame: Any, table: Table, number: int, key: Entry, rows: Any, lanes: Lanes) -> None:
    if is_mask(key[0]) and (condition := building.as_column(key, frame.index)) is not BLANK:
        holder, mask = [table.columns[number]], np.zeros(len(frame), bool)
        L.written(holder, 0, mask.shape, rows, lanes)
        mask[rows] = True
        old = table.columns[number]
        if np.any(old[L.MEANING] == L.LEVEL) and L.typical(lanes[L.MEANING]) != L.SIGNAL:
            table.columns[number] = table.placed(L.combine(holder[0], L.influence(condition)))
        else:
            table.columns[number] = table.placed(arithmetic.chosen_by(site, mask, condition, holder[0], old))
        return
    chooser = chooser_of(frame, key, rows)
    if chooser is not BLANK and L.top(lanes[L.MEANING]) == ticks.NEVER:
        lanes = L.edit(lanes, meaning=L.SIGNAL)  # a constant, put where the key says
    lanes = arrays.fitted_to(lanes, np.empty(len(frame), bool)[rows].shape)
    _write(table, number, rows, L.combine(lanes, L.influence(chooser)))


def write_through(part: Any, table: Table | None) -> None:
    """Before pandas 3, writing to `frame[column]`, or to some rows of a frame, may write to the frame."""
    if table is None or not table.parent:
        return
    reference, rows, numbers = table.parent
    frame, own = reference(), stored(part)
    parent = table_of(frame)
    if parent is None or own is None or max(numbers, default=0) >= len(parent.columns):
        return
    is_row = type(rows) is int
    written = L.scalars(own.columns[0], len(part)) if is_row else own.columns
    for position, (number, lanes) in enumerate(zip(numbers, written)):
        ours = part if part.ndim == 1 else part.iloc[:, position]
        theirs = frame if frame.ndim == 1 else frame.iloc[:, number]
        if len(theirs) == len(part) and rows == EVERYTHING[0]:
            if frame.ndim > 1 and (
                frame[frame.columns[number]] is part or np.may_share_memory(ours.values, theirs.values)
            ):
                parent.columns[number] = lanes
        elif np.may_share_memory(ours.values, theirs.values):
            _write(parent, number, rows, lanes)
    write_through(frame, parent)
