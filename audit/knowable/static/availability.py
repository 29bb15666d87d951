"""What the ledger's declared lags say about literal shifts."""

from __future__ import annotations

from math import ceil
from typing import TYPE_CHECKING

from knowable.flows import Breach, Cause, Flow, Place
from knowable.static.cells import Cells
from knowable.static.run import Run

if TYPE_CHECKING:
    from knowable.ledger.hints import Hints


def hints(run: Run) -> Hints | None:
    if run.hints is None and run.config.ledger_table:
        from knowable.ledger.hints import hints_from  # most projects have no ledger, and need not import it

        run.hints = hints_from(run.config.ledger_table)
    return run.hints


def _days_late(declared: Hints, column: str) -> float | None:
    """How long after a row's origin that row's value arrives."""
    lag = declared.lag_days(column)
    return None if lag is None else lag - declared.origin_offset_days


def known_ahead(run: Run, cells: Cells) -> bool:
    """Whether every column that these cells read from a later row is declared to be known by then."""
    declared = hints(run)
    later = [column.name for column, lead in cells.reads.items() if lead > 0]
    if declared is None or not later:
        return False
    return all(declared.known_ahead(name) or (_days_late(declared, name) or 0) < 0 for name in later)


def unpublished(run: Run, cells: Cells, related: tuple[Place, ...]) -> list[Flow]:
    """Columns that are lagged by less than they take to arrive.

    How long a row lasts is not known without the data. A lag in days is taken to describe daily rows, and a longer
    one the longest usual period that fits into it, so that this errs towards silence.
    """
    declared = hints(run)
    if declared is None:
        return []
    flows = []
    for column, lead in cells.reads.items():
        late = _days_late(declared, column.name)
        if late is None or late <= 0 or lead > 0 or declared.known_ahead(column.name) or column.name[0] in "*?#":
            continue
        row_days = next(days for days in (366, 92, 31, 7, 1) if late >= days * 0.9 or days == 1)
        if -lead < ceil(late / row_days - 0.1 * (row_days > 1)):
            place = run.lagged.get((column, lead))
            flows.append(Flow(Cause.PUBLICATION, Breach.FUTURE, column.name, place or related[-1], related))
    return flows
