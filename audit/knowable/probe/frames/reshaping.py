"""Changing the shape of a table, by doing the same to numbered cells."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from .. import columns, fits, shadows
from .. import lanes as L
from ..calls import Call, replaying
from ..lanes import BLANK, MARK, ROW, Lanes
from ..shadows import NOT_HANDLED
from ..ticks import NEVER
from . import building
from .table import (
    Table,
    as_positions,
    column_numbers,
    columns_for,
    index_lanes,
    keep,
    table_of,
    times_in,
)


def _flat(table: Table, length: int) -> Lanes:
    return L.concatenate(table.columns, [(length,)] * len(table.columns))


def _gathered(flat: Lanes, numbers: Any) -> list[Lanes]:
    positions = as_positions(numbers).reshape(len(numbers), -1)
    return [L.take(flat, positions[:, number]) for number in range(positions.shape[1])]


def transposed(frame: Any, table: Table, result: Any) -> None:
    if frame.ndim == 1:
        return keep(result, table.copy())
    return keep(result, Table(BLANK, building.split_columns(L.moved(table.as_array(), np.transpose), result.shape)))


def reshape(call: Call) -> Any:
    (frame, place), result, name = call.data, call.result, call.name
    table = table_of(frame, place)
    if table is None:
        return None
    if name == "transpose":
        return transposed(frame, table, result)
    args = call.args[0 if call.is_method else 1 :]
    kwargs = {key: value for key, value in call.kwargs.items() if key not in ("data", "frame", "fill_value")}
    if name in ("repeat", "explode"):
        kwargs.pop("ignore_index", None)
        stand_in = frame.to_series() if isinstance(frame, pd.Index) else frame
        with replaying():
            positions = getattr(stand_in.reset_index(drop=True), name)(*args, **kwargs).index
        return keep(result, table.take(positions.to_numpy()).through(call.step("copies")))
    if name == "melt":
        return _melted(call, table, args, kwargs)
    return _rearranged(call, table, args, kwargs)


def _numbered(call: Call, ranks: Any, keys: list[Any], keep_gaps: bool) -> Any:
    """The table with each cell but the keys replaced by its place in `_flat`."""
    frame = call.data[0]
    cells = pd.DataFrame(frame).copy(deep=False)
    labels, cells.columns = cells.columns, range(cells.shape[1])
    for number, label in enumerate(labels):
        if label not in keys:
            places = ranks + float(number * len(frame))
            cells[number] = np.where(cells[number].notna(), places, np.nan) if keep_gaps else places
    cells.columns = labels
    return cells if frame.ndim > 1 else cells.iloc[:, 0]


def _melted(call: Call, table: Table, args: list[Any], kwargs: dict[str, Any]) -> None:
    frame, result = call.data[0], call.result
    rows = np.arange(len(frame))
    with replaying():
        numbers = _numbered(call, rows, _key_labels(call, "melt", args), keep_gaps=False).melt(*args, **kwargs)
    tiled = table.take(np.tile(rows, len(result) // max(len(frame), 1)))
    values = _gathered(_flat(table, len(frame)), numbers.iloc[:, -1:])
    keep(result, tiled.holding(columns_for(result.iloc[:, :-1], frame, tiled, tiled.index) + values))


def _rearranged(call: Call, table: Table, args: list[Any], kwargs: dict[str, Any]) -> Any:
    frame, result, name = call.data[0], call.result, call.name
    length, is_pivot = len(frame), name.startswith("pivot")
    # Numbering the rows in time order lets "the greatest number" stand for "the latest cell" in a pivot table.
    order = np.argsort(L.spread(table.index[ROW], (length,)), kind="stable")
    ranks = np.empty(length)
    ranks[order] = np.arange(length)
    dated = times_in(result.index) is not None or (is_pivot and _is_clock_key(call, frame, table, args))
    copies = 1
    if name == "pivot_table":
        functions = args[3] if len(args) > 3 else kwargs.get("aggfunc")
        copies = len(functions) if isinstance(functions, list) else 1
        args, kwargs = args[:3], {**kwargs, "aggfunc": "max"}
    with replaying():
        cells = _numbered(call, ranks, _key_labels(call, name, args) if is_pivot else [], keep_gaps=True)
        numbers = getattr(cells, name)(*args, **kwargs)
    fits_result = len(numbers) == len(result) and numbers.size * copies == result.size
    if name == "pivot_table" and (not fits_result or (not dated and numbers.size < length)):
        return shadows.attach(result, fits.statistic(call.site, "pivot_table()", list(table.columns)))
    if not fits_result:
        return NOT_HANDLED
    made = _gathered(_flat(table.take(order), length), numbers) * copies
    if not dated and (name != "stack" or len(made) > 1):
        return keep(result, Table(BLANK, made))
    rows = L.combine_all((*lanes[:2], *BLANK[2:]) for lanes in made)
    if np.any(rows[ROW] == NEVER):  # a row of gaps still has its label
        rows = L.choose(rows[ROW] == NEVER, index_lanes(result.index), rows)
    return keep(result, Table((*rows[:MARK], L.whole_mark(table.index[MARK])), []).holding(_shared(made)))


def _shared(made: list[Lanes]) -> list[Lanes]:
    """Let the columns of a balanced panel share their arrays again."""
    first = made[0]
    return [
        tuple(a if type(a) is not int and np.array_equal(a, b) else b for a, b in zip(first, lanes)) for lanes in made
    ]


def _key_labels(call: Call, name: str, args: list[Any]) -> list[Any]:
    order = {"pivot": ["index", "columns"], "pivot_table": ["values", "index", "columns"], "melt": ["id_vars"]}[name]
    given = {**dict(zip(order, args)), **call.kwargs}
    keys = [given.get(key) for key in ("index", "columns", "id_vars")]
    return [
        label
        for key in keys
        for label in (key if isinstance(key, (list, tuple)) else [key])
        if pd.api.types.is_hashable(label)
    ]


def _is_clock_key(call: Call, frame: Any, table: Table, args: list[Any]) -> bool:
    number = column_numbers(frame.columns, _key_labels(call, call.name, args)[:1])[0]
    return number >= 0 and columns.only(L.whole_mark(table.columns[number][MARK]), "clock")
