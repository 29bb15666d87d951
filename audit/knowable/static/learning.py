"""Fitting and predicting, whichever library does it."""

from math import inf

from knowable.flows import Cause, Place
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
from knowable.static.labels import label_faults
from knowable.static.linear import NOMINAL
from knowable.static.rows import Kind, Rows, Step
from knowable.static.run import Run
from knowable.static.values import Data


def as_features(cells: Cells) -> Cells:
    """A prediction that feeds another model is a fitted transform, and a running profit is an indicator."""
    if not any(isinstance(mark, Predicted | Stake) for mark in cells.marks):
        return cells
    learned = []
    for mark in cells.marks:
        if isinstance(mark, Predicted):
            learned.append(Learned(Cause.FIT, mark.fit.subject, mark.fit.place, mark.fit.rows, mark.fit.context))
        elif isinstance(mark, Stake):
            mark.is_indicator = True
    return cells.without(Predicted, Stake).marked(*learned)


def fitted(run: Run, subject: str, place: Place, features: Data, labels: Data | None, settings: Marks) -> Fit:
    run.fits += 1
    rows = features.rows or Rows()
    outcome = NOTHING
    if labels is not None:
        outcome = seen_from(features.bare(), flattened(labels).bare()).cells.without(Predicted, Stake)
    # A cut-off that defines the classes, such as "above the median", is part of the question being asked,
    # and so is whatever goes into the labels of a simulation.
    shaped = outcome.without(Learned) if outcome.role is Role.SIGNAL or rows.root.generated else outcome
    fit = Fit(subject, place, rows, as_features(features.flat).marked(*settings), shaped)
    fit.grid = features.grid
    lead = outcome.lead
    fit.horizon = lead if lead is not None and lead < inf else 0
    run.verdicts.labelled.update(each for each in rows.path if _ends_with_labels(each, outcome))
    fit.context = (*decisions.cut(rows, "training"), *decisions.trail(features)[-2:], *run.context())
    if labels is not None and labels is not features:
        fit.faults = list(label_faults(features, outcome, place))
    return fit


def _ends_with_labels(rows: Rows, labels: Cells) -> bool:
    """Whether the rows that were left out at the end are those whose labels do not exist yet."""
    if not (rows.positional and rows.step.hi):
        return False
    left_out = rows.base.size.minus(rows.stop).nominal()
    horizon = NOMINAL if left_out is None else left_out
    return any(isinstance(mark, Ahead) and mark.lead == horizon for mark in labels.marks)


def predict(run: Run, fit: Fit | None, data: Data, place: Place, *, by_hand: bool = False) -> Data:
    """A model's output. On unseen rows it is checked now; on others, once it is known which of them are used."""
    data = flattened(data)
    rows, cells = data.rows, as_features(data.cells)
    if rows is None:
        return Data()
    data = data.like(cells)
    choices = [m for m in (fit.features.marks if fit else ()) if isinstance(m, Learned) and m.cause is Cause.SELECTION]
    if fit is None or not decisions.trained_on(fit, rows, data):
        if not by_hand or (fit and fit.rows.root is rows.root and rows.root.real):
            decisions.check_prediction(run, fit, data, place)
        cells = cells.without(Learned) if fit else cells
    fit = fit or Fit("the model", place, Rows(), NOTHING, NOTHING)
    cells = cells.without(Scored, Coefficients).marked(Predicted(fit, rows), *choices)
    result = data.like(Cells(cells.marks, cells.reads, Role.NONE if by_hand else Role.SIGNAL))
    result.name, result.labelled = None, by_hand and data.labelled
    return result


def learned_by(fit: Fit, cause: Cause = Cause.FIT) -> Data:
    """Something that a fit found out, such as its coefficients or its best parameters."""
    inherited = (mark for mark in fit.features.marks if isinstance(mark, Learned))
    return Data(None, NOTHING.marked(Learned(cause, fit.subject, fit.place, fit.rows, fit.context), *inherited))


def coefficients(fit: Fit) -> Data:
    made = learned_by(fit)
    made.cells = made.cells.marked(Coefficients(fit.but(by_hand=True)))
    return made


def forecast(run: Run, fit: Fit, place: Place) -> Data:
    """The rows that follow those that a model was given."""
    rows = fit.rows
    if rows.kind is Kind.RANGE and rows.parent and rows.step.key and rows.step.hi:
        return predict(
            run,
            fit,
            Data(rows.parent.take(Step(Kind.RANGE, rows.step.key, lo=rows.step.hi)), fit.features.unaligned()),
            place,
        )
    if not rows.positional or rows.step.hi is None:
        return Data(None, NOTHING.marked(Predicted(fit, rows)))  # its rows will be those that it is compared with
    later = rows.base.row(rows.stop) if rows.loops else rows.base.between(rows.stop, rows.base.size)
    known = as_element(Data(later, fit.features.unaligned()))
    known.grid = fit.grid
    return predict(run, fit, known, place)
