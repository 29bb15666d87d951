"""pandas. Imported only once the script itself has shown a pandas object."""

from __future__ import annotations

from typing import Any, Callable

import pandas as pd

from .. import lanes as L
from .. import shadows, sources
from ..calls import Call, Handler, replaying, spec_of
from ..shadows import NOT_HANDLED, Entry, Kind
from . import (
    applying,
    building,
    cellwise,
    groups,
    indexing,
    iterating,
    joins,
    labels,
    reshaping,
    selecting,
    sequences,
    storing,
    summaries,
    views,
)
from .table import LABELLED, Table, keep, table_of

_HANDLERS: dict[str, Callable[..., Any]] = {
    "copy": building.copy,
    "row_wise": cellwise.row_wise,
    "categories": cellwise.categories,
    "select": selecting.select,
    "reshape": reshaping.reshape,
    "concat": joins.concat,
    "join": joins.join,
    **sequences.HANDLERS,
    "window": views.open_view,
    "group": views.open_view,
    "period": views.open_view,
    "whole": summaries.whole,
    "reduce": summaries.reduce,
    "product": summaries.product,
    "apply": applying.apply,
    "iterate": iterating.iterate,
}
_CHANGE_IN_PLACE = ("insert", "update", "pop")


def handler_for(call: Call) -> Handler | None:
    if call.name in ("expanding", "ewm"):
        return views.open_view
    handler = _HANDLERS.get(call.spec.does)
    if call.name in ("assign", "where", "mask") and any(callable(value) for value, _ in call.arguments):
        return cellwise.with_callables
    if call.spec.shuffle:
        return selecting.sample
    if handler and call.is_method and (call.kwargs.get("inplace") or call.name in _CHANGE_IN_PLACE):
        return _in_place(handler)
    return handler


def _in_place(handler: Handler) -> Handler:
    def handle(call: Call) -> Any:
        frame, place = call.receiver
        table = table_of(frame)
        with replaying():
            before = frame.copy(deep=call.spec.does in ("fill", "row_wise"))
        if table is not None:
            keep(before, table.copy())
        yield
        if call.name == "pop":
            return selecting.popped(call, before, frame)
        call.receiver, call.result = (before, place), frame
        call.kwargs = {name: value for name, value in call.kwargs.items() if name != "inplace"}
        call.function = getattr(before, call.name)
        found = handler(call)
        storing.write_through(frame, table)
        return found if found is NOT_HANDLED else None

    return handle


class Labelled(Kind):
    """Frames, series and indexes."""

    def lanes(self, value: Any) -> L.Lanes | None:
        table = table_of(value)
        return table.as_array() if table else None

    def shape(self, value: Any) -> tuple[int, ...]:
        shape: tuple[int, ...] = value.shape
        return shape

    def summary(self, value: Any) -> L.Lanes | None:
        table = table_of(value)
        memo: L.Memo = {}
        columns = table.columns if table else []
        return shadows.merge((*L.moved(c[: L.MARK], L.top, memo), L.whole_mark(c[L.MARK])) for c in columns)

    def has_shadow(self, value: Any) -> bool:
        return table_of(value) is not None

    def parts(self, value: Any) -> list[L.Lanes]:
        table = table_of(value)
        return list(table.columns) if table else []

    def attach(self, value: Any, lanes: L.Lanes) -> Any:
        building.attach(value, lanes)

    def rows_taker(self, entry: Entry) -> Callable[[Any, Any, int], Any]:
        table = table_of(*entry)
        frozen = table and table.copy()

        def take(result: Any, positions: Any, step: int) -> Any:
            if frozen is not None and isinstance(result, LABELLED):
                return keep(result, frozen.take(positions).through(step))
            return frozen and shadows.attach(result, L.through(L.take(frozen.as_array(), positions), step))

        return take

    def copied(self, original: Any, copy: Any) -> None:
        table = table_of(original)
        if table is not None:
            keep(copy, table.copy())

    attribute = staticmethod(indexing.attribute)
    set_attribute = staticmethod(storing.set_attribute)
    item = staticmethod(indexing.item)
    set_item = staticmethod(storing.set_item)
    operate = staticmethod(cellwise.operate)
    items = staticmethod(iterating.items)

    def prepare(self, call: Call) -> None:
        if isinstance(call.receiver[0], pd.Index) and spec_of(f"pandas.Frame.{call.name}") is None:
            call.handler = labels.index_method

    def table_owner(self, value: Any) -> str:
        return "pandas.Frame"

    def as_source(self, value: Any) -> sources.Loaded | None:
        return building.as_source(value)


class Indexer(Kind):
    """`.loc`, `.iloc`, `.at` and `.iat`."""

    def item(self, site: int, owner: Entry, key: Entry, result: Any) -> Any:
        return indexing.item(site, (owner[0].obj, owner[1]), key, result, owner[0].name)

    def set_item(self, site: int, owner: Entry, key: Entry, value: Entry) -> Any:
        return storing.set_item(site, (owner[0].obj, owner[1]), key, value, owner[0].name)


_KINDS = {"labelled": Labelled(), "indexer": Indexer(), "accessor": labels.Accessor(), "view": groups.Views()}


def kind_for(base: type) -> Kind | None:
    name = base.__name__
    if base in (pd.DataFrame, pd.Series, pd.Index):
        return _KINDS["labelled"]
    if name in ("_LocIndexer", "_iLocIndexer", "_AtIndexer", "_iAtIndexer"):
        return _KINDS["indexer"]
    if name in ("StringMethods", "CategoricalAccessor", "Properties", "ExtensionArray"):
        return _KINDS["accessor"]
    return _KINDS["view"] if name in ("BaseGroupBy", "BaseWindow", "Resampler", "GroupByNthSelector") else None


__all__ = ["Table", "handler_for", "keep", "kind_for"]
