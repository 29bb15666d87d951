"""Reading cells: `[]`, `.loc`, `.iloc`, `.at` and attributes."""

from __future__ import annotations

import re
import weakref
from typing import Any, Callable

import numpy as np
import pandas as pd

from .. import arrays, claims, columns, lineage, shadows, ticks
from .. import lanes as L
from ..calls import replaying
from ..lanes import BLANK, MARK, ROW, Lanes
from ..shadows import NOT_HANDLED, SCALARS, Entry, Items, lanes_of
from . import building, cellwise, reshaping
from .table import LABELLED, Table, blank, keep, numbers_of, stored, table_of, tables

EVERYTHING: Entry = (slice(None), None)
WRITES_THROUGH = int(pd.__version__.partition(".")[0]) < 3  # a part of a table may be a view of it
_QUICK = {pd.Series, *SCALARS}
_IDENTIFIER = re.compile(r"(^|_)(id|code|nbr|permno|gvkey|ticker|symbol|store|shop|item|sku|site)$", re.IGNORECASE)
_INTEGERS = (int, np.integer)


def is_mask(key: Any) -> bool:
    if isinstance(key, list):
        return bool(key) and isinstance(key[0], (bool, np.bool_))
    return getattr(getattr(key, "dtype", None), "kind", "") == "b" and np.ndim(key) == 1


def split_key(frame: Any, key: Entry, how: str) -> tuple[Entry, Entry]:
    """The row part and the column part."""
    value, place = key
    if frame.ndim == 1:
        return key, EVERYTHING
    if how == "plain":
        is_rows = isinstance(value, slice) or is_mask(value) or (isinstance(value, str) and value not in frame.columns)
        return (key, EVERYTHING) if is_rows else (EVERYTHING, key)
    if type(value) is not tuple:
        return key, EVERYTHING
    is_label = how == "loc" and frame.index.nlevels > 1 and all(map(pd.api.types.is_scalar, value))
    if is_label and (len(value) != 2 or value[1] not in frame.columns):
        return key, EVERYTHING
    rows, picked = zip(value, place if type(place) is Items else (place, place))
    return rows, picked


def _locate(axis: Any, key: Any, how: str, table: Table | None = None) -> Any:
    """A position, a slice of positions or an array of them."""
    if type(key) is slice and key == EVERYTHING[0]:
        return key
    if is_mask(key):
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
        if isinstance(found, _INTEGERS):
            return int(found)
        return np.flatnonzero(found) if is_mask(found) else found
    if type(key) is slice:
        if how == "plain" and all(isinstance(end, (*_INTEGERS, type(None))) for end in (key.start, key.stop)):
            return key
        if axis.nlevels == 1 and axis.is_monotonic_increasing:
            return axis.slice_indexer(key.start, key.stop, key.step)
    numbered = table.numbered if table else None
    if numbered is None or numbered.index is not axis:
        numbered = pd.Series(np.arange(len(axis)), index=axis)
        if table is not None:
            table.numbered = numbered
    with replaying():
        found = numbered[key] if how == "plain" else numbered.loc[key]
    return found.to_numpy() if isinstance(found, pd.Series) else int(found)


def locate_cells(frame: Any, table: Table, rows: Any, picked: Any, how: str) -> tuple[Any, Any]:
    is_index = isinstance(frame, pd.Index)
    found = _locate(frame if is_index else frame.index, rows, "iloc" if is_index else how, table)
    if frame.ndim == 1:
        return found, 0
    numbers = _locate(frame.columns, picked, "loc" if how == "plain" else how)
    return found, numbers if type(numbers) is int else np.arange(frame.shape[1])[numbers].tolist()


def chooser_of(frame: Any, key: Entry, rows: Any) -> Lanes:
    """What a row key knew, for each row that it picked."""
    value = key[0]
    if key[1] is None and (type(value) in SCALARS or type(value) is slice):
        return BLANK
    if not is_mask(value):
        lanes = lanes_of(key) or BLANK
        fits = isinstance(rows, np.ndarray) and shadows.shape_of(value) == rows.shape
        return lanes if fits else L.latest(lanes)
    return L.take(building.as_column(key, labels_of(frame)), rows)


def column_chooser(key: Entry) -> Lanes | None:
    return None if key[1] is None and type(key[0]) in (str, slice) else shadows.summary(key)


def without_names(frame: Any, table: Table, chooser: Lanes, rows: Any = EVERYTHING[0]) -> Lanes:
    """Picking an entity's rows by its name reads nothing that happened in them."""
    read = lineage.LINEAGES[L.whole_mark(chooser[MARK])].columns & ~columns.ROLES["clock"]
    if not read or read & (read - 1) or frame.ndim == 1 or type(table.index[ROW]) is int:
        return chooser
    for label, dtype, lanes in zip(frame.columns, frame.dtypes, table.columns):
        is_name = dtype.kind in "OUT" or (dtype.kind in "iu" and _IDENTIFIER.search(str(label)))
        if (
            is_name
            and L.top(lanes[L.MEANING]) == L.LEVEL
            and lineage.LINEAGES[L.whole_mark(lanes[MARK])].columns & read
        ):
            is_late = chooser[L.KNOWN] > table.index[ROW][rows]
            return L.edit(chooser, event=ticks.NEVER, known=L.choose(is_late, chooser, BLANK)[L.KNOWN])
    return chooser


def filtered(site: int, table: Table, chooser: Lanes, share_kept: float) -> Table:
    """Rows that a mask kept. Dropping a few is cleaning; keeping some returns and not others is a position."""
    if chooser is not BLANK and share_kept < 0.9:
        kept = [claims.selected(site, chooser, lanes, f"column {n + 1}") for n, lanes in enumerate(table.columns)]
        table = Table(table.index, kept)
    return table.influenced(chooser)


def _quick_item(site: int, frame: Any, key: Any, result: Any, how: str) -> Any:
    """One column or one cell, by a constant: a loop over bars spends its time here."""
    table = stored(frame)
    if table is None or table.order or table.length != len(frame):
        return NOT_HANDLED
    if table.labels is None:
        if type(key) is int and how in ("iloc", "iat"):
            return L.through(L.cell(table.columns[0], key), lineage.step(site, "read"))
    elif how == "plain" and type(key) is str and table.labels is frame.columns and type(result) is pd.Series:
        number = numbers_of(table.labels).get(key)
        if number is not None:
            column = table.same_rows([table.columns[number]])
            column.length = table.length
            column.parent = WRITES_THROUGH and (weakref.ref(frame), slice(None), [number])
            tables.keep(result, column)
            return None
    return NOT_HANDLED


def item(site: int, owner: Entry, key: Entry, result: Any, how: str = "plain") -> Any:
    frame = owner[0]
    if owner[1] is None is key[1] and type(result) in _QUICK:
        place = _quick_item(site, frame, key[0], result, how)
        if place is not NOT_HANDLED:
            return place
    table = table_of(*owner)
    if table is None:
        if shadows.summary(key) is None:
            return None
        table = blank(frame)
    if isinstance(key[0], pd.DataFrame):
        return keep(result, cellwise.masked(site, frame, table, key, (np.nan, None), keep_where=True))
    if callable(key[0]):
        with replaying():
            key = (key[0](frame), None)
    row_key, column_key = split_key(frame, key, how)
    rows, numbers = locate_cells(frame, table, row_key[0], column_key[0], how)
    chooser = chooser_of(frame, row_key, rows)
    if chooser is not BLANK and is_mask(row_key[0]):
        chooser = without_names(frame, table, chooser, rows)
    if by_column := column_chooser(column_key):
        chooser = L.combine(chooser, L.influence(by_column))
    is_whole = type(rows) is slice and rows == EVERYTHING[0]
    by_place = how in ("iloc", "iat") or type(row_key[0]) is slice or isinstance(frame, pd.Index)
    if table.order and by_place and not is_whole:
        chooser = L.combine(chooser, L.cell(table.order, rows) if type(rows) is int else L.take(table.order, rows))
    if type(rows) is int:
        place = _one_row(site, table, rows, numbers, chooser, result)
    else:
        picked = _rows_and_columns(site, table, rows, numbers)
        if chooser is not BLANK and is_mask(row_key[0]):
            picked = filtered(site, picked, chooser, len(result) / max(len(frame), 1))
            picked.kept_by = (labels_of(frame), building.as_column(row_key, labels_of(frame)))
        elif chooser is not BLANK:
            is_choice = (table.order and by_place) or _is_portfolio(picked, chooser)
            picked = filtered(site, picked, chooser, np.size(result) / max(frame.size, 1) if is_choice else 1)
        if not isinstance(result, LABELLED):
            return shadows.attach(result, picked.columns[0])
        place = None
        keep(result, picked)
    if WRITES_THROUGH and type(rows) in (int, slice) and (view := stored(result)):
        view.parent = (weakref.ref(frame), rows, [numbers] if type(numbers) is int else numbers)
    return place


def _rows_and_columns(site: int, table: Table, rows: Any, numbers: Any) -> Table:
    picked = table.same_rows([table.columns[n] for n in ([numbers] if type(numbers) is int else numbers)])
    if type(rows) is slice and rows == EVERYTHING[0]:
        return picked if type(numbers) is int else picked.through(lineage.step(site, "columns"))
    picked = picked.take(rows).through(lineage.step(site, "read"))
    if type(rows) is slice and rows == slice(None, None, -1):
        reversed_source(picked, table.length)
    return picked


def _is_portfolio(picked: Table, chooser: Lanes) -> bool:
    """Names picked from one row, or picked before the rows that they are then held for."""
    rows = picked.columns[0][ROW] if picked.columns else ticks.NEVER
    if not lineage.LINEAGES[L.whole_mark(chooser[MARK])].fits and type(picked.index[ROW]) is not int:
        return False
    return bool(np.size(rows) and (np.ptp(rows) == 0 or L.top(chooser[L.KNOWN]) < np.min(rows)))


def labels_of(value: Any) -> Any:
    return value if isinstance(value, pd.Index) else value.index


def reversed_source(table: Table, length: int) -> None:
    """Putting a whole undated table in another order, before its order has mattered, says what its order is."""
    rows, mark = table.index[ROW], table.mark()
    undated = type(rows) is not int and ticks.NEVER != L.top(rows) < ticks.FIRST_DATE
    if undated and not columns.is_ordered(mark) and 2 * length > columns.source_length(mark):
        building.reclock(table, rows, np.sort(rows))


def _one_row(site: int, table: Table, row: int, numbers: Any, chooser: Lanes, result: Any) -> Any:
    step = lineage.step(site, "read")
    influence = BLANK if chooser is BLANK else L.influence(L.latest(chooser))
    if type(numbers) is int:
        cell = L.through(L.cell(table.columns[numbers], row), step)
        return shadows.attach(result, cell if influence is BLANK else L.combine_scalars(cell, influence))
    cells = table.row(row, numbers)
    if chooser is not BLANK and len(numbers) < 0.9 * len(table.columns):
        cells = claims.selected(site, L.latest(chooser), cells)  # a portfolio, as a list of names
    return keep(result, Table(BLANK, [L.through(L.combine(cells, influence), step)]))


def _mirror(table_ref: Any, array_ref: Any) -> Callable[[Lanes], None]:
    def tell(lanes: Lanes) -> None:
        from .storing import write_through

        frame, array = table_ref(), array_ref()
        table = table_of(frame)
        if table is not None and array is not None and np.may_share_memory(frame.values, array):
            table.columns = [table.placed(each) for each in building.split_columns(lanes, frame.shape)]
            write_through(frame, table)

    return tell


def attribute(site: int, owner: Any, name: str, result: Any) -> Any:
    if name in ("loc", "iloc", "at", "iat", "plot", "style"):
        return None
    table = table_of(owner)
    if table is None:
        return None
    if name == "index":
        return keep(result, table.same_rows([table.index]))
    if name in ("values", "array", "dt", "str", "cat"):
        place = shadows.attach(result, table.as_array())
        if WRITES_THROUGH and name == "values" and type(result) is np.ndarray:
            arrays.mirror(result, _mirror(weakref.ref(owner), weakref.ref(result)))
        return place
    if name == "T":
        return reshaping.transposed(owner, table, result)
    if isinstance(owner, pd.Index):
        return shadows.attach(result, table.columns[0]) if shadows.shape_of(result) == owner.shape else None
    if not hasattr(type(owner), name) and name in (owner.columns if owner.ndim > 1 else owner.index):
        return item(site, (owner, None), (name, None), result)
    return None if hasattr(type(owner), name) else NOT_HANDLED
