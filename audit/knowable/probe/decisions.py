"""Tell the parent of the decisions that a library call or the ledger names."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import arithmetic, channel, claims, fit_records, fits, lineage, shadows
from . import lanes as L
from .lanes import BLANK, MARK, Lanes
from .shadows import Entry


def decide(step: int, parts: list[Lanes], count: int, **more: Any) -> None:
    """`count` decisions, one for each row of the parts."""
    parts = fits.merged_parts(parts)
    claims.export(*parts)
    lineage.export_step(step)
    channel.send("decisions", step=step, count=count, parts=parts, **more)


def forecast(site: int, name: str, inputs: list[Lanes], model: Lanes, count: int, width: int = 1) -> Lanes:
    """A fitted model was applied to rows. Returns the shadow of the predictions, one cell for each row."""
    step = lineage.step(site, "predict", name)
    own = lineage.LINEAGES[model[MARK]].fits
    inputs = [fit_records.as_transform(part, apart_from=own) for part in inputs]
    rows = L.combine_all(inputs)
    if L.top(rows[L.ROW]) == L.NEVER:
        # Nothing says which rows these are for, so they continue from the last one that the model was given.
        records = [lineage.FITS[number] for number in own]
        last = L.edit(BLANK, row=max([model[L.ROW], *(record["last_row"] for record in records)]))
        inputs = [*inputs, last]
        if all(count < record["length"] for record in records):  # or else they may be the training rows again
            rows = L.combine(rows, last)
    model = (L.NEVER, L.NEVER, L.NEVER, *model[L.KNOWN :])
    decide(step, [*inputs, model], count, model=model[MARK], width=width)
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
