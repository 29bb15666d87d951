"""Statistics of whole columns, ranks and matrix products."""

from __future__ import annotations

from typing import Any

import pandas as pd

from .. import arithmetic, array_calls, arrays, fits, lineage, shadows
from .. import lanes as L
from ..calls import Call
from ..lanes import BLANK, Lanes
from . import building
from .sequences import is_across
from .table import Table, column_numbers, keep, table_of


def column_statistics(site: int, name: str, sources: list[Lanes], yields: str | None) -> list[Lanes]:
    """One for each column. Columns with the same times share a record."""
    keys = [fits.times_key(lanes) for lanes in sources]
    learned = {fits.times_key(part): fits.statistic(site, name, [part], yields) for part in fits.merged_parts(sources)}
    return [learned[key] for key in keys]


def reduce(call: Call) -> Any:
    (frame, _), result, name = call.data, call.result, f"{call.name}()"
    table, yields = table_of(*call.data), call.spec.yields
    if table is None:
        return shadows.attach(result, shadows.merge(map(shadows.summary, call.arguments)))
    if table.is_calendar() and call.name not in ("value_counts", "crosstab"):
        return shadows.attach(result, shadows.merge(map(shadows.summary, call.arguments)))
    if is_across(call, frame):
        others = [building.as_column(e, frame.index) for e in call.arguments if isinstance(e[0], pd.DataFrame)]
        across = L.combine_all([*table.columns, *others])
        if yields != "total":
            across = arithmetic.over_window(call.step("compute"), across, None)
        across = L.edit(across, meaning=L.SIGNAL) if yields == "choice" else across
        if len(result) != len(frame):  # several quantiles, one row for each
            return shadows.attach(result, across)
        return keep(result, table.holding([across]))
    others = [part for entry in call.arguments if entry is not call.data for part in shadows.parts_of(entry)]
    if frame.ndim > 1 and isinstance(result, pd.Series) and not others:
        numbers = column_numbers(frame.columns, result.index)
        if -1 not in numbers:
            found = column_statistics(call.site, name, [table.columns[n] for n in numbers], yields)
            return keep(result, Table(BLANK, [L.from_scalars(found)]))
    learned = fits.statistic(call.site, name, [*table.columns, *others], yields)
    if isinstance(result, (pd.Series, pd.DataFrame)):
        learned = arithmetic.as_parameter(learned)
        # Counting puts the most frequent label first, so the labels' order is learned too.
        return keep(result, Table(learned if call.name == "value_counts" else BLANK, [learned]))
    return shadows.attach(result, learned)


def whole(call: Call) -> Any:
    frame, result = call.data[0], call.result
    edges = call.result[1] if isinstance(result, tuple) else None
    result = result[0] if isinstance(result, tuple) else result
    table, parameters = table_of(*call.data), call.parameters_read(call.data)
    sources = table.columns if table else [shadows.lanes_of(call.data) or BLANK]
    if call.name == "cut" and not isinstance(call.value(1, "bins"), int):
        made = [L.edit(L.combine(lanes, parameters), meaning=L.SIGNAL) for lanes in sources]
    elif table and is_across(call, frame):
        made = [L.edit(L.combine_all(sources), meaning=L.SIGNAL)] * len(sources)
    else:
        made = [L.combine(array_calls.along_whole(call, lanes, None), parameters) for lanes in sources]
    made = [L.remarked(lanes, lineage.settled) for lanes in made]
    if edges is not None:
        shadows.attach(edges, L.influence(L.latest(made[0])))
    return keep(result, table.holding(made)) if table and hasattr(result, "index") else shadows.attach(result, made[0])


def product(call: Call) -> Any:
    return arrays.product(call.site, call.data, call.entry(0, "other"), call.result)
