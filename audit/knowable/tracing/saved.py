"""Look-ahead that reached only a file or a table. Whether it is a leak depends on the script that reads it."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from knowable.flows import Breach, Cause, Evidence, Flow, Place
from knowable.tracing.judge import Judge
from knowable.tracing.recording import Fit, RowSet, Step, Trace, place_of

_CANNOT_BE_APPLIED_LIVE = (Cause.TWO_SIDED_FILTER, Cause.CENTRED_WINDOW, Cause.BACKFILL)
_RESULTS = ("predict", "total", "metric", "score")
_FIT_CAUSES = {"transformer": Cause.FIT, "statistic": Cause.STATISTIC}
FULL_SAMPLE = 0.92  # of a source's rows: dropping incomplete ones costs a few, and a test set takes more


class Saved(NamedTuple):
    """One saved column, or several with the same history."""

    place: Place
    mark: int
    size: int
    ahead: int  # the rows that know more than their own time allows
    rows: RowSet


def check(judge: Judge) -> list[Flow]:
    trace, judged = judge.trace, 0
    for batch in judge.batches if trace.saves else ():
        for mark in batch.marks + ([] if batch.outcomes is None else np.unique(batch.outcomes.mark).tolist()):
            judged |= trace.reach(mark)
    flows: dict[Step, Flow] = {}
    shaped_by: dict[int, list[Saved]] = defaultdict(list)
    for saved in _saved_columns(trace):
        mark = trace.marks[saved.mark]
        steps = trace.steps_in(mark.steps)
        if any(step.does in _RESULTS or step.cause is Cause.FORWARD_OFFSET for step in steps):
            continue  # a result, or a label
        is_timed = any(source.is_clock for source in trace.sources_in(mark.columns))
        for step in steps if saved.ahead and is_timed else ():
            if step.cause in _CANNOT_BE_APPLIED_LIVE:
                flows.setdefault(step, _flow(step.cause, step, step.label, saved, saved.ahead))
        for number in mark.fits:
            shaped_by[number].append(saved)
    for number, columns in shaped_by.items():
        fit = trace.fits[number]
        if fit.role in _FIT_CAUSES and _is_full_sample(trace, fit, columns):
            step = trace.steps[fit.step]
            flows.setdefault(step, _flow(_FIT_CAUSES[fit.role], step, fit.name, columns[0], columns[0].size))
    return [flow for step, flow in flows.items() if not judged >> step.number & 1]


def _saved_columns(trace: Trace) -> list[Saved]:
    return [
        Saved(
            place_of(message["site"])._replace(note=f"saved to {message['name']} here"),
            part["mark"],
            part["count"],
            part["ahead"],
            RowSet(*part["rows"].values()),
        )
        for message in trace.saves
        for part in message["parts"]
    ]


def _is_full_sample(trace: Trace, fit: Fit, columns: list[Saved]) -> bool:
    """It read a whole source, and was not applied to other rows, as a fit on a file of training rows would be."""
    sources = [source for source in trace.sources if source.first_row <= fit.rows.last < source.first_row + source.rows]
    if not sources or not all(fit.rows.first <= each.rows.last <= fit.rows.last for each in columns):
        return False
    source = sources[0]
    reaches_end = source.is_clock and source.times is not None and fit.last_row >= source.times.max()
    return fit.rows.size >= (0.5 if reaches_end else FULL_SAMPLE) * source.rows


def _flow(cause: Cause, step: Step, subject: str, saved: Saved, affected: int) -> Flow:
    related = (saved.place,) if saved.place[:3] != step.place[:3] else ()
    return Flow(cause, Breach.SAVED, subject, step.place, related, Evidence(affected, saved.size, "saved rows"))
