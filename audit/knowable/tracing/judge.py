"""Check every decision against the five invariants."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from knowable.flows import Breach, Cause
from knowable.probe import ticks
from knowable.probe.columns import in_order
from knowable.probe.lanes import LEVEL, SIGNAL
from knowable.probe.ticks import FIRST_DATE, NEVER, TAG
from knowable.tracing import schedule_checks
from knowable.tracing.batches import Batch, Cells, batches_of, groups_of, results_among
from knowable.tracing.blame import Blame, Culprit
from knowable.tracing.origins import NO_LIMIT, Limits, Origins
from knowable.tracing.recording import Fit, Ints, Reading, Source, Trace

SCORES = ("metric", "error")
_CANNOT_BE_APPLIED_LIVE = (Cause.TWO_SIDED_FILTER, Cause.BACKFILL, Cause.CENTRED_WINDOW)


class Violation(NamedTuple):
    culprit: Culprit
    breach: Breach
    batch: Batch
    decisions: Ints
    limit: Limits | None = None  # of the earliest of those decisions


class Judge:
    def __init__(self, trace: Trace) -> None:
        self.trace, self.blame = trace, Blame(trace)
        self.schedule, self.origins = trace.ledger.schedule, Origins(trace.ledger.schedule)
        self.violations: list[Violation] = []
        self.judged: dict[Batch, Any] = {}  # which of each batch's decisions count
        self.limits: dict[Batch, Limits] = {}
        self.diagnostics: list[tuple[Batch, Ints, Fit]] = []  # scores on a model's own training rows
        self.held_out_models: set[int] = set()
        self.batches = results_among(trace, batches_of(trace))
        for batch in sorted(self.batches, key=lambda each: each.outcomes is not None):
            self._judge(batch)
        if not any(counted.any() and batch.outcomes is not None for batch, counted in self.judged.items()):
            self._only_in_sample()
        self._excuse_validation_scores()
        schedule_checks.check(self)

    def is_timed(self, batch: Batch) -> bool:
        columns = 0
        for mark in batch.marks + ([] if batch.outcomes is None else np.unique(batch.outcomes.mark).tolist()):
            columns |= self.trace.marks[mark].columns
        sources = self.trace.sources_in(columns)
        dated = [source for source in sources if source.time_column]
        sources = dated if batch.rows.max() >= FIRST_DATE and dated else sources
        if not any(source.is_clock for source in sources) and self._runs_in_order(batch, dated):
            for source in sources:
                source.is_clock = True
        return any(source.is_clock for source in sources)

    def _runs_in_order(self, batch: Batch, dated: list[Source]) -> bool:
        """Whether rows are scored against later rows, or a table in date order is used without being shuffled."""
        if (
            batch.outcomes is not None
            and np.mean((batch.outcomes.identity > batch.identities) & (batch.identities != NEVER)) > 0.9
        ):
            return True
        shuffled = any(
            step.does == "shuffle" for mark in batch.marks for step in self.trace.steps_in(self.trace.reach(mark))
        )
        return not shuffled and any(source.times is not None and in_order(source.times) for source in dated)

    def _judge(self, batch: Batch) -> None:
        timed = self.is_timed(batch)
        modelled = any(self.blame.models(mark) for mark in batch.marks)
        if not timed and not modelled and batch.step.does not in ("predict", "metric", "declared"):
            return  # without a clock or a model, it is only arithmetic
        counted = self.judged[batch] = self._out_of_sample(batch, timed)
        if batch.step.does == "error" and not modelled:
            self._leave_out_variances(batch, counted)
        if timed:
            self._check_times(batch, counted)
        if (
            not timed
            or len(np.unique(ticks.clock_of(batch.parts.known[batch.parts.known != NEVER]))) > 1
            and batch.rows.max() < FIRST_DATE
        ):
            self._check_held_out(batch, counted)
        self._check_training(batch, counted, timed)

    def _out_of_sample(self, batch: Batch, timed: bool) -> Any:
        """Invariant 5 for the model itself. Returns the decisions that are left to judge."""
        counted = np.ones(len(batch.call), bool) if batch.reported is None else batch.reported.copy()
        if batch.step.does not in ("predict", *SCORES):
            return counted
        seen, model_of = np.zeros(len(batch.call), bool), np.full(len(batch.call), -1)
        for mark, positions in groups_of(batch.parts.mark):
            models = self.blame.models(mark)
            if models and (
                batch.step.does != "predict" or mark == batch.messages[batch.call[batch.owner[positions[0]]]]["model"]
            ):
                decisions = batch.owner[positions]
                seen[decisions] = np.logical_and.reduce([fit.rows.holds(batch.identities[decisions]) for fit in models])
                model_of[decisions] = models[-1].number
        if batch.step.does == "predict":
            is_mostly_seen = np.bincount(batch.call, seen) >= 0.99 * np.bincount(batch.call)
            return ~seen & ~is_mostly_seen[batch.call]  # what the script does with the rest is judged where it does it
        for _, decisions in groups_of(batch.call << 32 | model_of + 1) if seen.any() else ():
            decisions = decisions[counted[decisions]]
            repeated = decisions[seen[decisions]]
            if timed and batch.outcomes is not None and len(repeated) < 0.95 * len(decisions):
                # With a clock a scored row is its outcome, so a model may have read the row that it starts from.
                repeated = repeated[batch.parts.known[repeated] >= batch.outcomes.event[repeated]]
            if not len(repeated):
                continue
            fit = self.trace.fits[int(model_of[repeated[0]])]
            if (
                len(repeated) >= 0.95 * len(decisions)
                and len(np.unique(batch.identities[repeated])) >= 0.9 * fit.rows.size
            ):
                self.diagnostics.append((batch, repeated, fit))
                counted[decisions] = False
            elif len(repeated) == len(decisions) and fit.number in self.held_out_models:
                counted[decisions] = False  # a spot check of the training rows, beside a real test
            else:
                self._overlap(batch, repeated, fit, Breach.HELD_OUT)
        return counted

    def _leave_out_variances(self, batch: Batch, counted: Any) -> None:
        """Deviations from a mean of those very rows are a variance, and no forecast's errors."""
        assert batch.outcomes is not None
        for mark, rows in groups_of(batch.parts.mark):
            identities = batch.outcomes.identity[rows]
            is_scaled = bool(self.blame.fits(int(batch.outcomes.mark[rows[0]])))
            for fit in self.blame.fits(mark) if not is_scaled or not self.trace.marks[mark].fresh else ():
                if (
                    fit.role != "transformer"
                    and fit.rows.holds(identities).all()
                    and len(set(identities)) >= 0.9 * fit.rows.size
                ):
                    counted[rows] = False

    def _overlap(self, batch: Batch, decisions: Ints, fit: Fit, breach: Breach) -> None:
        trail = 0
        for reading in fit.readings:
            trail |= self.trace.marks[reading.mark].steps
        copies = [step for step in self.trace.steps_in(trail) if step.does == "copies" and breach is Breach.HELD_OUT]
        trail |= self.trace.marks[int(batch.parts.mark[decisions[0]])].steps
        cause, step = (Cause.RESAMPLING, copies[0]) if copies else (Cause.TRAINING_ROWS, self.trace.steps[fit.step])
        culprit = Culprit(cause, step, step.label, fit.readings[0], trail, fit)
        self.violations.append(Violation(culprit, breach, batch, decisions))

    def _only_in_sample(self) -> None:
        held_out = any(counted.any() for counted in self.judged.values())
        for batch, decisions, fit in self.diagnostics if not held_out else ():
            self._overlap(batch, decisions, fit, Breach.IN_SAMPLE)
            self.judged[batch][decisions] = True

    def _excuse_validation_scores(self) -> None:
        """A score on the rows that tuned a model is a diagnostic, where that choice is also tested on other rows."""
        for step in {each.culprit.step for each in self.violations if each.culprit.cause is Cause.SELECTION}:
            own = [each for each in self.violations if each.culprit.step == step]
            spoiled = {(each.batch, call) for each in own for call in np.unique(each.batch.call[each.decisions])}
            for batch, counted in self.judged.items():
                chosen = [mark for mark in batch.marks if self.trace.reach(mark) >> step.number & 1]
                tested = batch.owner[np.isin(batch.parts.mark, chosen) & counted[batch.owner]]
                calls = np.unique(batch.call[tested]) if batch.outcomes is not None else ()
                if any((batch, call) not in spoiled for call in calls) and (
                    batch.step.does == "metric" or all(each.batch is not batch for each in own)
                ):
                    self.violations = [each for each in self.violations if each.culprit.step != step]

    def _check_held_out(self, batch: Batch, counted: Any) -> None:
        for mark, positions in groups_of(batch.parts.mark):
            decisions = batch.owner[positions][counted[batch.owner[positions]]]
            for culprit, read in self.blame.held_out(mark, batch.identities[decisions]) if len(decisions) else ():
                self.violations.append(Violation(culprit, Breach.HELD_OUT, batch, decisions[read]))

    def _starts(self, batch: Batch) -> Ints:
        """The row time that each decision is issued from."""
        rows, outcomes = batch.rows, batch.outcomes
        if outcomes is not None and batch.step.does in SCORES and self.schedule.horizon:
            return self.origins.starts_before(outcomes.event)
        if outcomes is not None and batch.step.does not in SCORES:
            base = _bases(outcomes)
            return np.where(base == NEVER, rows, np.where(rows == NEVER, base, np.minimum(rows, base)))
        return rows

    def _check_times(self, batch: Batch, counted: Any) -> None:
        """Invariants 1, 2 and 4."""
        starts = self._starts(batch)
        own = self.origins.of_rows(starts, issued=False)
        is_first_hand = batch.step.does == "predict" or not any(self.blame.steps(m, "predict") for m in batch.marks)
        if self.schedule.steps and is_first_hand and batch.noun == "forecasts":
            starts = schedule_checks.run_starts(self.trace, batch, starts, counted, self.schedule.steps)
        limits = self.limits[batch] = self.origins.of_rows(starts)
        if batch.step.does == "predict" and self.schedule.horizon and self._is_scored(batch):
            return  # its origins come from its outcomes
        if batch.outcomes is not None and batch.step.does not in SCORES:
            limits = _with_outcomes_lag(limits, batch.outcomes)
            counted &= batch.outcomes.event != NEVER
        parts = _on_same_clock(batch.parts, starts[batch.owner])
        late = limits.at(batch.owner).passed_by(parts.known, parts.due) & counted[batch.owner]
        if batch.step.does == "trade":
            late &= False  # a trade's origin is its price, which invariant 4 checks
        early = self._before_outcome(batch, parts, limits) if batch.outcomes is not None else None
        for positions, cell, limit in _by_mark(batch, parts, late, limits):
            culprits = self.blame.late(cell, limit, batch.step)
            first = batch.owner[positions[0]]
            if self._feeds_actuals(cell, own.at(first), limit):
                step = self.blame.peek(cell.mark) or self.blame.last_lag(cell.mark) or batch.step
                culprits = [Culprit(Cause.MULTI_STEP, step, f"`{step.text}`", cell, self.trace.marks[cell.mark].steps)]
            elif early is not None and batch.step.does not in SCORES:
                culprits = self._or_same_bar(culprits, cell, batch)
            self.violations += [
                Violation(culprit, Breach.FUTURE, batch, batch.owner[positions], limit) for culprit in culprits
            ]
        if early is not None:
            for positions, cell, limit in _by_mark(
                batch, parts, (parts.known > early.assumed) & counted & ~late, early
            ):
                culprits = self._or_same_bar(self.blame.late(cell, limit, batch.step), cell, batch)
                self.violations += [Violation(culprit, Breach.FUTURE, batch, positions, limit) for culprit in culprits]
        if self.schedule.retrain or self.schedule.training_takes:
            self._check_retraining(batch, parts, starts, counted[batch.owner] & ~late)

    def _feeds_actuals(self, cell: Reading, own: Limits, limit: Limits) -> bool:
        """The step's own row would allow it, and the model is not the reason."""
        readings = [reading for fit in self.blame.fits(cell.mark) for reading in fit.readings]
        return not own.passed_by(cell.known, cell.due) and not any(limit.passed_by(r.known, r.due) for r in readings)

    def _is_forecast(self, batch: Batch) -> bool:
        """A regression on the same row is no forecast when it only gives a hedge ratio or a fair value to trade on."""
        traded = any(other.noun != "forecasts" for other in self.batches)
        return batch.step.does in SCORES or (batch.step.does == "predict" and not traded)

    def _is_scored(self, batch: Batch) -> bool:
        scores = (other for other in self.batches if other.step.does in SCORES)
        return any(self.trace.marks[mark].steps >> batch.step.number & 1 for other in scores for mark in other.marks)

    def _or_same_bar(self, culprits: list[Culprit], cell: Reading, batch: Batch) -> list[Culprit]:
        """Where nothing looked ahead, the fault is in the pairing of the decision with its outcome."""
        found = [
            culprit
            for culprit in culprits
            if culprit.cause is not Cause.FORWARD_OFFSET
            or culprit.step.cause
            or culprit.step == self.blame.peek(culprit.reading.mark)
        ]
        if found:
            return found
        trail = self.trace.marks[cell.mark].steps
        if batch.step.does in SCORES:
            if any(reading.holds_label for fit in self.blame.models(cell.mark) for reading in fit.features):
                return []  # reported as the label among the features
            picked = self.blame.steps(cell.mark, "columns", "window", "blend", "name")
            return [Culprit(Cause.SAME_BAR, picked[-1] if picked else batch.step, "The forecast", cell, trail)]
        if batch.step.does == "trade" and self._is_resting_order(cell, batch):
            return []
        return [
            Culprit(
                Cause.SAME_BAR, batch.step, "The trade" if batch.step.does == "trade" else "The position", cell, trail
            )
        ]

    def _is_resting_order(self, cell: Reading, batch: Batch) -> bool:
        """A stop or a limit is filled at a price that an earlier bar set, and that a branch has kept since."""
        assert batch.outcomes is not None
        first = np.flatnonzero((batch.parts.mark == cell.mark) & (batch.parts.known == cell.known))[0]
        is_same_bar = batch.outcomes.row[first] >= cell.known
        return not is_same_bar and bool(self.blame.steps(int(batch.outcomes.mark[first]), "branch"))

    def _before_outcome(self, batch: Batch, parts: Cells, limits: Limits) -> Limits:
        """Invariant 4: the latest that each decision may know, given what it is scored against."""
        outcomes = batch.outcomes
        assert outcomes is not None
        base, latest = _bases(outcomes), np.full(len(parts.mark), NO_LIMIT)
        prices, returns = (self.trace.roles.get(role, 0) for role in ("price", "return"))
        market = prices | returns | self.trace.roles.get("volume", 0)
        for pair, rows in groups_of(parts.mark << 32 | outcomes.mark):
            ours, theirs = self.trace.marks[pair >> 32], self.trace.marks[pair & 0xFFFFFFFF]
            event = outcomes.event[rows]
            # Another column of the outcome's own row is taken to come first, unless both belong to one price bar.
            shares_row = ours.fresh & theirs.fresh or (ours.fresh & market and theirs.fresh & market)
            limit = (event & ~TAG) - 1 if shares_row else event | TAG
            if batch.step.does == "trade":
                limit = event | TAG
            elif batch.step.does not in SCORES or theirs.columns & prices:
                computed = bool(theirs.columns & ~returns) and not theirs.fresh & returns
                limit = np.where(
                    base[rows] == NEVER,
                    limit if batch.step.does in SCORES else NO_LIMIT,
                    base[rows] | TAG if computed or shares_row else limit,
                )
            same_clock = ticks.clock_of(event) == ticks.clock_of(parts.known[rows])
            latest[rows] = np.where((event == NEVER) | ~same_clock, NO_LIMIT, limit)
        origin = np.where(base == NEVER, outcomes.event, base)
        return Limits(latest, np.full(len(latest), NO_LIMIT), self.origins.of_rows(origin, issued=False).origin)

    def _check_retraining(self, batch: Batch, parts: Cells, starts: Ints, eligible: Any) -> None:
        cutoffs = self.origins.of_training(starts)
        late = cutoffs.at(batch.owner).passed_by(parts.known, parts.due) & eligible
        for positions, cell, limit in _by_mark(batch, parts, late, cutoffs):
            for fit in self.blame.models(cell.mark):
                for reading in [reading for reading in fit.readings if limit.passed_by(reading.known, reading.due)][:1]:
                    trail = self.trace.marks[reading.mark].steps | self.trace.marks[cell.mark].steps
                    culprit = Culprit(Cause.RETRAIN, self.trace.steps[fit.step], fit.name, reading, trail, fit)
                    self.violations.append(Violation(culprit, Breach.FUTURE, batch, batch.owner[positions], limit))

    def _check_training(self, batch: Batch, counted: Any, timed: bool) -> None:
        """Invariant 3, and the label among the features, for the models behind a batch."""
        leading = []
        for mark, positions in groups_of(batch.parts.mark):
            decisions = batch.owner[positions][counted[batch.owner[positions]]]
            for fit in self.blame.models(mark) if len(decisions) else ():
                if batch.step.does == "predict":
                    self.held_out_models.add(fit.number)
                for reading in fit.features:
                    trail = self.trace.marks[reading.mark].steps | self.trace.marks[mark].steps
                    if reading.holds_label and self._is_forecast(batch):
                        self.violations.append(
                            Violation(self._target(fit, reading, trail), Breach.HELD_OUT, batch, decisions)
                        )
                    if reading.lead and timed and not self.schedule.horizon:
                        leading.append((fit, reading, trail, decisions))
        rows = np.array([reading.lead[0] for _, reading, _, _ in leading if reading.lead], dtype=np.int64)
        limits = self.origins.of_rows(rows, issued=False)
        for number, (fit, reading, trail, decisions) in enumerate(leading):
            assert reading.lead is not None
            _, event, known, due = reading.lead
            cell = Reading(reading.mark, event, min(event, known), NEVER if self.blame.fits(reading.mark) else due)
            limit = limits.at(number)
            if limit.passed_by(cell.known, cell.due):
                for culprit in self.blame.direct(cell, limit, trail, fit, explained=False):
                    breach = Breach.TRAINING_ONLY if culprit.cause in _CANNOT_BE_APPLIED_LIVE else Breach.FUTURE
                    self.violations.append(Violation(culprit, breach, batch, decisions, limit))

    def _target(self, fit: Fit, reading: Reading, trail: int) -> Culprit:
        own = self.trace.marks[reading.mark].steps & ~self.trace.marks[fit.labels[0].mark].steps
        order = {"window": 3, "compute": 2, "columns": 1}
        step = max(
            self.trace.steps_in(own),
            key=lambda each: (order.get(each.does, 0), -each.number),
            default=self.trace.steps[fit.step],
        )
        column = self.trace.marks[fit.labels[0].mark].fresh.bit_length() - 1
        source = self.trace.sources_in(1 << column)[0]
        return Culprit(Cause.TARGET, step, f"`{source.columns[column - source.first_column]}`", reading, trail, fit)

    def by_cause(self) -> list[list[Violation]]:
        """One cause is one finding, however many origins it spoils."""
        groups: dict[Any, list[Violation]] = defaultdict(list)
        for violation in self.violations:
            groups[violation.culprit.cause, violation.culprit.step.place].append(violation)
        return list(groups.values())


def _bases(outcomes: Cells) -> Ints:
    return np.where((outcomes.meaning > LEVEL) & (outcomes.meaning < SIGNAL), -outcomes.meaning, NEVER)


def _with_outcomes_lag(limits: Limits, outcomes: Cells) -> Limits:
    """A position may know whatever its base price knows, and that price arrives as late as the outcome's does."""
    lagged = (outcomes.due != NEVER) & (_bases(outcomes) >= FIRST_DATE) & (outcomes.event >= FIRST_DATE)
    declared = limits.declared.copy()
    if lagged.any():
        base, event = (ticks.from_times(ticks.stamps(lane[lagged])) for lane in (_bases(outcomes), outcomes.event))
        declared[lagged] = np.maximum(declared[lagged], (base + outcomes.due[lagged] - event) | TAG)
    return limits._replace(declared=declared)


def _on_same_clock(parts: Cells, rows: Ints) -> Cells:
    """Row numbers of different tables say nothing of which came first."""
    if (rows >= FIRST_DATE).all():
        return parts
    apart = (ticks.clock_of(parts.known) != ticks.clock_of(rows)) & (rows != NEVER)
    return parts._replace(known=np.where(apart, NEVER, parts.known))


def _by_mark(batch: Batch, parts: Cells, late: Any, limits: Limits) -> list[tuple[Ints, Reading, Limits]]:
    """The late parts of each lineage, earliest first, with the first one's reading and limit."""
    found, chosen = [], np.flatnonzero(late)
    chosen = chosen[np.argsort(limits.assumed[batch.owner[chosen]], kind="stable")]
    for mark, positions in groups_of(parts.mark[chosen]):
        first = chosen[positions[0]]
        cell = Reading(mark, int(parts.event[first]), int(parts.known[first]), int(parts.due[first]))
        found.append((chosen[positions], cell, Limits(*map(int, limits.at(batch.owner[first])))))
    return found
