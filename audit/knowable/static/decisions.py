"""The invariants, checked where a value becomes a decision: a prediction, a score, a position or an order."""

from collections.abc import Iterator
from functools import partial
from math import inf

from knowable.flows import Breach, Cause, Flow, Place
from knowable.static import names
from knowable.static.availability import known_ahead, unpublished
from knowable.static.cells import (
    SOME,
    UNNAMED,
    Ahead,
    Cells,
    Fit,
    Learned,
    Predicted,
    Role,
    Scored,
    Stake,
)
from knowable.static.combining import align, flattened
from knowable.static.linear import NOMINAL
from knowable.static.rows import Kind, Rows, copied, fork, overlap, shuffled, within
from knowable.static.run import Run
from knowable.static.values import Data
from knowable.static.verdicts import Evaluation, Verdicts

NEAR = 10  # a position further ahead than this of its return is more likely misread than misaligned


def noted(place: Place, note: str) -> Place:
    return place._replace(note=note)


def cut(rows: Rows, purpose: str) -> tuple[Place, ...]:
    return (noted(rows.place, f"the {purpose} rows are chosen here"),) if rows.place else ()


def trail(data: Data, note: str) -> tuple[Place, ...]:
    return tuple(noted(place, note) for place in data.trail)


def breach_on(rows: Rows) -> Breach:
    return Breach.FUTURE if rows.timed else Breach.HELD_OUT


def lookaheads(run: Run, cells: Cells, rows: Rows | None) -> Iterator[Ahead]:
    """The operations through which these cells still read later rows."""
    for mark in cells.marks:
        if not isinstance(mark, Ahead) or mark.lead <= 0:
            continue
        if mark.rows.kind is Kind.PERIODS and mark.cause is Cause.UNFINISHED_PERIOD:
            if rows is None or any(node.kind is Kind.PERIODS for node in rows.path):
                continue  # still one row for each period, so nothing is used before its period ends
        if mark.cause is not Cause.FORWARD_OFFSET or not known_ahead(run, cells):
            yield mark


def _reaches(read: Rows, rows: Rows) -> bool:
    """With a clock, a statistic may read the first scored row, and a constant overlap is a warm-up."""
    shared = overlap(read, rows)
    if read.loops and rows.single and read.positional:
        beyond = read.stop.minus(rows.stop).extent()
        return shared > 0 and beyond is not None and beyond > 0
    return shared == inf or (shared > 1 and bool(read.loops))


def check_prediction(run: Run, fit: Fit | None, data: Data, place: Place, *, scored: bool = False) -> None:
    """A model is used on rows that it was not trained on."""
    rows, cells, verdicts = data.rows, data.flat, run.verdicts
    if rows is None:
        return
    use = noted(place, "the model is scored here" if scored else "the model predicts here")
    related = (noted(fit.place, "the model is fitted here"), use) if fit and fit.place != place else (use,)
    for ahead in lookaheads(run, cells, rows):
        if rows.timed or ahead.cause is not Cause.BACKFILL or (rows.positional and rows.base.kind is not Kind.SHUFFLED):
            verdicts.add(Flow(ahead.cause, Breach.FUTURE, ahead.subject, ahead.place, related))
    for flow in unpublished(run, cells, related):
        verdicts.add(flow)
    shaped = cells.marks | fit.features.marks | fit.labels.marks if fit else cells.marks
    for mark in shaped:
        if not isinstance(mark, Learned) or mark.cause in (Cause.SELECTION, Cause.TRAINING_ROWS):
            continue
        if _reaches(mark.rows, rows) and (not within(mark.rows, fit.rows) if fit else rows.is_test_side):
            flow = Flow(mark.cause, breach_on(rows), mark.subject, mark.place, related)
            verdicts.add(flow, partial(_matters, verdicts, mark, fit, rows))
    if fit is None:
        return
    verdicts.evaluations.append(Evaluation(fit, rows, scored))
    for flow in fit.faults:
        verdicts.add(flow._replace(related=(*flow.related, use)))
    for ahead in lookaheads(run, fit.features, fit.rows):
        if ahead.cause is not Cause.SURVIVORSHIP and fit.rows.timed:
            verdicts.add(Flow(ahead.cause, Breach.TRAINING_ONLY, ahead.subject, ahead.place, related))
    _check_split(run, fit, data, rows, related)


def _matters(verdicts: Verdicts, mark: Learned, fit: Fit | None, rows: Rows) -> bool:
    if fit is None:
        return True
    if overlap(mark.rows, fit.rows):
        # Folds within the training side only tune, when the result that counts comes from other rows.
        return not verdicts.tested_beyond(mark.rows, scored=True)
    # A statistic of new rows alone does not shape the model, so it needs a clock or a score to be a leak.
    scored = any(each.scored and overlap(each.rows, rows) for each in verdicts.evaluations)
    return mark.cause is Cause.FIT or rows.timed or scored


def _check_split(run: Run, fit: Fit, data: Data, rows: Rows, related: tuple[Place, ...]) -> None:
    verdicts, at = run.verdicts, fork(fit.rows, rows)
    if not at or at in (len(fit.rows.path), len(rows.path)):
        return
    common, train, test = rows.path[at - 1], fit.rows.path[at], rows.path[at]
    if blame := copied(common):
        verdicts.add(Flow(Cause.RESAMPLING, Breach.HELD_OUT, *blame, (*cut(test, "scored"), *related)))
    if blame := shuffled(fit.rows, rows):
        flow = Flow(Cause.SHUFFLED_SPLIT, Breach.FUTURE, *blame, related)
        verdicts.add(flow, lambda: common.timed and not verdicts.tested_beyond(common))
    elif train.kind is test.kind is Kind.RANGE and train.step.key == test.step.key and data.grid is fit.grid:
        if not (train.step.hi and test.step.lo) or fit.horizon <= 1:
            return
        gap = test.step.lo.minus(train.step.hi).nominal()
        # The length of a row in days is not known, nor an unknown horizon, so there any gap at all is trusted.
        exact = train.positional and fit.horizon < NOMINAL / 2
        if gap is None or gap < 0 or (gap >= fit.horizon - 1 if exact else gap > 0):
            return
        for mark in fit.labels.marks:
            if isinstance(mark, Ahead) and mark.lead == fit.horizon and within(test, mark.rows):
                path = (noted(mark.place, "the label reads later rows here"), *related)
                verdicts.add(Flow(Cause.IMMATURE_LABEL, Breach.FUTURE, mark.subject, train.place or fit.place, path))


def check_score(run: Run, forecast: Data, place: Place, subject: str) -> Data:
    """Predictions are compared with outcomes. Returns the score."""
    rows, cells, verdicts = forecast.rows, forecast.flat, run.verdicts
    if rows is None:
        return Data()
    use = noted(place, "the model is scored here")
    predictions = [mark for mark in cells.marks if isinstance(mark, Predicted)]
    for fit, asked in predictions:
        related = (noted(fit.place, "the model is fitted here"), use)
        scored = rows if within(rows, asked) else asked
        if not trained_on(fit, scored, forecast):
            if trained_on(fit, asked, forecast):
                check_prediction(run, fit, forecast, place, scored=True)
            verdicts.evaluations.append(Evaluation(fit, scored, scored=True))
        elif fit.by_hand:
            continue
        elif is_meant_as_test(fit, scored):
            verdicts.add(
                Flow(
                    Cause.TRAINING_ROWS,
                    breach_on(scored),
                    fit.subject,
                    fit.place,
                    (*fit.context, *cut(scored, "scored"), use),
                )
            )
        elif within(scored, fit.rows) and fit.rows.root.real and not fit.rows.root.generated:
            flow = Flow(Cause.TRAINING_ROWS, Breach.IN_SAMPLE, fit.subject, place, related[:1])
            verdicts.add(flow, lambda: not any(each.scored for each in verdicts.evaluations))
    if predictions:
        rows = rows if any(within(rows, asked) for _, asked in predictions) else predictions[0].rows
        _check_choices(run, cells, rows, use)
    return Data(None, Cells(frozenset({Scored(place, rows, subject)})))


def trained_on(fit: Fit, rows: Rows, data: Data) -> bool:
    shared = overlap(fit.rows, rows)
    return shared == inf or (shared > 0 and rows.positional and fit.rows.positional and data.grid is fit.grid)


def is_meant_as_test(fit: Fit, rows: Rows) -> bool:
    """Whether rows that the model was trained on are presented as unseen, rather than as a training score."""
    if within(fit.rows, rows) or any(node.kind is Kind.OPAQUE for node in (*rows.path, *fit.rows.path)):
        return False
    if rows.root is fit.rows.root:
        at = fork(rows, fit.rows)
        if at < len(fit.rows.path) and at < len(rows.path) and rows.path[at].positional:
            later = rows.start.minus(fit.rows.start).extent() if rows.base is fit.rows.base else None
            return later is not None and later > 0 and not rows.is_trim
        return any(node.is_test_side for node in rows.path[at:]) and not fit.rows.is_test_side
    return bool(fit.rows.root.parts) and not within(rows, fit.rows.root.parts[0]) and not rows.root.parts


def _check_choices(run: Run, cells: Cells, rows: Rows, use: Place) -> None:
    for mark in cells.marks:
        if isinstance(mark, Learned) and mark.cause is Cause.SELECTION and _reaches(mark.rows, rows):
            _report_choice(run, mark, rows, use)


def _report_choice(run: Run, mark: Learned, rows: Rows, use: Place) -> None:
    verdicts = run.verdicts

    def is_last_word() -> bool:
        # Scoring the winner on the validation rows again is harmless if a separate test follows.
        return not any(
            each.scored and overlap(each.rows, mark.rows) == 0 and overlap(each.rows, each.fit.rows) == 0
            for each in verdicts.evaluations
            if each.rows.step.key != rows.step.key or rows.kind is not Kind.SIDE
        )

    verdicts.add(Flow(Cause.SELECTION, Breach.HELD_OUT, mark.subject, mark.place, (use,)), is_last_word)


def check_baseline(run: Run, forecast: Data, outcome: Data, place: Place) -> None:
    """A forecast that no model made is scored with a library metric."""
    _, forecast, outcome = align(flattened(forecast), flattened(outcome))
    related = (noted(place, "the forecast is scored here"),)
    if forecast.rows is None or not forecast.rows.timed or (forecast.cells.lead or 0) < 0:
        return
    for mark in lookaheads(run, forecast.cells, forecast.rows):
        if mark.cause is not Cause.FORWARD_OFFSET and mark not in outcome.cells.marks:
            run.verdicts.add(Flow(mark.cause, Breach.FUTURE, mark.subject, mark.place, related))


def label_faults(features: Data, labels: Cells, place: Place) -> Iterator[Flow]:
    """Features that already hold what the label says. `labels` is counted from the features' rows."""
    if len(labels.reads) != 1 or labels.role in (Role.TIME, Role.RANDOM):
        return
    ((target, due),) = labels.reads.items()
    if target.name == SOME or target.name.startswith("?") or target.source.generated:
        return
    fitted = noted(place, "the model is fitted here")
    gathered = trail(features, "the features pass through here")
    columns = [*features.columns.values(), features.cells]
    if target.name == UNNAMED:
        columns = [cells for cells in columns if any(isinstance(mark, Ahead) for mark in cells.marks)]
    elif labels.role is Role.LEVEL and target.name not in features.columns and not target.name.startswith("#"):
        if any(column.name == UNNAMED for column in features.cells.reads) and target.source.real:
            columns.append(features.cells_of(target.name))
    for cells in columns:
        for column, lead in cells.reads.items():
            if lead < due or column.source is not target.source:
                continue
            if column.name == target.name:
                peeks = [m for m in cells.marks if isinstance(m, Ahead) and m.cause is Cause.FORWARD_OFFSET]
                if any(peek.lead > 0 for peek in peeks):
                    continue  # reported as the look-ahead that it is
                subject = target.name if target.name[0] not in "*#" else "the label"
                derived = cells.place if cells != labels else None
                origin = peeks[0].place if peeks else derived or place
                path = gathered if origin is place else (*gathered, fitted)
                yield Flow(Cause.TARGET, breach_on(column.source), subject, origin, path)
            elif names.bar_field(target.name) == "close" and names.bar_field(column.name) in ("high", "low", "volume"):
                yield Flow(Cause.SAME_BAR, Breach.FUTURE, column.name, place, gathered)


def position_flows(run: Run, position: Data, related: tuple[Place, ...]) -> list[Flow]:
    """Whatever a position or an order knows too early, apart from its own bar."""
    cells, rows = position.flat, position.rows
    flows = [Flow(m.cause, Breach.FUTURE, m.subject, m.place, related) for m in lookaheads(run, cells, rows)]
    flows += unpublished(run, cells, related)
    for mark in cells.marks:
        if isinstance(mark, Stake):
            mark.is_indicator = mark.is_indicator or mark.totalled
        elif rows is None:
            continue
        elif isinstance(mark, Learned) and _reaches(mark.rows, rows):
            flows.append(Flow(mark.cause, Breach.FUTURE, mark.subject, mark.place, related))
        elif isinstance(mark, Predicted) and rows.root.real and trained_on(mark.fit, rows, position):
            if trained_on(mark.fit, mark.rows, position):
                fit = mark.fit
                cause = Cause.FIT if fit.by_hand else Cause.TRAINING_ROWS
                flows.append(Flow(cause, Breach.FUTURE, fit.subject, fit.place, (*fit.context, *related)))
    return flows


def check_order(run: Run, signal: Data, place: Place) -> None:
    for flow in position_flows(run, signal, (noted(place, "the order is decided here"),)):
        run.verdicts.add(flow)


def stake(run: Run, position: Data, outcome: Data, place: Place, subject: str, *, selects: bool = False) -> Stake:
    """A position earns a return, or a trade is filled at a price."""
    earns = noted(place, "the position earns its return here")
    flows = position_flows(run, position, (earns,))
    _, seen, earned = align(flattened(position), flattened(outcome))
    held, base = seen.cells, earned.cells.base if earned.cells.role is Role.CHANGE else earned.cells.lead
    leads = [
        lead
        for column, lead in held.reads.items()
        if column in earned.cells.reads or (names.bar_field(column.name) not in (None, "price"))
    ]
    early = max(leads) - base if leads and base is not None else None
    if early is not None and early <= 0:
        flows = [flow for flow in flows if flow.cause is not Cause.FORWARD_OFFSET]
    elif early is not None:
        peeks = [mark for mark in held.marks if isinstance(mark, Ahead) and mark.cause is Cause.FORWARD_OFFSET]
        # `delta[delta > 0]` splits a series by its own sign, as RSI and the average win do.
        own_sign = selects and held.base == base and held.reads == earned.cells.reads
        if peeks and not own_sign:
            flows += [Flow(mark.cause, Breach.FUTURE, mark.subject, mark.place, (earns,)) for mark in peeks]
        elif own_sign:
            flows = []
        elif early <= NEAR and held.role in (Role.SIGNAL, Role.INDICATOR):
            if not any(isinstance(mark, Ahead) and mark.lead > 0 for mark in held.marks):
                flows.append(
                    Flow(Cause.SAME_BAR, Breach.FUTURE, subject, place, trail(position, "the position is set here"))
                )
    made = Stake(place, flows)
    run.verdicts.stakes.append(made)
    return made


def total(run: Run, data: Data, place: Place) -> Data | None:
    """A sum, mean or compounding of all rows. Returns the score, if that is what it is."""
    cells = data.flat
    if cells.role is Role.LOSS:
        return check_score(run, data, place, "the error")
    stakes = [mark for mark in cells.marks if isinstance(mark, Stake)]
    for each in stakes:
        each.totalled = True
    if stakes and data.rows:
        return Data(None, Cells(frozenset({Scored(place, data.rows.outside_loops(), "the backtest", data.rows.loops), *stakes})))
    return None


def chosen(cells: Cells) -> Cells:
    """Scores that are compared or ranked: whatever follows from that has read the rows that were scored."""
    if not any(isinstance(mark, Scored) for mark in cells.marks):
        return cells
    choices = (
        Learned(Cause.SELECTION, mark.subject, mark.place, mark.rows)
        for mark in cells.marks
        if isinstance(mark, Scored) and all(loop.finished for loop in mark.loops)
    )
    return cells.without(Scored, Stake).marked(*choices)


def check_saved(run: Run, data: Data, place: Place) -> None:
    rows, cells = data.rows, data.flat
    if rows is None or not rows.root.real or rows.root.generated:
        return
    related = (noted(place, "the result is saved here"),)
    for mark in lookaheads(run, cells, rows):
        if mark.cause is Cause.TWO_SIDED_FILTER and rows.timed:
            run.verdicts.add(Flow(mark.cause, Breach.SAVED, mark.subject, mark.place, related))
    for learned in cells.marks:
        if isinstance(learned, Learned) and learned.cause in (Cause.FIT, Cause.STATISTIC):
            is_side = rows.is_test_side and not learned.rows.is_test_side
            if _reaches(learned.rows, rows) and (is_side or (rows.timed and learned.cause is Cause.FIT)):
                run.verdicts.add(Flow(learned.cause, Breach.SAVED, learned.subject, learned.place, related))
