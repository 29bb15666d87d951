"""The methods of groups, periods and windows."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
import pandas as pd

from .. import arithmetic, shadows
from .. import lanes as L
from ..array_calls.applying import extra_places
from ..calls import Call, replaying, spec_of
from ..lanes import BLANK, Lanes
from ..shadows import NOT_HANDLED, Entry, Items, Kind
from . import aggregates, applying, building, indexing, joins, sequences, views, windows
from .table import LABELLED, Table, aligned, as_positions, columns_for, keep
from .views import View, view_of


def _upsampled(call: Call, view: View) -> Any:
    assert view.period is not None
    result, order = call.result, view.runs.order
    methods = {-1: ["ffill"], 0: ["ffill", "bfill"], 1: ["bfill"]}[call.spec.direction]
    methods = ["asfreq"] if call.name == "asfreq" else methods
    step = call.step("join", cause="backfill" if "bfill" in methods else None)
    with replaying():
        found = [as_positions(getattr(view.replayed(view.period), method)()) for method in methods]
    found = [rows if order is None else np.where(rows < 0, -1, order[rows]) for rows in found]
    made = []
    for label, lanes in zip(view.labels(result, call), view.sources(result, call)):
        if call.name == "interpolate":  # it bridges the gaps of the original too
            missing = np.asarray((view.frame[label] if view.frame.ndim > 1 else view.frame).isna())
            lanes = L.combine_all(L.take(lanes, side) for side in view.runs.neighbours(missing, 0))
        made.append(L.through(L.combine_all(L.take(lanes, rows) for rows in found), step))
    return keep(result, joins.onto(Table(L.take(view.table.index, found[0]), made), result.index))


def _picked(call: Call, view: View) -> Any:
    """`head`, `tail`, `nth`, `get_group` and the like return some of the frame's own rows."""
    result, table, frame, name = call.result, view.table, view.frame, call.name
    sources = view.sources(result, call)
    if name == "get_group":
        key = call.value(0, "name")
        positions = view.grouper.indices[key[0] if isinstance(key, tuple) and len(key) == 1 else key]
    elif name in ("head", "tail", "nth"):
        with replaying():
            numbered = pd.Series(np.arange(len(frame))).groupby(view.group_codes)
            positions = getattr(numbered, name)(*call.args, **call.kwargs).to_numpy()
    elif frame.index.is_unique:
        added_levels = list(range(result.index.nlevels - frame.index.nlevels))
        positions = frame.index.get_indexer(result.index.droplevel(added_levels))
    elif name == "filter":
        sizes = view.grouper.size()
        kept = result.groupby(view.grouper.keys, level=view.grouper.level).size().index
        positions = np.flatnonzero(sizes.index.isin(kept)[view.group_codes])
    else:
        return NOT_HANDLED
    picked = Table(table.index, sources)
    if name in ("head", "tail", "nth") and table.order:
        picked = indexing.filtered(call.site, picked, table.order, len(result) / max(len(frame), 1))
    if name in ("filter", "nlargest", "nsmallest") and len(result) < len(frame):
        codes = view.group_codes
        whole = L.take(L.grouped(L.combine_all(sources), codes, codes.max() + 1), codes)
        picked = picked.influenced(L.through(whole, call.step("filter", cause="survivorship")))
    return keep(result, picked.take(positions).through(call.step("copies" if call.kwargs.get("replace") else "read")))


def _counted(call: Call, view: View) -> Any:
    if call.name == "cumcount" and call.value(0, "ascending") is False:
        return aggregates.broadcast(call, view, "size")
    if view.signals is BLANK:
        return None
    return keep(call.result, view.table.holding([L.edit(view.runs.trailing()(view.signals), meaning=L.LEVEL)]))


def follow(call: Call, view: View) -> Any:
    does, name = call.spec.does, call.name
    if does in ("window", "period") or name in ("expanding", "ewm"):
        return views.open_view(call)
    if view.window is not None:
        return windows.over_windows(call, view)
    if view.period is not None and (does == "fill" or name == "asfreq"):
        return _upsampled(call, view)
    if does in sequences.FOLLOWERS:
        sources = Table(view.table.index, view.sources(call.result, call))
        return keep(call.result, sequences.FOLLOWERS[does](call, view.frame, sources, view.runs).decided(view.signals))
    if does == "whole":
        return aggregates.broadcast(call, view, name, with_own=True)
    if does in ("reduce", "categories") or name in ("first", "last"):
        others = L.combine_all(
            building.as_column(e, view.frame.index) for e in call.arguments if isinstance(e[0], pd.Series)
        )
        return aggregates.aggregate(call, view.keyed_by(others), name)
    if name in ("cumcount", "ngroup"):
        return _counted(call, view)
    return _picked(call, view) if does == "select" else NOT_HANDLED


def _apply(call: Call) -> Any:
    view, function = view_of(call.receiver[0]), call.arguments[0][0] if call.arguments else None
    assert view is not None
    call.returns, seen = [], []
    follows = applying.is_traced(function) and view.window is None and call.name in ("apply", "transform")
    next_rows = views.rows_of_groups(view) if follows else None

    def feed(values: tuple[Any, ...]) -> list[Any]:
        if next_rows is not None:
            given = [value for value, _ in call.arguments]
            group = next(v for v in values if isinstance(v, LABELLED) and all(v is not other for other in given))
            is_column = group.ndim == 1 and view.selected is None and view.frame.ndim > 1
            seen.append((next_rows(group), group.name if is_column else None))
            views.attach_group(view, group, seen[-1][0])
        return extra_places(call, values)

    call.feed = feed
    yield
    if call.name == "pipe":
        return NOT_HANDLED
    name, spec = applying.named(function)
    if view.window is not None:
        call.spec = spec_of(f"pandas.Window.{name}") or call.spec
        return windows.over_windows(call, view, applying.returned(call))
    if follows and len(seen) == len(call.returns):
        return _from_groups(call, view, seen)
    is_reduction = spec is None or spec.does in ("reduce", "categories") or name in ("first", "last")
    if is_reduction and (call.name != "transform" or spec is None):
        is_aggregate = call.name in ("agg", "aggregate") or len(call.result) < len(view.frame)
        return (
            aggregates.aggregate(call, view, name if spec else call.name, applying.returned(call))
            if is_aggregate
            else NOT_HANDLED
        )
    if is_reduction:
        return aggregates.broadcast(call, view, name)
    if len(call.result) != len(view.frame) or not call.result.index.equals(view.frame.index):
        return NOT_HANDLED
    if spec.does in ("row_wise", "copy"):
        return keep(call.result, view.table.holding(view.sources(call.result, call)))
    if spec.does == "whole":
        return aggregates.broadcast(call, view, name, with_own=not spec.cause)
    call.spec, call.name, call.positional = spec, name, call.positional[1:]
    return follow(call, view)


def _from_groups(call: Call, view: View, seen: list[tuple[Any, Any]]) -> Any:
    """Put together what the user's function returned for each group."""
    result, frame = call.result, view.frame
    # pandas may try a group twice, and keeps the later result.
    tried = zip(seen, call.returns or ())
    latest = {(int(rows[0]), label): (rows, label, entry) for (rows, label), entry in tried if len(rows)}.values()
    same_rows = all(getattr(entry[0], "shape", ())[:1] == rows.shape for rows, _, entry in latest)
    if call.name == "transform" or (same_rows and result.index.equals(frame.index)):
        parts: list[list[tuple[Any, Lanes]]] = [[] for _ in range(result.shape[1] if result.ndim > 1 else 1)]
        for rows, label, entry in latest:
            for number, lanes in _group_columns(call, frame.index, rows, label, entry).items():
                parts[number].append((rows, BLANK[:2] + lanes[2:]))
        made = [_scattered(column, len(frame)) for column in parts]
        return keep(result, view.table.holding(view.table.tidied(made)))
    pieces = [entry for _, _, entry in latest if entry[0] is not None]
    if all(isinstance(value, (pd.Series, pd.DataFrame)) and value.ndim == result.ndim for value, _ in pieces):
        is_stacked = sum(len(value) for value, _ in pieces) == len(result)
        return keep(result, joins.end_to_end(result, pieces)) if is_stacked else NOT_HANDLED
    if len(pieces) != len(result):
        return aggregates.aggregate(call, view, call.name)
    return building.relabelled(result, Table(BLANK, _one_row_each(call, pieces)))


def _one_row_each(call: Call, pieces: list[Entry]) -> list[Lanes]:
    result = call.result
    if result.ndim > 1 and all(shadows.shape_of(value) or isinstance(value, dict) for value, _ in pieces):
        return building.from_records(call.site, pieces, result.columns)
    return [applying.per_result(pieces)] * (result.shape[1] if result.ndim > 1 else 1)


def _scattered(parts: list[tuple[Any, Lanes]], length: int) -> Lanes:
    """Each group's lanes, at that group's rows."""
    if not parts:
        return BLANK
    rows = np.concatenate([rows for rows, _ in parts])
    joined = L.concatenate([lanes for _, lanes in parts], [rows.shape for rows, _ in parts])
    if len(rows) == length and L.ascending(rows):
        return joined
    places = np.full(length, -1)
    places[rows] = np.arange(len(rows))
    return L.take(joined, places)


def _group_columns(call: Call, index: Any, rows: Any, label: Any, entry: Entry) -> dict[int, Lanes]:
    """The lanes that one group gives to each column of a result that has the frame's rows."""
    result, (value, place) = call.result, entry
    by_position = isinstance(value, (pd.Series, pd.DataFrame)) and call.name == "transform" and len(value) == len(rows)
    own = value.index if by_position else index[rows]
    if isinstance(value, pd.DataFrame):
        return dict(enumerate(columns_for(result, value, aligned(value, place, own))))
    if result.ndim > 1 and label is None:  # one number for each column
        cells = L.scalars(building.as_column(entry, result.columns), result.shape[1])
        return dict(enumerate(map(arithmetic.as_parameter, cells)))
    return {result.columns.get_loc(label) if result.ndim > 1 else 0: building.as_column(entry, own)}


class Views(Kind):
    def summary(self, value: Any) -> Lanes | None:
        view = view_of(value)
        return shadows.summary((view.frame, view.place)) if view else None

    def shape(self, value: Any) -> tuple[int, ...]:
        view = view_of(value)
        return view.frame.shape if view else ()

    def item(self, site: int, owner: Entry, key: Entry, result: Any) -> Any:
        if view := view_of(owner[0]):
            views.select(view, key[0], result)

    def attribute(self, site: int, owner: Any, name: str, result: Any) -> Any:
        return self.item(site, (owner, None), (name, None), result) if shadows.kind_of(result) is self else None

    def items(self, site: int, value: Any) -> Callable[[Any], Any] | None:
        view = view_of(value)
        if view is None:
            return None
        if view.window is not None:
            return windows.each_window(view)
        next_rows = views.rows_of_groups(view)

        def next_place(pair: Any) -> Any:
            views.attach_group(view, pair[1], next_rows(pair[1]))
            return Items([None, None])

        return next_place

    def prepare(self, call: Call) -> None:
        view = view_of(call.receiver[0])
        call.spec = spec_of(f"pandas.{'Window' if view and view.window else 'Frame'}.{call.name}")
        if call.spec and (call.spec.does not in ("meta", "display") or call.name in ("cumcount", "ngroup")):
            call.handler = _apply if view and call.spec.does == "apply" else lambda call: view and follow(call, view)

    def table_owner(self, value: Any) -> str:
        return "pandas.Frame"
