"""Rolling, expanding and exponential windows."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
import pandas as pd

from .. import arithmetic, columns, lineage
from .. import lanes as L
from ..calls import Call, replaying
from ..lanes import BLANK, MARK, Lanes
from ..shadows import NOT_HANDLED, Entry
from . import building
from .table import Table, aligned, as_positions, keep
from .views import View


def _bounds(view: View, opener: Call) -> tuple[Any, Any]:
    """The first and last position that each row's window holds."""
    positions, size = view.runs.positions, opener.field("amount")[0]
    if opener.spec.does == "prefix":
        return positions * 0, positions
    is_count = isinstance(size, (int, np.integer))
    if is_count and not opener.kwargs.get("closed"):
        last = positions + ((size - 1) // 2 if opener.field("centred")[0] else 0)
        return last - size + 1, last
    with replaying():
        window = view.replayed(opener, min_periods=0 if is_count else 1, center=opener.field("centred")[0])
        first, last = as_positions(window.min()), as_positions(window.max())
    return np.where(last < 0, positions, first), last


def _reader(view: View, opener: Call, in_group_order: bool) -> tuple[Callable[[Lanes], Lanes], bool]:
    """A function that takes a column's windows, and whether they reach later rows."""
    runs, size = view.runs, opener.field("amount")[0]
    is_plain = (
        isinstance(size, (int, np.integer)) and not opener.kwargs.get("closed") and not opener.field("centred")[0]
    )
    if is_plain or opener.spec.does == "prefix":
        trailing = runs.trailing(size)
        return (lambda lanes: runs.in_group_order(trailing(lanes))) if in_group_order else trailing, False
    first, last = _bounds(view, opener)
    return runs.windows(first, last, restore=not in_group_order), bool((last > runs.positions).any())


def _on_rows(view: View, index: Any, other: Entry) -> View:
    """A correlation is taken over the rows of both tables."""
    if index.equals(view.frame.index):
        return view
    wider = View(view.frame.reindex(index), None)
    wider.window, wider.selected = view.window, view.selected
    own = aligned(view.frame, view.place, index)
    keep(wider.frame, Table(L.combine(own.index, aligned(*other, index).index), []).holding(own.columns))
    return wider


def over_windows(call: Call, view: View, extra: Lanes = BLANK) -> Any:
    opener, result = view.window, call.result
    assert opener is not None
    tables = [entry for entry in call.arguments if isinstance(entry[0], (pd.Series, pd.DataFrame))]
    if tables and view.grouper is None and result.index.nlevels == view.frame.index.nlevels:
        view = _on_rows(view, result.index, tables[0])
    runs, frame = view.runs, view.frame
    in_group_order = runs.order is not None and not (result.index is frame.index or result.index.equals(frame.index))
    window, ahead = _reader(view, opener, in_group_order)
    label = "a centred window" if opener.field("centred")[0] else f"{opener.name}()"
    step = lineage.step(opener.site, "window", label, "centred_window" if ahead else None)
    others = L.combine_all(building.as_column(entry, frame.index) for entry in tables)
    rows = _result_rows(call, view, in_group_order)
    if rows is NOT_HANDLED:
        return NOT_HANDLED
    sources = view.sources(result, call)
    if len(result) > len(frame):  # a matrix for each row
        others = L.combine_all([others, *sources])
    parameters, made = L.combine(L.combine(opener.parameters_read(), call.parameters_read(*tables)), extra), []
    for lanes in sources:
        runs.note_order(lanes)
        if not columns.only(L.whole_mark(lanes[MARK]), "clock"):
            yields = call.spec.yields if opener.name == "rolling" else None
            lanes = arithmetic.over_window(step, window(L.combine(lanes, others)), yields)
        elif in_group_order:
            lanes = runs.in_group_order(lanes)
        made.append(L.combine(lanes, parameters))
    table = Table(runs.in_group_order(view.table.index) if in_group_order else view.table.index, []).holding(made)
    return keep(result, table if rows is None else table.take(rows))


def _result_rows(call: Call, view: View, in_group_order: bool) -> Any:
    """Which window each row of the result is, or None for one each."""
    assert view.window is not None
    count, length, codes = len(call.result), len(view.frame), view.group_codes
    if count == length:
        return None
    if codes is not None and count == (codes >= 0).sum():  # rows without a key sort first, and are left out
        return np.arange(length - count, length)
    if count > length and not count % length:
        return np.repeat(np.arange(length), count // length)
    return np.arange(0, length, view.window.kwargs["step"]) if codes is None and count < length else NOT_HANDLED


def each_window(view: View) -> Callable[[Any], None]:
    assert view.window is not None
    table, runs = view.table, view.runs
    lasts = iter(np.minimum(_bounds(view, view.window)[1], runs.last).tolist())
    places = runs.arranged(runs.positions)

    def attach(window: Any) -> None:
        end = next(lasts) + 1
        keep(window, view.picked_columns(table, window).take(places[end - len(window) : end]))

    return attach
