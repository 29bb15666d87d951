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
    parts = fits.fewest_parts(parts)
    claims.export(*parts)
    lineage.export_step(step)
    channel.send("decisions", step=step, count=count, parts=parts, **more)


def forecast(site: int, name: str, inputs: list[Lanes], model: Lanes, count: int, width: int = 1) -> Lanes:
    """A fitted model was applied to rows. Returns the shadow of the predictions, one cell for each row."""
    parts = [*_as_inputs(inputs, model), _without_rows(model)]
    if all(L.top(part[L.ROW]) == L.NEVER for part in inputs):
        parts.append(_last_row(model))
    decide(lineage.step(site, "predict", name), parts, count, model=model[MARK], width=width)
    return predicted(site, name, inputs, model, count)


def predicted(site: int, name: str, inputs: list[Lanes], model: Lanes, count: int) -> Lanes:
    """The shadow of predictions, without calling them decisions."""
    step = lineage.step(site, "predict", name)
    rows = L.combine_all(_as_inputs(inputs, model))
    # As many rows as it was fitted on may be those very rows, and not the ones after them.
    if L.top(rows[L.ROW]) == L.NEVER and all(count < fit["length"] for fit in _fits_in(model)):
        rows = L.combine(rows, _last_row(model))
    result = L.edit(L.combine(rows, _without_rows(model)), meaning=L.SIGNAL)
    return L.remarked(
        result, lambda mark: lineage.changed(lineage.through(mark, step), differences=0, stakes=0, direct=True)
    )


def _fits_in(model: Lanes) -> list[dict[str, Any]]:
    return [lineage.FITS[number] for number in lineage.LINEAGES[model[MARK]].fits]


def _as_inputs(inputs: list[Lanes], model: Lanes) -> list[Lanes]:
    return [fit_records.as_transform(part, apart_from=lineage.LINEAGES[model[MARK]].fits) for part in inputs]


def _without_rows(model: Lanes) -> Lanes:
    return (*BLANK[: L.KNOWN], *model[L.KNOWN :])


def _last_row(model: Lanes) -> Lanes:
    """Where nothing says which rows a forecast is for, it continues from the last one that the model was given."""
    return L.edit(BLANK, row=max([model[L.ROW], *(fit["last_row"] for fit in _fits_in(model))]))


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
