"""Flows as they are found, some of which stand or fall by what the rest of the script does."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from knowable.flows import Breach, Cause, Flow, Place
from knowable.static.cells import Fit, Stake
from knowable.static.names import bar_field
from knowable.static.rows import Rows, overlap

WARNINGS = (Breach.TRAINING_ONLY, Breach.SAVED, Breach.IN_SAMPLE)
MOST_RELATED = 8
Test = Callable[[], bool]


class Evaluation(NamedTuple):
    """A model's use on rows that it was not trained on."""

    fit: Fit
    rows: Rows
    scored: bool


class Verdicts:
    def __init__(self) -> None:
        self.evaluations: list[Evaluation] = []
        self.cleared: set[object] = set()  # fits and choices that were also tried on rows that they had not read
        self.labelled: set[Rows] = set()  # all the rows that have a label: what follows them is the real forecast
        self.carried_over: set[Place] = set()  # fits of transforms that were then applied to other rows
        self._proviso: Test | None = None
        self.muted = False
        self.has_totals = False
        self._flows: list[tuple[Flow, tuple[Test | None, ...]]] = []

    def add(self, flow: Flow, only_if: Test | None = None) -> None:
        if not self.muted:
            self._flows.append((flow, (only_if, self._proviso)))

    @contextmanager
    def provided(self, test: Test) -> Iterator[None]:
        """Flows that are added meanwhile stand only if the test passes in the end."""
        outer, self._proviso = self._proviso, test
        try:
            yield
        finally:
            self._proviso = outer

    def clear(self, learner: object, read: Rows, used_on: Rows) -> None:
        """Beside a result on unseen rows, one on the rows that were read is a diagnostic."""
        if not read.loops and overlap(read, used_on) <= 1:
            self.cleared.add(learner)

    def settle(self, stake: Stake, rows: Rows | None) -> None:
        """A stake is totalled over these rows."""
        if rows in stake.totalled or (rows is None and stake.totalled):
            return
        stake.totalled.add(rows)
        self.has_totals = True
        for flow, learner in (*((flow, None) for flow in stake.flows), *stake.hindsight(rows)):

            def stands(learner: object = learner) -> bool:
                return not stake.is_indicator and learner not in self.cleared

            self._flows.append((flow, (stands,)))

    def is_only_self_applied(self, fitted: Place) -> bool:
        return fitted not in self.carried_over

    def tested_beyond(self, rows: Rows, *, scored: bool = False) -> bool:
        """Whether a model that had these rows to work with was then used on others."""
        return not rows.loops and any(
            (each.scored or not scored) and overlap(rows, each.rows) <= 1 and overlap(rows, each.fit.rows) > 1
            for each in self.evaluations
        )

    def only_tunes(self, rows: Rows) -> bool:
        """Whether a split within these rows is for validation, and the result that counts comes from others."""
        if not rows.timed or rows in self.labelled:
            return self.tested_beyond(rows, scored=True)
        return self.tested_beyond(rows) or rows.is_training_side

    def flows(self) -> list[Flow]:
        """One flow for each cause, with errors in preference to warnings."""
        distinct: dict[object, Flow] = {}
        for flow, tests in sorted(self._flows, key=_precedence):
            if _identity(flow) not in distinct and all(test() for test in tests if test):
                distinct[_identity(flow)] = flow._replace(related=_shortened(flow))
        return list(distinct.values())


def _precedence(found: tuple[Flow, object]) -> tuple[object, ...]:
    """Marks are kept in sets, so the order in which flows were found is not the same from run to run."""
    flow = found[0]
    return flow.breach in WARNINGS, *map(_position, (flow.place, *flow.related[::-1])), ("", 0, 0, 0), flow.subject


def _position(place: Place) -> tuple[str, int, int, int]:
    return place.path, place.cell or 0, place.line, place.column


def _identity(flow: Flow) -> object:
    """The lack of a hold-out is one cause, and so is one leaking column, however many models suffer from it."""
    if flow.breach is Breach.IN_SAMPLE:
        return flow.breach
    is_column = flow.cause is Cause.TARGET or (flow.cause is Cause.SAME_BAR and bar_field(flow.subject))
    return flow.cause, flow.subject if is_column else flow.place[:3]


def _shortened(flow: Flow) -> tuple[Place, ...]:
    """One note for each line, the last being the most telling."""
    by_line = {place[:3]: place for place in flow.related}
    places = [place for line, place in by_line.items() if line != flow.place[:3] or place is flow.related[-1]]
    return tuple(places if len(places) <= MOST_RELATED else places[: MOST_RELATED - 2] + places[-2:])
