"""The script's own forecasts, scored by horizon beside naive ones."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from knowable.probe.lanes import LEVEL, SIGNAL
from knowable.probe.ticks import NEVER
from knowable.render.plain import counted, location
from knowable.report.baselines import Baselines, baselines_of
from knowable.report.model import Horizon, Score, Scoreboard
from knowable.report.statistics import score_of
from knowable.report.timeline import issue_times
from knowable.report.times import Clock, instants, stamp
from knowable.tracing.batches import Batch, Cells, groups_of
from knowable.tracing.judge import Judge
from knowable.tracing.measures import Floats, Measures, Pairs
from knowable.tracing.origins import Limits
from knowable.tracing.recording import Ints

MOST_BOARDS = 12
MOST_HORIZONS = 12  # with more, the first row pools them and says so
Kind = Literal["forecasts", "classes", "positions"]

NO_SCORES = (
    "There are no scores, because no forecast or position was seen beside its outcome. "
    "Cross-validation and backtesting frameworks compare the two out of sight."
)
CONDITIONS = (
    "Errors at neighbouring origins overlap and are not independent, so no independent-sample interval is given. "
    "After ± is a HAC (Newey-West) standard error: Bartlett weights, the stated number of lags, no small-sample "
    "correction. It holds if the losses are stationary, their dependence fades within those lags, and there are many "
    "origins. It does not allow for the choice among candidates, and is left out below ten origins.",
    "Baselines use only outcomes that were available at each origin. Direction is the sign of an outcome that is a "
    "return or a change, and otherwise the move from the last available value; a forecast of no move calls none.",
)


class Series(NamedTuple):
    """One forecaster's scored decisions, each with its origin."""

    name: str
    batch: Batch
    pairs: Pairs
    limits: Limits | None


def scoreboards_of(judge: Judge, measures: Measures) -> tuple[tuple[Scoreboard, ...], tuple[str, ...]]:
    """The boards, and the notes that apply to them all."""
    distinct: dict[bytes, Series] = {}
    notes = []
    for batch, counts in judge.judged.items():
        if batch.outcomes is None or not counts.any():
            continue
        pairs = measures.pairs_at(batch.step.place)
        if batch.step.place in measures.cut_short:
            notes.append(f"{location(batch.step.place)} scores too many values to be kept, so it is left out.")
        elif pairs is not None:
            for series in _forecasters(judge, batch, pairs):
                # Several metrics of the same forecasts are one board.
                distinct.setdefault(series.pairs.decided.tobytes() + series.pairs.actual.tobytes(), series)
    shown = list(distinct.values())[:MOST_BOARDS]
    if len(distinct) > len(shown):
        notes.append(f"The run scored {len(distinct):,} sets of decisions. The first {len(shown)} are shown.")
    if not shown:
        return (), (*notes, NO_SCORES)
    return tuple(_board(judge, measures, series) for series in shown), (*notes, *CONDITIONS)


def _forecasters(judge: Judge, batch: Batch, pairs: Pairs) -> Iterator[Series]:
    """One line may score several models, or one model under several settings."""
    limits = issue_times(judge, batch) if batch in judge.limits else None
    decisions = _decisions(batch, pairs)
    scored = np.flatnonzero((decisions >= 0) & judge.judged[batch][decisions] & np.isfinite(pairs.actual))
    origins = limits.origin[decisions] if limits else pairs.decision.row
    names = {mark: _name(judge, batch, mark) for mark in np.unique(pairs.decision.mark).tolist()}
    columns = {mark: judge.trace.marks[mark].fresh for mark in np.unique(pairs.outcome.mark).tolist()}
    runs: dict[tuple[str, int], list[int]] = {}
    repeats: dict[object, set[int]] = defaultdict(set)
    # Without a clock, a row that one call scores twice is a resampled copy, and not another model's forecast.
    occasions = np.arange(len(decisions)) if limits else pairs.calls
    keys, marks, outcomes = _keys(origins, pairs.outcome), pairs.decision.mark.tolist(), pairs.outcome.mark.tolist()
    for number in scored.tolist():
        name = names[marks[number]]
        cell = name, columns[outcomes[number]], pairs.slots[number], keys[number]
        repeats[cell].add(occasions[number])
        runs.setdefault((name, len(repeats[cell])), []).append(number)
    for (name, run), chosen in runs.items():
        own = limits and limits.at(decisions[chosen])
        title = f"{name}, run {run}" if run > 1 else name
        if np.isfinite(pairs.decided[chosen]).any():
            yield Series(title, batch, pairs.at(np.array(chosen)), own)


def _decisions(batch: Batch, pairs: Pairs) -> Ints:
    """Which of the batch's decisions each pair of values is, or -1."""
    assert batch.outcomes is not None
    judged, measured = _keys(batch.rows, batch.outcomes), _keys(pairs.decision.row, pairs.outcome)
    if judged == measured:
        return np.arange(len(judged))
    numbers = {key: number for number, key in enumerate(judged)}
    return np.array([numbers.get(key, -1) for key in measured], dtype=np.int64)


def _keys(rows: Ints, outcome: Cells) -> list[tuple[int, int, int]]:
    return list(zip(rows.tolist(), outcome.event.tolist(), outcome.identity.tolist(), strict=True))


def _name(judge: Judge, batch: Batch, mark: int) -> str:
    if batch.noun == "positions":
        return "Positions"
    return " + ".join(sorted({fit.name for fit in judge.blame.models(mark)})) or "Forecast"


def _kind(series: Series) -> Kind:
    if series.batch.noun == "positions":
        return "positions"
    classes = np.unique(series.pairs.actual)
    is_label = len(series.pairs.actual) > 3 * len(classes) and len(classes) <= 10 and (classes == classes.round()).all()
    return (
        "classes"
        if is_label and np.isin(series.pairs.decided[np.isfinite(series.pairs.decided)], classes).all()
        else "forecasts"
    )


def _board(judge: Judge, measures: Measures, series: Series) -> Scoreboard:
    kind, place, limits = _kind(series), series.batch.step.place, series.limits
    if limits is None:
        nothing = Baselines(*np.full((2, len(series.pairs.actual)), np.nan))
        rows = np.arange(len(series.pairs.actual))
        horizon = Scorer(series, kind, nothing, None).horizon(None, "held-out rows", rows, 0)
        note = "These rows are not in time, so there are no horizons, baselines or standard errors."
        return Scoreboard(series.name, kind, place, (horizon,), (note,))
    columns = judge.trace.marks[int(series.pairs.outcome.mark.max())].columns
    clock = Clock(judge.trace, columns, series.pairs.outcome.event)
    scorer = Scorer(series, kind, baselines_of(judge.trace, measures, series.pairs, limits, clock), clock)
    issued = clock.positions(limits.origin)
    steps = clock.positions(instants(series.pairs.outcome.event)) - issued
    timed = np.flatnonzero((limits.origin != NEVER) & (series.pairs.outcome.event != NEVER))
    horizons = []
    for ahead, rows in groups_of(steps[timed]):
        spacings = np.diff(np.unique(issued[timed[rows]])).astype(float)
        overlap = (max(ahead, 1) - 1) // int(np.median(spacings)) if len(spacings) else 0
        horizons.append(scorer.horizon(ahead, _label(ahead, clock), timed[rows], overlap))
    if len(horizons) > MOST_HORIZONS:
        pooled = scorer.horizon(None, f"all {len(horizons):,} horizons pooled", timed, int(steps[timed].max()))
        horizons.insert(0, pooled._replace(missing=0))
    return Scoreboard(series.name, kind, place, tuple(horizons), tuple(_notes(scorer, horizons)))


def _label(ahead: int, clock: Clock) -> str:
    if ahead == 0:
        return f"the same {clock.unit}"
    return f"{counted(abs(ahead), clock.unit)} {'ahead' if ahead > 0 else 'before the origin'}"


def _notes(scorer: "Scorer", horizons: list[Horizon]) -> Iterator[str]:
    if scorer.kind == "positions":
        yield "A position is right when it has the sign of the return that it earns. Flat positions are left out."
    if not np.isfinite(scorer.baselines.last).any():
        yield "There is no baseline: no earlier value of this outcome was found that was available at an origin."
    elif not any(score.name.startswith("Seasonal") for horizon in horizons for score in horizon.scores):
        yield "There is no seasonal baseline: the data has no usual cycle, or too little history."
    if any(horizon.steps == 0 for horizon in horizons):
        yield (
            "Some rows are dated by their outcome, so the horizon cannot be seen. Baselines use earlier rows only. "
            "Declare `horizon` in the ledger to place the origins."
        )


class Scorer(NamedTuple):
    series: Series
    kind: Kind
    baselines: Baselines
    clock: Clock | None

    def horizon(self, steps: int | None, label: str, rows: Ints, overlap: int) -> Horizon:
        series = self.series
        made = rows[np.isfinite(series.pairs.decided[rows])]
        scores = [self._score(series.name, series.pairs.decided, made, overlap)]
        named = [("Last value", self.baselines.last)]
        if self.clock and self.clock.season:
            named.append((f"Seasonal ({counted(self.clock.season, self.clock.unit)})", self.baselines.seasonal))
        # A baseline that is mostly missing would leave few origins on which to compare the others.
        named = [(name, values) for name, values in named if 2 * np.isfinite(values[made]).sum() > len(made)]
        shared = made[np.all([np.isfinite(values[made]) for _, values in named], axis=0)] if named else made
        if len(shared) < len(made):
            scores.append(self._score(f"{series.name}, where baselines exist", series.pairs.decided, shared, overlap))
        scores += [self._score(name, values, shared, overlap) for name, values in named]
        origins = np.unique(series.limits.origin[made]).tolist() if series.limits else []
        first, last = (stamp(origins[0]), stamp(origins[-1])) if origins else ("", "")
        return Horizon(steps, label, len(origins), first, last, len(rows) - len(made), tuple(scores))

    def _score(self, name: str, values: Floats, rows: Ints, overlap: int) -> Score:
        decided, actual, limits = values[rows], self.series.pairs.actual[rows], self.series.limits
        if self.kind == "classes":
            hits = (decided == actual).astype(float)
        else:
            meaning = self.series.pairs.outcome.meaning[rows]
            is_change = ((meaning > LEVEL) & (meaning < SIGNAL)) | (self.kind == "positions")
            base = np.where(is_change, 0, self.baselines.last[rows])
            called, moved = np.sign(decided - base), np.sign(actual - base)
            hits = np.where(np.abs(called * moved) == 1, called == moved, np.nan)
        errors = decided - actual if self.kind == "forecasts" else None
        return score_of(name, errors, hits, limits.origin[rows] if limits else None, overlap)
