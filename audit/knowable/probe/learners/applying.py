"""Using a fitted estimator: transforms, predictions and scores."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import arithmetic, arrays, columns, decisions, fit_records, fits, lineage, shadows
from .. import lanes as L
from ..calls import Call
from ..lanes import BLANK, DUE, IDENTITY, KNOWN, MARK, MEANING, ROW, Lanes
from ..shadows import NOT_HANDLED, attach, shape_of
from . import calendars
from .composites import Passage, is_stateless, keeps_columns_apart, leaves, members, runs_users_code
from .condensing import condensed
from .datasets import dataset_of
from .fitting import Handling, fitting, role_of
from .inputs import MOST_COLUMNS_APART, Columns, attach_columns, attach_rows, columns_of, data_of, length_of
from .states import class_spec, state_of

UNSEEN_FIT = "a model that was not fitted on traced data"


def _knowledge(call: Call) -> Lanes:
    """What the receiver has learned, and whatever chose it. A pipeline may be put together from fitted steps."""
    estimator = call.receiver[0]
    state = state_of(estimator)
    steps = [estimator] if state.learned or state.length else leaves(estimator)
    known = [shadows.flatten(call.receiver[1])]
    for step in steps:
        own = state_of(step)
        known.append(own.learned or own.settings)
        if not (own.learned or own.length or is_stateless(step) or runs_users_code(step)):
            known.append(L.through(BLANK, call.step("unknown", UNSEEN_FIT)))
    read = shadows.merge(known)
    return L.edit(L.influence(read), meaning=L.LEVEL) if read else BLANK


def _passing(call: Call) -> Any:
    """Yields once, around the call, and returns the columns that reach the end of the estimator."""
    estimator, data = call.receiver[0], data_of(call)
    held = dataset_of(data[0])
    features = held.features if held else columns_of(data)
    if calendars.is_prophet(estimator):
        features = calendars.regressors(estimator, features) if data[0] is not None else state_of(estimator).features
    passage = Passage(estimator, data[0], features)
    with passage.watching(call):
        yield
    return passage.arriving()


def _is_users_result(call: Call) -> bool:
    """scikit-learn wraps the methods of the user's own transformers, which have been followed line by line."""
    estimator = call.receiver[0]
    if members(estimator) or not runs_users_code(estimator) or call.last_returned is None:
        return False
    return call.last_returned[0] is call.result


def transform(call: Call) -> Handling:
    estimator = call.receiver[0]
    if not hasattr(estimator, "fit") and not hasattr(estimator, "fit_on_texts"):
        yield
        return NOT_HANDLED
    if keeps_columns_apart(estimator):
        yield
        if shape_of(data_of(call)[0]) == shape_of(call.result):
            return _cell_by_cell(call)
        return _transformed(call, columns_of(data_of(call)).mixed())
    return _transformed(call, (yield from _passing(call)))


def fit_transform(call: Call) -> Handling:
    estimator = call.receiver[0]
    passage = yield from fitting(call)
    if keeps_columns_apart(estimator) and shape_of(passage.data) == shape_of(call.result):
        return _cell_by_cell(call)
    return _transformed(call, passage.arriving())


def _cell_by_cell(call: Call) -> Any:
    estimator, lanes = call.receiver[0], shadows.lanes_of(data_of(call))
    by_column = state_of(estimator).by_column
    if by_column and shape_of(call.result)[1:] == (len(by_column),):
        learned = L.with_dimensions(L.from_scalars(by_column), 2)
    else:
        learned = fit_records.as_transform(_knowledge(call))
    if lanes is None:
        return None if learned is BLANK else attach(call.result, learned)
    learned = L.through(L.influence(learned), call.step("transform", type(estimator).__name__))
    times = (L.later(lanes[lane], learned[lane]) for lane in (KNOWN, DUE))
    return attach(call.result, (*lanes[:KNOWN], *times, lanes[MEANING], _joined_marks(lanes[MARK], learned[MARK])))


def _joined_marks(own: Any, learned: Any) -> Any:
    if type(own) is int or type(learned) is not int or own.size > MOST_COLUMNS_APART:
        return L.join_marks(own, learned)
    return np.array([lineage.join(mark, learned) for mark in own.ravel().tolist()]).reshape(own.shape)


def _transformed(call: Call, arriving: Columns) -> Any:
    if _is_users_result(call):
        return call.last_returned and call.last_returned[1]
    learned = fit_records.as_transform(_knowledge(call))
    if not arriving.parts:
        return None if learned is BLANK else attach(call.result, learned)
    arriving = arriving.influenced(L.through(learned, call.step("transform", type(call.receiver[0]).__name__)))
    if arriving.apart and call.name != "inverse_transform":
        return attach_columns(call.result, arriving)
    return attach_rows(call.result, L.edit(arriving.rows, meaning=L.SIGNAL if "predict" in call.name else L.LEVEL))


def _decoded(call: Call, arriving: Columns, cause: str) -> Any:
    """Each hidden state is inferred from the whole sequence that was given."""
    rows = arriving.rows
    columns.note_sequence(rows)
    read = L.edit(L.latest(rows), row=rows[ROW], identity=rows[IDENTITY])
    lanes = arithmetic.over_window(call.step("window", cause=cause), L.combine(read, _knowledge(call)), None)
    states = call.result[-1] if isinstance(call.result, tuple) else call.result
    return attach_rows(states, L.edit(lanes, meaning=L.SIGNAL))


def _predictions(call: Call, arriving: Columns) -> Lanes | None:
    estimator, data = call.receiver[0], data_of(call)[0]
    if not arriving.parts and not state_of(estimator).learned:
        return None
    held = dataset_of(data)
    is_by_row = call.spec.does == "predict" and shape_of(call.result)
    count = held.length if held else length_of(call.result if is_by_row else data)
    options = [entry for name, entry in call.keywords.items() if "iteration" in name or "tree" in name]
    model = L.combine(_knowledge(call), L.influence(shadows.merge(map(shadows.summary, options)) or BLANK))
    width = (*shape_of(call.result), 1, 1)[1] if call.name == "predict" and not calendars.is_prophet(estimator) else 1
    inputs = condensed(call.site, arriving.parts)
    return decisions.forecast(call.site, type(estimator).__name__, inputs, model, count, width)


def predict(call: Call) -> Handling:
    estimator = call.receiver[0]
    arriving = yield from _passing(call)
    spec = class_spec(estimator)
    if spec and spec.cause and arriving.parts:
        return _decoded(call, arriving, spec.cause)
    learned = state_of(estimator).learned
    if _is_users_result(call) or (
        learned and not fit_records.models_in(learned) and role_of(estimator, False) != "model"
    ):
        return _transformed(call, arriving.mixed())
    lanes = _predictions(call, arriving)
    if lanes is None:
        return None
    if calendars.is_prophet(estimator):
        return calendars.attach_forecast(call.result, lanes)
    return attach_rows(call.result, lanes)


def evaluate(call: Call) -> Handling:
    if not hasattr(call.receiver[0], "fit"):
        yield
        return NOT_HANDLED
    arriving = yield from _passing(call)
    held = dataset_of(data_of(call)[0])
    labels = held.labels if held else columns_of(call.field("labels"))
    if not labels.parts:  # a likelihood or an inertia
        parts = arriving.influenced(_knowledge(call)).parts
        return attach(call.result, fits.statistic(call.site, f"{call.name}()", parts)) if parts else None
    lanes = _predictions(call, arriving)
    return lanes and attach(call.result, decisions.scored(call.site, f"{call.name}()", lanes, labels.rows))


def score(call: Call) -> Any:
    actual = call.field("labels")
    predicted = next((entry for entry in (call.field("data"), *call.arguments) if _is_other(entry, actual)), None)
    if predicted is None:
        return NOT_HANDLED
    sides = [L.combine_all(shadows.parts_of(entry)) for entry in (predicted, actual)]
    if sides[0] is BLANK:
        return attach(call.result, shadows.summary(actual) and fits.statistic(call.site, f"{call.name}()", sides[1:]))
    return attach(call.result, decisions.scored(call.site, f"{call.name}()", *sides))


def _is_other(entry: Any, actual: Any) -> bool:
    return entry is not actual and entry[0] is not None


def polynomial(call: Call) -> Any:
    """`np.poly1d(coefficients)`, and a call of the result."""
    if isinstance(call.function, type):
        return attach(call.result, shadows.summary(call.entry(0)))
    model, data = shadows.objects.find(call.function), call.entry(0)
    if model is None:
        return arrays.elementwise(call.site, "other", [data], call.result)
    lanes = decisions.forecast(call.site, "poly1d()", shadows.parts_of(data), model, length_of(data[0]))
    return attach_rows(call.result, lanes)
