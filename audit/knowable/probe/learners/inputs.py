"""The rows and columns that a learner is given, and the shadows of what it gives back."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np

from .. import arrays, shadows
from .. import lanes as L
from ..calls import NO_ENTRY, Call
from ..lanes import MARK, Lanes
from ..shadows import Entry, kind_of, shape_of

MOST_COLUMNS_APART = 256
_DATA_KEYWORDS = ("X", "x", "df", "data", "exog", "raw_documents", "y")


class Columns(NamedTuple):
    """Shadows with one cell for each row. While `apart`, there is one for each column, in order."""

    parts: list[Lanes]
    apart: bool = False
    names: list[Any] | None = None

    def select(self, positions: list[int] | None) -> Columns:
        if positions is None or not self.apart:
            return self
        return Columns([self.parts[n] for n in positions], True, self.names and [self.names[n] for n in positions])

    def named(self, wanted: Any) -> Columns:
        return self.select(self.names and [n for n, name in enumerate(self.names) if name in wanted])

    def mentioned_in(self, formula: str) -> Columns:
        return self.named([n for n in self.names or () if re.search(rf"(?<!\w){re.escape(str(n))}(?!\w)", formula)])

    def take(self, positions: Any) -> Columns:
        memo: L.Memo = {}
        return self._replace(parts=[L.take(part, positions, memo) for part in self.parts])

    def influenced(self, lanes: Lanes | None) -> Columns:
        if lanes is None:
            return self
        influence = L.influence(lanes)
        memo: L.Memo = {}
        return self._replace(parts=[L.combine(part, influence, memo) for part in self.parts])

    def mixed(self) -> Columns:
        return Columns(self.parts)

    @property
    def rows(self) -> Lanes:
        return L.combine_all(self.parts)


NOTHING = Columns([])


def length_of(value: Any) -> int:
    if is_several_inputs(value):
        return length_of(value[0])
    return (*shape_of(value), 1)[0]


def is_several_inputs(value: Any) -> bool:
    """A network with several inputs takes a list of tables, where other learners take a list of rows."""
    if type(value) not in (list, tuple) or not 0 < len(value) < 8:
        return False
    return all(len(getattr(item, "shape", ())) > 1 for item in value) and len({len(item) for item in value}) == 1


def columns_of(entry: Entry) -> Columns:
    value, place = entry
    if is_several_inputs(value):
        return Columns([part for item in value for part in columns_of((item, None)).parts])
    shape = shape_of(value)
    if type(value) is np.ndarray and len(shape) == 2 and shape[1] <= MOST_COLUMNS_APART:
        lanes = kind_of(value).lanes(value)
        found = Columns(_each_column(lanes, shape[1]), True) if lanes else NOTHING
    elif len(shape) == 2 and hasattr(value, "columns"):
        parts = kind_of(value).parts(value)
        found = Columns(parts, True, list(value.columns)) if len(parts) == shape[1] else Columns(parts)
    else:
        return Columns(shadows.parts_of(entry))
    return found.influenced(shadows.flatten(place)) if found.parts else Columns(shadows.parts_of(entry))


def _each_column(lanes: Lanes, width: int) -> list[Lanes]:
    cut: dict[int, list[Any]] = {}
    for lane in lanes:
        if type(lane) is int:
            cut[id(lane)] = [lane] * width
        elif id(lane) not in cut:
            pieces = lane[0].tolist() if len(lane) == 1 else list(lane.T)
            cut[id(lane)] = pieces * width if len(pieces) == 1 else pieces
    return list(zip(*(cut[id(lane)] for lane in lanes)))


def data_of(call: Call) -> Entry:
    """The rows of a call, under whichever name its library gives them."""
    if call.spec.data and call.field("data")[0] is not None:
        return call.field("data")
    return next((call.keywords[name] for name in _DATA_KEYWORDS if name in call.keywords), NO_ENTRY)


def attach_rows(result: Any, lanes: Lanes) -> Any:
    """Every cell of a row of the result gets that row's shadow."""
    if is_several_inputs(result):
        for item in result:
            attach_rows(item, lanes)
        return None
    return shadows.attach(result, arrays.by_row(lanes, max(1, len(shape_of(result)))))


def attach_columns(result: Any, columns: Columns) -> Any:
    shape = shape_of(result)
    if not columns.parts:
        return None
    if not columns.apart or shape[1:] != (len(columns.parts),):
        return attach_rows(result, columns.rows)
    memo: L.Memo = {}
    pieces = [L.moved(part, lambda lane: lane[:, None], memo) for part in columns.parts]
    return shadows.attach(result, L.concatenate(pieces, [(shape[0], 1)] * shape[1], axis=1))


def scattered(pieces: list[tuple[Any, Lanes]], length: int) -> Lanes:
    """One column, put together from the shadows of the rows at these positions."""
    lanes = [np.full(length, blank) for blank in L.BLANK]
    for positions, piece in pieces:
        for lane, values in zip(lanes, piece):
            lane[positions] = values
    marks = L.marks_in(lanes[MARK])
    return (*lanes[:MARK], marks[0] if len(marks) == 1 else lanes[MARK])
