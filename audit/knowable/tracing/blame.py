"""From a cell that knows too much to the lines that told it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from knowable.flows import Cause
from knowable.probe import ticks
from knowable.probe.ticks import NEVER
from knowable.tracing.origins import Limits
from knowable.tracing.recording import Declared, Fit, Ints, Reading, Step, Trace

_MOST_FITS_SEARCHED = 400
_TWO_SIDED = (Cause.CENTRED_WINDOW, Cause.TWO_SIDED_FILTER)


class Culprit(NamedTuple):
    cause: Cause
    step: Step
    subject: str
    reading: Reading  # what arrived too late
    trail: int  # the steps on the way to the decision
    fit: Fit | None = None


class Blame:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace

    def steps(self, mark: int, *does: str) -> list[Step]:
        return [step for step in self.trace.steps_in(self.trace.marks[mark].steps) if not does or step.does in does]

    def fits(self, mark: int) -> list[Fit]:
        return [self.trace.fits[number] for number in self.trace.marks[mark].fits]

    def models(self, mark: int) -> list[Fit]:
        return [fit for fit in self.fits(mark) if fit.role == "model"]

    def late(self, cell: Reading, limit: Limits, decision: Step) -> list[Culprit]:
        """Why this part of a decision is known after its limit."""
        self.seen: dict[int, list[Culprit]] = {}
        predicted = decision.does == "predict" or bool(self.steps(cell.mark, "predict"))
        found = self._in_cell(cell, limit, 0, predicted, None, 0)
        return found or [self.unexplained(cell, decision, 0)]

    def _in_cell(
        self, cell: Reading, limit: Limits, trail: int, predicted: bool, reader: Fit | None, depth: int
    ) -> list[Culprit]:
        trail |= self.trace.marks[cell.mark].steps
        found = self._in_fits(cell, limit, trail, predicted, depth)
        return found + self.direct(cell, limit, trail, reader, explained=bool(found))

    def _in_fits(self, cell: Reading, limit: Limits, trail: int, predicted: bool, depth: int) -> list[Culprit]:
        found = []
        for fit in self.fits(cell.mark):
            is_late = any(limit.passed_by(reading.known, reading.due) for reading in fit.readings)
            if is_late and fit.number not in self.seen and depth < 50 and len(self.seen) < _MOST_FITS_SEARCHED:
                self.seen[fit.number] = self._in_fit(fit, limit, trail, predicted, depth + 1)
            found += self.seen.get(fit.number, [])
        return list({(culprit.cause, culprit.step): culprit for culprit in found}.values())

    def _in_fit(self, fit: Fit, limit: Limits, trail: int, predicted: bool, depth: int) -> list[Culprit]:
        worst = max(
            fit.readings, key=lambda reading: (limit.passed_by(reading.known, reading.due), reading.known, reading.due)
        )
        if fit.role == "score" and max(fit.last_row, *(reading.event for reading in fit.readings)) > limit.assumed:
            return [Culprit(Cause.SELECTION, self.trace.steps[fit.step], fit.name, worst, trail, fit)]
        found = []
        if fit.last_row > limit.assumed and not (
            fit.role == "model" and predicted and self._only_dated_ahead(fit, limit)
        ):
            found.append(self.of_rows(fit, worst, trail, predicted))
            for reading in fit.readings:
                inner = self._in_fits(reading, limit, trail | self.trace.marks[reading.mark].steps, False, depth)
                # A walk-forward's later models are late only because this fit read their forecasts.
                found += [
                    each
                    for each in inner
                    if not each.fit or each.fit.role != "model" or each.fit.last_row >= fit.last_row
                ]
            return found
        for reading in fit.features:
            found += self._in_cell(reading, limit, trail, False, fit, depth)
        for reading in fit.labels:
            inner = self._in_fits(reading, limit, trail | self.trace.marks[reading.mark].steps, False, depth)
            smoothed = [step for step in self.steps(reading.mark) if step.cause in _TWO_SIDED]
            if smoothed and reading.event > limit.assumed:
                inner += [Culprit(step.cause, step, step.label, reading, trail, fit) for step in smoothed if step.cause]
            elif min(reading.event, reading.known) > limit.assumed or (reading.due > limit.declared and not inner):
                step = self.row_choice([reading]) or self.trace.steps[fit.step]
                inner.append(
                    Culprit(
                        Cause.IMMATURE_LABEL, step, fit.name, reading, trail | self.trace.marks[reading.mark].steps, fit
                    )
                )
            found += inner
        return found

    def _only_dated_ahead(self, fit: Fit, limit: Limits) -> bool:
        """Rows may be dated after the origin and still hold nothing that came after it."""
        return not any(limit.passed_by(min(r.event, r.known), r.due) for r in fit.readings)

    def of_rows(self, fit: Fit, reading: Reading, trail: int, predicted: bool) -> Culprit:
        """A fit read rows that it must not see."""
        own = self.trace.steps[fit.step]
        for each in fit.readings:
            trail |= self.trace.marks[each.mark].steps
        if fit.role != "model" or not predicted:
            cause = {"statistic": Cause.STATISTIC, "score": Cause.SELECTION}.get(fit.role, Cause.FIT)
            return Culprit(cause, own, fit.name, reading, trail, fit)
        shuffles = [step for each in fit.readings for step in self.steps(each.mark, "shuffle")]
        if shuffles:
            return Culprit(Cause.SHUFFLED_SPLIT, shuffles[0], shuffles[0].label, reading, trail, fit)
        return Culprit(Cause.TRAINING_ROWS, own, fit.name, reading, trail, fit)

    def row_choice(self, readings: list[Reading]) -> Step | None:
        reads = [step for reading in readings for step in self.steps(reading.mark, "read")]
        return max(reads, key=lambda step: (step.hint == "ahead", step.number), default=None)

    def direct(self, cell: Reading, limit: Limits, trail: int, reader: Fit | None, explained: bool) -> list[Culprit]:
        """The causes among the shifts, windows, fills and joins that the cell itself went through."""
        if explained:  # a fit that is late hides when the cell's own values arrived
            cell = cell._replace(known=min(cell.known, cell.event), due=self._own_due(cell))
        record = late_record(self.trace, cell) if cell.due > limit.declared else None
        is_ahead = cell.known > limit.assumed or (record is not None and record.event > limit.assumed)
        suspects = [step for step in self.steps(cell.mark) if step.cause] if is_ahead else []
        if suspects:
            return [Culprit(step.cause, step, step.label, cell, trail, reader) for step in suspects if step.cause]
        if cell.due > limit.declared:
            return [self.unpublished(cell, trail, reader)]
        return [self.unexplained(cell, self.trace.steps[reader.step], trail)] if is_ahead and reader else []

    def _own_due(self, cell: Reading) -> int:
        """When the declared columns that a cell read at its latest event time became available."""
        fresh, found = self.trace.marks[cell.mark].fresh, NEVER
        for source, rule, due in self.trace.declared:
            if due is not None and source.times is not None and fresh & source.bits_of(rule.columns):
                same_time = due[source.times == cell.event]
                found = max(found, int(same_time.min())) if len(same_time) else found
        return min(found, cell.due)

    def unpublished(self, cell: Reading, trail: int, reader: Fit | None) -> Culprit:
        record = late_record(self.trace, cell)
        cause = Cause.REVISION if record and record.declared.rule.kind == "vintage" else Cause.PUBLICATION
        order = {"shift": 5, "join": 4, "name": 3, "columns": 2, "read": 1}
        step = max(self.steps(cell.mark), key=lambda each: (order.get(each.does, 0), -each.number))
        return Culprit(cause, step, f"`{record.column}`" if record else "A value", cell, trail, reader)

    def last_lag(self, mark: int) -> Step | None:
        """Where a feature got the lag that it has, or the selection that gave it none."""
        order = {"shift": 4, "window": 3, "store": 2, "columns": 1, "read": 0}
        return max(self.steps(mark, *order), key=lambda step: (order[step.does], step.number), default=None)

    def peek(self, mark: int) -> Step | None:
        """A subscript such as `x[i + 1]`."""
        return next((step for step in self.steps(mark, "read") if step.hint == "ahead" and ":" not in step.text), None)

    def unexplained(self, cell: Reading, decision: Step, trail: int) -> Culprit:
        """No call is known to look ahead, so it was an index, a join, or a lag over rows that are out of order."""
        trail |= self.trace.marks[cell.mark].steps
        order = {"shift": 4, "window": 3, "join": 2, "read": 1}
        step = self.peek(cell.mark) or max(
            self.steps(cell.mark, *order),
            key=lambda each: (each.hint == "ahead", order[each.does], -each.number),
            default=decision,
        )
        is_coarse = cell.known != NEVER and cell.known & ticks.TAG > ticks.INSTANT
        joined = self.steps(cell.mark, "join")
        if is_coarse and joined and not self.steps(cell.mark, "shift"):
            return Culprit(Cause.UNFINISHED_PERIOD, joined[-1], joined[-1].label, cell, trail)
        return Culprit(Cause.FORWARD_OFFSET, step, step.label or f"`{step.text}`", cell, trail)

    def held_out(self, mark: int, identities: Ints) -> Iterator[tuple[Culprit, Ints]]:
        """The fits behind a mark that read these rows, with the positions of the rows that each read."""
        waiting = [(fit, self.trace.marks[mark].steps, True) for fit in self.fits(mark)]
        seen = {fit.number for fit, _, _ in waiting}
        while waiting:
            fit, trail, outermost = waiting.pop()
            read = fit.rows.holds(identities)
            if read.any() and not (outermost and fit.role == "model"):
                yield self.of_rows(fit, fit.readings[0], trail, False), np.flatnonzero(read)
                if fit.role == "score":
                    continue
            for reading in fit.readings:
                inner = [each for each in self.fits(reading.mark) if each.number not in seen]
                seen.update(each.number for each in inner)
                waiting += [(each, trail | self.trace.marks[reading.mark].steps, False) for each in inner]


class LateRecord(NamedTuple):
    declared: Declared
    column: str
    row: int

    @property
    def event(self) -> int:
        times = self.declared.source.times
        return NEVER if times is None else int(times[self.row])


def late_record(trace: Trace, cell: Reading) -> LateRecord | None:
    """The source cell whose declared availability a reading carries."""
    read = trace.marks[cell.mark].columns
    for declared in trace.declared[cell.due & ticks.TAG :: ticks.TAG + 1]:
        rows = np.flatnonzero(declared.due == cell.due)
        if len(rows):
            used = (name for name in declared.rule.columns if read & declared.source.bits_of([name]))
            return LateRecord(declared, next(used, declared.rule.columns[0]), int(rows[-1]))
    return None
