"""What the probe measured for a report: scored values, the outcomes' histories, seeds, versions and digests."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from knowable.flows import Place
from knowable.tracing.batches import Cells, gathered
from knowable.tracing.recording import Ints, Message, Trace, place_of

Floats = NDArray[np.float64]


class Pairs(NamedTuple):
    """Decisions beside their outcomes, with the real value of each."""

    decided: Floats
    actual: Floats
    decision: Cells
    outcome: Cells
    slots: Ints  # the column of each pair, where whole tables were compared
    calls: Ints  # which run of the line compared it

    def at(self, chosen: Ints) -> "Pairs":
        cells = self.decision.at(chosen), self.outcome.at(chosen)
        return Pairs(self.decided[chosen], self.actual[chosen], *cells, self.slots[chosen], self.calls[chosen])


class History(NamedTuple):
    """Every cell of a source column."""

    values: Floats
    cells: Cells
    entities: Ints | None


class Measures:
    def __init__(self, trace: Trace) -> None:
        def sent(kind: str) -> list[Message]:
            return trace.extras.get(kind, [])

        self.versions: dict[str, str] = {each["name"]: each["version"] for each in sent("version")}
        self.digests: dict[int, str] = {each["source"]: each["sha256"] for each in sent("digest")}
        self.seeds: list[tuple[str, Place]] = [(each["text"], place_of(each["site"])) for each in sent("seed")]
        self.cut_short = {place_of(each["site"]) for each in sent("too_many_values")}
        self.histories = {
            int(each["column"], 16): History(
                each["values"], gathered([(each["lanes"], len(each["values"]))]), each["entities"]
            )
            for each in sent("history")
        }
        self._values: dict[tuple[object, ...], list[Message]] = defaultdict(list)
        for message in sent("values"):
            self._values[tuple(message["site"])].append(message)

    def pairs_at(self, place: Place) -> Pairs | None:
        messages = next((each for site, each in self._values.items() if place_of(list(site)) == place), None)
        if messages is None:
            return None
        decided, actual = (np.concatenate([message["values"][side] for message in messages]) for side in (0, 1))
        decision, outcome = (
            gathered([(message[side], message["count"]) for message in messages]) for side in ("decision", "outcome")
        )
        slots = np.concatenate([np.arange(message["count"]) % max(message["width"], 1) for message in messages])
        calls = np.repeat(np.arange(len(messages)), [message["count"] for message in messages])
        return Pairs(decided, actual, decision, outcome, slots, calls)
