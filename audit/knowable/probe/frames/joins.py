"""Putting tables together, by doing the same to numbered rows."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from .. import arithmetic, containers, fits, shadows, streams, ticks
from .. import lanes as L
from ..calls import Call, replaying
from ..lanes import BLANK, IDENTITY, ROW, Lanes
from ..shadows import Entry
from ..ticks import FIRST_DATE, NEVER
from . import building
from .table import (
    Table,
    aligned,
    as_positions,
    columns_for,
    index_lanes,
    keep,
    shadowed,
    stored,
    table_of,
    times_in,
)

_LEFT, _RIGHT = "left position@", "right position@"


def concat(call: Call) -> Any:
    result = call.result
    if call.name == "append":
        other = call.entry(0, "other")
        if isinstance(other[0], (dict, pd.Series)) and result.ndim > 1:
            row = result.iloc[-1:]
            keep(row, Table(BLANK, L.scalars(building.as_column(other, result.columns), result.shape[1])))
            other = (row, None)
        pieces = [call.receiver, *(streams.entries_of(call.site, other) if isinstance(other[0], list) else [other])]
    elif isinstance(call.data[0], dict):
        pieces = containers.mapping_entries(call.data, with_keys=False)
    else:
        pieces = streams.entries_of(call.site, call.data)
    pieces = [piece for piece in pieces if piece[0] is not None]
    if not any(table_of(*piece) for piece in pieces):
        return None
    if call.field("axis")[0] in (1, "columns"):
        return keep(result, side_by_side(result, pieces))
    table = end_to_end(result, pieces)
    identities = table.index[IDENTITY]
    if type(identities) is not int and _repeats(identities[identities != NEVER]):
        table = table.through(call.step("copies"))
    return keep(result, table)


def _repeats(identities: Any) -> bool:
    return not (identities[1:] > identities[:-1]).all() and fits.row_set(identities)["count"] < len(identities)


def side_by_side(result: Any, pieces: list[Entry]) -> Table:
    tables = [aligned(value, place, result.index) for value, place in pieces]
    rows = L.combine_all(table.index for table in tables)
    finest = min((table.index for table in tables if L.top(table.index[ROW]) >= FIRST_DATE), key=_period, default=rows)
    rows = L.choose(np.asarray(finest[ROW] != NEVER), finest, rows) if times_in(result.index) is not None else rows
    return Table(rows, []).holding([lanes for table in tables for lanes in table.columns])


def _period(rows: Lanes) -> int:
    return int(L.typical(rows[ROW]) & ticks.TAG)


def end_to_end(result: Any, pieces: list[Entry]) -> Table:
    tables = [shadowed(value, place) for value, place in pieces]
    shapes = [(len(value),) for value, _ in pieces]
    found = [columns_for(result, value, table, table.index) for (value, _), table in zip(pieces, tables)]
    memo: L.Memo = {}
    index = L.concatenate([table.index for table in tables], shapes, memo=memo)
    if np.any(index[ROW] == NEVER):
        index = BLANK
    return Table(index, [L.concatenate(group, shapes, memo=memo) for group in zip(*found)])


def _numbered(value: Any, name: str) -> Any:
    frame = value.to_frame() if value.ndim == 1 else value.copy(deep=False)
    frame[name] = np.arange(len(frame), dtype=float)
    return frame


def join(call: Call) -> Any:
    name, result = call.name, call.result
    if not any(table_of(*entry) for entry in call.inputs):
        return None
    if name == "align":
        for piece, (value, place) in zip(result, call.inputs):
            table = aligned(value, place, piece.index)
            keep(piece, Table(table.index, columns_for(piece, value, table, BLANK)))
        return None
    if name in ("reindex", "reindex_like", "asfreq"):
        return _reindex(call)
    skip = 1 if call.is_method else 2
    (left, left_place), other = call.data, call.entry(skip - 1, "other" if name == "join" else "right")
    if isinstance(other[0], list):
        return keep(result, side_by_side(result, [call.data, *streams.entries_of(call.site, other)]))
    right = other[0]
    kwargs = {key: value for key, value in call.kwargs.items() if key not in ("left", "right", "other", "validate")}
    with replaying():
        sides = _numbered(left, _LEFT), _numbered(right, _RIGHT)
        numbers = (getattr(pd.DataFrame, name) if call.is_method else call.function)(
            *sides, *call.args[skip:], **kwargs
        )
    positions = as_positions(numbers[_LEFT]), as_positions(numbers[_RIGHT])
    ahead = name == "merge_asof" and kwargs.get("direction", "backward") != "backward"
    ours = shadowed(left, left_place).take(positions[0])
    theirs = shadowed(*other).take(positions[1]).through(call.step("join", cause="forward_join" if ahead else None))
    left_is_clock = L.top(ours.index[ROW]) >= FIRST_DATE or L.top(theirs.index[ROW]) < FIRST_DATE
    rows = L.choose(
        (positions[0] >= 0) & left_is_clock & np.asarray(ours.index[ROW] != NEVER), ours.index, theirs.index
    )
    suffixes = (
        (kwargs.get("lsuffix"), kwargs.get("rsuffix")) if name == "join" else kwargs.get("suffixes", ("_x", "_y"))
    )
    by_label: dict[Any, Lanes] = {}
    for side, table, suffix in zip(sides, (ours, theirs), suffixes):
        for label, lanes in zip(side.columns, table.columns):
            renamed = f"{label}{suffix or ''}"
            label = renamed if suffix and renamed in result.columns and renamed not in side.columns else label
            by_label[label] = L.choose(positions[0] >= 0, by_label[label], lanes) if label in by_label else lanes
    return keep(result, Table(rows, []).holding([by_label.get(label, rows) for label in result.columns]))


def _reindex(call: Call) -> Any:
    (frame, place), result = call.data, call.result
    if isinstance(frame, pd.Index):
        return None
    table, method = (
        shadowed(frame, place),
        call.value(1, "method") if call.name != "reindex" else call.kwargs.get("method"),
    )
    options = {key: call.kwargs[key] for key in ("limit", "tolerance", "level") if key in call.kwargs}
    picked = Table(table.index, columns_for(result, frame, table, table.index))
    if result.index.equals(frame.index):
        return keep(result, picked)
    with replaying():
        numbered = pd.Series(np.arange(len(frame), dtype=float), index=frame.index)
        positions = as_positions(numbered.reindex(result.index, method=method, **options))
    cause = "backfill" if method in ("bfill", "backfill", "nearest") else None
    target = next((value for value, _ in call.arguments if stored(value) and len(value) == len(result)), result.index)
    picked = picked.take(positions).through(call.step("join", cause=cause))
    if filler := shadows.summary(call.entry(None, "fill_value")):
        picked = picked.each(lambda lanes: L.choose(positions < 0, arithmetic.as_parameter(filler), lanes))
    return keep(result, onto(picked, target))


def onto(table: Table, target: Any) -> Table:
    """Cells laid on other rows."""
    rows = stored(target).index if stored(target) else index_lanes(target, table.index[ROW])  # type: ignore[union-attr]
    return table if L.top(rows[ROW]) == NEVER else Table(rows, []).holding(table.columns)
