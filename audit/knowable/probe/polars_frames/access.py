"""Subscripts on frames and series, and the methods that do the same."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from .. import lanes as L
from .. import lineage, shadows
from ..calls import Call
from ..lanes import BLANK, Lanes
from ..shadows import Entry, Items
from .converting import row_place
from .table import has_shadow, keep, store, stored_columns, table_of


def _picks_columns(key: Any) -> bool:
    if isinstance(key, slice):
        return isinstance(key.start, str) or isinstance(key.stop, str)
    return isinstance(key, str) or (
        bool(shadows.shape_of(key)) and len(key) > 0 and isinstance(key[0], (str, bool, np.bool_))
    )


def _split(value: Any, key: Entry) -> tuple[Entry, Entry]:
    """The parts of a subscript that choose rows and columns."""
    everything = (slice(None), None)
    if isinstance(value, pl.Series):
        return key, everything
    if type(key[0]) is tuple and len(key[0]) == 2 and not isinstance(key[0][0], str):
        places = key[1] if type(key[1]) is Items else [key[1]] * 2
        return (key[0][0], places[0]), (key[0][1], places[1])
    return (everything, key) if _picks_columns(key[0]) else (key, everything)


def _positions(key: Any, length: int) -> Any:
    if isinstance(key, slice):
        return key
    positions = np.asarray(key)
    return np.flatnonzero(positions) if positions.dtype == bool else np.atleast_1d(positions).astype(np.int64) % length


def _chooser(key: Entry) -> Lanes:
    lanes = shadows.lanes_of(key) or BLANK
    if shadows.shape_of(key[0]) and np.asarray(key[0]).dtype == bool:
        return L.take(lanes, np.flatnonzero(np.asarray(key[0])))
    return lanes


def _cell(site: int, lanes: Lanes, position: int, *choosers: Any) -> Lanes:
    cell = L.through(L.cell(lanes, position), lineage.step(site, "read"))
    chooser = shadows.merge(map(shadows.flatten, choosers))
    return cell if chooser is None else L.combine_scalars(cell, L.influence(chooser))


def item(site: int, owner: Entry, key: Entry, result: Any) -> Any:
    value = owner[0]
    if not has_shadow(value) and owner[1] is None and shadows.summary(key) is None:
        return None
    rows, columns = _split(value, key)
    if isinstance(rows[0], (int, np.integer)) and not isinstance(result, pl.DataFrame):
        number = value.get_column_index(columns[0]) if isinstance(columns[0], str) else columns[0]
        lanes = (stored_columns(value) or [BLANK] * value.shape[-1])[0 if isinstance(number, slice) else number]
        return shadows.attach(result, _cell(site, lanes, int(rows[0]), owner[1], rows[1], columns[1]))
    table = table_of(*owner)
    names = [result.name] if isinstance(result, pl.Series) else result.columns
    table = table.holding({name: table.columns[name] for name in names}).influenced(shadows.summary(columns) or BLANK)
    if not isinstance(rows[0], slice) or rows[0] != slice(None):
        table = (
            table.take(_positions(rows[0], len(value))).through(lineage.step(site, "read")).influenced(_chooser(rows))
        )
    elif isinstance(result, pl.DataFrame):
        table = table.through(lineage.step(site, "columns"))
    return keep(result, table)


def set_item(site: int, owner: Entry, key: Entry, value: Entry) -> None:
    target = owner[0]
    table, (rows, columns) = table_of(target), _split(target, key)
    lanes, chooser = shadows.lanes_of(value) or BLANK, _chooser(rows)
    if lanes is BLANK and chooser is BLANK and not has_shadow(target):
        return
    name = target.name if isinstance(target, pl.Series) else columns[0]
    name = target.columns[name] if isinstance(name, int) else name
    if not isinstance(name, str):
        shadows.attach(target, shadows.unknown(site, "an assignment to several columns", [owner, value]))
        return
    held = [table.columns[name]]
    L.written(held, 0, (table.length,), _positions(rows[0], table.length), L.combine(lanes, chooser))
    if shadows.shape_of(rows[0]) == (table.length,) and np.asarray(rows[0]).dtype == bool:
        held[0] = L.combine(held[0], L.influence(shadows.lanes_of(rows) or BLANK))
    store(target, table.rows, list({**table.columns, name: held[0]}.values()))


def by_method(call: Call) -> Any:
    """`item`, `row`, `get_column` and `to_series`."""
    (value, place), result = call.receiver, call.result
    if call.name in ("get_column", "to_series"):
        return item(
            call.site, call.receiver, (result.name, shadows.merge(map(shadows.summary, call.arguments))), result
        )
    position = call.entry(0, "row" if call.name == "item" and isinstance(value, pl.DataFrame) else "index")
    if call.name == "row":
        predicate = call.value(None, "by_predicate")
        if predicate is not None:
            return shadows.NOT_HANDLED
        cells = (_cell(call.site, lanes, position[0] or 0, place, position[1]) for lanes in stored_columns(value))
        return row_place(result, cells) if has_shadow(value) else None
    if isinstance(value, pl.Series):
        return item(call.site, call.receiver, (position[0] or 0, position[1]), result)
    column = call.entry(1, "column")
    return item(call.site, call.receiver, ((position[0] or 0, column[0] or 0), Items([position[1], column[1]])), result)
