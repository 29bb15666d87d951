"""Tables that the script reads row by row, with the `csv` module or a database cursor."""

from __future__ import annotations

import csv
import os
from typing import Any, Iterator

import numpy as np

from . import containers, shadows, sources
from . import lanes as L
from .calls import Call, Handler
from .shadows import NOT_HANDLED, Items
from .streams import Stream


def handler_for(call: Call) -> Handler:
    return _fetched if call.name.startswith("fetch") else _reader


def _is_number(text: Any) -> bool:
    try:
        float(text)
    except (TypeError, ValueError):
        return False
    return True


def _factorize(values: Any) -> tuple[Any, Any]:
    distinct, codes = np.unique(values.astype(str), return_inverse=True)
    return codes, distinct


def _cells(call: Call, names: list[str], rows: list[Any], origin: dict[str, Any]) -> Iterator[Any]:
    """Register the rows as a source, and give the shadows of each row's cells in turn."""
    made: list[L.Lanes] = []

    def values(number: int) -> Any:
        column = [row[number] if number < len(row) else "" for row in rows]
        if all(_is_number(cell) or not cell for cell in column):
            numbers = np.array([cell if _is_number(cell) else np.nan for cell in column], dtype=float)
            return numbers.astype(np.int64) if (numbers % 1 == 0).all() else numbers
        return np.array(column, dtype=object)

    table = sources.Loaded(names, [], len(rows), values, _factorize, lambda _, columns: made.extend(columns))
    sources.register(call.site, table, {"call": f"{call.package}.{call.name}", **origin})
    return zip(*(L.scalars(lanes, len(rows)) for lanes in made))


def _reader(call: Call) -> Any:
    """Read the file once more, since a row's shadow depends on the whole time column."""
    file = call.arguments[0][0]
    if not isinstance(getattr(file, "name", None), str) or not os.path.isfile(file.name):
        return NOT_HANDLED
    with open(file.name, encoding=file.encoding, errors="replace", newline="") as again:
        rows = [row for row in csv.reader(again, getattr(call.result, "reader", call.result).dialect) if row]
    header = rows.pop(0) if rows and not any(map(_is_number, rows[0])) else None
    if not rows:
        return None
    names = header or [f"column {number}" for number in range(len(rows[0]))]
    waiting = zip(rows, _cells(call, names, rows, {"path": os.path.abspath(file.name)}))

    def next_place(item: Any) -> None:
        values = list(item.values()) if isinstance(item, dict) else item
        # Matching by content keeps in step when the script skips lines of the file itself.
        matches = (cells for row, cells in waiting if row[:1] == values[:1])
        cells = next(matches, ()) if values and values != header else ()
        entries = list(zip(values, cells))
        if isinstance(item, dict):
            entries = [entry for key, value in zip(item, entries) for entry in ((key, None), value)]
        containers.built(item, entries)

    return Stream(next_place, [])


def _fetched(call: Call) -> Any:
    rows, description = call.result, getattr(call.receiver[0], "description", None)
    if not description or len(rows) < sources.FEWEST_ROWS or shadows.summary(call.receiver):
        return NOT_HANDLED
    cells = _cells(call, [column[0] for column in description], rows, {})
    return containers.built(rows, [(row, Items(places)) for row, places in zip(rows, cells)])
