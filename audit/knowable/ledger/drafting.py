"""Drafting a commented ledger from the tables that a run loaded."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePath
from typing import Protocol

from knowable.ledger.matching import Load, relative_path
from knowable.ledger.names import fold

ARRIVAL = re.compile(
    r"publish|release|loaded|ingest|receiv|arriv|available|as.?of|vintage|realtime.start|filed|settled"
)
ENTITY = re.compile(r"^(ticker|symbol|site|store|asset|entity|country|region|station|sku|item|permno|unique)|(^|_)id$")
CALENDAR = re.compile(r"holiday|weekday|weekend|day.?of.?week|planned|scheduled")
MAX_COLUMNS = 30

HEADING = """\
# When each value became available. As drafted, every column is assumed available at its own time stamp.
# Uncomment and correct what is true of your data, then run `knowable ledger check`.
"""
SCHEDULE = """\
# [schedule]
# origin_offset = "8h"      # forecasts are issued this long after the row's time
# horizon = "1d"            # how far ahead the outcome lies, where the rows do not show it
# issue = "0 0 * * MON"     # cron: several steps are issued together at these times
# steps = 7                 # each run of so many forecasts is issued at once
# retrain = "0 6 * * MON"   # cron: when production retrains
# training_takes = "2h"
# decisions = ["signal"]    # columns or variables that are decisions
"""


class LoadedTable(Load, Protocol):
    @property
    def columns(self) -> Sequence[str]: ...
    @property
    def time_column(self) -> str | None: ...
    @property
    def rows(self) -> int: ...
    @property
    def is_clock(self) -> bool: ...


def draft(tables: Iterable[LoadedTable], root: Path) -> str:
    """A ledger that is valid as it stands, and declares nothing that the run did not show."""
    sections: dict[str, str] = {}
    names: list[str] = []
    for table in tables:
        key, value, name = _identity(table, root)
        if not value or (matcher := f"{key} = {_quoted(value)}") in sections:
            continue
        name = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_") or "table"
        names.append(name)
        suffix = f"-{names.count(name)}" if names.count(name) > 1 else ""
        sections[matcher] = "\n".join([f"[sources.{name}{suffix}]", matcher, *_keys(table)]) + "\n"
    return "\n".join([HEADING, *sections.values(), SCHEDULE])


def _identity(table: Load, root: Path) -> tuple[str, str | None, str]:
    """The key and value that match the table, and a name for it."""
    if table.query:
        source = re.search(r"\bfrom\s+([\w.]+)", table.query, re.IGNORECASE)
        return "query", " ".join((source[0] if source else table.query).split()), source[1] if source else "query"
    if table.path:
        # A URL's query string may hold a key, which does not belong in a committed file.
        path = re.sub(r"\?.*|(?<=://)[^/]*@", "*", table.path) if "://" in table.path else table.path
        return "path", relative_path(path, root), PurePath(path).name.partition(".")[0]
    package, _, function = (table.call or "").partition(".")
    built_by_the_script = package in ("pandas", "polars", "numpy") and not function.startswith(("read", "scan"))
    return "call", None if built_by_the_script else table.call, function


def _keys(table: LoadedTable) -> Iterator[str]:
    columns = [name for name in map(str, table.columns) if name != table.time_column]
    yield f"# {table.rows:,} rows"
    if table.time_column and table.is_clock:
        yield f"time = {_quoted(table.time_column)}"
    else:  # naming it would make it the clock
        yield f"# time = {_quoted(table.time_column or 'date')}  # the run used no column of this table as its clock"
    entity = next((name for name in columns if ENTITY.search(fold(name))), None)
    arrivals = [name for name in columns if ARRIVAL.search(fold(name))]
    if entity:
        yield f"# entity = {_quoted(entity)}  # for panels"
    yield '# timezone = "UTC"'
    yield '# lag = "1d"  # default for all columns: available at event time + lag'
    values = [name for name in columns if name != entity and name not in arrivals]
    own = {name: arrival for name in values for arrival in arrivals if fold(arrival).startswith(fold(name))}
    for arrival in arrivals:
        if arrival not in own.values():
            yield f"# available_at = {_quoted(arrival)}  # instead of lag, if each row is a version published then"
    for name in values[:MAX_COLUMNS]:
        rule = "known_ahead = true" if CALENDAR.search(fold(name)) else 'lag = "1d"'
        rule = f"available_at = {_quoted(own[name])}" if name in own else rule
        yield f"# columns.{name if re.fullmatch(r'[A-Za-z0-9_-]+', name) else _quoted(name)} = {{ {rule} }}"
    if values[MAX_COLUMNS:]:
        yield f"# and {len(values) - MAX_COLUMNS} more columns"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
