"""Signals and orders that are handed to a backtesting framework."""

from __future__ import annotations

from .. import columns, decisions, shadows
from .. import lanes as L
from ..calls import Call
from .inputs import length_of

_PRICES = ("close", "open", "high", "low", "price", "val_price", "data")


def order(call: Call) -> None:
    """A table of signals is one decision for each row. A single order is one, made by the branch that it is under."""
    first = call.spec.data[0] if call.spec.data else 0
    given = call.positional[first:] + [entry for name, entry in call.keywords.items() if name not in _PRICES]
    count = max((length_of(value) for value, _ in given), default=1)
    tables = [entry for entry in given if length_of(entry[0]) == count]
    parts = [part for entry in tables for part in shadows.parts_of(entry)]
    parts += [call.condition] if call.condition else []
    for part in parts:
        columns.note_order(L.whole_mark(part[L.MARK]))
    if parts:
        decisions.decide(call.step("order"), parts, count)
