"""The design of the backtest, as the run showed it."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from knowable.probe.ticks import NEVER
from knowable.render.plain import counted, location
from knowable.report.model import Dataset, Fact, Protocol, Scoreboard
from knowable.report.timeline import Moment, deciding, trainer_of, whole_fits
from knowable.report.times import Clock, instants, stamp
from knowable.tracing.judge import Judge
from knowable.tracing.measures import Measures
from knowable.tracing.recording import Fit, Ints, Source

FEWEST_ORIGINS = 3
MOST_LISTED = 8


def protocol_of(
    judge: Judge, moments: dict[int, Moment], boards: Sequence[Scoreboard], measures: Measures, seconds: float
) -> Protocol:
    facts: list[Fact] = []
    remarks: list[str] = []
    if moments:
        served = _first_origins(judge, moments)
        facts += _schedule(judge, moments, served)
        remarks += _remarks(len(moments), served)
    else:
        facts.append(Fact("Origins", "None: no decision was made on data that the script treats as a time series."))
    facts += [*_outcomes(boards), *_work(judge, seconds), Fact("Seeds", _seeds(measures))]
    data = tuple(dict.fromkeys(_dataset(source, measures) for source in judge.trace.sources))
    return Protocol(tuple(facts), tuple(remarks), data, measures.versions)


def _first_origins(judge: Judge, moments: dict[int, Moment]) -> list[tuple[int, Fit]]:
    """Each training window, with the first origin that it served."""
    first: dict[tuple[int, int], tuple[int, Fit]] = {}
    for time, moment in moments.items():
        if (fit := trainer_of(judge, moment)) and fit.role == "model":
            first.setdefault((fit.first_row, fit.last_row), (time, fit))
    return list(first.values())


def _schedule(judge: Judge, moments: dict[int, Moment], served: list[tuple[int, Fit]]) -> Iterator[Fact]:
    origins = np.array(list(moments))
    columns = 0
    for batch in deciding(judge):
        columns |= judge.trace.marks[batch.marks[-1]].columns
    clock = Clock(judge.trace, columns, np.concatenate([batch.rows for batch in deciding(judge)]))
    yield Fact("Origins", f"{len(origins):,}, {period(int(origins[0]), int(origins[-1]))}")
    if judge.schedule.zone:
        yield Fact("Time zone", judge.schedule.zone)
    if len(origins) > 1:
        yield Fact("Step", _usual(np.diff(clock.positions(origins)), clock.unit))
    if not served:
        yield Fact("Training window", "None: no fitted model stands behind the decisions.")
        return
    first, last = (
        clock.positions(instants(np.array(rows)))
        for rows in zip(*((fit.first_row, fit.last_row) for _, fit in served), strict=True)
    )
    issued = clock.positions(np.array([time for time, _ in served]))
    yield Fact("Training window", _window([fit for _, fit in served], first, last))
    if len(served) > 1:
        shared = (np.minimum(last[1:], last[:-1]) - np.maximum(first[1:], first[:-1]) + 1).clip(0)
        share = np.median(shared / (last - first + 1)[1:])
        yield Fact("Overlap", f"{min(share, 0.999):.1%} of a training window was in the one before")
    if (last > issued).any():
        yield Fact("Gap", f"None: the training rows run past the origin in {counted((last > issued).sum(), 'window')}")
    else:
        yield Fact("Gap", f"{_usual(issued - last, clock.unit)} from the last training row to the origin")
    actual = f"Every {_usual(np.diff(issued), clock.unit).removeprefix('1 ')}" if len(served) > 1 else "Trained once"
    declared = f"`{judge.schedule.retrain}`" if judge.schedule.retrain else "none"
    yield Fact("Retraining", f"{actual}. Declared schedule: {declared}{_scheduled(judge)}.")


def _scheduled(judge: Judge) -> str:
    if not judge.schedule.retrain:
        return ""
    rows = np.concatenate([batch.rows[judge.judged[batch]] for batch in deciding(judge)])
    cutoffs = np.unique(judge.origins.of_training(rows[rows != NEVER]).origin)
    return f", which gives {counted(len(cutoffs), 'model')} over these origins"


def _window(fits: list[Fit], first: Ints, last: Ints) -> str:
    sizes = [fit.rows.size for fit in fits]
    if len(fits) == 1:
        return f"One window of {counted(sizes[0], 'row')}, {period(fits[0].first_row, fits[0].last_row)}"
    if np.ptp(first) == 0 and (np.diff(last) > 0).all():
        return f"Expanding from {stamp(fits[0].first_row)}, {sizes[0]:,} to {counted(sizes[-1], 'row')}"
    extent = counted(sizes[0], "row") if min(sizes) == max(sizes) else f"{min(sizes):,} to {max(sizes):,} rows"
    # A window of fixed length in time holds a few rows more or less.
    is_fixed = (np.diff(first) >= 0).all() and np.ptp(last - first) <= 0.05 * np.max(last - first)
    return f"{'Fixed length, rolling forward' if is_fixed else 'Irregular'}, {extent}"


def _usual(distances: Ints, unit: str) -> str:
    least, most = int(distances.min()), int(distances.max())
    usual = counted(Counter(distances.tolist()).most_common(1)[0][0], unit)
    return usual if least == most else f"{usual} (at least {least:,}, at most {most:,})"


def _remarks(origins: int, served: list[tuple[int, Fit]]) -> Iterator[str]:
    if origins < FEWEST_ORIGINS:
        yield (
            f"The backtest has only {counted(origins, 'origin')}. Fewer than three cannot show how results vary "
            "over time. This is a weakness of the design, not a leak."
        )
    elif 0 < len(served) < FEWEST_ORIGINS:
        yield (
            f"The model is trained at only {counted(len(served), 'origin')}. Fewer than three cannot show how results "
            "depend on the training period. This is a weakness of the design, not a leak."
        )


def _outcomes(boards: Sequence[Scoreboard]) -> Iterator[Fact]:
    horizons = [horizon for board in boards for horizon in board.horizons]
    labels = {horizon.steps: horizon.label for horizon in horizons if horizon.steps is not None}
    if listed := [labels[steps] for steps in sorted(labels)]:
        brief = f"{len(listed):,}, from {listed[0]} to {listed[-1]}"
        yield Fact("Horizons", brief if len(listed) > MOST_LISTED else ", ".join(listed))
    if horizons:
        missing = sum(horizon.missing for horizon in horizons)
        yield Fact("Missing forecasts", f"{missing:,} with a known outcome" if missing else "None among those scored")


def _work(judge: Judge, seconds: float) -> Iterator[Fact]:
    trace = judge.trace
    fits = {fit.number: fit for fit in whole_fits(trace).values()}.values()
    learners = [fit for fit in fits if fit.role in ("model", "transformer")]
    searches = {trace.steps[fit.step].place: fit.step for fit in learners if "candidates" in fit.notes}
    # A search states its own number of candidates, and its folds are none.
    models = [
        fit
        for fit in learners
        if fit.role == "model" and searches.get(trace.steps[fit.step].place, fit.step) == fit.step
    ]
    # Models of one line that are trained on the very same rows can differ only in their settings.
    rivals: Counter[tuple[int, ...]] = Counter()
    for fit in models:
        rivals[fit.step, fit.first_row, fit.last_row, fit.rows.size] += fit.notes.get("candidates", 1)
    candidates = {
        f"{trace.steps[step].label} at {location(trace.steps[step].place)}": count
        for (step, *_), count in sorted(rivals.items(), key=lambda item: item[1])
    }
    if candidates:
        named = [name + f" ({count:,} settings)" * (count > 1) for name, count in candidates.items()]
        yield Fact("Candidates tried", f"{sum(candidates.values()):,}: {_listed(named)}")
    tally = Counter(fit.role for fit in fits)
    kinds = [counted(tally[role], role) for role in ("model", "transformer", "statistic") if tally[role]]
    yield Fact("Fits", ", ".join(kinds) or "None")
    made: Counter[str] = Counter()
    for batch in deciding(judge):
        made[batch.noun] += int(judge.judged[batch].sum())
    yield Fact("Decisions", ", ".join(counted(n, noun.removesuffix("s")) for noun, n in made.items()) or "None")
    fitting = sum(fit.notes.get("seconds", 0) for fit in learners)
    yield Fact(
        "Time spent", f"{seconds:,.1f} s under the tracer" + f", {fitting:,.1f} s of it fitting" * (fitting > 0.05)
    )


def _seeds(measures: Measures) -> str:
    return _listed([f"`{text}` at {location(place)}" for text, place in measures.seeds]) or "None set"


def _listed(items: list[str]) -> str:
    more = [f"and {len(items) - MOST_LISTED:,} more"] if len(items) > MOST_LISTED else []
    return "; ".join(items[:MOST_LISTED] + more)


def _dataset(source: Source, measures: Measures) -> Dataset:
    times = () if source.times is None else source.times[source.times != NEVER]
    covered = period(int(min(times)), int(max(times))) if len(times) else "no dates"
    return Dataset(source.name, source.rows, len(source.columns), covered, measures.digests.get(source.number))


def period(first: int, last: int) -> str:
    return stamp(first) if first == last else f"{stamp(first)} to {stamp(last)}"
