"""The invariants, checked where a signal becomes a decision: a position that earns a return, or an order."""

from collections.abc import Iterator
from functools import partial
from math import inf

from knowable.flows import Breach, Cause, Flow, Place
from knowable.static import names
from knowable.static.availability import unpublished
from knowable.static.cells import Ahead, Cells, Fit, Learned, Predicted, Role, Scored, Stake
from knowable.static.combining import align, flattened
from knowable.static.decisions import (
    check_prediction,
    check_score,
    flow_from,
    lookaheads,
    noted,
    reaches,
    trail,
    trained_on,
)
from knowable.static.linear import ZERO
from knowable.static.rows import Rows, within
from knowable.static.run import Run
from knowable.static.values import Data
from knowable.static.verdicts import Evaluation

NEAR = 10  # a position further ahead than this of its return is more likely misread than misaligned


def _lookahead_flows(run: Run, position: Data, related: tuple[Place, ...]) -> list[Flow]:
    cells = position.flat
    for mark in cells.marks:
        if isinstance(mark, Stake) and mark.totalled:
            mark.is_indicator = True
    path = (*trail(position), *related)
    flows = [flow_from(mark, Breach.FUTURE, path) for mark in lookaheads(run, cells, position.rows)]
    return flows + unpublished(run, cells, position.rows, related)


def _hindsight(
    run: Run, position: Data, related: tuple[Place, ...], rows: Rows | None
) -> Iterator[tuple[Flow, object]]:
    """The statistics and fits behind a position that have read the rows on which it is held."""
    held = position.rows
    if held is None or (held.single and held.stop == held.base.size):  # nothing is later than the last row
        return
    if held.root.generated and rows and rows.root is not held.root:
        return  # random weights
    if rows is None or rows.loops or not within(rows, held):
        rows = held
    for mark in position.flat.marks:
        if isinstance(mark, Learned) and (rows.timed or rows.root.real):
            if reaches(mark.rows, rows):
                yield flow_from(mark, Breach.FUTURE, related), mark
            else:
                run.verdicts.clear(mark, mark.rows, rows)
        elif isinstance(mark, Predicted) and rows.root.real:
            fit = mark.fit
            if _has_seen(fit, rows, position) and trained_on(fit, mark.rows, position):
                cause = Cause.FIT if fit.by_hand else Cause.TRAINING_ROWS
                yield Flow(cause, Breach.FUTURE, fit.subject, fit.place, (*fit.context, *related)), fit.rows
            else:
                run.verdicts.clear(fit.rows, fit.rows, rows)
                run.verdicts.evaluations.append(Evaluation(fit, rows, scored=True))
                if trained_on(fit, mark.rows, position) and not fit.rows.loops:
                    check_prediction(run, fit, position.on(rows), related[-1], scored=True)


def _has_seen(fit: Fit, rows: Rows, position: Data) -> bool:
    """A regression of one price on another, such as a hedge ratio, may include the bar on which it is used."""
    same_time = fit.horizon <= 0 and (fit.features.lead or 0) >= 0
    return reaches(fit.rows, rows) if same_time and fit.rows.loops else trained_on(fit, rows, position)


def check_order(run: Run, signal: Data, place: Place) -> None:
    related = (noted(place, "the order is decided here"),)
    hindsight = [flow for flow, _ in _hindsight(run, signal, related, None)]
    for flow in _lookahead_flows(run, signal, related) + hindsight:
        run.verdicts.add(flow)


def stake(run: Run, position: Data, outcome: Data, place: Place, subject: str, *, selects: bool = False) -> Stake:
    """A position earns a return, or a trade is filled at a price."""
    earns = (noted(place, "the position earns its return here"),)
    _, seen, earned = align(flattened(position), flattened(outcome))
    held, made = seen.cells, earned.cells
    base = made.base if made.role is Role.CHANGE else made.lead
    # `delta[delta > 0]` splits a series by its own sign, as RSI and the average win do.
    own_sign = held.base == base and made.reads.items() <= held.reads.items()
    if selects and own_sign:
        return Stake([])
    flows = _lookahead_flows(run, position, earns)
    peeks = [m for m in held.marks if isinstance(m, Ahead) and m.cause is Cause.FORWARD_OFFSET and m.lead > -inf]
    # In a loop, a test on the current bar's high or low is a stop or a limit, which is filled within that bar.
    unheeded = (None, "price", "high", "low") if selects and position.in_loop and not peeks else (None, "price")
    leads = [lead for c, lead in held.reads.items() if c in made.reads or names.bar_field(c.name) not in unheeded]
    early = max(leads) - base if leads and base is not None else None
    if early is not None and early <= 0:
        flows = [flow for flow in flows if flow.cause is not Cause.FORWARD_OFFSET]
    elif early is not None and not flows and _is_series(earned):
        flows = [flow_from(mark, Breach.FUTURE, (*trail(position), *earns)) for mark in peeks]
        if not peeks and early <= NEAR and held.role in (Role.SIGNAL, Role.INDICATOR):
            path = (*trail(position, "the position is set here"), *trail(outcome, "the return is set here"))
            flows = [Flow(Cause.SAME_BAR, Breach.FUTURE, subject, place, (*path, *run.context()))]
    rows, span = position.rows, outcome.rows
    if rows and rows.single and span and span.loops and span.positional and not span.single and span.base is rows.base:
        position = position.on(rows.base.row(span.start.moved(-1)))  # weights that are held for a block of rows
    result = Stake(flows, partial(_hindsight, run, position.copy(), earns))
    result.is_plain = not own_sign and not selects and made.role is Role.CHANGE and held.role is Role.SIGNAL
    return result


def _is_series(data: Data) -> bool:
    """Differences of neighbours in any array are not enough, for numerical code is full of them."""
    return data.rows is not None and (data.rows.timed or (data.rows.root.real and not data.rows.root.generated))


def compared(a: Cells, b: Cells) -> None:
    """A ratio of two separate totals, such as the rises over the falls, is an indicator."""
    first, second = ({mark for mark in cells.marks if isinstance(mark, Stake) and mark.totalled} for cells in (a, b))
    if first and second and first.isdisjoint(second):
        for each in first | second:
            each.is_indicator |= not each.is_plain


def handed_over(run: Run, data: Data) -> None:
    """Profits that leave for code out of sight, such as a reporting package or a caller, are totalled there."""
    for mark in data.flat.marks:
        if isinstance(mark, Stake) and mark.is_plain:
            run.verdicts.settle(mark, data.rows)


def _is_trailing(run: Run, rows: Rows) -> bool:
    """Whether these rows are a window that moves with a loop, a row at a time, and ends at the loop's own row."""
    steps = rows.stop.steps() if rows.positional and not rows.single else ()
    for step in steps:
        past = rows.stop.minus(run.starts.get(step, ZERO)).without(step).nominal()
        if not step.finished and step not in run.strides and past in (0, 1):
            return True
    return False


def total(run: Run, data: Data, place: Place) -> Data | None:
    """A sum, mean or compounding of all rows. Returns the score, if that is what it is."""
    cells = data.flat
    if cells.role is Role.ERROR:
        return None
    stakes = [mark for mark in cells.marks if isinstance(mark, Stake)]
    if data.rows and _is_trailing(run, data.rows) and cells.role is not Role.LOSS:
        return None  # how a rule did of late is an indicator
    for each in stakes:
        run.verdicts.settle(each, data.rows)
    if cells.role is Role.LOSS:
        return check_score(run, data, place, "the error")
    if stakes and data.rows:
        score = Scored(place, data.rows.outside_loops(), "the backtest", run.context(), data.rows.loops)
        return Data(None, Cells(frozenset({score, *stakes})))
    return None
