"""Estimators, searches, resamplers and metrics."""

import ast
from math import inf

from knowable.behaviour import Arg, Does
from knowable.flows import Cause, Flow
from knowable.static import decisions, indexing, learning
from knowable.static.cells import NOTHING, Ahead, Cells, Fit, Learned, Predicted, Role
from knowable.static.combining import MOST_NESTING, as_data, flattened, marks_of
from knowable.static.labels import label_faults
from knowable.static.rows import Blame, Kind, Rows, Step, overlap, within
from knowable.static.run import Invocation, Run
from knowable.static.splitting import folds_of, sides_of
from knowable.static.values import Const, Data, Entries, Instance, Items, Model, Value, constant
from knowable.static.verdicts import Evaluation

MOST_STEPS = 100
FEATURE_KEYWORDS = ("X", "x", "data", "df", "exog", "raw_documents")
EVALUATION_KEYWORDS = ("eval_set", "validation_data", "valid_sets", "evals")
STOPPING = ("early_stopping_rounds", "early_stopping_round", "use_best_model", "od_wait")
STOPPERS = ("EarlyStopping", "early_stopping", "ModelCheckpoint", "ReduceLROnPlateau")


def model_of(value: Value | None) -> Model:
    """Whatever is fitted is a model, even if it came from a call that could not be followed."""
    if isinstance(value, Model):
        return value
    if isinstance(value, Data | Instance):
        if value.model is None:
            value.model = Model(value.of.name if isinstance(value, Instance) else value.maker or "the estimator")
            value.model.marks = marks_of([value])
        return value.model
    return Model("the estimator")


def construct(call: Invocation) -> Value:
    entry, given = call.entry, [*call.args, *call.kwargs.values()]
    model = Model(call.name, entry)
    settings = [value for value in given if as_data(value).rows is None] if entry.data else given
    model.marks = frozenset(mark for mark in marks_of(settings) if isinstance(mark, Learned))
    if entry.data and (data := call.get(entry.data) or call.get(entry.labels)) is not None:
        if isinstance(data, Model):
            return data  # a loader over a dataset
        if isinstance(data, Instance):  # a dataset class, which holds its rows in some attribute
            data = next((each for each in map(as_data, data.attributes.values()) if each.rows), Data())
        labels = call.get(entry.labels)
        if labels and call.name == "TimeseriesGenerator":  # each window is paired with the target that follows it
            labels = as_data(labels).mapped(lambda cells: cells.advanced(1))
        formula = call.args and not isinstance(call.args[0], Data) and not entry.labels
        features = indexing.some_columns(as_data(data)) if formula else as_data(data)
        features = features.marked(marks_of([call.kwargs.get("exog")]))
        model.given = features, as_data(labels) if labels is not None and labels is not data else None
        return model
    model.stops_early = _stops_early(call.kwargs)
    model.picks_columns = "column" in call.name.lower() or any(map(_picks_columns, _steps(given)))
    model.folds, model.place = call.get(entry.folds), call.place
    if entry.does is Does.FOLDS:
        if "n_folds" in call.kwargs or "n_iter" in call.kwargs:  # in old versions, the object is itself the iterator
            model.blame = call.blame()
            return folds_of(call.run, model)
        if entry.amount:
            model.gap = call.run.number(call.get(entry.amount) or Const(0))
        elif "Group" not in call.name:
            model.blame = call.blame("shuffle=True" if call.option("shuffle") is True else "")
    elif entry.does is Does.PIPELINE and not any(map(_learns, _steps(given))):
        model.does = Does.STATELESS
    return model


def _steps(given: list[Value]) -> list[Value]:
    """The parts of a pipeline or a search, which come in lists of tuples."""
    for _ in range(MOST_NESTING):
        given = [
            item for value in given[:MOST_STEPS] for item in (value.items if isinstance(value, Items) else [value])
        ]
    return given


def _learns(step: Value) -> bool:
    return not isinstance(step, Const) and not (isinstance(step, Model) and step.does is Does.STATELESS)


def _picks_columns(step: Value) -> bool:
    if isinstance(step, Model):
        return step.picks_columns or step.name == "FunctionTransformer"
    return isinstance(step, Instance)


def _stops_early(settings: dict[str, Value]) -> bool:
    callbacks = settings.get("callbacks")
    listed = callbacks.items if isinstance(callbacks, Items) else [callbacks]
    return any(constant(settings.get(name)) for name in STOPPING) or any(
        isinstance(each, Data) and each.maker in STOPPERS for each in listed
    )


def inputs_of(call: Invocation) -> tuple[Data | None, Data | None]:
    features = call.get(call.entry.data) or next((call.kwargs[k] for k in FEATURE_KEYWORDS if k in call.kwargs), None)
    if isinstance(features, Model) and features.given:
        return features.given
    labels = call.get(call.entry.labels)
    if features is None or isinstance(features, Const):
        return None, None
    data = as_data(features)
    if data.rows is None and call.entry.does in (Does.FIT, Does.FIT_TRANSFORM):
        if data.selects is not None:
            return data.on(as_data(labels).rows), as_data(labels)  # a count of the rows, as in a fitted trend
        data.rows = Rows()  # whatever is fitted on has rows, such as a table of aggregates
        if isinstance(features, Items):
            features.whole = data
    if isinstance(call.receiver, Model) and call.receiver.picks_columns:
        data = indexing.some_columns(data)
    return data, None if labels is None or isinstance(labels, Const) else as_data(labels)


def fit(call: Invocation) -> Value:
    run = call.run
    model = model_of(call.receiver) if call.receiver is not None else Model(f"{call.name}()")
    features, labels = model.given or inputs_of(call)
    if features is None:
        return call.receiver or model
    if model.given:
        model = model.copy()
    settings = model.marks | frozenset(
        mark for mark in marks_of(v for v in call.others if isinstance(v, Entries)) if isinstance(mark, Learned)
    )
    if labels is None and model.does is not Does.TRANSFORMER and model.does is not Does.STATELESS:
        features = indexing.some_columns(features) if features.columns else features
    model.fit = made = learning.fitted(run, model.name, call.place, features, labels, settings)
    _watched(call, model, made)
    if features.rows and constant(call.kwargs.get("validation_split")):
        _last_share_validates(call, made, features, features.rows)
    if model.does is Does.SEARCH:
        _cross_validated(call, model.folds, model, features, labels, tunes=True)
    if call.receiver is None and call.entry.labels:
        return learning.coefficients(made)
    return model if model.given or call.receiver is None else call.receiver


def _last_share_validates(call: Invocation, made: Fit, features: Data, rows: Rows) -> None:
    """Keras scores the last rows as it trains, and that is the result unless a test follows."""
    cut, verdicts = rows.size.times(0.5), call.run.verdicts
    with verdicts.provided(lambda: not verdicts.tested_beyond(rows)):
        on_first = made.but(rows=rows.slice(None, cut), horizon=0, faults=[])
        decisions.check_prediction(call.run, on_first, features.on(rows.slice(cut, None)), call.place)


def _watched(call: Invocation, model: Model, made: Fit) -> None:
    """Rows that are scored while the model trains, and that may decide when it stops."""
    watched = call.get(call.entry.evaluation) or next(
        (call.kwargs[k] for k in EVALUATION_KEYWORDS if k in call.kwargs), None
    )
    parameters = next((each.entries for each in call.args if isinstance(each, Entries)), {})
    stops = model.stops_early or _stops_early(call.kwargs) or any(name in parameters for name in STOPPING)
    sets = watched.items if isinstance(watched, Items) and watched.items else [watched]
    if not isinstance(sets[0], Items | Model):
        sets = sets[:1]
    last = sets[-1].items[0] if isinstance(sets[-1], Items) and sets[-1].items else sets[-1]
    data = as_data(last)
    if data.rows is None or decisions.trained_on(made, data.rows, data):
        return
    decisions.check_prediction(call.run, made, data, call.place)
    if stops or (model.name.startswith("CatBoost") and call.option("use_best_model") is not False):
        made.features = made.features.marked(Learned(Cause.SELECTION, "early stopping", call.place, data.rows))


def transform(call: Invocation) -> Value:
    model = model_of(call.receiver)
    data = inputs_of(call)[0] or Data()
    if model.does is Does.STATELESS or model.fit is None or call.name == "inverse_transform":
        return data.bare()
    if data.rows and not overlap(model.fit.rows, data.rows):
        call.run.verdicts.carried_over.add(model.fit.place)
    result = data.marked(learning.learned_by(model.fit).cells.marks).bare()
    mixes = model.does is not Does.TRANSFORMER or not model.name.endswith(("Scaler", "Imputer"))
    return result.like(result.flat.meaning(Role.NONE)) if mixes else result


def fit_transform(call: Invocation) -> Value:
    fit(call)
    return transform(call)


def predict(call: Invocation) -> Value:
    model = model_of(call.receiver)
    if model.does is Does.TRANSFORMER:
        return transform(call)
    data = inputs_of(call)[0]
    if (
        model.fit
        and model.given
        and model.given[1] is None
        and (data is None or not (data.rows and data.rows.root.real))
    ):
        return learning.forecast(call.run, model.fit, call.place) if call.args or call.kwargs else Data()
    if data is None:
        return Data()
    if model.fit and model.fit.labels is NOTHING:
        data = indexing.some_columns(data) if data.columns else data
    if model.entry and model.entry.direction == 0 and data.rows and not data.rows.loops:
        data = data.marked(
            frozenset({Ahead(Cause.TWO_SIDED_FILTER, f"{model.name}.{call.name}()", call.place, inf, data.rows)})
        )
    return learning.predict(call.run, _with_settings(model), data, call.place)


def _with_settings(model: Model) -> Fit | None:
    """The model's fit, and whatever has chosen the model since."""
    made = model.fit
    if made is None or model.marks <= made.features.marks:
        return made
    return made.but(features=made.features.marked(*model.marks))


def forecast(call: Invocation) -> Value:
    made = model_of(call.receiver).fit
    return learning.forecast(call.run, made, call.place) if made else Data()


def evaluate(call: Invocation) -> Value:
    model = model_of(call.receiver)
    data = inputs_of(call)[0]
    if data is None or model.does is Does.TRANSFORMER or (model.entry and model.entry.direction == 0):
        return Data()
    predicted = learning.predict(call.run, _with_settings(model), data, call.place)
    return decisions.check_score(call.run, predicted, call.place, f"{call.name}()")


def score(call: Invocation) -> Value:
    given = [as_data(value) for value in (*call.args[:2], *call.kwargs.values()) if not isinstance(value, Const)]
    for data in given:
        if predicted := next((mark for mark in data.flat.marks if isinstance(mark, Predicted)), None):
            actual = next((each.rows for each in given if each.rows), None)
            if data.rows and actual and _starts(actual, data.rows) and not overlap(predicted.fit.rows, data.rows):
                data = data.on(actual)  # a forecast has as many steps as there are outcomes
            if later := _outcomes_after(predicted, data, given):
                decisions.check_prediction(call.run, predicted.fit, data.on(later), call.place, scored=True)
                return Data()
            if data.rows is None and actual and decisions.is_meant_as_test(predicted.fit, actual):
                data = data.on(actual)
            elif data.rows is None and actual:
                call.run.verdicts.evaluations.append(Evaluation(predicted.fit, actual, scored=True))
            return decisions.check_score(call.run, data, call.place, f"{call.name}()")
    guess, outcome = as_data(call.get(call.entry.data)), as_data(call.get(call.entry.labels))
    for flow in decisions.check_baseline(call.run, guess, outcome, call.place):
        call.run.verdicts.add(flow)
    return Data()


def _starts(part: Rows, rows: Rows) -> bool:
    return part.start == rows.start and not (part.single or part.loops) and within(part, rows)


def _outcomes_after(predicted: Predicted, forecast: Data, given: list[Data]) -> Rows | None:
    """The unseen rows against which a forecast is scored, if its inputs were the last of the training rows."""
    fit, asked = predicted
    rows = next((each.rows for each in given if each is not forecast), None)
    if rows and rows.root is fit.rows.root and rows.positional and decisions.trained_on(fit, asked, forecast):
        gap = rows.start.minus(asked.stop).extent()
        return rows if rows.base is asked.base and gap is not None and gap >= 0 else None
    return None


def cross_validate(call: Invocation) -> Value:
    features, labels = inputs_of(call)
    if features is None:
        return Data()
    model = model_of(call.get(Arg(0, "estimator")))
    features = indexing.some_columns(features) if model.picks_columns else features
    return _cross_validated(call, call.get(call.entry.folds), model, features, labels, tunes=False)


def _cross_validated(
    call: Invocation, folds: Value | None, model: Model, data: Data, labels: Data | None, *, tunes: bool
) -> Data:
    run, rows = call.run, data.rows
    if rows is None:
        return Data()
    name = model.name if tunes else call.name
    train, test = sides_of(run, folds, Blame(f"{name}(cv={constant(folds, 5)})", call.place))
    rows.take(train).place = folds.place if isinstance(folds, Model) else call.place
    verdicts = run.verdicts
    # A search only tunes, unless its own scores are the result.
    with verdicts.provided(
        lambda: not tunes or (model.reported and rows.root.real and not verdicts.tested_beyond(rows))
    ):
        on_train = labels and labels.on(labels.rows and labels.rows.take(train))
        made = learning.fitted(run, model.name, call.place, data.on(rows.take(train)), on_train, model.marks)
        if labels is not None:
            made.faults = list(label_faults(data, made.labels, call.place))
        predicted = learning.predict(run, made, data.on(rows.take(test)), call.place)
    verdicts.evaluations.append(Evaluation(made, rows.take(test), scored=True))
    return predicted.on(rows) if call.name == "cross_val_predict" else Data()


def resample(call: Invocation) -> Value:
    model = model_of(call.receiver) if call.receiver is not None else None
    if model:
        copies = not (model.entry and model.entry.yields == "choice") and "Under" not in model.name
        given = [each for each in inputs_of(call) if each]
    else:
        copies = call.option("replace", default=True) is True
        given = list(map(as_data, call.args))
    step = Step(Kind.COPIES, Blame(model.name, call.place) if model else call.blame())
    results = [each.on(each.rows.take(step)) if each.rows and copies else each.copy() for each in given]
    return results[0] if len(results) == 1 else Items(results)


def attribute(model: Model, name: str) -> Value:
    """What a fitted model has learned."""
    if name in ("best_estimator_", "named_steps", "steps", "booster_", "model"):
        return model
    model.reported = model.reported or name in ("best_score_", "cv_results_", "grid_scores_")
    made = model.fit
    if made is None or model.does is Does.STATELESS or name in ("classes_", "history", "n_features_in_", "aic", "bic"):
        return Data(None, Cells(model.marks))
    if name in ("coef_", "params"):
        return learning.coefficients(made)
    learned = learning.learned_by(made, Cause.SELECTION if model.does is Does.SEARCH else Cause.FIT)
    if name in ("labels_", "resid", "fittedvalues", "embedding_", "states") or name.startswith("smoothed"):
        result = Data(made.rows, learned.cells)
        result.grid = made.grid
        return result
    return learned


def run_network(run: Run, model: Model, inputs: Value | None, node: ast.expr) -> Data:
    """A call of a PyTorch module. It is training if a loss on the result is then propagated back."""
    data = as_data(inputs)
    if data.rows is None:
        return Data()
    if model.fit is not None and not decisions.trained_on(model.fit, data.rows.outside_loops(), data):
        return learning.predict(run, _with_settings(model), data, run.place(node))
    run.last_forward = model, data, node
    return flattened(data).like(flattened(data).cells.meaning(Role.NONE))


def backward(run: Run) -> None:
    if run.last_forward:
        model, data, node = run.last_forward
        rows = data.rows and data.rows.outside_loops()
        model.fit = learning.fitted(run, model.name, run.place(node), data.on(rows), None, model.marks)


def fed(run: Run, feed: Value, node: ast.expr) -> Data:
    """A TensorFlow 1 session is run on some rows, to train or to predict: which of the two cannot be seen."""
    data = flattened(as_data(feed))
    rows = data.rows and data.rows.outside_loops()
    side = next((each for each in rows.path if each.has_complement), None) if rows else None
    if side is not None and side.parent is not None:
        use = (decisions.noted(run.place(node), "the model is run here"),)
        for mark in data.cells.marks:
            if isinstance(mark, Learned) and within(side.parent, mark.rows):
                run.verdicts.add(Flow(mark.cause, decisions.breach_on(side), mark.subject, mark.place, use))
    return Data(rows and rows.opaque(), data.cells.without(Learned).unaligned())
