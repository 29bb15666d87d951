"""The methods of indexes and accessors, which mostly handle names and dates."""

from __future__ import annotations

from typing import Any, Callable

import pandas as pd

from .. import lanes as L
from .. import shadows
from ..calls import Call, spec_of
from ..lanes import BLANK, Lanes
from ..shadows import NOT_HANDLED, Entry, Kind, SideTable
from . import building, cellwise, iterating
from .table import Table, keep, positions_in, shadowed, table_of

_accessors = SideTable()
_SET_OPERATIONS = ("intersection", "union", "difference", "symmetric_difference")


def index_method(call: Call) -> Any:
    """One that the library table does not list."""
    (index, place), result = call.receiver, call.result
    if not any(map(shadows.summary, call.inputs)):
        return None
    table = shadowed(index, place)
    if call.name in _SET_OPERATIONS:
        indexes = [
            entry for entry in call.inputs if isinstance(entry[0], pd.Index) and entry[0].nlevels == result.nlevels
        ]
        found = [(shadowed(*entry), positions_in(entry[0], result)) for entry in indexes]
        rows = L.combine_all(each.columns[0] if at is None else L.take(each.columns[0], at) for each, at in found)
        return keep(result, Table(rows, [rows]))
    if call.name.startswith(("get_loc", "get_indexer", "slice_", "get_slice")):
        return shadows.attach(result, shadows.lanes_of(call.arguments[0]))
    if shadows.shape_of(result)[:1] != index.shape:
        return None if table.is_calendar() else NOT_HANDLED
    if isinstance(result, pd.Index):
        return keep(result, table.copy())
    return cellwise.row_by_row(table.columns[0], result)


class Accessor(Kind):
    """`.dt`, `.str` and `.cat`, and extension arrays: whatever they give is computed row by row."""

    def lanes(self, value: Any) -> Lanes | None:
        found: Lanes | None = _accessors.find(value)
        return found

    def shape(self, value: Any) -> tuple[int, ...]:
        return getattr(value, "shape", ())

    def attach(self, value: Any, lanes: Lanes) -> Any:
        _accessors.keep(value, lanes)

    def attribute(self, site: int, owner: Any, name: str, result: Any) -> Any:
        return None if name == "categories" else cellwise.row_by_row(self.lanes(owner), result)

    def item(self, site: int, owner: Entry, key: Entry, result: Any) -> Any:
        lanes = self.lanes(owner[0])
        if not self.shape(owner[0]):
            return cellwise.row_by_row(lanes, result)
        return shadows.attach(result, lanes and L.moved(lanes, lambda lane: lane[key[0]]))

    def items(self, site: int, value: Any) -> Callable[[Any], Any] | None:
        lanes = self.lanes(value)
        return iterating.cell_by_cell(lanes, len(value)) if lanes else None

    def prepare(self, call: Call) -> None:
        call.spec = spec_of(f"pandas.Accessor.{call.name}")
        if call.spec is None or call.spec.does == "row_wise":
            call.handler = self._row_by_row

    def _row_by_row(self, call: Call) -> Any:
        lanes, result = self.lanes(call.receiver[0]), call.result
        if isinstance(result, (pd.Series, pd.DataFrame)):
            others = [building.as_column(entry, result.index) for entry in call.arguments if table_of(entry[0])]
            lanes = L.combine_all([lanes or BLANK, *others]) if others else lanes
        return cellwise.row_by_row(lanes, result)

    def table_owner(self, value: Any) -> str:
        return "pandas.Accessor"
