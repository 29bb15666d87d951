"""Flows as they are found, some of which stand or fall by what the rest of the script does."""

from collections.abc import Callable
from typing import NamedTuple

from knowable.flows import Breach, Cause, Flow
from knowable.static.cells import Fit, Stake
from knowable.static.rows import Rows, overlap

WARNINGS = (Breach.TRAINING_ONLY, Breach.SAVED, Breach.IN_SAMPLE)


class Evaluation(NamedTuple):
    """A model's use on rows that it was not trained on."""

    fit: Fit
    rows: Rows
    scored: bool


def _identity(flow: Flow) -> object:
    """The lack of a hold-out is one cause, and so is one leaking column, however many models suffer from it."""
    if flow.breach is Breach.IN_SAMPLE:
        return flow.breach
    return flow.cause, flow.subject if flow.cause is Cause.TARGET else flow.place[:3]


class Verdicts:
    def __init__(self) -> None:
        self.evaluations: list[Evaluation] = []
        self.stakes: list[Stake] = []
        self.proviso: Callable[[], bool] | None = None  # applies to every flow that is added meanwhile
        self.muted = False
        self._flows: list[tuple[Flow, tuple[Callable[[], bool] | None, ...]]] = []

    def add(self, flow: Flow, only_if: Callable[[], bool] | None = None) -> None:
        if not self.muted:
            self._flows.append((flow, (only_if, self.proviso)))

    def tested_beyond(self, rows: Rows, *, scored: bool = False) -> bool:
        """Whether a model that had these rows to work with was then used on others."""
        return any(
            (each.scored or not scored) and overlap(each.rows, rows) == 0 and each.fit.rows.root is rows.root
            for each in self.evaluations
        )

    def flows(self) -> list[Flow]:
        """One flow for each cause, with errors in preference to warnings."""
        found = [flow for flow, tests in self._flows if all(test() for test in tests if test)]
        found += [flow for stake in self.stakes if stake.totalled and not stake.is_indicator for flow in stake.flows]
        distinct: dict[object, Flow] = {}
        for flow in sorted(found, key=lambda flow: flow.breach in WARNINGS):
            distinct.setdefault(_identity(flow), flow)
        return sorted(distinct.values(), key=lambda flow: (flow.place.path, flow.place.cell or 0, flow.place.line))
