"""Statistics and ranks of a column, or of each of its groups."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .. import arithmetic, claims, fits, lineage
from .. import lanes as L
from ..lanes import BLANK, MARK, ROW, Lanes
from .layouts import Cells, Context, Layout, is_calendar
from .operations import Operation
from .table import is_traced, placed

if TYPE_CHECKING:
    from .sequences import Followed


def summarised(site: int, label: str, lanes: Lanes, layout: Layout, yields: str | None) -> Lanes:
    """One statistic for each group."""
    if not is_traced(lanes):
        return BLANK
    if layout.codes is None:
        return fits.statistic(site, label, [lanes], yields)
    if not layout.are_periods:
        return fits.per_group(site, label, lanes, layout.codes, layout.count, yields, layout.memo)
    return of_periods(site, label, L.grouped(lanes, layout.codes, layout.count, layout.memo), yields)


def of_periods(site: int, label: str, lanes: Lanes, yields: str | None) -> Lanes:
    total = claims.total(site, label, L.whole_mark(lanes[MARK]), "prod" in label) if yields == "total" else None
    step = lineage.step(site, "window", f"{label} of each period", "unfinished_period")
    lanes = arithmetic.over_window(step, lanes, yields)
    return lanes if total is None else L.through(lanes, total)


def presence(lanes: Lanes, layout: Layout) -> Lanes:
    """That a row exists is known at its own time, which matters once groups are counted."""
    rows = placed(lanes, layout.rows)
    return L.edit(rows, event=rows[ROW], known=L.later(rows[ROW], rows[L.KNOWN]), meaning=L.LEVEL)


def reduce(context: Context) -> Followed:
    operation, (own, layout, _) = context.operation, context.own
    if layout is None:
        return own, None
    for other in context.others():
        if other.layout is not None:
            own = arithmetic.on_cells(
                operation.site, "multiply" if operation.name == "dot" else "other", own, other.along(layout)
            )
    ends_of_entities = operation.name == "max" and is_calendar(own) and not layout.are_periods
    if layout.codes is not None and (operation.name in ("count", "len", "n_unique") or ends_of_entities):
        own = presence(own, layout)
    elif operation.name == "n_unique" or operation.spec.does == "meta":
        return BLANK, None
    lanes = summarised(operation.site, operation.label, own, layout, operation.spec.yields)
    return L.combine(lanes, operation.parameters()), None


def _spread_statistic(operation: Operation, lanes: Lanes, layout: Layout) -> Lanes:
    learned = summarised(operation.site, operation.label, lanes, layout, None)
    return arithmetic.as_parameter(learned) if layout.codes is None else L.take(learned, layout.codes)


def whole(context: Context) -> Followed:
    """Each row's result reads its whole group."""
    operation, own, layout = context.operation, context.own.lanes, context.layout
    if is_calendar(own):
        return own, layout
    lanes = L.combine_all([own, _spread_statistic(operation, own, layout), operation.parameters()])
    return own[:2] + L.edit(L.remarked(lanes, lineage.settled), meaning=L.SIGNAL)[2:], layout


def measures_among(keys: list[Cells], layout: Layout) -> list[Lanes]:
    """The keys of a sort whose order is information. That of dates and names is not."""
    return [key.along(layout) for key in keys if not is_calendar(key.lanes) and key.values().dtype.is_numeric()]


def ranked(operation: Operation, measures: list[Lanes], layout: Layout) -> Lanes:
    """What each row's place in an order knows."""
    return L.influence(_spread_statistic(operation, L.combine_all(measures), layout)) if measures else BLANK


def by_ranking(operation: Operation, layout: Layout) -> Lanes:
    """What it knows to take the first or last rows of each group, just after a sort by value."""
    return ranked(operation, [layout.ranking], layout) if is_traced(layout.ranking) else BLANK
