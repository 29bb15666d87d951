"""Rows that a fit watches. They shape the model only if their score decides when to stop, or which weights to keep."""

from __future__ import annotations

import re
from typing import Any

from .. import fits, shadows
from ..calls import Call
from ..lanes import Lanes
from .datasets import Dataset, dataset_of
from .inputs import NOTHING, columns_of, length_of

WATCHED = ("eval_set", "validation_data", "valid_sets", "evals", "X_val", "y_val", "eval_X", "eval_y", "callbacks")
_STOPPING_OPTIONS = ("early_stopping_rounds", "early_stopping_round", "early_stopping", "n_iter_no_change")
_STEERING_CALLBACK = re.compile("EarlyStop|early_stop|ReduceLROnPlateau")


def _sets_in(value: Any) -> list[Dataset]:
    found = dataset_of(value)
    if found is not None:
        return [found]
    if type(value) not in (list, tuple) or not value:
        return []
    if hasattr(value[0], "shape"):
        labels = columns_of((value[1], None)) if len(value) > 1 else NOTHING
        return [Dataset(columns_of((value[0], None)), labels, length_of(value[0]))]
    return [each for item in value for each in _sets_in(item)]


def watched(call: Call) -> Lanes | None:
    """The shadow of the scores on the evaluation sets."""
    if not call.kwargs and call.is_method:
        return None
    options = {name.rpartition("__")[2]: value for name, value in call.kwargs.items()}
    given = [call.field("evaluation")[0] or options.get("eval_set") or options.get("validation_data")]
    given += [(options[x], options.get(y)) for x, y in (("X_val", "y_val"), ("eval_X", "eval_y")) if x in options]
    sets = [each for each in _sets_in(given) if each.features.parts]
    if call.package == "xgboost":  # it stops on the last set alone
        sets = sets[-1:]
    return shadows.merge(
        fits.learn(call.site, "score", "Early stopping", each.features.parts, each.labels.parts) for each in sets
    )


def stops_early(call: Call) -> bool:
    owner = call.receiver[0]
    options = dict(owner.get_params()) if call.is_method and hasattr(owner, "get_params") else {}
    for value in [*call.args, call.kwargs.get("params"), call.kwargs]:
        options.update(value if type(value) is dict else {})
    options = {str(name).rpartition("__")[2]: value for name, value in options.items()}
    if call.package == "catboost" and options.get("use_best_model") is not False:
        return True
    return any(map(options.get, _STOPPING_OPTIONS)) or any(map(_steers, options.get("callbacks") or ()))


def _steers(callback: Any) -> bool:
    name = getattr(callback, "__qualname__", type(callback).__name__)
    return bool(_STEERING_CALLBACK.search(name)) and str(getattr(callback, "monitor", "val")).startswith("val")
