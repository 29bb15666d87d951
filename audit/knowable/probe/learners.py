"""Estimators, splits and metrics."""

from __future__ import annotations

import copy
import time
from typing import Any

import numpy as np

from . import arrays, decisions, fits, shadows
from . import lanes as L
from .calls import Call, Handler, package_of, replaying, spec_of
from .lanes import BLANK, Lanes
from .shadows import Entry, SideTable, attach, kind_of, parts_of, shape_of

_fitted = SideTable()
_training = SideTable()


def handler_for(call: Call) -> Handler | None:
    if call.is_method and call.spec.does == "split":
        return _folds if hasattr(call.receiver[0], "get_n_splits") else None
    return _HANDLERS.get(call.spec.does)


def _class_does(estimator: Any) -> str | None:
    spec = spec_of(f"{package_of(type(estimator))}.{type(estimator).__name__}")
    return spec and spec.does


def _settings(call: Call) -> list[Lanes]:
    read = shadows.merge(
        [
            shadows.objects.find(call.receiver[0])
            if _fitted.find(call.receiver[0]) is None
            else _fitted.find(call.receiver[0])[1],
            shadows.flatten(call.receiver[1]),
            call.condition,
        ]
    )
    return [L.influence(read)] if read else []


def _construct(call: Call) -> Any:
    if call.spec.data or call.spec.labels:
        _training.keep(call.result, (parts_of(call.field("data")), parts_of(call.field("labels"))))
        return None
    lanes = shadows.merge(map(shadows.summary, call.arguments))
    if call.spec.does == "folds" and call.field("shuffle")[0]:
        lanes = L.through(lanes or BLANK, call.step("shuffle", call.name))
    return attach(call.result, lanes)


def _learn(call: Call) -> Lanes | None:
    owner = call.receiver[0]
    features, labels = _training.find(owner) or (parts_of(call.data), parts_of(call.field("labels")))
    if (not features and not labels) or _class_does(owner) == "stateless":
        return None
    name = type(owner).__name__ if call.is_method else f"{call.name}()"
    role = "model" if hasattr(owner, "predict") or not call.is_method else "transformer"
    settings = _settings(call)
    learned = fits.learn(call.site, role, name, features + settings, labels, seconds=time.perf_counter() - call.started)
    for target in (
        [owner, call.result] if call.is_method and call.spec.does == "fit" else [owner] if call.is_method else []
    ):
        _fitted.keep(target, (learned, shadows.merge(settings)))
        attach(target, learned)
    return learned


def _fit(call: Call) -> Any:
    learned = _learn(call)
    return call.receiver[1] if call.is_method else attach(call.result, learned)


def _transform(call: Call) -> Any:
    if call.spec.does == "fit_transform":
        _learn(call)
    state = shadows.summary(call.receiver) or BLANK
    same_shape = shape_of(call.data[0]) == shape_of(call.result)
    lanes = (
        shadows.lanes_of(call.data)
        if same_shape
        else arrays.by_row(L.combine_all(parts_of(call.data)), len(shape_of(call.result)))
    )
    if lanes is None or lanes is BLANK:
        return attach(call.result, None if state is BLANK else state)
    return attach(
        call.result,
        L.through(L.combine(lanes, L.influence(state)), call.step("transform", type(call.receiver[0]).__name__)),
    )


def _predictions(call: Call) -> Lanes | None:
    model, inputs = shadows.summary(call.receiver), parts_of(call.data)
    if model is None and not inputs:
        return None
    model = model or L.through(BLANK, call.step("unknown", "a model that was not fitted on traced data"))
    return decisions.forecast(
        call.site, type(call.receiver[0]).__name__, inputs, model, (*shape_of(call.data[0]), 1)[0]
    )


def _predict(call: Call) -> Any:
    lanes = _predictions(call)
    return lanes and attach(call.result, arrays.by_row(lanes, max(1, len(shape_of(call.result)))))


def _rows(entry: Entry) -> Lanes:
    return L.combine_all(parts_of(entry))


def _evaluate(call: Call) -> Any:
    lanes = _predictions(call)
    return lanes and attach(call.result, decisions.scored(call.site, "score()", lanes, _rows(call.field("labels"))))


def _score(call: Call) -> Any:
    predicted = call.field("data") if call.field("data")[0] is not None else call.arguments[1]
    lanes = _rows(predicted), _rows(call.field("labels"))
    return None if lanes[0] is BLANK else attach(call.result, decisions.scored(call.site, f"{call.name}()", *lanes))


def _split(call: Call) -> Any:
    takers = [kind_of(entry[0]).rows_taker(entry) for entry in call.positional]
    with replaying():
        options = {
            name: copy.deepcopy(value) if name == "random_state" else value for name, value in call.kwargs.items()
        }
        sides = call.function(np.arange(shape_of(call.args[0])[0]), **options)
    yield
    step = call.step("shuffle" if call.field("shuffle")[0] else "read", call.name)
    for number, result in enumerate(call.result):
        takers[number // 2](result, sides[number % 2], step)


def _folds(call: Call) -> Any:
    return shadows.summary(call.receiver)


def _cross_validate(call: Call) -> Any:
    from sklearn.base import is_classifier
    from sklearn.model_selection import check_cv

    estimator, data, labels, cv = call.value(0, "estimator"), call.data, call.field("labels"), call.field("folds")
    with replaying():
        splitter = check_cv(copy.deepcopy(cv[0]), labels[0], classifier=is_classifier(estimator))
        splits = list(splitter.split(data[0], labels[0], call.kwargs.get("groups")))
    yield
    order, name, scores = shadows.summary(cv) or BLANK, type(estimator).__name__, []
    features, outcomes = ([L.combine(part, order) for part in fits.merged_parts(parts_of(e))] for e in (data, labels))
    for train, test in splits:
        model = fits.learn(
            call.site, "model", name, *([L.take(part, train) for part in side] for side in (features, outcomes))
        )
        predicted = decisions.forecast(call.site, name, [L.take(part, test) for part in features], model, len(test))
        scores.append(decisions.scored(call.site, f"{call.name}()", predicted, L.take(L.combine_all(outcomes), test)))
    return attach(call.result, shadows.merge(scores))


_HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(["transformer", "stateless", "model", "pipeline", "search", "folds", "resampler"], _construct),
    **dict.fromkeys(["transform", "fit_transform"], _transform),
    "fit": _fit,
    "predict": _predict,
    "evaluate": _evaluate,
    "score": _score,
    "split": _split,
    "cross_validate": _cross_validate,
}
