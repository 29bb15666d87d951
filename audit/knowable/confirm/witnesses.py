"""Compare what two replays decided."""

from collections import defaultdict
from pathlib import PurePath
from typing import Any

import numpy as np

from knowable.confirm.experiments import Experiment
from knowable.flows import Place
from knowable.probe.lanes import EVENT, IDENTITY
from knowable.tracing.recording import Message, Trace, place_of

Key = tuple[str, int | None, int, int]


def _key(place: Place) -> Key:
    """The same line in any copy of the project."""
    return PurePath(place.path).name, place.cell, place.line, place.column


def _same(a: Any, b: Any) -> bool:
    return a.shape == b.shape and bool(np.allclose(a, b, rtol=1e-9, atol=1e-12, equal_nan=True))


class Observations:
    def __init__(self, replayed: Trace) -> None:
        self.at: dict[Key, list[Message]] = defaultdict(list)
        for kind in ("values", "predicted", "fitted"):
            for message in replayed.extras.get(kind, []):
                self.at[_key(place_of(message["site"]))].append(message)

    def numbers(self) -> Any:
        found = [
            np.ravel(message["values"]) for messages in self.at.values() for message in messages if "values" in message
        ]
        return np.concatenate([np.zeros(0), *found])

    def repeats(self, other: "Observations") -> bool:
        return _same(self.numbers(), other.numbers())

    def decided(self, experiment: Experiment) -> Any:
        """The value of the watched decision, each time that its line made it."""
        batch, decision, found = experiment.batch, experiment.decision, [np.zeros(0)]
        for message in self.at.get(_key(batch.step.place), []) if decision is not None else ():
            if "outcome" in message and batch.outcomes is not None:
                values, outcome = message["values"][0], message["outcome"]
                chosen = (outcome[EVENT] == batch.outcomes.event[decision]) & (
                    outcome[IDENTITY] == batch.outcomes.identity[decision]
                )
            elif "identities" in message:
                values = message["values"]
                chosen = (message["identities"] == batch.identities[decision]) & (
                    message["rows"] == batch.rows[decision]
                )
            else:
                continue
            found.append(values[np.broadcast_to(chosen, values.shape)])
        return np.concatenate(found)

    def fitted(self, place: Place, last_row: int) -> list[str]:
        return [each["digest"] for each in self.at.get(_key(place), []) if each.get("last_row") == last_row]

    def witness(self, changed: "Observations", experiment: Experiment) -> str | None:
        before, after = self.decided(experiment), changed.decided(experiment)
        if before.shape == after.shape and not _same(before, after):
            a, b = next((a, b) for a, b in zip(before, after, strict=True) if not _same(a, b))
            digits = next(count for count in range(6, 18) if f"{a:.{count}g}" != f"{b:.{count}g}")
            noun = experiment.batch.noun.removesuffix("s")
            return f"{experiment.change} changes the {noun} issued then from {a:.{digits}g} to {b:.{digits}g}."
        fit, place = experiment.fit, experiment.fit_place
        if fit and place and self.fitted(place, fit.last_row) != changed.fitted(place, fit.last_row):
            return f"{experiment.change} changes the input of {fit.name} on line {place.line}."
        return None
