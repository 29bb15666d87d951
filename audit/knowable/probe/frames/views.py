"""Groups, periods and windows: objects that wait for the call that says what to compute."""

from __future__ import annotations

import copy
import itertools
from typing import Any, Callable

import numpy as np
import pandas as pd

from .. import columns, lineage, shadows
from .. import lanes as L
from ..calls import Call, replaying
from ..lanes import BLANK, MARK, ROW, Lanes
from ..runs import Runs, runs_of
from ..shadows import NOT_HANDLED, SideTable
from ..ticks import NEVER
from . import building
from .table import Table, as_positions, column_numbers, columns_for, keep, named_columns, shadowed, table_of

_views = SideTable()


class View:
    def __init__(self, frame: Any, place: Any) -> None:
        self.frame, self.place = frame, place
        self.selected: Any = None  # one column's label, after `[label]`
        self.keys: Lanes = BLANK  # what the group keys knew
        self.signals: Lanes = BLANK  # and those of them that were computed, unlike a ticker
        self.key_labels: list[Any] = []
        self.grouper: Any = None  # the real groupby
        self.period: Call | None = None
        self.window: Call | None = None
        self.cache: dict[str, Any] = {}

    @property
    def table(self) -> Table:
        """As the frame stands now: columns added since `groupby` are visible through it."""
        return shadowed(self.frame, self.place)

    @property
    def group_codes(self) -> Any:
        if self.grouper is not None and "groups" not in self.cache:
            with replaying():
                numbers = self.grouper.ngroup()
            if not numbers.index.equals(self.frame.index) and self.frame.index.is_unique:
                numbers = numbers.reindex(self.frame.index)
            self.cache["groups"] = numbers.to_numpy() if numbers.dtype == np.int64 else as_positions(numbers)
        return self.cache.get("groups")

    @property
    def runs(self) -> Runs:
        if "runs" not in self.cache:
            self.cache["runs"] = runs_of(len(self.frame), self.group_codes)
        runs: Runs = self.cache["runs"]
        return runs

    def times(self, call: Call) -> Any:
        on, level = call.kwargs.get("on"), call.kwargs.get("level")
        if on is not None:
            return pd.Index(self.frame[on] if pd.api.types.is_hashable(on) else on)
        return self.frame.index if level is None else self.frame.index.get_level_values(level)

    def replayed(self, call: Call, **changes: Any) -> Any:
        """The same window or resampler, over the positions of the rows in group order."""
        runs = self.runs
        numbered = pd.Series(runs.positions.astype(float), index=runs.arranged(self.times(call)))
        source = numbered if self.grouper is None else numbered.groupby(runs.arranged(self.group_codes))
        kwargs = {
            name: value
            for name, value in call.kwargs.items()
            if name not in ("on", "level", "win_type", "include_groups", "step")
        }
        return getattr(source, call.name)(*call.args[:1] if changes else call.args, **{**kwargs, **changes})

    def codes(self) -> Any:
        if self.period is None:
            return self.group_codes
        with replaying():
            sizes = self.replayed(self.period).size().to_numpy()
        times = self.times(self.period)
        keys = [times.asi8, *([] if self.grouper is None else [self.group_codes])]
        codes = np.full(len(times), -1)
        order = np.lexsort(keys)
        codes[order[~times.isna()[order]][-sizes.sum() :]] = np.repeat(np.arange(len(sizes)), sizes)
        return codes

    def labels(self, result: Any, call: Call) -> list[Any]:
        """The label of the column that each of the result's columns was computed from."""
        if result.ndim == 1:
            return [result.name if self.selected is None else self.selected]
        named = {label: value[0] for label, value in call.kwargs.items() if isinstance(value, tuple)}
        is_nested = result.columns.nlevels > getattr(getattr(self.frame, "columns", None), "nlevels", 1)
        labels = [named.get(label, label) for label in (result.columns.get_level_values(0) if is_nested else result)]
        if self.selected is None:
            return labels
        return [label if label in self.key_labels else self.selected for label in labels]

    def sources(self, result: Any, call: Call) -> list[Lanes]:
        """The lanes of the column that each of the result's columns was computed from."""
        table = self.table
        if table.labels is None:
            found = table.columns * (result.shape[1] if result.ndim > 1 else 1)
        else:
            labels = self.labels(result, call)
            numbers = column_numbers(self.frame.columns, labels)
            found = [
                table.columns[number] if number >= 0 else self._unlabelled(table, label, call)
                for number, label in zip(numbers, labels)
            ]
        return [self.keyed(lanes) for lanes in found]

    def _unlabelled(self, table: Table, label: Any, call: Call) -> Lanes:
        is_index = label is not None and label in self.frame.index.names
        return table.index if is_index or call.name == "size" else L.combine_all(table.columns)

    def keyed_by(self, others: Lanes) -> View:
        view = copy.copy(self)
        view.keys = L.combine(self.keys, others)
        return view

    def ranked(self, lanes: Lanes) -> Lanes:
        """For cells that are picked by their place in the group, which a sort may have decided."""
        order = self.table.order
        return lanes if order is None else L.combine(lanes, order)

    def picked_columns(self, table: Table, piece: Any) -> Table:
        if self.selected is None:
            found = columns_for(piece, self.frame, table)
        else:
            found = named_columns(self.frame, table, [self.selected])
        return Table(table.index, [self.keyed(lanes) for lanes in found])

    def keyed(self, lanes: Lanes) -> Lanes:
        return L.combine(lanes, self.keys, self.cache.setdefault("keyed", {}))


def view_of(value: Any) -> View | None:
    found: View | None = _views.find(value)
    return found


def select(view: View, label: Any, result: Any) -> None:
    view = copy.copy(view)
    view.selected = label if pd.api.types.is_hashable(label) else None
    _views.keep(result, view)


def open_view(call: Call) -> Any:
    owner, place = call.receiver
    outer = view_of(owner)
    if not call.is_method:
        return NOT_HANDLED
    if outer is None and table_of(owner, place) is None and not any(map(shadows.summary, call.arguments)):
        return None
    view = copy.copy(outer) if outer else View(owner, place)
    if call.spec.does == "group":
        _note_keys(call, view)
    elif call.spec.does == "period":
        view.period = call
        columns.note_order(view.table.mark())
    else:
        view.window = call
    _views.keep(call.result, view)
    call.result = call.function = None  # the view must not keep its own key alive
    return None


def _note_keys(call: Call, view: View) -> None:
    by, table = call.entry(0, "by"), view.table
    is_key_list = isinstance(by[0], list) and len(by[0]) != len(view.frame)
    late, signals = [], []
    for key in [(key, None) for key in by[0]] if is_key_list else [by]:
        if pd.api.types.is_hashable(key[0]):
            view.key_labels.append(getattr(key[0], "key", key[0]))
            lanes = named_columns(view.frame, table, [key[0]])[0]
        else:
            lanes = building.as_column(key, view.frame.index)
        # A key that only names its own row's entity or date adds nothing.
        is_own = lanes[L.KNOWN] is table.index[ROW] or L.top(lanes[L.KNOWN]) == NEVER == L.top(lanes[L.DUE])
        if L.typical(lanes[L.MEANING]) == L.SIGNAL:
            signals.append(lanes)
        elif not is_own or "unknown" in lineage.step_kinds(L.whole_mark(lanes[MARK])):
            late.append(lanes)
    view.grouper = copy.copy(call.result)
    view.keys = L.influence(L.combine_all(late + signals)) if late or signals else BLANK
    view.signals = L.influence(L.combine_all(signals)) if signals else BLANK


def rows_of_groups(view: View) -> Callable[[Any], Any]:
    """A function that is shown each group in turn, and gives the positions of its rows."""
    codes = view.codes()
    runs = runs_of(len(codes), codes)
    order, codes_in_order = runs.positions if runs.order is None else runs.order, runs.arranged(codes)
    groups = np.split(order, np.flatnonzero(codes_in_order[1:] != codes_in_order[:-1]) + 1)
    groups = [rows for rows in groups if len(rows) and codes[rows[0]] >= 0]
    index, current = view.frame.index, -1

    def next_rows(group: Any) -> Any:
        nonlocal current
        if not len(group):
            return order[:0]
        # pandas may show a group more than once: for each column, or to try a faster way.
        for offset in itertools.chain((1, 0), range(2, len(groups))):
            number = (current + offset) % len(groups)
            rows = groups[number]
            if len(rows) == len(group) and index[rows[0]] == group.index[0] and _same_cells(view.frame, rows, group):
                current = number
                return rows
        raise LookupError("a group that the grouping does not hold")

    return next_rows


def _same_cells(frame: Any, rows: Any, group: Any) -> bool:
    if frame.index.is_unique or frame.ndim == 1:
        return True
    name = group.columns[-1] if group.ndim > 1 else group.name
    own = group[name] if group.ndim > 1 else group
    return name not in frame.columns or bool(frame[name].iloc[rows].equals(own))


def attach_group(view: View, group: Any, rows: Any) -> None:
    table = view.table
    if len(rows) > 1 and rows[-1] - rows[0] + 1 == len(rows):
        rows = slice(rows[0], rows[-1] + 1)
    piece = view.picked_columns(table, group).take(rows)
    piece.order = table.order and L.take(table.order, rows)
    keep(group, piece)
