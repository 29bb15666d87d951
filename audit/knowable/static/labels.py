"""Features that already hold what the label says."""

from collections.abc import Iterator
from math import inf

from knowable.flows import Breach, Cause, Flow, Place
from knowable.static import names
from knowable.static.cells import DROPPED, SOME, UNNAMED, Ahead, Cells, Column, Role
from knowable.static.decisions import breach_on, noted, trail
from knowable.static.values import Data


def label_faults(features: Data, labels: Cells, place: Place) -> Iterator[Flow]:
    """`labels` is counted from the rows of the features."""
    if not labels.reads or labels.role in (Role.TIME, Role.RANDOM):
        return
    target, due = max(labels.reads.items(), key=lambda read: read[1])
    if SOME in target.name or target.source.generated:
        return
    for cells in _candidates(features, labels, target):
        if cells.marks and any(isinstance(mark, Ahead) and mark.lead > 0 for mark in cells.marks):
            continue  # reported as the look-ahead that it is
        for column, lead in cells.reads.items():
            if lead < due or column.source is not target.source:
                continue
            if _is_target(column, target, cells, labels):
                # In bare arrays a peek moves the row with it, and shows only in this way.
                peeks = [mark for mark in cells.marks if isinstance(mark, Ahead) and mark.lead > -inf]
                subject = target.name if target.name[0] not in "*#" else "the window"
                derived = cells.place if cells != labels else None
                origin = peeks[0].place if peeks else derived or place
                yield Flow(Cause.TARGET, breach_on(column.source), subject, origin, _path(features, place))
            elif names.bar_field(target.name) == "close" and names.bar_field(column.name) in ("high", "low", "volume"):
                yield Flow(Cause.SAME_BAR, Breach.FUTURE, column.name.partition(":")[0], place, _path(features, place))


def _path(features: Data, fitted: Place) -> tuple[Place, ...]:
    return *trail(features, "the features pass through here"), noted(fitted, "the model is fitted here")


def _candidates(features: Data, labels: Cells, target: Column) -> list[Cells]:
    columns = [cells for cells in (*features.columns.values(), features.cells) if cells is not DROPPED]
    is_source_column = labels.role is Role.LEVEL or (labels.role in (Role.SIGNAL, Role.CHANGE) and target.source.timed)
    is_named = target.name[0] not in "*#" and target.name not in features.columns
    if is_source_column and is_named and target.source.real and Column(target.source, UNNAMED) in features.cells.reads:
        columns.append(features.cells_of(target.name))
    return columns


def _is_target(column: Column, target: Column, cells: Cells, labels: Cells) -> bool:
    if target.name[0] in "*#":
        # Without names, only a window of a series can be seen to hold the value that follows from it.
        is_window = cells.role is Role.INDICATOR and labels.role is not Role.INDICATOR
        return column.name in (target.name, UNNAMED) and is_window
    # Of a label that is made from several columns, a feature may be one ingredient, but not the latest of a series.
    return column == target and (len(labels.reads) == 1 or (target.source.timed and labels.role is Role.CHANGE))
