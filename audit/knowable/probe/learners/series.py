"""Models that are given their data when they are constructed, as statsmodels' are, and the results of their fits."""

from __future__ import annotations

import re
import time
from typing import Any, NamedTuple

import numpy as np

from .. import arithmetic, columns, decisions, lineage, shadows
from .. import lanes as L
from ..calls import NO_ENTRY, Call
from ..lanes import BLANK, IDENTITY, MARK, ROW, Lanes
from ..shadows import Entry, Kind, SideTable, attach, shape_of
from ..ticks import NEVER
from .applying import UNSEEN_FIT
from .datasets import Dataset
from .fitting import learned_from
from .inputs import NOTHING, Columns, attach_rows, columns_of, length_of

_OTHER_ROWS = re.compile(r"\.(shift|rolling|diff|pct_change|expanding|ewm|cum\w+)\(")
_PREDICTED = re.compile("fitted|^predicted|^forecasts$|conditional_volatility")
_FILTERED = re.compile("resid|filtered|error|^(level|trend|slope|season|seasonal|cycle|states|recursive_coefficients)$")
_UNCHANGED = frozenset(["k_ar", "nobs", "df_model", "df_resid", "exog_names", "endog_names", "param_names"])
_models = SideTable()


class Model(NamedTuple):
    """A model or its results. After `append` or `apply`, it holds rows that its parameters were not fitted on."""

    name: str
    rows: Dataset
    is_sequence: bool
    parameters: Lanes | None = None
    formula: str | None = None  # the right-hand side
    is_rolling: bool = False

    @property
    def known(self) -> Lanes:
        return self.parameters or BLANK


def holds_its_data(owner: Any) -> bool:
    return _models.find(owner) is not None or hasattr(getattr(owner, "data", None), "orig_endog")


def _keep(owner: Any, model: Model) -> None:
    shadows.KINDS[type(owner)] = RESULTS
    _models.keep(owner, model)
    shadows.objects.keep(owner, model.parameters)


def _is_sequence(model: Any) -> bool:
    modules = [base.__module__ for base in type(model).__mro__]
    return any(".tsa." in module or not module.startswith(("statsmodels", "builtins", "abc")) for module in modules)


def _model(made: Any, features: Columns, labels: Columns, length: int, settings: Lanes | None) -> Model:
    rows, is_sequence = Dataset(features, labels, length), _is_sequence(made)
    missing = getattr(getattr(made, "data", None), "missing_row_idx", None)
    if missing is not None and len(missing):
        rows = rows.take(np.setdiff1d(np.arange(length), missing))
    for part in labels.parts if is_sequence else ():
        columns.note_order(L.whole_mark(part[MARK]))
    name = type(made).__name__
    return Model(name, rows, is_sequence, settings, is_rolling=name.startswith(("Rolling", "Recursive")))


def _settings(call: Call, *rows: Entry) -> Lanes | None:
    """Orders, lags and starting values: the arguments that are not the rows themselves."""
    read = call.parameters_read(*rows)
    return None if read is BLANK else read


def construct(call: Call) -> None:
    data, formula = call.field("data"), call.value(0, "formula")
    if isinstance(formula, str):
        left, _, right = formula.partition("~")
        frame = columns_of(data)
        if _OTHER_ROWS.search(formula) or (frame.parts and not frame.apart):
            frame = Columns([L.through(BLANK, call.step("unknown", "a formula that reads other rows"))])
        sides = frame.mentioned_in(right), frame.mentioned_in(left)
        model = _model(call.result, *sides, len(data[0]), _settings(call, data))
        _keep(call.result, model._replace(formula=right))
        return
    labels = call.field("labels") if call.spec.labels else data
    length = len(labels[0])
    as_long = (entry for entry in call.arguments if entry is not labels and shape_of(entry[0])[:1] == (length,))
    features = data if call.spec.labels else next(as_long, NO_ENTRY)
    settings = _settings(call, features, labels)
    _keep(call.result, _model(call.result, columns_of(features), columns_of(labels), length, settings))


def _model_of(call: Call) -> Model:
    """A class that is not in the table still keeps the tables that it was given."""
    owner = call.receiver[0]
    model: Model | None = _models.find(owner)
    if model is not None:
        return model
    features, labels = (columns_of((table, None)) for table in (owner.data.orig_exog, owner.data.orig_endog))
    settings = None if labels.parts else shadows.objects.find(owner)
    return _model(owner, features, labels, len(owner.data.orig_endog), settings)


def _fitted(call: Call, model: Model, settings: Lanes | None) -> Model:
    seconds = time.perf_counter() - call.started
    return model._replace(
        parameters=learned_from(call.site, "model", model.name, model.rows, settings, seconds=seconds)
    )


def fit(call: Call) -> Any:
    model = _model_of(call)
    given = shadows.merge(map(shadows.summary, call.arguments))
    settings = shadows.merge([model.parameters, given and L.influence(given), shadows.flatten(call.receiver[1])])
    last = call.kwargs.get("last_obs")
    if call.name in ("filter", "smooth", "fix") or call.kwargs.get("optimized") is False or model.is_rolling:
        model = model._replace(parameters=settings)
    elif last is not None:  # arch fits on the first rows, and filters the rest
        first_rows = model.rows.take(np.arange(call.result.fit_stop))
        model = _fitted(call, model._replace(rows=first_rows), settings)._replace(rows=model.rows)
    else:
        model = _fitted(call, model, settings)
    _keep(call.result, model)
    return None


def fit_at_once(call: Call) -> None:
    labels = call.field("data")
    model = _model(call.result, columns_of(call.entry(1, "X")), columns_of(labels), len(labels[0]), None)
    _keep(call.result, _fitted(call, model, None))


def _joined(old: Columns, new: Columns, lengths: tuple[int, int]) -> Columns:
    if not old.parts and not new.parts:
        return NOTHING
    pairs = zip(old.parts, new.parts) if len(old.parts) == len(new.parts) else [(old.rows, new.rows)]
    memo: L.Memo = {}
    return Columns([L.concatenate(pair, [(length,) for length in lengths], memo=memo) for pair in pairs])


def _given_more(call: Call) -> None:
    """`append`, `extend`, `apply` and `update`: the same parameters on other rows, unless they are refitted."""
    model, labels = _model_of(call), call.entry(0, "endog")
    rows = Dataset(columns_of(call.entry(1, "exog")), columns_of(labels), length_of(labels[0]))
    old = model.rows
    if call.name != "apply":
        lengths = old.length, rows.length
        rows = Dataset(
            _joined(old.features, rows.features, lengths), _joined(old.labels, rows.labels, lengths), sum(lengths)
        )
    model = model._replace(rows=rows)
    if call.kwargs.get("refit") or call.name == "update":
        model = _fitted(call, model, model.parameters if call.name == "update" else None)
    _keep(call.receiver[0] if call.name == "update" else call.result, model)


def _state_at(model: Model, positions: Any) -> Lanes:
    """What the model has been told, up to and including each of these rows."""
    rows = L.combine(model.rows.labels.rows, model.rows.features.rows)
    running = L.edit(L.running(rows), row=rows[ROW], identity=rows[IDENTITY], meaning=L.LEVEL)
    return L.take(running, positions)


def _knowledge(call: Call, model: Model) -> Lanes:
    if model.parameters is None and not model.rows.labels.parts:
        return L.through(BLANK, call.step("unknown", UNSEEN_FIT))
    return L.combine(model.known, L.influence(shadows.flatten(call.receiver[1]) or BLANK))


def _one_step_ahead(model: Model, positions: Any, origins: Any) -> list[Lanes]:
    """The inputs of forecasts of these rows, each made after its origin's row. A row is known by its outcome."""
    inside = np.where(positions < model.rows.length, positions, -1)
    outcomes = L.take(model.rows.labels.rows, inside)
    past = L.edit(_state_at(model, origins), identity=outcomes[IDENTITY])
    return [past, *model.rows.features.take(inside).parts]


def _issue(call: Call, model: Model, inputs: list[Lanes], count: int) -> Any:
    lanes = decisions.forecast(call.site, model.name, inputs, _knowledge(call, model), count)
    result = call.result
    if isinstance(result, tuple):
        return shadows.Items(attach_rows(item, lanes) for item in result)
    if shape_of(result) or type(result) in shadows.SCALARS:
        return attach_rows(result, lanes)
    shadows.KINDS[type(result)] = PREDICTIONS
    shadows.objects.keep(result, lanes)
    return None


def _count(result: Any) -> int:
    for name in ("predicted_mean", "variance"):
        result = getattr(result, name) if not shape_of(result) and hasattr(result, name) else result
    return length_of(result[0] if isinstance(result, tuple) else result)


def _from_origin(call: Call, entry: Entry, origin: int, count: int) -> list[Lanes]:
    """Regressors of later rows, which must be known when the forecasts are issued."""
    parts = columns_of(entry).parts
    parts = parts if length_of(entry[0]) == count else list(map(L.latest, parts))
    step = call.step("read", "A regressor", "multi_step")
    return [L.through(L.edit(part, row=origin, identity=NEVER), step) for part in parts]


def forecast(call: Call) -> Any:
    owner, count = call.receiver[0], _count(call.result)
    model: Model | None = _models.find(owner)
    if model is None:
        learned = shadows.summary(call.receiver)
        model = Model(type(owner).__name__, Dataset(NOTHING, NOTHING, 0), True, learned)
    elif call.package == "arch":
        positions = np.arange(model.rows.length - count, model.rows.length)
        if "start" not in call.kwargs and count > 1:  # only the last row holds a forecast
            positions[:] = positions[-1]
        return _issue(call, model, [L.edit(_state_at(model, positions), identity=NEVER)], count)
    first = call.entry(0, "y")
    # A vector autoregression is handed the rows to continue from.
    past = columns_of(first).rows if shape_of(first[0]) else L.combine(model.rows.labels.rows, model.rows.features.rows)
    past = L.edit(L.latest(past), identity=NEVER, meaning=L.LEVEL)
    regressors = next((call.keywords[name] for name in ("exog", "exog_future", "X") if name in call.keywords), NO_ENTRY)
    return _issue(call, model, [past, *_from_origin(call, regressors, past[ROW], count)], count)


def predict(call: Call) -> Any:
    owner, model, count = call.receiver[0], _model_of(call), _count(call.result)
    if not model.is_sequence:
        data = call.entry(0, "exog")
        given = model.rows.features if data[0] is None else columns_of(data)
        given = given.mentioned_in(model.formula) if model.formula else given
        parts = given.parts if length_of(data[0]) == count or data[0] is None else list(map(L.latest, given.parts))
        return _issue(call, model, parts, count)
    inner: Any = getattr(owner, "model", None)
    if not hasattr(inner, "_get_prediction_index"):
        return forecast(call)
    start = call.value(0, "start")
    # After `extend`, the results number their rows from the first new one.
    first = model.rows.length - len(inner.data.orig_endog)
    first += 0 if start is None else inner._get_prediction_index(start, start)[0]
    positions = np.arange(first, first + count)
    last = first - 1 if call.kwargs.get("dynamic") is True else model.rows.length - 1
    inputs = _one_step_ahead(model, positions, np.minimum(positions - 1, last))
    regressors = _from_origin(call, call.keywords.get("exog", NO_ENTRY), L.top(inputs[0][ROW]), count)
    return _issue(call, model, inputs + regressors, count)


def _by_row(site: int, model: Model, name: str, count: int) -> Lanes | None:
    """The shadow of an attribute with one value for each of the model's last `count` rows."""
    positions = np.arange(model.rows.length - count, model.rows.length)
    if model.is_rolling:
        return L.through(L.combine(_state_at(model, positions), model.known), lineage.step(site, "window", model.name))
    if _PREDICTED.search(name):
        own = model.rows.features.take(positions).parts
        inputs = _one_step_ahead(model, positions, positions - 1) if model.is_sequence else own
        return decisions.forecast(site, model.name, inputs, model.known, count)
    rows = model.rows.take(positions)
    own_rows = _state_at(model, positions) if model.is_sequence else L.combine(rows.labels.rows, rows.features.rows)
    if "smoothed" in name:
        whole = L.edit(L.latest(own_rows), row=own_rows[ROW], identity=own_rows[IDENTITY])
        step = lineage.step(site, "window", name, "two_sided_filter")
        return arithmetic.over_window(step, L.combine(whole, model.known), None)
    return L.edit(L.combine(own_rows, model.known), meaning=L.LEVEL) if _FILTERED.search(name) else None


def _attach_part(site: int, model: Model, name: str, result: Any) -> Any:
    shape, length = shape_of(result), model.rows.length
    if not shape and _FILTERED.search(name) and type(result) not in shadows.SCALARS:
        return _keep(result, model) if type(result).__weakrefoffset__ else _attach_parts(site, model, result)
    along = [axis for axis, size in enumerate(shape) if length // 2 < size <= length]
    lanes = _by_row(site, model, name, shape[along[0]]) if along else None
    if lanes is None:
        everything = L.influence(L.latest(model.rows.labels.rows))
        return attach(result, model.parameters if model.parameters and not model.is_rolling else everything)
    if along[0]:  # a state space model puts time last
        return attach(result, L.with_dimensions(lanes, len(shape)))
    return attach_rows(result, lanes)


def _attach_parts(site: int, model: Model, namespace: Any) -> None:
    for name, part in vars(namespace).items():
        _attach_part(site, model, name, part)


class Results(Kind):
    def attribute(self, site: int, owner: Any, name: str, result: Any) -> Any:
        model: Model | None = _models.find(owner)
        if model is None:
            return attach(result, self.lanes(owner))
        if name in _UNCHANGED or callable(result):
            return None
        if name in ("model", "filter_results", "smoother_results"):
            return _keep(result, model) if _models.find(result) is None else None
        if isinstance(result, dict) and "filtered" in result:
            return _attach_parts(site, model, result)
        if name in ("endog", "exog"):
            return attach_rows(result, (model.rows.labels if name == "endog" else model.rows.features).rows)
        return _attach_part(site, model, name, result)

    def copied(self, original: Any, duplicate: Any) -> None:
        super().copied(original, duplicate)
        if _models.find(original) is not None:
            _keep(duplicate, _models.find(original))

    def prepare(self, call: Call) -> None:
        if _models.find(call.receiver[0]) is not None and call.name in _METHODS:
            call.handler = _METHODS[call.name]


class Predictions(Kind):
    """What `get_forecast` returns: means, intervals and frames, all for the same rows."""

    def attribute(self, site: int, owner: Any, name: str, result: Any) -> Any:
        lanes = self.lanes(owner)
        return lanes and attach_rows(result, lanes)

    def prepare(self, call: Call) -> None:
        call.handler = lambda call: self.attribute(call.site, call.receiver[0], call.name, call.result)


def _order_selection(call: Call) -> Any:
    return attach(call.result, _fitted(call, _model_of(call), None).parameters)


_METHODS = {
    **dict.fromkeys(["append", "extend", "apply", "update"], _given_more),
    **dict.fromkeys(["filter", "smooth", "fix", "fit_regularized", "fit_constrained"], fit),
    "get_prediction": predict,
    "forecast_interval": forecast,
    "select_order": _order_selection,
}
RESULTS, PREDICTIONS = Results(), Predictions()
