"""knowable's own API. It says which cells make up each result, so a misuse is followed like any other move."""

from __future__ import annotations

from importlib import import_module
from typing import Any

import numpy as np

from . import columns, shadows, sources, ticks
from . import lanes as L
from .calls import Call, Handler
from .lanes import BLANK, EVENT, MARK, ROW, Lanes
from .shadows import SideTable, kind_of

# The tables that the API read for itself: the lanes of their rows, and of each column.
_read_by_the_api = SideTable()


def handler_for(call: Call) -> Handler | None:
    return _split if call.name in ("split", "folds") else _planned


def _split(call: Call) -> None:
    _note_clock(shadows.summary(call.entry(0, "X")))


def _note_clock(lanes: Lanes | None) -> None:
    if lanes is not None:
        columns.note_order(L.whole_mark(lanes[MARK]))


def _planned(call: Call) -> Any:
    watcher = import_module("knowable.ledger.plans").watcher
    plans: list[Any] = []
    watcher.set(plans.append)
    yield
    watcher.set(None)
    plan = plans[-1]
    rows, own = _shadow_of(call, plan.frame)
    _note_clock(L.combine_all(own.values()))
    if plan.rows is not None:
        memo: L.Memo = {}
        rows, chosen = L.take(rows, plan.rows, memo), call.step("read")
        own = {name: L.through(L.take(lanes, plan.rows, memo), chosen) for name, lanes in own.items()}
    for name, pick in plan.picks.items():
        picked = _shadow_of(call, pick.frame)[1].get(pick.column, BLANK)
        _note_clock(picked)
        own[name] = L.through(L.take(picked, pick.rows), call.step("join"))
    if L.top(rows[ROW]) != ticks.NEVER:
        if plan.row_times is not None:
            rows = L.edit(rows, row=L.later(rows[ROW], ticks.of_stamps(plan.row_times())))
        own = {name: (*rows[:EVENT], *lanes[EVENT:]) for name, lanes in own.items()}
    _give(call.result, rows, [own[str(label)] for label in call.result.columns])


def _is_pandas(frame: Any) -> bool:
    return hasattr(frame, "iloc")


def _shadow_of(call: Call, frame: Any) -> tuple[Lanes, dict[str, Lanes]]:
    entry = next((entry for entry in call.arguments if entry[0] is frame), None)
    if entry is None:
        rows, found = _read_by_the_api.find(frame) or _load(call, frame)
    elif _is_pandas(frame):
        from .frames.table import shadowed

        table = shadowed(*entry)
        rows, found = table.index, table.columns
    else:
        found = kind_of(frame).parts(frame) or [BLANK] * frame.width
        rows = (*L.combine_all(found)[:EVENT], *BLANK[EVENT:])
    return rows, dict(zip(map(str, frame.columns), found))


def _load(call: Call, frame: Any) -> tuple[Lanes, list[Lanes]]:
    """A source's file, which the API read with polars."""

    def factorize(values: Any) -> Any:
        return np.unique(values.astype(str), return_inverse=True)[::-1]

    def keep(rows: Lanes, found: list[Lanes]) -> None:
        _read_by_the_api.keep(frame, (rows, found))

    table = sources.Loaded(frame.columns, [], len(frame), lambda number: frame[:, number].to_numpy(), factorize, keep)
    path = import_module("knowable.ledger.tables").file_behind(frame)
    sources.register(call.site, table, {"path": str(path), "call": f"knowable.{call.name}"}, generated=False)
    return _read_by_the_api.find(frame) or (BLANK, [BLANK] * frame.width)


def _give(frame: Any, rows: Lanes, found: list[Lanes]) -> None:
    if _is_pandas(frame):
        from .frames.table import Table, keep

        keep(frame, Table(rows, found))
    elif len(frame):
        pieces = [L.moved(lanes, lambda lane: lane[:, None]) for lanes in found]
        shadows.attach(frame, L.concatenate(pieces, [(len(frame), 1)] * len(pieces), axis=1))
