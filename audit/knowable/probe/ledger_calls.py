"""knowable's own API. It says which cells make up each result, so a misuse is followed like any other move."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from . import columns, shadows, sources, ticks
from . import lanes as L
from .calls import Call, Handler
from .lanes import BLANK, EVENT, MARK, ROW, Lanes
from .shadows import kind_of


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


def _shadow_of(call: Call, frame: Any) -> tuple[Lanes, dict[str, Lanes]]:
    """The lanes of a frame's rows, and of each column."""
    place = next((place for value, place in call.arguments if value is frame), None)
    if hasattr(frame, "iloc"):
        from .frames.table import shadowed

        table = shadowed(frame, place)
        return table.index, dict(zip(map(str, frame.columns), table.columns))
    from .polars_frames.table import has_shadow, table_of

    file = import_module("knowable.ledger.tables").file_behind(frame)
    if file and not has_shadow(frame):  # the API read it for itself
        sources.register(call.site, kind_of(frame).as_source(frame), {"path": str(file), "call": "knowable.Ledger"})
    found = table_of(frame, place)
    return found.rows, dict(found.columns)


def _give(frame: Any, rows: Lanes, found: list[Lanes]) -> None:
    if hasattr(frame, "iloc"):
        from .frames.table import Table, keep

        keep(frame, Table(rows, found))
    else:
        from .polars_frames.table import store

        store(frame, rows, found)
