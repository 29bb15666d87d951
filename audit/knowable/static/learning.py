"""Fitting and predicting, whichever library does it."""

from math import inf

from knowable.flows import Breach, Cause, Flow, Place
from knowable.static import decisions
from knowable.static.cells import (
    NOTHING,
    Ahead,
    Cells,
    Coefficients,
    Fit,
    Learned,
    Marks,
    Predicted,
    Role,
    Scored,
    Stake,
)
from knowable.static.combining import as_element, flattened, seen_from
from knowable.static.rows import Rows
from knowable.static.run import Run
from knowable.static.values import Data

MOST_CALLERS = 3


def as_features(cells: Cells) -> Cells:
    """A prediction that feeds another model is a fitted transform, and a running profit is an indicator."""
    if not any(isinstance(mark, Predicted | Stake) for mark in cells.marks):
        return cells
    learned = []
    for mark in cells.marks:
        if isinstance(mark, Predicted):
            learned.append(Learned(Cause.FIT, mark.fit.subject, mark.fit.place, mark.fit.rows))
        elif isinstance(mark, Stake):
            mark.is_indicator = True
    return cells.without(Predicted, Stake).marked(*learned)


def fitted(run: Run, subject: str, place: Place, features: Data, labels: Data | None, settings: Marks) -> Fit:
    run.fits += 1
    rows = features.rows or Rows()
    outcome = NOTHING
    if labels is not None:
        outcome = seen_from(features.bare(), flattened(labels).bare()).cells.without(Predicted, Stake)
    # A cut-off that defines the classes, such as "above the median", is part of the question being asked.
    shaped = outcome.without(Learned) if outcome.role is Role.SIGNAL else outcome
    fit = Fit(subject, place, rows, as_features(features.flat).marked(*settings), shaped)
    fit.grid = features.grid
    lead = outcome.lead
    fit.horizon = lead if lead is not None and lead < inf else 0
    callers = [run.place(node, site) for site, node in run.callers[:MOST_CALLERS] if hasattr(node, "lineno")]
    fit.context = (*decisions.cut(rows, "training"), *(decisions.noted(each, "called here") for each in callers))
    if labels is not None and labels.flat is not features.flat:
        fit.faults = list(decisions.label_faults(features, outcome, place))
    if lead is not None and rows.timed and not fit.faults:
        _check_peeks(fit, features.flat, outcome, lead)
    return fit


def _check_peeks(fit: Fit, features: Cells, labels: Cells, due: float) -> None:
    """In bare arrays a peek moves the row with it, and shows only as a feature that is no earlier than its label."""
    latest = max((lead for column, lead in features.reads.items() if column in labels.reads), default=-inf)
    for mark in features.marks:
        if isinstance(mark, Ahead) and mark.lead == 0 and latest >= due and mark.rows.root is fit.rows.root:
            fitted_here = decisions.noted(fit.place, "the model is fitted here")
            fit.faults.append(Flow(mark.cause, Breach.FUTURE, mark.subject, mark.place, (fitted_here,)))


def predict(run: Run, fit: Fit | None, data: Data, place: Place, *, by_hand: bool = False) -> Data:
    """A model's output. On unseen rows it is checked now; on others, once it is known which of them are used."""
    data = flattened(data)
    rows, cells = data.rows, as_features(data.cells)
    if rows is None:
        return Data()
    data = data.like(cells)
    choices = [m for m in (fit.features.marks if fit else ()) if isinstance(m, Learned) and m.cause is Cause.SELECTION]
    if fit is None or not decisions.trained_on(fit, rows, data):
        if not by_hand or (fit and fit.rows.root is rows.root):
            decisions.check_prediction(run, fit, data, place)
        cells = cells.without(Learned, Ahead) if fit else cells
    fit = fit or Fit("the model", place, Rows(), NOTHING, NOTHING)
    cells = cells.without(Scored, Coefficients).marked(Predicted(fit, rows), *choices)
    result = data.like(Cells(cells.marks, cells.reads, Role.NONE if by_hand else Role.SIGNAL))
    result.name, result.labelled = None, by_hand and data.labelled
    return result


def learned_by(fit: Fit, cause: Cause = Cause.FIT) -> Data:
    """Something that a fit found out, such as its coefficients or its best parameters."""
    inherited = (mark for mark in fit.features.marks if isinstance(mark, Learned))
    return Data(None, NOTHING.marked(Learned(cause, fit.subject, fit.place, fit.rows), *inherited))


def coefficients(fit: Fit) -> Data:
    by_hand = Fit(fit.subject, fit.place, fit.rows, fit.features, fit.labels)
    by_hand.__dict__.update(fit.__dict__, by_hand=True)
    made = learned_by(fit)
    made.cells = made.cells.marked(Coefficients(by_hand))
    return made


def forecast(run: Run, fit: Fit, place: Place) -> Data:
    """The rows that follow those that a model was given."""
    rows = fit.rows
    if not rows.positional or rows.step.hi is None:
        return Data(None, Cells(frozenset(mark for mark in fit.features.marks if isinstance(mark, Learned))))
    later = rows.base.row(rows.stop) if rows.loops else rows.base.between(rows.stop, rows.base.size)
    known = as_element(Data(later, fit.features.unaligned()))
    known.grid = fit.grid
    return predict(run, fit, known, place)
