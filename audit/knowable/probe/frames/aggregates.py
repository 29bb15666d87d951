"""One result for each group or period."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import arithmetic, claims, fits
from .. import lanes as L
from ..calls import Call, spec_of
from ..lanes import BLANK, MARK, ROW, Lanes
from ..ticks import FIRST_DATE
from .table import Table, keep, label_rows
from .views import View

_ENDS = {"first": "first", "open": "first", "last": "last", "close": "last"}


def name_of(function: Any) -> str:
    name = function if isinstance(function, str) else getattr(function, "__name__", "")
    return {"amax": "max", "amin": "min", "len": "size"}.get(name, name)


def _function_names(call: Call, name: str) -> list[str]:
    """What made each column of the result: `agg` takes a function for each."""
    result, given = call.result, call.value(0, "func")
    labels = list(result.columns) if result.ndim > 1 else [result.name]
    if call.name == "ohlc":
        return [_ENDS.get(label[-1] if isinstance(label, tuple) else label, name) for label in labels]
    if call.name not in ("agg", "aggregate"):
        return [name] * len(labels)
    names = []
    for label in labels:
        function = given.get(label) if isinstance(given, dict) else call.kwargs.get(label) if given is None else given
        if isinstance(function, tuple) and given is None:
            function = function[1]
        elif isinstance(function, (list, tuple)) or function is None:
            function = label[-1] if isinstance(label, tuple) else label
        names.append(name_of(function) if spec_of(f"pandas.Frame.{name_of(function)}") else name)
    return names


class Aggregation:
    def __init__(self, call: Call, view: View, count: int | None = None) -> None:
        self.call, self.view, self.codes = call, view, view.codes()
        self.count = self.codes.max(initial=-1) + 1 if count is None else count
        self.memo: L.Memo = {}
        self.rows = L.grouped(view.table.index, self.codes, self.count, self.memo)
        self.by_period = view.period is not None or self._are_periods()

    def _are_periods(self) -> bool:
        """Whether each group is a short stretch of time, as when grouping by month."""
        rows = self.view.table.index[ROW]
        if type(rows) is int or L.top(rows) < FIRST_DATE or self.count < 3:
            return False
        negated_first = L.grouped((-rows, *BLANK[1:]), self.codes, self.count)[ROW]
        span = np.median(self.rows[ROW] / 2 + negated_first / 2)
        return bool(0 < span < (rows.max() / 2 - rows.min() / 2) / 3)

    def _are_moments(self) -> bool:
        rows = self.view.table.index[ROW]
        return type(rows) is not int and bool((self.rows[ROW][self.codes] == rows)[self.codes >= 0].all())

    def table(self, name: str) -> Table:
        call, view = self.call, self.view
        names, labels = _function_names(call, name), view.labels(call.result, call)
        made = [self._column(*each) for each in zip(names, labels, view.sources(call.result, call))]
        if self.by_period or all(each in ("first", "last") for each in names):
            return Table(self.rows, []).holding(made)
        return Table(self.rows if any(lanes[ROW] is self.rows[ROW] for lanes in made) else BLANK, made)

    def _column(self, name: str, label: Any, lanes: Lanes) -> Lanes:
        call, spec = self.call, spec_of(f"pandas.Frame.{name}")
        yields = spec and spec.yields
        if label in self.view.key_labels and name != "size" and label != self.view.selected:
            return L.grouped(self.view.keyed(self.view.table.index), self.codes, self.count, self.memo)
        if name in ("first", "last"):
            step = call.step("join", cause="unfinished_period" if name == "last" else None)
            return L.through(L.take(self.view.ranked(lanes), self._end(name, label)), step)
        if name in ("size", "count"):
            lanes = self.view.keyed(L.edit(lanes, event=lanes[ROW], known=lanes[ROW], meaning=L.LEVEL))
        if self.view.signals is not BLANK and yields == "total" and self._are_moments():
            lanes = claims.selected(call.site, self.view.signals, lanes)  # portfolios that are sorted by a signal
        if not self.by_period:
            return fits.per_group(call.site, f"{name}()", lanes, self.codes, self.count, yields, self.memo)
        mark = L.whole_mark(lanes[MARK])
        total = claims.total(call.site, f"{name}()", mark, name == "prod", lanes[ROW]) if yields == "total" else None
        step = call.step("window", f"{name}() of each period", "unfinished_period")
        lanes = arithmetic.over_window(step, L.grouped(lanes, self.codes, self.count, self.memo), yields)
        return lanes if total is None else L.through(lanes, total)

    def _end(self, name: str, label: Any) -> Any:
        """The first or last row of each group in which the column has a value."""
        frame, view = self.view.frame, self.view
        values = frame[label] if frame.ndim > 1 and label in frame.columns else frame
        present: Any = np.asarray(values.notna()).reshape(len(frame), -1).any(axis=1)
        present |= self.call.kwargs.get("skipna") is False
        order = np.arange(len(frame)) if view.period is None else np.argsort(view.times(view.period), kind="stable")
        order = order[present[order]][:: -1 if name == "first" else 1]
        chosen = np.full(self.count + 1, -1)
        chosen[self.codes[order]] = order
        return chosen[:-1]


def aggregate(call: Call, view: View, name: str, extra: Lanes = BLANK) -> None:
    result = call.result
    count = len(result) if view.period is not None else view.codes().max(initial=-1) + 1
    if count == len(result):
        table = Aggregation(call, view, count).table(name)
    elif count and not len(result) % count and call.name in ("quantile", "corr", "cov"):
        table = Aggregation(call, view).table(name).take(np.repeat(np.arange(count), len(result) // count))
    else:
        table = _by_label(call, view, name)
    table = table.influenced(extra)
    labelled = label_rows(result.index, table.index[ROW]) if L.top(table.index[ROW]) >= FIRST_DATE else None
    if labelled is not None:
        table = Table(L.edit(table.index, row=L.later(labelled, table.index[ROW])), []).holding(table.columns)
    keep(result, table)


def _by_label(call: Call, view: View, name: str) -> Table:
    """The result has rows for groups that are empty, or several rows for each."""
    result, sizes = call.result, view.grouper.size()
    if sizes.ndim == 1 and result.index.names[: sizes.index.nlevels] == sizes.index.names:
        codes = view.codes()
        keys = sizes.index if codes.max(initial=-1) + 1 == len(sizes) else sizes.index[sizes > 0]
        extra_levels = list(range(keys.nlevels, result.index.nlevels))
        return Aggregation(call, view).table(name).take(keys.get_indexer(result.index.droplevel(extra_levels)))
    learned = fits.statistic(call.site, f"{name}()", view.sources(result, call))
    return Table(BLANK, [arithmetic.as_parameter(learned)])


def broadcast(call: Call, view: View, name: str, with_own: bool = False) -> None:
    """`transform("mean")`, or a rank: each row gets its group's result."""
    aggregation = Aggregation(call, view)
    spread = aggregation.table(name).take(aggregation.codes).columns
    if with_own:
        sources = view.sources(call.result, call)
        spread = [L.edit(L.combine(own, lanes), meaning=L.SIGNAL) for own, lanes in zip(sources, spread)]
    keep(call.result, view.table.holding(spread))
