"""What is known of each estimator: what chose its settings, which outlives a refit, and what it last learned."""

from __future__ import annotations

import copy
from functools import lru_cache
from typing import Any

from .. import containers, fit_records, lineage, shadows, streams
from .. import lanes as L
from ..calls import Call, is_users, package_of, spec_of
from ..lanes import BLANK, MARK, Lanes
from ..shadows import NOT_HANDLED, SCALARS, Entry, Kind, SideTable
from .inputs import NOTHING, Columns, attach_rows, length_of

_CONFIGURE = frozenset(["set_params", "set_param", "compile", "add", "set_weights", "add_regressor", "add_seasonality"])
_DESCRIBE_INPUT = frozenset(["classes_", "categories_", "n_classes_", "n_features_in_", "feature_names_in_"])
_FOR_EACH_ROW = frozenset(
    ["labels_", "embedding_", "negative_outlier_factor_", "oob_prediction_", "oob_decision_function_"]
)
_FROM_SCORES = frozenset(["best_params_", "best_score_", "best_index_", "cv_results_", "best_score", "evals_result_"])
_states = SideTable()
_settings_of_fit: dict[int, Lanes | None] = {}


class State:
    def __init__(self, settings: Lanes | None = None, learned: Lanes | None = None) -> None:
        self.settings, self.learned = settings, learned
        self.scores: Lanes | None = None  # of a search's folds, or of the rows that a fit watched
        self.by_column: list[Lanes] | None = None  # what it learned of each column, where they differ
        self.features: Columns = NOTHING
        self.length = 0


def is_estimator(value: Any) -> bool:
    if type(value) in SCALARS or isinstance(value, type) or shadows.kind_of(value) not in (shadows.OBJECT, LEARNER):
        return False
    return any(hasattr(type(value), method) for method in ("fit", "predict", "adapt", "fit_resample"))


def class_spec(estimator: Any) -> Any:
    """The table's entry for an estimator's class, or for the nearest class that it extends."""
    cls: type = type(estimator)
    return _nearest_spec(cls)


@lru_cache(maxsize=None)
def _nearest_spec(cls: type) -> Any:
    return next(filter(None, (spec_of(f"{package_of(base)}.{base.__name__}") for base in cls.__mro__)), None)


def class_does(estimator: Any) -> str | None:
    spec = class_spec(estimator)
    return spec.does if spec else None


def state_of(estimator: Any) -> State:
    state: State | None = _states.find(estimator)
    if state is None:
        state = _from_shadow(shadows.objects.find(estimator))
        keep(estimator, state)
    return state


def _from_shadow(shadow: Lanes | None) -> State:
    """A clone, an unpickled model or part of an ensemble has only a shadow. Tell its settings from its fit."""
    numbers = lineage.LINEAGES[shadow[MARK]].fits if shadow else frozenset()
    own = [number for number in numbers if number in _settings_of_fit]
    if not own:
        return State(shadow)
    choices = [fit_records.shadow_of(number) for number in numbers.difference(own)]
    return State(shadows.merge([*choices, *(_settings_of_fit[number] for number in own)]), shadow)


def keep(estimator: Any, state: State) -> None:
    if not type(estimator).__weakrefoffset__:
        return
    if shadows.kind_of(estimator) is shadows.OBJECT:
        shadows.KINDS[type(estimator)] = LEARNER
    _states.keep(estimator, state)
    shadows.objects.keep(estimator, state.learned or state.settings)


def remember_fit(estimator: Any, state: State, learned: Lanes | None) -> None:
    state.learned = learned
    for number in lineage.LINEAGES[learned[MARK]].fits if learned else ():
        _settings_of_fit.setdefault(number, state.settings)
    keep(estimator, state)


def settings_in(entry: Entry, fitted: bool = False) -> Lanes | None:
    """What an argument passes on to a new fit. Estimators within it will be fitted afresh, unless `fitted`."""
    value, place = entry
    if type(value) in SCALARS:
        return shadows.flatten(place)
    if type(value) in (list, tuple):
        return shadows.merge(settings_in(item, fitted) for item in streams.entries_of(0, entry))
    if hasattr(type(value), "get_n_splits"):
        return None
    if is_estimator(value) and not fitted and not hasattr(value, "adapt"):
        return shadows.merge([state_of(value).settings, shadows.flatten(place)])
    return shadows.summary(entry)


def configure(estimator: Any, given: list[Entry], fitted: bool = False) -> None:
    state = state_of(estimator)
    read = shadows.merge(settings_in(entry, fitted) for entry in given)
    if read is not None:
        state.settings = shadows.merge([state.settings, L.influence(read)])
        state.learned = state.learned and L.combine_scalars(state.learned, L.influence(read))
        keep(estimator, state)


def _configured(call: Call) -> Any:
    configure(call.receiver[0], call.arguments)
    return call.receiver[1] if call.result is call.receiver[0] else None


def _checkpoint(call: Call) -> None:
    """Weights that were saved while training are those that scored best on the watched rows."""
    state = state_of(call.receiver[0])
    state.learned = state.learned and shadows.merge([state.learned, state.scores])
    keep(call.receiver[0], state)


def _parameters(call: Call) -> Any:
    read = settings_in(call.receiver)
    return read and containers.built(
        call.result, [entry for key, value in call.result.items() for entry in ((key, None), (value, read))]
    )


def _holds_estimators(value: Any) -> bool:
    if isinstance(value, (list, tuple, dict)):
        return any(map(_holds_estimators, value.values() if isinstance(value, dict) else value[:3]))
    return is_estimator(value)


def _share(value: Any, state: State, lanes: Lanes) -> None:
    """The estimators inside a fitted one know what it knows."""
    if isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            _share(item, state, lanes)
    elif is_estimator(value) and state_of(value).learned is None:
        keep(value, State(shadows.merge([state_of(value).settings, state.scores]), lanes))


class Learner(Kind):
    def copied(self, original: Any, duplicate: Any) -> None:
        keep(duplicate, copy.copy(state_of(original)))

    def attribute(self, site: int, owner: Any, name: str, result: Any) -> Any:
        state = state_of(owner)
        lanes = state.learned or state.settings
        if is_users(type(owner)) and not name.endswith("_"):
            return NOT_HANDLED
        stored = containers.stored_attribute(owner, name, result)
        if lanes is None or stored is not NOT_HANDLED:
            return stored
        if _holds_estimators(result):
            return _share(result, state, lanes) if state.learned and name != "estimator" else None
        if name in _DESCRIBE_INPUT:
            return None
        if name in _FOR_EACH_ROW and state.features.parts and length_of(result) == state.length:
            return attach_rows(result, L.edit(L.combine(state.features.rows, lanes), meaning=L.SIGNAL))
        return shadows.attach(result, state.scores if name in _FROM_SCORES and state.scores else lanes)

    def set_attribute(self, site: int, owner: Any, name: str, value: Entry) -> Any:
        if not is_users(type(owner)):
            configure(owner, [value])
        return NOT_HANDLED

    def item(self, site: int, owner: Entry, key: Entry, result: Any) -> Any:
        if not is_estimator(result):
            return NOT_HANDLED
        state = state_of(owner[0])
        _share(result, state, state.learned or BLANK)
        return owner[1]

    def prepare(self, call: Call) -> None:
        if call.name in _CONFIGURE:
            call.handler = _configured
        elif call.name == "load_weights":
            call.handler = _checkpoint
        elif call.name == "get_params":
            call.handler = _parameters


LEARNER = Learner()
