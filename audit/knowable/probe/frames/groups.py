"""Groups, periods and windows: objects that wait for the call that says what to compute."""

from __future__ import annotations

import copy
from typing import Any, Callable

import numpy as np
import pandas as pd

from .. import arithmetic, claims, columns, fits, lineage, shadows
from .. import lanes as L
from ..calls import Call, replaying, spec_of
from ..lanes import BLANK, MARK, ROW, Lanes
from ..runs import Runs, runs_of
from ..shadows import NOT_HANDLED, Entry, Items, Kind, SideTable
from ..ticks import FIRST_DATE, NEVER
from . import building, joins, sequences
from .table import Table, as_positions, columns_for, keep, label_rows, named_columns, shadowed, table_of

_views = SideTable()


class View:
    def __init__(self, frame: Any, place: Any) -> None:
        self.frame, self.place = frame, place
        self.selected: Any = None  # one column's label, after `[label]`
        self.keys: Lanes = BLANK  # what the group keys knew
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
            if name not in ("on", "level", "win_type", "include_groups")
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

    def sources(self, result: Any, call: Call) -> list[Lanes]:
        """The column that each of the result's columns was computed from."""
        table = self.table
        if self.selected is not None:
            found = named_columns(self.frame, table, [self.selected])[0]
            keys = columns_for(result, self.frame, table, found) if result.ndim > 1 else [found]
            return [self.keyed(lanes) for lanes in keys]
        found_all = columns_for(result, self.frame, table, table.index if call.name == "size" else None)
        for label, value in call.kwargs.items():
            if isinstance(value, tuple) and result.ndim > 1 and label in result.columns:
                found_all[result.columns.get_loc(label)] = named_columns(self.frame, table, [value[0]])[0]
        if call.name in ("size", "count"):
            found_all = [L.edit(lanes, event=lanes[ROW], known=lanes[ROW]) for lanes in found_all]
        return [self.keyed(lanes) for lanes in found_all]

    def keyed(self, lanes: Lanes) -> Lanes:
        return L.combine(lanes, self.keys, self.cache.setdefault("keyed", {}))


def view_of(value: Any) -> View | None:
    found: View | None = _views.find(value)
    return found


def open_view(call: Call) -> Any:
    owner, place = call.receiver
    outer = view_of(owner)
    if not call.is_method:
        return NOT_HANDLED
    if outer is None and table_of(owner, place) is None:
        return None
    view = copy.copy(outer) if outer else View(owner, place)
    if call.spec.does == "group":
        by = call.entry(0, "by")
        keys = [(key, None) for key in by[0]] if isinstance(by[0], list) else [by]
        found = [
            named_columns(owner, view.table, [key[0]])[0]
            if pd.api.types.is_hashable(key[0])
            else building.as_column(key, owner.index)
            for key in keys
        ]
        # A key that only names its own row's entity or date adds nothing.
        late = [
            lanes for lanes in found if lanes[L.KNOWN] is not view.table.index[ROW] and L.top(lanes[L.KNOWN]) != NEVER
        ]
        late += [lanes for lanes in found if "unknown" in lineage.step_kinds(L.whole_mark(lanes[MARK]))]
        view.grouper, view.keys = call.result, L.influence(L.combine_all(late)) if late else BLANK
    elif call.spec.does == "period":
        view.period = call
        columns.note_order(L.whole_mark(L.combine_all(view.table.columns)[MARK]))
    else:
        view.window = call
    _views.keep(call.result, view)
    call.result = call.function = None  # the view must not keep its own key alive
    if call.spec.does == "group":
        view.grouper = copy.copy(view.grouper)
    return None


def over_windows(call: Call, view: View, extra: Lanes = BLANK) -> Any:
    opener, result, runs = view.window, call.result, view.runs
    assert opener is not None
    positions, centred = runs.positions, bool(opener.field("centred")[0])
    size = opener.field("amount")[0]
    if opener.spec.does == "prefix":
        first, last = positions * 0, positions
    elif isinstance(size, (int, np.integer)) and not opener.kwargs.get("closed"):
        last = positions + ((size - 1) // 2 if centred else 0)
        first = last - size + 1
    else:
        with replaying():
            window = view.replayed(opener, min_periods=0 if isinstance(size, (int, np.integer)) else 1)
            first, last = as_positions(window.min()), as_positions(window.max())
        first = np.where(last < 0, positions, first)
    if len(result) != len(view.frame):
        return NOT_HANDLED
    ahead = bool((last > positions).any())
    label = "a centred window" if centred else f"{opener.name}()"
    step = lineage.step(opener.site, "window", label, "centred_window" if ahead else None)
    in_group_order = runs.order is not None and not result.index.equals(view.frame.index)
    window = runs.windows(first, last, restore=not in_group_order)
    others = L.combine_all(
        building.as_column(entry, view.frame.index) for entry in call.arguments if isinstance(entry[0], pd.Series)
    )
    parameters, made = L.combine(opener.parameters_read(), extra), []
    for lanes in view.sources(result, call):
        runs.note_order(lanes)
        if not columns.only(L.whole_mark(lanes[MARK]), "clock"):
            lanes = arithmetic.over_window(
                step, window(L.combine(lanes, others)), call.spec.yields if opener.name == "rolling" else None
            )
        elif in_group_order:
            lanes = L.take(lanes, runs.order)
        made.append(L.combine(lanes, parameters))
    index = L.take(view.table.index, runs.order) if in_group_order else view.table.index
    return keep(result, Table(index, []).holding(made))


def _are_periods(rows: Any, codes: Any, count: int) -> bool:
    """Whether each group is a short stretch of time, as when grouping by month."""
    if type(rows) is int or L.top(rows) < FIRST_DATE or count < 3:
        return False
    last, first = (L.grouped((lane, *BLANK[1:]), codes, count)[ROW] for lane in (rows, -rows))
    return bool(0 < np.median(last / 2 + first / 2) < (rows.max() / 2 - rows.min() / 2) / 3)


def aggregated(call: Call, view: View, count: int, name: str, yields: str | None) -> Table:
    """One row for each group."""
    codes, table, memo = view.codes(), view.table, {}  # type: ignore[var-annotated]
    sources = view.sources(call.result, call)
    if count != codes.max(initial=-1) + 1 and view.period is None:
        return Table(BLANK, [arithmetic.as_parameter(fits.statistic(call.site, f"{name}()", sources, yields))])
    rows = L.grouped(table.index, codes, count, memo)
    if name in ("first", "last"):
        values = view.frame if view.selected is None else view.frame[view.selected]
        present = np.flatnonzero(np.asarray(values.notna()).reshape(len(values), -1).all(axis=1) | (name == "last"))
        chosen = np.full(count + 1, -1)
        present = present[::-1] if name == "first" else present
        chosen[codes[present]] = present
        step = call.step("join", cause="unfinished_period" if name == "last" else None)
        return Table(rows, []).holding([L.through(L.take(lanes, chosen[:count]), step) for lanes in sources])
    if view.period is None and not _are_periods(table.index[ROW], codes, count):
        made = [fits.per_group(call.site, f"{name}()", lanes, codes, count, yields, memo) for lanes in sources]
        return Table(rows if made and made[0][ROW] is rows[ROW] else BLANK, made)
    step = call.step("window", f"{name}() of each period", "unfinished_period")
    made = []
    for lanes in sources:
        total = (
            claims.total(call.site, f"{name}()", L.whole_mark(lanes[MARK]), name == "prod")
            if yields == "total"
            else None
        )
        lanes = arithmetic.over_window(step, L.grouped(lanes, codes, count, memo), yields)
        made.append(lanes if total is None else L.through(lanes, total))
    return Table(rows, []).holding(made)


def aggregate(call: Call, view: View, name: str, yields: str | None, extra: Lanes = BLANK) -> None:
    result = call.result
    table = aggregated(call, view, len(result), name, yields).influenced(extra)
    labelled = label_rows(result.index, table.index[ROW]) if L.top(table.index[ROW]) >= FIRST_DATE else None
    if labelled is not None:
        table = Table(L.edit(table.index, row=L.later(labelled, table.index[ROW])), []).holding(table.columns)
    keep(result, table)


def broadcast(call: Call, view: View, name: str, yields: str | None, with_own: bool = False) -> None:
    """`transform("mean")`, or a rank: each row gets its group's result."""
    codes = view.codes()
    spread = aggregated(call, view, codes.max(initial=-1) + 1, name, yields).take(codes).columns
    sources = view.sources(call.result, call)
    if len(spread) != len(sources):
        spread = spread[:1] * len(sources)
    if with_own:
        spread = [L.edit(L.combine(own, lanes), meaning=L.SIGNAL) for own, lanes in zip(sources, spread)]
    keep(call.result, view.table.holding(spread))


def _upsampled(call: Call, view: View) -> Any:
    assert view.period is not None
    result, table = call.result, view.table
    methods = (
        {-1: ["ffill"], 0: ["ffill", "bfill"], 1: ["bfill"]}[call.spec.direction]
        if call.name != "asfreq"
        else ["asfreq"]
    )
    step = call.step("join", cause="backfill" if "bfill" in methods else None)
    with replaying():
        found = [as_positions(getattr(view.replayed(view.period), method)()) for method in methods]
    order = view.runs.order
    found = [positions if order is None else np.where(positions < 0, -1, order[positions]) for positions in found]
    made = [
        L.through(L.combine_all(L.take(lanes, each) for each in found), step) for lanes in view.sources(result, call)
    ]
    return keep(result, joins.onto(Table(L.take(table.index, found[0]), made), result.index))


def _picked(call: Call, view: View) -> Any:
    """`head`, `tail`, `nth`, `get_group` and the like return some of the frame's own rows."""
    result, table = call.result, view.table
    if call.name == "get_group":
        positions = view.grouper.indices[call.value(0, "name")]
    elif call.name in ("head", "tail", "nth"):
        with replaying():
            numbered = pd.Series(np.arange(len(view.frame))).groupby(view.group_codes)
            positions = getattr(numbered, call.name)(*call.args, **call.kwargs).to_numpy()
    elif view.frame.index.is_unique and view.frame.index.nlevels == 1:
        positions = view.frame.index.get_indexer(result.index.get_level_values(-1))
    else:
        return NOT_HANDLED
    picked = Table(table.index, view.sources(result, call))
    if call.name in ("filter", "nlargest", "nsmallest"):
        codes = view.group_codes
        whole = L.take(L.grouped(L.combine_all(picked.columns), codes, codes.max() + 1), codes)
        picked = (
            picked.influenced(L.through(whole, call.step("filter", cause="survivorship")))
            if len(result) < len(view.frame)
            else picked
        )
    return keep(result, picked.take(positions).through(call.step("copies" if call.kwargs.get("replace") else "read")))


def follow(call: Call, view: View) -> Any:
    does, name = call.spec.does, call.name
    if does in ("window", "period") or name in ("expanding", "ewm"):
        return open_view(call)
    if view.window is not None:
        return over_windows(call, view)
    if view.period is not None and (does == "fill" or name == "asfreq"):
        return _upsampled(call, view)
    if does in sequences.FOLLOWERS:
        table = view.table
        table = table if view.keys is BLANK else Table(table.index, [view.keyed(lanes) for lanes in table.columns])
        return keep(call.result, sequences.FOLLOWERS[does](call, view.frame, table, view.runs))
    if does == "whole":
        return broadcast(call, view, name, None, with_own=True)
    if does in ("reduce", "categories") or name in ("first", "last"):
        return aggregate(call, view, name, call.spec.yields)
    return _picked(call, view) if does == "select" else NOT_HANDLED


def _follow(call: Call) -> Any:
    view = view_of(call.receiver[0])
    return view and follow(call, view)


class Views(Kind):
    def summary(self, value: Any) -> Lanes | None:
        view = view_of(value)
        return view and shadows.summary((view.frame, view.place))

    def shape(self, value: Any) -> tuple[int, ...]:
        view = view_of(value)
        return view.frame.shape if view else ()

    def item(self, site: int, owner: Entry, key: Entry, result: Any) -> Any:
        view = view_of(owner[0])
        if view is not None:
            view = copy.copy(view)
            view.selected = key[0] if pd.api.types.is_hashable(key[0]) else None
            _views.keep(result, view)

    def attribute(self, site: int, owner: Any, name: str, result: Any) -> Any:
        return self.item(site, (owner, None), (name, None), result) if shadows.kind_of(result) is self else None

    def items(self, site: int, value: Any) -> Callable[[Any], Any] | None:
        view = view_of(value)
        if view is None:
            return None
        if view.window is not None:
            lost = shadows.unknown(site, "iteration over windows", [(value, None)])
            return lambda window: shadows.attach(window, lost)
        next_rows = rows_of_groups(view)

        def next_place(pair: Any) -> Any:
            attach_group(view, pair[1], next_rows(pair[1]))
            return Items([None, None])

        return next_place

    def prepare(self, call: Call) -> None:
        from .applying import apply_to_groups

        view = view_of(call.receiver[0])
        call.spec = spec_of(f"pandas.{'Window' if view and view.window else 'Frame'}.{call.name}")
        if call.spec and call.spec.does not in ("meta", "display"):
            call.handler = apply_to_groups if view and call.spec.does == "apply" else _follow

    def table_owner(self, value: Any) -> str:
        return "pandas.Frame"


def rows_of_groups(view: View) -> Callable[[Any], Any]:
    """A function that is shown each group in turn, and gives the positions of its rows."""
    codes = view.codes()
    order = np.argsort(codes, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
    groups = [rows for rows in groups if len(rows) and codes[rows[0]] >= 0]
    index, current = view.frame.index, [-1]

    def next_rows(group: Any) -> Any:
        if not len(group):
            return order[:0]
        # pandas may show a group more than once: for each column, or to try a faster way.
        for offset in (1, 0, *range(2, len(groups))):
            number = (current[0] + offset) % len(groups)
            rows = groups[number]
            if len(rows) == len(group) and index[rows[0]] == group.index[0] and _same_cells(view.frame, rows, group):
                current[0] = number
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
    found = (
        named_columns(view.frame, table, [view.selected])
        if view.selected is not None
        else columns_for(group, view.frame, table)
    )
    keep(group, Table(table.index, [view.keyed(lanes) for lanes in found]).take(rows))
