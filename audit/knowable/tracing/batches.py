"""Decisions, gathered by the line that made them, and the sifting of those that are results from those that are not."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from knowable.probe.lanes import marks_in
from knowable.probe.ticks import NEVER
from knowable.tracing.recording import Ints, Message, Step, Trace

SCORES = ("metric", "error")  # the kinds of step that pair a forecast with its outcome


class Cells(NamedTuple):
    """The probe's lanes, as arrays of one length."""

    row: Ints
    identity: Ints
    event: Ints
    known: Ints
    due: Ints
    meaning: Ints
    mark: Ints

    def at(self, chosen: Any) -> "Cells":
        return Cells(*(lane[chosen] for lane in self))


def gathered(pieces: list[tuple[list[Any], int]]) -> Cells:
    counts = [count for _, count in pieces]
    lanes = []
    for group in zip(*(lanes for lanes, _ in pieces), strict=True):
        values = [int(lane[0]) if type(lane) is not int and len(lane) == 1 else lane for lane in group]
        if len(values) == 1:
            lanes.append(np.broadcast_to(values[0], counts))
        elif all(type(lane) is int for lane in values):
            lanes.append(np.repeat(np.array(values, dtype=np.int64), counts))
        else:
            lanes.append(np.concatenate([np.broadcast_to(lane, n) for lane, n in zip(values, counts, strict=True)]))
    return Cells(*lanes)


def groups_of(values: Ints) -> Iterator[tuple[int, Ints]]:
    """Each distinct value, and where it stands."""
    order = np.argsort(values, kind="stable")
    starts = [0, *(np.flatnonzero(np.diff(values[order])) + 1).tolist(), len(values)] if len(values) else []
    for start, stop in pairwise(starts):
        yield int(values[order[start]]), order[start:stop]


@dataclass(eq=False)
class Batch:
    """The decisions of one line. Each has one or more parts; `owner` says whose each part is."""

    step: Step
    messages: list[Message]
    parts: Cells
    owner: Ints
    outcomes: Cells | None  # one for each decision, where the line pairs them
    reported: Any = None  # which of them reach a result, if not all

    @cached_property
    def call(self) -> Ints:
        """Which of the line's runs made each decision."""
        return np.repeat(np.arange(len(self.messages)), [message["count"] for message in self.messages])

    @cached_property
    def rows(self) -> Ints:
        return self.latest(self.parts.row)

    @cached_property
    def identities(self) -> Ints:
        return self.latest(self.parts.identity)

    @cached_property
    def marks(self) -> list[int]:
        return marks_in(self.parts.mark)

    @property
    def noun(self) -> str:
        names = {"position": "positions", "selection": "positions", "split": "positions", "trade": "trades"}
        return names.get(self.step.does, "decisions" if self.step.does in ("declared", "order") else "forecasts")

    def latest(self, lane: Ints) -> Ints:
        if len(lane) == len(self.call):
            return lane
        result = np.full(len(self.call), NEVER)
        np.maximum.at(result, self.owner, lane)
        return result


def _batch(step: Step, messages: list[Message]) -> Batch:
    paired = "outcome" in messages[0]
    pieces, owners, first = [], [], 0
    for message in messages:
        parts = [message["decision"]] if paired else message["parts"]
        pieces += [(part, message["count"]) for part in parts]
        owners += [np.arange(first, first + message["count"])] * len(parts)
        first += message["count"]
    outcomes = gathered([(message["outcome"], message["count"]) for message in messages]) if paired else None
    return Batch(step, messages, gathered(pieces), np.concatenate(owners), outcomes)


def batches_of(trace: Trace) -> list[Batch]:
    by_step: dict[int, list[Message]] = defaultdict(list)
    whole_columns: dict[str, Message] = {}
    for message in trace.decisions + [pair for pair in trace.pairs if pair["step"] in trace.totals]:
        step = trace.steps[message["step"]]
        if step.does == "declared" and message["count"] > 1:
            # A column that is built up over several lines is a decision only as it finally stands.
            earlier = whole_columns.get(step.label)
            if earlier is not None and earlier["count"] == message["count"] and earlier["step"] != step.number:
                by_step[earlier["step"]].pop()
            whole_columns[step.label] = message
        by_step[step.number].append(message)
    made = {number: messages for number, messages in by_step.items() if any(each["count"] for each in messages)}
    return [_batch(trace.steps[number], messages) for number, messages in made.items()]


def results_among(trace: Trace, batches: list[Batch]) -> list[Batch]:
    """Leave out what only feeds another decision: indicators, stacked predictions and scores that tune."""
    direct, nested = dict.fromkeys(batches, 0), dict.fromkeys(batches, 0)
    products = {}
    for batch in batches:
        totals = trace.totals.get(batch.step.number, [{"step": batch.step.number}])
        products[batch] = {total["step"] for total in totals}
        for mark in batch.marks:
            direct[batch] |= trace.marks[mark].steps
            nested[batch] |= trace.inside_fits(mark)

    def feeds(step: int, user: Batch) -> bool:
        scores_it = trace.steps[step].does == "predict" and user.step.does != "predict"
        return bool((nested[user] | (0 if scores_it else direct[user])) >> step & 1)

    def unconsumed(batch: Batch) -> set[int]:
        """Its products that are results. Two lines that feed each other, like the arms of a loop, consume nothing."""
        peers = [
            other
            for other in batches
            if products[other] & products[batch] or any(feeds(s, batch) for s in products[other])
        ]
        users = [other for other in batches if other not in peers]
        steps = {step for step in products[batch] if not any(feeds(step, user) for user in users)}
        return {step for step in steps if not feeds(step, batch)} or steps

    results = {b: products[b] if b.step.does in ("trade", "declared", "order") else unconsumed(b) for b in batches}
    scored = 0
    for batch, steps in results.items():
        if steps and batch.step.does != "predict":
            scored |= direct[batch]
            batch.reported = _totalled(
                batch, [t for t in trace.totals.get(batch.step.number, []) if t["step"] in steps]
            )
    return [b for b in batches if results[b] or (b.step.does == "predict" and scored >> b.step.number & 1)]


def _totalled(batch: Batch, totals: list[Message]) -> Any:
    """Which decisions reach a total: a script may compute P&L for every row, and report only the last year's."""
    if batch.outcomes is None or not all(total.get("rows") for total in totals):
        return None
    rows, reported = np.maximum(batch.rows, batch.outcomes.row), np.zeros(len(batch.call), bool)
    for total in totals:
        calls = slice(*(np.searchsorted(batch.call, number) for number in total["pairs"]))
        reported[calls] |= (rows[calls] >= total["rows"][0]) & (rows[calls] <= total["rows"][1])
    return reported if reported.any() else None
