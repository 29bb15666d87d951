"""Tables that are written to a database and queried back. Rows are recognised by their contents, not by reading SQL."""

from __future__ import annotations

import hashlib
import os
import re
import zlib
from typing import Any, NamedTuple

import numpy as np

from . import lanes as L
from . import records, renumbering, shadows, snapshots
from .calls import Call
from .lanes import BLANK, Lanes
from .shadows import kind_of
from .snapshots import Snapshot, is_plain

_MIDNIGHT = re.compile(r"( 00:00:00)?(\.0+)?(\+00:00)?$")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_WORD = re.compile(r'"([^"]+)"|`([^`]+)`|\[([^]]+)]|(\w+)')
_CHOOSES_ROWS = re.compile(r"\b(?:where|having|on|order\s+by)\b(.*)", re.IGNORECASE | re.DOTALL)
_MIXES_ROWS = re.compile(r"\bover\s*[(\w]|\bgroup\s+by\b", re.IGNORECASE)


class Stored(NamedTuple):
    snapshot: Snapshot
    marks: list[Any]  # a checksum of each cell, by column


_tables: dict[tuple[str, str], Stored | None] = {}  # by database and table


def is_database_call(call: Call) -> bool:
    return "sql" in call.name or "database" in call.name


def query_of(call: Call) -> str:
    return str(call.field("target")[0])


def _database(call: Call) -> str:
    """A SQLite file's path, or another database's address. Empty for one in memory."""
    connection = call.value(1, "con", call.kwargs.get("connection", call.kwargs.get("uri")))
    if any(base.__module__ == "sqlite3" for base in type(connection).__mro__):
        cursor = connection.cursor()
        cursor.row_factory = None
        path = os.fsdecode(cursor.execute("pragma database_list").fetchall()[0][2])
    else:
        address = str(getattr(getattr(connection, "engine", None), "url", connection))
        if not address.startswith("sqlite:"):
            return address
        path = address.partition(":///")[2].replace(":memory:", "")
    return path and os.path.realpath(path)


def _checksums(table: Any, number: int) -> Any:
    """The same for a cell before and after the journey, which turns dates into text and booleans into numbers."""
    values = table.values(number)
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        bits = np.nan_to_num(values.astype(float) + 0.0, nan=0.5**99).view(np.uint64)
        return (bits * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)).astype(np.uint32)
    if isinstance(values, np.ndarray) and values.dtype.kind == "M":
        distinct, codes = np.unique(values.astype("datetime64[s]"), return_inverse=True)
    else:
        codes, distinct = table.factorize(values)
    texts = (str(each).replace("NaT", "") for each in distinct)
    texts = (_MIDNIGHT.sub("", text.replace("T", " "), count=1) if _DATE.match(text) else text for text in texts)
    return np.array([*(zlib.crc32(text.encode(errors="replace")) for text in texts), 0], np.uint32)[np.asarray(codes)]


def save(call: Call, value: Any, snapshot: Snapshot | None) -> None:
    key, table = (_database(call), query_of(call).lower()), kind_of(value).as_source(value)
    if snapshot is None or table is None:
        _tables[key] = None
        return
    stored = Stored(snapshot, [_checksums(table, number) for number in range(len(table.columns + table.levels))])
    appends = "append" in (call.value(3, "if_exists"), call.kwargs.get("if_table_exists"))
    earlier = _stored(call.site, *key) if appends else None
    joined = earlier and earlier.snapshot.names == snapshot.names and snapshots.appended(earlier.snapshot, snapshot)
    if earlier and joined:
        stored = Stored(joined, [np.concatenate(pair) for pair in zip(earlier.marks, stored.marks)])
    _tables[key] = stored


def _digest(database: str, table: str) -> str:
    return hashlib.sha256(f"{renumbering.relative(database)}\n{table}".encode(errors="replace")).hexdigest()


def _stored(site: int, database: str, table: str) -> Stored | None:
    if (database, table) in _tables or not database:
        return _tables.get((database, table))
    held, marks = records.find(site, "table", lambda: _digest(database, table))
    return Stored(held[0], marks) if held and held[0] else None


def _words(text: str) -> list[str]:
    return list(dict.fromkeys("".join(groups).lower() for groups in _WORD.findall(text)))


def named_in(query: str) -> list[Snapshot]:
    """The tables of this run that a query mentions."""
    return [stored.snapshot for (_, table), stored in _tables.items() if stored and table in _words(query)]


def _positions(stored: Stored, marks: dict[str, Any]) -> Any:
    """Which stored row each row of the result is, judged by the columns that they share. -1 where it is unclear."""
    shared = {name: stored.marks[stored.snapshot.names.index(name)] for name in marks if name in stored.snapshot.names}
    # A column of the same name may come from another table of a join, or have been computed.
    shared = {name: ours for name, ours in shared.items() if np.isin(marks[name], ours).mean() > 0.5}
    if not shared:
        return None, shared
    ours, theirs = (_row_keys([side[name] for name in shared]) for side in (shared, marks))
    if np.array_equal(ours, theirs):
        return np.arange(len(ours)), shared
    distinct, first, counts = np.unique(ours, return_index=True, return_counts=True)
    found = np.minimum(np.searchsorted(distinct, theirs), len(distinct) - 1)
    return np.where((distinct[found] == theirs) & (counts[found] == 1), first[found], -1), shared


def _row_keys(columns: list[Any]) -> Any:
    keys = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        keys = keys * np.uint64(0x100000001B3) + column
    return keys


def find(call: Call, value: Any) -> Snapshot | None:
    """The shadow of a query's result, if it read tables that were saved."""
    database, query = _database(call), query_of(call)
    tables = [stored for word in _words(query) if (stored := _stored(call.site, database, word))]
    if not tables:
        return None
    read = [(None, stored.snapshot.summary()) for stored in tables]
    lost = shadows.unknown(call.site, "what this query makes of the saved table", read) or BLANK
    result = kind_of(value).as_source(value)
    names = result.columns + result.levels if result else []
    marks = {name: _checksums(result, number) for number, name in enumerate(names)}
    found: dict[str, Lanes] = {}
    index = chosen_by = BLANK
    choosers = _words(" ".join(_CHOOSES_ROWS.findall(query)))
    for stored in tables if result and result.length else ():
        positions, shared = _positions(stored, marks)
        if positions is None or (positions < 0).all():
            continue
        rows = snapshots.rows_of(stored.snapshot, positions)
        index = rows.lanes[0] if index is BLANK else index
        for name in rows.names:
            lanes = L.choose(positions < 0, lost, snapshots.named(rows, name) or BLANK)
            if name in shared:
                found.setdefault(name, lanes)
            if name.lower() in choosers:
                chosen_by = L.combine(chosen_by, L.influence(lanes))
    if len(found) < max(1, len(names)) and not _MIXES_ROWS.search(query) and all(is_plain(t.snapshot) for t in tables):
        return None
    if result is None:
        return Snapshot("cells", (), [lost], [], [])
    index = next((found[name] for name in result.levels if name in found), index)
    columns = [L.combine(found.get(name, lost), chosen_by) for name in result.columns]
    return Snapshot("table", (result.length, len(columns)), [index, *columns], names, [])


def finish() -> None:
    for (database, table), stored in _tables.items():
        if database:
            held: list[Snapshot | None] = [stored.snapshot] if stored else []
            records.write(
                f"{database}\n{table}", "table", _digest(database, table), held, stored.marks if stored else []
            )
