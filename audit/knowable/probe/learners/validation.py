"""Cross-validation and searches. Each fold is a fit, its forecasts and their score, wherever the library runs it."""

from __future__ import annotations

import contextlib
import copy
import time
from typing import Any, Iterator

import numpy as np

from .. import decisions, lineage, shadows
from .. import lanes as L
from ..calls import NO_ENTRY, Call
from ..lanes import BLANK, Lanes
from ..shadows import Entry, attach
from .composites import Passage
from .datasets import Dataset, dataset_of
from .fitting import Handling, learn, learned_from, notes_on, training_set
from .inputs import attach_rows, scattered
from .states import State, class_does, keep, settings_in, state_of

Fold = Any  # the positions of the training rows and of the test rows


class Recorder:
    """Stands in for a splitter during one call, and notes the folds that it gives."""

    def __init__(self, cv: Any, estimator: Any, labels: Any) -> None:
        from sklearn.base import is_classifier
        from sklearn.model_selection import check_cv

        self.splitter = check_cv(cv, labels, classifier=is_classifier(estimator))
        self.folds: list[Fold] = []

    def split(self, *args: Any, **kwargs: Any) -> Iterator[Fold]:
        self.folds = []
        for fold in self.splitter.split(*args, **kwargs):
            self.folds.append(fold)
            yield fold

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("splitter"), name)

    def __reduce__(self) -> Any:
        return copy.copy, (self.splitter,)  # a search sends itself to its workers, which have no probe

    def __repr__(self) -> str:
        return repr(self.splitter)


def is_search(estimator: Any) -> bool:
    return class_does(estimator) == "search" or any(base.__name__ == "BaseSearchCV" for base in type(estimator).__mro__)


def _positions(side: Any) -> Any:
    side = np.asarray(side)
    return np.flatnonzero(side) if side.dtype == bool else side


def _forecasts(
    call: Call, name: str, passage: Passage, rows: Dataset, folds: list[Fold], settings: Lanes | None, cv: Entry
) -> list[tuple[Any, Lanes]]:
    """Each fold's test rows, and the shadow of its forecasts for them."""
    found = []
    notes = notes_on(passage.estimator, (time.perf_counter() - call.started) / max(1, len(folds)))
    for fold in folds:
        train, test = map(_positions, fold)
        order = shadows.merge([shadows.summary(cv if not isinstance(cv[0], list) else NO_ENTRY), _chooser(fold[0])])
        training = Dataset(passage.arriving(train).influenced(order), rows.labels.take(train), len(train))
        model = learned_from(call.site, "model", name, training, settings, **notes)
        if model is not None:
            found.append((test, decisions.forecast(call.site, name, passage.arriving(test).parts, model, len(test))))
    return found


def _chooser(positions: Any) -> Lanes | None:
    return shadows.summary((positions, None))


def _scores(call: Call, name: str, forecasts: list[tuple[Any, Lanes]], rows: Dataset) -> Lanes | None:
    actual = rows.labels.rows
    return shadows.merge(decisions.scored(call.site, name, lanes, L.take(actual, test)) for test, lanes in forecasts)


def cross_validate(call: Call) -> Handling:
    if call.package != "sklearn":
        yield
        return _boosters_folds(call)
    if len(call.args) > 3:  # an old release may have been given its folds by position
        yield
        return shadows.NOT_HANDLED
    estimator, cv, rows = call.entry(0, "estimator"), call.field("folds"), training_set(call)
    recorder = call.kwargs["cv"] = Recorder(cv[0], estimator[0], call.field("labels")[0])
    passage = Passage(estimator[0], call.field("data")[0], rows.features, rows.labels)
    with passage.watching(call):
        yield
    name = type(estimator[0]).__name__
    forecasts = _forecasts(call, name, passage, rows, recorder.folds, settings_in(estimator), cv)
    if call.name == "cross_val_predict":
        return attach_rows(call.result, scattered(forecasts, rows.length)) if forecasts else None
    return attach(call.result, _scores(call, f"{call.name}()", forecasts, rows))


@contextlib.contextmanager
def _splitting_by(owner: Any, recorder: Recorder) -> Iterator[None]:
    cv, owner.cv = owner.cv, recorder
    try:
        yield
    finally:
        owner.cv = cv


def search(call: Call) -> Handling:
    """The folds' scores become part of the refitted model, so they are a result only if the model is never used."""
    owner, rows = call.receiver[0], training_set(call)
    cv, settings = owner.cv, state_of(owner).settings
    recorder = Recorder(cv, owner.estimator, call.field("labels")[0])
    passage = Passage(owner, call.field("data")[0], rows.features, rows.labels)
    call.function = _splitting_by(owner, recorder)(call.function)
    with passage.watching(call):
        yield
    forecasts = _forecasts(call, type(owner.estimator).__name__, passage, rows, recorder.folds, settings, (cv, None))
    scores = _scores(call, type(owner).__name__, forecasts, rows)
    learn(call, passage, rows, None, scores, candidates=len(owner.cv_results_["params"]))
    if hasattr(owner, "best_estimator_"):
        keep(owner.best_estimator_, State(shadows.merge([settings, scores]), state_of(owner).learned))
    return call.receiver[1]


def _boosters_folds(call: Call) -> Any:
    """`lightgbm.cv` and `xgboost.cv`. Folds that they draw themselves are stood for by folds of the same kind."""
    rows, cv = dataset_of(call.field("data")[0]), call.field("folds")
    if rows is None:
        return shadows.NOT_HANDLED
    everything = np.arange(rows.length)
    if isinstance(cv[0], (list, tuple)):
        folds = list(cv[0])
    elif type(cv[0]).__name__ == "TimeSeriesSplit":
        folds = list(cv[0].split(everything))
    elif cv[0] is None or hasattr(cv[0], "get_n_splits"):
        count = call.kwargs.get("nfold", 5) if cv[0] is None else cv[0].get_n_splits()
        if cv[0] is None and call.field("shuffle")[0]:
            cv = None, L.through(BLANK, call.step("shuffle"))
        shuffled = "shuffle" in lineage.step_kinds((shadows.summary(cv) or BLANK)[L.MARK])
        tests = [everything[n::count] for n in range(count)] if shuffled else np.array_split(everything, count)
        folds = [(np.setdiff1d(everything, test), test) for test in tests]
    else:
        return shadows.NOT_HANDLED
    name, settings = f"{call.name}()", shadows.summary(call.entry(0, "params"))
    forecasts = _forecasts(call, name, Passage(None, None, rows.features), rows, folds, settings, cv)
    return attach(call.result, _scores(call, name, forecasts, rows))
