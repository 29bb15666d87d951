"""A scikit-learn splitter whose gap comes from availability times."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Unpack

import numpy as np

from knowable.errors import KnowableError
from knowable.ledger import frames
from knowable.ledger.columns import Rows
from knowable.ledger.durations import Duration
from knowable.ledger.maturity import Timeline, Timing, check_timing, timeline
from knowable.ledger.times import Times

DEFAULT_SPLITS = 5


class Fold(NamedTuple):
    origin: np.datetime64  # of its first test row; in UTC if there is a zone
    cutoff: np.datetime64  # the training rows had arrived by then
    train: Rows
    test: Rows  # empty if no outcome has happened yet


class RollingOrigin:
    """Walk-forward cross-validation that trains only on rows whose features and labels had arrived.

    Counts are of distinct times, not of rows, so a panel's date is never split, and rows may come in any order.

    - `window`: how much history a fit reads, as a count or a duration. Without it the window expands.
    - `step`: from one origin to the next. With a `retrain` schedule, each retrain is a fold.
    - `test_size`: how many times each fold tests; by default all until the next origin.
    - `start`: the first time to test, or the count of times before it.
    - `n_splits`: keep only the last so many folds.
    """

    def __init__(
        self,
        n_splits: int | None = None,
        *,
        window: int | str | None = None,
        step: int | str | None = None,
        test_size: int | None = None,
        start: frames.Moment | int | None = None,
        **timing: Unpack[Timing],
    ) -> None:
        sizes = {"n_splits": n_splits, "window": window, "step": step, "test_size": test_size}
        check_timing(timing, [*sizes, "start"])
        for name, size in sizes.items():
            if size is not None and (Duration.parse(size, name).nominal_days if isinstance(size, str) else size) <= 0:
                raise KnowableError(f"`{name}` must be positive, not {size}.")
        self.n_splits = n_splits
        self.window = window
        self.step = step
        self.test_size = test_size
        self.start = start
        self.timing = timing

    def __repr__(self) -> str:
        given = {key: value for key, value in (vars(self) | self.timing).items() if isinstance(value, int | str)}
        return f"RollingOrigin({', '.join(f'{key}={value!r}' for key, value in given.items())})"

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[tuple[Rows, Rows]]:
        """Positions of the training and test rows of each fold that can be scored."""
        folds = self._folds(X, y, scored_only=True)
        first = next(folds, None)
        if first is None:
            raise KnowableError(f"{self!r} finds no origin with both a legal training row and an outcome to score.")
        yield first.train, first.test
        for fold in folds:
            yield fold.train, fold.test

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return sum(1 for _ in self._folds(X, y, scored_only=True))

    def folds(self, X: Any = None, y: Any = None) -> list[Fold]:
        """Every fold with its times, including the last ones, whose outcomes lie beyond the table."""
        return list(self._folds(X, y, scored_only=False))

    def _folds(self, X: Any, y: Any, *, scored_only: bool) -> Iterator[Fold]:
        rows = timeline(X, self.timing)
        stamps = np.unique(rows.event[~np.isnat(rows.event)])
        if not len(stamps):
            return
        position = np.searchsorted(stamps, rows.event)
        ahead = bool(self.timing.get("horizon")) and not np.array_equal(rows.outcome, rows.event)
        scorable = rows.outcome <= stamps[-1] if y is None else _labelled(y)
        schedule = rows.schedule
        origins = schedule.origins(stamps)
        if schedule.horizon:
            origins = np.full(len(stamps) + 1, np.datetime64("9999", "us"))
            np.fmin.at(origins, position, rows.origins())
            origins = origins[:-1]
        cutoffs = schedule.training_cutoffs(origins)
        finished = rows.finished(cutoffs)
        end = int(position[scorable & (position < len(stamps))].max(initial=-1)) + 1

        for first, stop in self._blocks(rows, stamps, cutoffs, ahead, end):
            # The window ends at the last observation that the fit could read.
            last = min(int(np.searchsorted(stamps, cutoffs[first], "right")) - 1, first if ahead else first - 1)
            legal = rows.legal(cutoffs[first], finished[first]) & scorable & (position < first)
            train = np.flatnonzero(legal & (position >= self._window_start(rows, stamps, last)))
            test = np.flatnonzero((position >= first) & (position < stop) & scorable)
            if not scored_only or (len(train) and len(test)):
                yield Fold(origins[first], cutoffs[first], train, test)

    def _window_start(self, rows: Timeline, stamps: Times, last: int) -> int:
        if isinstance(self.window, str):
            opening = rows.schedule.calendar.shift(stamps[[max(last, 0)]], -Duration.parse(self.window))
            return int(np.searchsorted(stamps, opening[0], "right"))
        return last - self.window + 1 if self.window else 0

    def _blocks(self, rows: Timeline, stamps: Times, cutoffs: Times, ahead: bool, end: int) -> list[tuple[int, int]]:
        """Each fold's range of test times, as positions in `stamps`. Those from `end` on cannot be scored."""
        calendar, count = rows.schedule.calendar, len(stamps)
        step = self.step or self.test_size or rows.schedule.steps
        n_splits = self.n_splits
        if self.start is None and self.window is None and not rows.schedule.retrain:
            n_splits = n_splits or (None if step else DEFAULT_SPLITS)

        if isinstance(self.start, int | np.integer):
            first = int(self.start)
        elif self.start is not None:
            first = int(np.searchsorted(stamps, frames.moment(self.start, calendar, stamps)[0]))
        elif n_splits and not isinstance(step, str) and not rows.schedule.retrain:
            step = step or end // (n_splits + 1)
            first = end - n_splits * step
            if not step or first < 1:
                raise KnowableError(f"{self!r} cannot make {n_splits} folds from {end} distinct times.")
        elif isinstance(self.window, str):
            full = calendar.shift(stamps[:1], Duration.parse(self.window))[0]
            first = int(np.searchsorted(stamps, full)) - ahead
        else:
            first = self.window - ahead if self.window else 1
        first = max(first, 0)
        if first >= count + (not ahead):
            return []

        if rows.schedule.retrain and self.step is None:
            starts = [first, *(first + 1 + np.flatnonzero(cutoffs[first + 1 :] != cutoffs[first:-1])).tolist()]
        elif isinstance(step, str):
            starts = _every(Duration.parse(step), rows, stamps, first)
        else:
            starts = list(range(first, count, step or 1))
        stops = [start + self.test_size for start in starts] if self.test_size else [*starts[1:], count]
        blocks = [(start, min(stop, count)) for start, stop in zip(starts, stops, strict=False) if start < count]
        return [block for block in blocks if block[0] < end][-n_splits:] if n_splits else blocks


def _every(step: Duration, rows: Timeline, stamps: Times, first: int) -> list[int]:
    """The first position in each period. Periods are counted from the start, so that short months cause no drift."""
    starts, periods = [first], 0
    while starts[-1] < len(stamps):
        periods += 1
        elapsed = Duration(step.text, *(part * periods for part in step[1:]))
        following = int(np.searchsorted(stamps, rows.schedule.calendar.shift(stamps[[first]], elapsed)[0]))
        if following > starts[-1]:
            starts.append(following)
    return starts[:-1]


def _labelled(y: Any) -> Any:
    values = np.asarray(y)
    missing = np.isin(values.astype(str), ("nan", "None", "<NA>")) if values.dtype == object else values != values
    return ~missing.reshape(len(values), -1).any(axis=1)
