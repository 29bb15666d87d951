"""Tell the parent of the decisions that a library call or the ledger names."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import arithmetic, channel, claims, fits, lineage, shadows
from . import lanes as L
from .lanes import BLANK, MARK, Lanes
from .shadows import Entry


def decide(step: int, parts: list[Lanes], count: int, **more: Any) -> None:
    """`count` decisions, one for each row of the parts."""
    parts = fits.merged_parts(parts)
    claims.export(*parts)
    lineage.export_step(step)
    channel.send("decisions", step=step, count=count, parts=parts, **more)


def forecast(site: int, name: str, inputs: list[Lanes], model: Lanes, count: int) -> Lanes:
    """A fitted model was applied to rows. Returns the shadow of the predictions, one cell for each row."""
    step = lineage.step(site, "predict", name)
    rows = L.combine_all(inputs)
    if L.top(rows[L.ROW]) == L.NEVER:
        # Nothing says which row this is for, so it continues from the last one that the model was given.
        last = max((lineage.FITS[fit]["last_row"] for fit in lineage.LINEAGES[model[MARK]].fits), default=L.NEVER)
        inputs = [*inputs, L.edit(BLANK, row=last)]
        rows = L.edit(rows, row=last)
    decide(step, [*inputs, model], count, model=model[MARK])
    result = L.edit(L.combine(rows, model), meaning=L.SIGNAL)
    return L.remarked(
        result, lambda mark: lineage.changed(lineage.through(mark, step), differences=0, stakes=0, direct=True)
    )


def scored(site: int, name: str, predicted: Lanes, actual: Lanes, **more: Any) -> Lanes:
    """A metric compared forecasts with outcomes, row by row. Returns the shadow of the score."""
    if not arithmetic.is_forecast_of(predicted, actual):
        predicted, actual = actual, predicted
    step = lineage.step(site, "metric", name)
    claims.send_pairs(step, predicted, actual, **more)
    channel.send("total", step=step, claim=step)
    return L.through(fits.learn(site, "score", name, [predicted], [actual]), step)


def declared(site: int, name: str, entry: Entry) -> None:
    declared_rows(site, name, shadows.parts_of(entry), (*shadows.shape_of(entry[0]), 1)[0])


def declared_rows(site: int, name: str, parts: list[Lanes], count: int) -> None:
    if any(np.any(part[MARK]) for part in parts):
        decide(lineage.step(site, "declared", name), parts, count)
