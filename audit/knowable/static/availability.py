"""What the ledger's declared lags say about literal shifts."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import datetime, timedelta
from fnmatch import fnmatch
from itertools import pairwise
from math import inf
from pathlib import PurePath
from typing import TYPE_CHECKING

from knowable.config import is_within
from knowable.flows import Breach, Cause, Flow, Place
from knowable.static.cells import Cells, Column
from knowable.static.rows import Kind, Rows
from knowable.static.run import Run

if TYPE_CHECKING:
    from knowable.ledger.hints import Hints

SAMPLE_BYTES = 8192
STAMP = re.compile(r"^.*?(\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d)?)", re.MULTILINE)
LONGEST_DAILY_LAG = 4  # without the data, a lag of more days than this may well describe weekly or monthly rows


def hints(run: Run, source: Rows | None = None) -> Hints | None:
    """The ledger, less the entries that describe other files than that of this source."""
    table = run.config.ledger_table
    if not table:
        return None
    from knowable.ledger.hints import hints_from  # most projects have no ledger, and need not import it

    if None not in run.hints:
        run.hints[None] = hints_from(table)
    name = source.name if source else None
    if name not in run.hints:
        paths = {key: PurePath(entry.path or "*").name for key, entry in run.hints[None].spec.sources.items()}
        spec = run.hints[None].spec
        sources = {key: entry for key, entry in spec.sources.items() if fnmatch(str(name), paths[key])}
        run.hints[name] = run.hints[None]._replace(spec=type(spec)(sources, spec.schedule))
    return run.hints[name]


def _days_late(run: Run, column: Column) -> float:
    """How long after a row's origin that row's value arrives."""
    declared = hints(run, column.source)
    if declared is None:
        return 0
    name = column.name.partition(":")[0]
    if declared.known_ahead(name):
        return -inf
    # An origin later in the row's own day does not make the next row known.
    lag = declared.lag_days(name)
    return -int(max(declared.origin_offset_days, 0)) if lag is None else lag - declared.origin_offset_days


def known_ahead(run: Run, cells: Cells) -> bool:
    """Whether every column that these cells read from a later row is declared to be known by then."""
    later = [column for column, lead in cells.reads.items() if lead > 0]
    return bool(later) and all(_days_late(run, column) < 0 for column in later)


def unpublished(run: Run, cells: Cells, rows: Rows | None, related: tuple[Place, ...]) -> list[Flow]:
    """Columns that a literal shift lags by less than they take to arrive. Joins and loops are left to the tracer."""
    flows = []
    for column, lead in cells.reads.items() if run.lagged and rows else ():
        place = run.lagged.get((column, lead))
        if place is None or lead >= 0 or rows is None or rows.loops or rows.root is not column.source:
            continue
        late = _days_late(run, column)
        row_days = _row_days(run, column.source) or (1 if late <= LONGEST_DAILY_LAG else inf)
        if not any(node.kind is Kind.PERIODS for node in rows.path) and (1 - lead) * row_days * 0.95 <= late:
            flows.append(Flow(Cause.PUBLICATION, Breach.FUTURE, column.name, place, related))
    return flows


def _row_days(run: Run, source: Rows) -> float | None:
    """How long a row lasts, by the first dates in the source's file, if that is at hand."""
    if source.file:
        for folder in (run.source.file.parent, run.config.root):
            file = folder / source.file
            with suppress(OSError, ValueError):
                if is_within(file, run.project.boundary) and file.is_file():
                    with file.open("rb") as stream:
                        text = stream.read(SAMPLE_BYTES).decode("ascii", "ignore")
                    stamps = sorted(set(map(datetime.fromisoformat, STAMP.findall(text))))
                    if gaps := sorted(later - earlier for earlier, later in pairwise(stamps)):
                        return gaps[len(gaps) // 2] / timedelta(days=1)
    return None
