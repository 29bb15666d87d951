"""The invariants, checked where a model's output becomes a decision: a prediction or a score."""

from collections.abc import Iterator
from functools import partial
from math import inf

from knowable.flows import Breach, Cause, Flow, Place
from knowable.static.availability import known_ahead, unpublished
from knowable.static.cells import Ahead, Cells, Fit, Learned, Predicted, Scored, Stake
from knowable.static.combining import align, flattened
from knowable.static.linear import NOMINAL
from knowable.static.rows import Kind, Rows, copied, fork, overlap, shuffled, within
from knowable.static.run import Run
from knowable.static.values import Data
from knowable.static.verdicts import Evaluation, Verdicts


def noted(place: Place, note: str) -> Place:
    return Place(*place[:-1], note)


def cut(rows: Rows, purpose: str) -> tuple[Place, ...]:
    return (noted(rows.place, f"the {purpose} rows are chosen here"),) if rows.place else ()


def trail(data: Data, note: str = "it passes through here") -> tuple[Place, ...]:
    return tuple(noted(place, note) for place in data.trail)


def breach_on(rows: Rows) -> Breach:
    return Breach.FUTURE if rows.timed else Breach.HELD_OUT


def flow_from(mark: Ahead | Learned, breach: Breach, related: tuple[Place, ...]) -> Flow:
    return Flow(mark.cause, breach, mark.subject, mark.place, (*mark.context, *related))


def lookaheads(run: Run, cells: Cells, rows: Rows | None) -> Iterator[Ahead]:
    """The operations through which these cells still read later rows."""
    # While there is one row for each period, nothing is used before its period ends.
    by_period = rows is None or any(node.kind is Kind.PERIODS for node in rows.path)
    for mark in cells.marks:
        if not isinstance(mark, Ahead) or mark.lead <= 0 or (by_period and mark.cause is Cause.UNFINISHED_PERIOD):
            continue
        if mark.rows.single and rows and rows.is_test_side:
            continue  # it filled only the first rows
        if mark.cause not in (Cause.FORWARD_OFFSET, Cause.CENTRED_WINDOW) or not known_ahead(run, cells):
            yield mark


def reaches(read: Rows, rows: Rows) -> bool:
    """With a clock, a statistic may read the first scored row, and a constant overlap is a warm-up."""
    shared = overlap(read, rows)
    if read.loops and rows.single and read.positional:
        beyond = read.stop.minus(rows.stop).extent()
        return shared > 0 and beyond is not None and beyond > 0
    return shared == inf or (shared > 1 and (bool(read.loops) or not rows.positional))


def trained_on(fit: Fit, rows: Rows, data: Data) -> bool:
    shared = overlap(fit.rows, rows)
    if rows.positional and fit.rows.positional:
        return shared == inf or (shared > 0 and data.grid is fit.grid)
    return shared > 1  # slices by label include both ends, so one cut-off is often in both


def check_prediction(run: Run, fit: Fit | None, data: Data, place: Place, *, scored: bool = False) -> None:
    """A model is used on rows that it was not trained on."""
    rows, cells, verdicts = data.rows, data.flat, run.verdicts
    if rows is None:
        return
    use = noted(place, "the model is scored here" if scored else "the model predicts here")
    related = (noted(fit.place, "the model is fitted here"), use) if fit else (use,)
    in_order = rows.timed or (rows.positional and rows.base.kind is not Kind.SHUFFLED)
    for ahead in lookaheads(run, cells, rows):
        if in_order or ahead.cause in (Cause.FORWARD_OFFSET, Cause.FORWARD_JOIN):
            verdicts.add(flow_from(ahead, Breach.FUTURE, (*trail(data), *related)))
    for flow in unpublished(run, cells, rows, related):
        verdicts.add(flow)
    for mark in cells.marks | fit.features.marks | fit.labels.marks if fit else cells.marks:
        if not isinstance(mark, Learned):
            continue
        if not reaches(mark.rows, rows):
            verdicts.clear(mark, mark.rows, rows)
        elif mark.cause is not Cause.SELECTION and (not within(mark.rows, fit.rows) if fit else rows.is_test_side):
            flow = flow_from(mark, breach_on(rows), (*cut(rows, "held-out"), *related))
            verdicts.add(flow, partial(_matters, verdicts, mark, fit, rows))
    if fit is None:
        return
    verdicts.evaluations.append(Evaluation(fit, rows, scored))
    for flow in fit.faults:
        verdicts.add(flow._replace(related=(*flow.related, use)))
    for ahead in lookaheads(run, fit.features, fit.rows):
        if ahead.cause is not Cause.SURVIVORSHIP and fit.rows.timed:
            reached = ahead.lead == inf and overlap(ahead.rows, rows) == inf and not within(ahead.rows, fit.rows)
            verdicts.add(flow_from(ahead, Breach.FUTURE if reached else Breach.TRAINING_ONLY, related))
    _check_split(run, fit, data, rows, related)


def _matters(verdicts: Verdicts, mark: Learned, fit: Fit | None, rows: Rows) -> bool:
    if fit is None:
        return True
    if overlap(mark.rows, fit.rows):
        # Folds within the training side only tune, when the result that counts comes from other rows.
        return not verdicts.only_tunes(mark.rows)
    # A statistic of new rows alone does not shape the model, so it needs a clock or a score to be a leak.
    scored = any(each.scored and overlap(rows, each.rows) for each in verdicts.evaluations)
    return mark.cause is Cause.FIT or rows.timed or scored


def _check_split(run: Run, fit: Fit, data: Data, rows: Rows, related: tuple[Place, ...]) -> None:
    verdicts, at = run.verdicts, fork(fit.rows, rows)
    if not at or at in (len(fit.rows.path), len(rows.path)):
        return
    common, train, test = rows.path[at - 1], fit.rows.path[at], rows.path[at]
    same_grid = data.grid is fit.grid or train.cut_from is test.cut_from is not ...
    if blame := copied(common):
        verdicts.add(Flow(Cause.RESAMPLING, Breach.HELD_OUT, *blame, (*cut(test, "held-out"), *related)))
    if blame := shuffled(fit.rows, rows):
        flow = Flow(Cause.SHUFFLED_SPLIT, Breach.FUTURE, *blame, (*cut(test, "held-out"), *related))
        verdicts.add(flow, lambda: common.timed and not verdicts.only_tunes(common))
    elif train.kind is test.kind is Kind.RANGE and train.step.key == test.step.key and same_grid:
        if _is_later(train, test):
            flow = Flow(
                Cause.TRAINING_ROWS,
                Breach.FUTURE,
                fit.subject,
                fit.place,
                (*fit.context, *cut(test, "held-out"), related[-1]),
            )
            verdicts.add(
                flow, lambda: common.timed and any(each.scored and each.rows is rows for each in verdicts.evaluations)
            )
        for flow in _immature_labels(fit, train, test, related):
            verdicts.add(flow, lambda: not verdicts.only_tunes(common))


def _is_later(train: Rows, test: Rows) -> bool:
    if train.reversal:
        if not (train.reversal.step.key and train.positional):
            return False
        train, test = test, train
    gap = train.step.lo.minus(test.step.hi).extent() if train.step.lo and test.step.hi else None
    return gap is not None and gap >= -1 and train.step.key in (None, "time") and not train.single


def _immature_labels(fit: Fit, train: Rows, test: Rows, related: tuple[Place, ...]) -> Iterator[Flow]:
    if not (train.step.hi and test.step.lo) or fit.horizon <= 1:
        return
    if test.positional and test.step.hi is None and test.size.nominal() == fit.horizon:
        return  # the last rows, whose labels do not exist yet: this is the real forecast
    gap = test.step.lo.minus(train.step.hi).nominal()
    # The length of a row in days is not known, nor an unknown horizon, so there any gap at all is trusted.
    exact = train.positional and fit.horizon < NOMINAL / 2
    if gap is None or gap < -1 or (gap >= fit.horizon - 1 if exact else gap > 0):
        return
    for mark in fit.labels.marks:
        if isinstance(mark, Ahead) and mark.lead == fit.horizon and within(test, mark.rows):
            if test.single and test.stop == mark.rows.stop:
                continue  # the labels were made from the rows so far, so those that would read further are missing
            path = (noted(mark.place, "the label reads later rows here"), *fit.context, *related)
            yield Flow(Cause.IMMATURE_LABEL, Breach.FUTURE, mark.subject, train.place or fit.place, path)


def check_score(run: Run, forecast: Data, place: Place, subject: str) -> Data:
    """Predictions are compared with outcomes. Returns the score."""
    rows, cells, verdicts = forecast.rows, forecast.flat, run.verdicts
    if rows is None:
        return Data()
    use = noted(place, "the model is scored here")
    predictions = [mark for mark in cells.marks if isinstance(mark, Predicted)]
    for fit, asked in predictions:
        scored = rows if within(rows, asked) and not asked.loops else asked
        if not trained_on(fit, scored, forecast):
            if trained_on(fit, asked, forecast):
                check_prediction(run, fit, forecast, place, scored=True)
            verdicts.evaluations.append(Evaluation(fit, scored, scored=True))
        elif is_meant_as_test(fit, scored) or (scored is fit.rows and scored.is_test_side and not fit.by_hand):
            path = (*fit.context, *cut(scored, "scored"), use)
            verdicts.add(
                Flow(Cause.TRAINING_ROWS, breach_on(scored), fit.subject, fit.place, path),
                partial(_is_untested, verdicts, fit, scored),
            )
        elif within(scored, fit.rows) and not fit.by_hand and fit.rows.root.real and not fit.rows.root.generated:
            path = (noted(fit.place, "the model is fitted here"),)
            flow = Flow(Cause.TRAINING_ROWS, Breach.IN_SAMPLE, fit.subject, place, path)
            verdicts.add(flow, lambda: not any(each.scored for each in verdicts.evaluations))
    if predictions and not any(within(rows, asked) for _, asked in predictions):
        rows = predictions[0].rows
    for mark in cells.marks:
        if isinstance(mark, Learned) and mark.cause is Cause.SELECTION:
            _check_choice(run, mark, rows, use, [fit for fit, _ in predictions])
    return Data(None, Cells(frozenset({Scored(place, rows, subject, run.context())})))


def _is_untested(verdicts: Verdicts, fit: Fit, scored: Rows) -> bool:
    """A model may be fitted on validation rows, if it is then used on others."""
    return scored is not fit.rows or not any(each.fit.rows is fit.rows for each in verdicts.evaluations)


def _check_choice(run: Run, mark: Learned, rows: Rows, use: Place, fits: list[Fit]) -> None:
    verdicts = run.verdicts
    if not reaches(mark.rows, rows):
        verdicts.clear(mark, mark.rows, rows)
    elif not any(trained_on(fit, rows, Data()) for fit in fits):
        # Scoring the winner on the validation rows again is harmless if it is also used on others.
        verdicts.add(flow_from(mark, Breach.HELD_OUT, (use,)), lambda: mark not in verdicts.cleared)


def is_meant_as_test(fit: Fit, rows: Rows) -> bool:
    """Whether rows that the model was trained on are presented as unseen, rather than as a training score."""
    if within(fit.rows, rows) or any(node.kind is Kind.OPAQUE for node in (*rows.path, *fit.rows.path)):
        return False
    if rows.root is not fit.rows.root:
        return bool(fit.rows.root.parts) and not within(rows, fit.rows.root.parts[0]) and not rows.root.parts
    at = fork(rows, fit.rows)
    if at < len(fit.rows.path) and at < len(rows.path) and rows.path[at].kind is Kind.RANGE:
        start, own_start = rows.path[at].step.lo, fit.rows.path[at].step.lo
        later = start.minus(own_start).extent() if start and own_start else inf if start else None
        return later is not None and later > 0 and not rows.path[at].is_trim
    if at < len(rows.path) and rows.path[at].loops:
        return rows.timed  # a walk-forward with a model that has seen it all
    return any(node.is_test_side or node.is_tail for node in rows.path[at:]) and not fit.rows.is_test_side


def check_baseline(run: Run, forecast: Data, outcome: Data, place: Place) -> list[Flow]:
    """A forecast that no model made is compared with what happened."""
    _, forecast, outcome = align(flattened(forecast), flattened(outcome))
    rows = forecast.rows
    if rows is None:
        return []
    related = (noted(place, "the forecast is scored here"),)
    own = forecast.cells.marks - outcome.cells.marks
    flows = [
        flow_from(mark, breach_on(rows), related)
        for mark in own
        if isinstance(mark, Learned) and rows.is_test_side and within(rows, mark.rows) and not mark.rows.is_test_side
    ]
    due, lead = outcome.cells.lead, forecast.cells.lead
    peeks = due is not None and lead is not None and lead >= due > 0
    harmless = (Cause.SURVIVORSHIP,) if peeks else (Cause.SURVIVORSHIP, Cause.FORWARD_OFFSET)
    return flows + [
        flow_from(mark, Breach.FUTURE, related)
        for mark in lookaheads(run, forecast.cells, rows)
        if mark in own and rows.timed and mark.cause not in harmless
    ]


def chosen(cells: Cells) -> Cells:
    """Scores that are compared or ranked: whatever follows from that has read the rows that were scored."""
    if not any(isinstance(mark, Scored) for mark in cells.marks):
        return cells
    choices = (
        Learned(Cause.SELECTION, mark.subject, mark.place, mark.rows, mark.context)
        for mark in cells.marks
        if isinstance(mark, Scored) and all(loop.finished for loop in mark.loops)
    )
    return cells.without(Scored, Stake).marked(*choices)


def check_saved(run: Run, data: Data, place: Place) -> None:
    rows, cells = data.rows, data.flat
    if rows is None or not rows.root.real or rows.root.generated:
        return
    related = (noted(place, "the result is saved here"),)
    for ahead in lookaheads(run, cells, rows):
        if ahead.cause in (Cause.TWO_SIDED_FILTER, Cause.CENTRED_WINDOW) and rows.timed:
            run.verdicts.add(flow_from(ahead, Breach.SAVED, related))
    for mark in cells.marks:
        if isinstance(mark, Learned) and mark.cause in (Cause.FIT, Cause.STATISTIC) and reaches(mark.rows, rows):
            flow = flow_from(mark, Breach.SAVED, related)
            if rows.is_test_side and not mark.rows.is_test_side:
                run.verdicts.add(flow)
            elif rows.timed and mark.cause is Cause.FIT and not mark.rows.is_training_side:
                run.verdicts.add(flow, partial(run.verdicts.is_only_self_applied, mark.place))
