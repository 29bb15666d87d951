"""Constructing and fitting estimators."""

from __future__ import annotations

import time
from collections import defaultdict
from typing import Any, Generator

import numpy as np

from .. import columns, fit_records, fits, lineage, shadows
from .. import lanes as L
from ..calls import Call
from ..lanes import BLANK, DUE, KNOWN, MARK, ROW, Lanes
from ..shadows import attach
from ..ticks import NEVER
from . import calendars, stopping
from .composites import Passage, is_stateless, is_users_function, keeps_columns_apart, leaves, members, runs_users_code
from .condensing import condensed
from .datasets import Dataset, dataset_of, keep_dataset
from .inputs import NOTHING, Columns, columns_of, data_of, length_of
from .states import State, class_does, class_spec, configure, keep, remember_fit, state_of

Handling = Generator[None, None, Any]
_WEIGHTS = ("sample_weight", "weight", "w", "sigma", "base_margin", "init_score")
_ADD_TO_A_FIT = ("partial_fit", "train_on_batch", "fit_on_texts")


def construct(call: Call) -> Any:
    if call.spec.does == "folds":
        shuffled = call.field("shuffle")[0]
        return attach(call.result, L.through(BLANK, call.step("shuffle" if shuffled else "read", call.name)))
    prefitted = call.name == "FrozenEstimator" or call.kwargs.get("prefit") or str(call.kwargs.get("cv")) == "prefit"
    configure(call.result, call.arguments, fitted=bool(prefitted))
    return None


def dataset(call: Call) -> Any:
    data, labels = call.field("data"), call.field("labels")
    features, outcomes = columns_of(data), columns_of(labels)
    if call.name == "TimeseriesGenerator":
        made = calendars.windows(call.result, features, outcomes)
    else:
        made = Dataset(features, outcomes, length_of(data[0]), weights_in(call))
    keep_dataset(call.result, made)
    return None


def weights_in(call: Call) -> list[Lanes]:
    given = (entry for name, entry in call.keywords.items() if name.rpartition("__")[2] in _WEIGHTS)
    return [lanes for lanes in map(shadows.summary, given) if lanes]


def training_set(call: Call) -> Dataset:
    data = data_of(call)
    found = dataset_of(data[0])
    if found is not None:
        return found
    if calendars.is_prophet(call.receiver[0]):
        return calendars.history(call.receiver[0], data)
    labels = call.field("labels")
    return Dataset(
        columns_of(data), NOTHING if labels is data else columns_of(labels), length_of(data[0]), weights_in(call)
    )


def options_read(call: Call) -> Lanes | None:
    """What the call's other arguments knew: a number of rounds, a dictionary of parameters, a model to continue."""
    rows = (data_of(call), call.field("labels"), call.field("evaluation"))
    skipped = [entry for name, entry in call.keywords.items() if name in stopping.WATCHED or name == "groups"]
    read = [
        shadows.summary(entry)
        for entry in call.arguments
        if not any(entry is other for other in (*rows, *skipped)) and not hasattr(entry[0], "shape")
    ]
    numbers = [shadows.flatten(place) for value, place in call.arguments if isinstance(value, np.generic)]
    return shadows.merge([*read, *numbers, call.condition])


def role_of(estimator: Any, supervised: bool) -> str:
    last = leaves(estimator)[-1]
    spec = class_spec(last)
    if spec and spec.does in ("model", "transformer"):
        return "transformer" if spec.cause else str(spec.does)
    describes_rows = not supervised and (hasattr(last, "transform") or hasattr(last, "fit_predict"))
    return "model" if hasattr(last, "predict") and not describes_rows else "transformer"


def notes_on(estimator: Any, seconds: float) -> dict[str, Any]:
    steps = [type(leaf).__name__ for leaf in leaves(estimator)] if members(estimator) else []
    return {"seconds": seconds, **({"steps": steps} if steps else {})}


def learned_from(
    site: int, role: str, name: str, rows: Dataset, settings: Lanes | None, earlier: Lanes | None = None, **notes: Any
) -> Lanes | None:
    features = condensed(site, rows.features.parts)
    if not features and not rows.labels.parts:
        return shadows.merge([earlier, settings])
    if settings is not None:
        features = [*features, L.influence(settings)]
    return fit_records.amended(
        fits.learn(site, role, name, features, rows.labels.parts, **notes), rows.weights, earlier
    )


def _continues(call: Call) -> bool:
    """Whether this fit adds to what the estimator has learned. A network is never reset by its `fit`."""
    estimator = call.receiver[0]
    fields = getattr(estimator, "__dict__", {})
    if hasattr(estimator, "get_params") and not any(name.endswith("_") for name in fields):
        return False
    return call.name in _ADD_TO_A_FIT or bool(fields.get("warm_start")) or hasattr(estimator, "compile")


def learn(
    call: Call, passage: Passage, rows: Dataset, earlier: Lanes | None, scores: Lanes | None = None, **notes: Any
) -> None:
    """Record what the call's receiver has just learned."""
    estimator = call.receiver[0]
    state = state_of(estimator)
    rows = rows._replace(features=passage.arriving() if members(estimator) else rows.features)
    state.features, state.length, state.by_column = rows.features, rows.length, None
    learned = None
    if not is_stateless(estimator):
        role = role_of(estimator, bool(rows.labels.parts))
        notes.update(notes_on(estimator, time.perf_counter() - call.started))
        watched = stopping.watched(call)
        tuned = scores or (watched if watched and stopping.stops_early(call) else None)
        state.scores = tuned or watched
        settings = shadows.merge([state.settings, options_read(call), tuned])
        if keeps_columns_apart(estimator):
            rows = rows._replace(labels=rows.labels if "Encoder" in type(estimator).__name__ else NOTHING)
        learned = learned_from(call.site, role, type(estimator).__name__, rows, settings, earlier, **notes)
        if learned and earlier is None and rows.features.apart and keeps_columns_apart(estimator):
            state.by_column = _column_by_column(call, rows, settings, learned)
    remember_fit(estimator, state, learned)
    if class_does(estimator) != "search":
        _share_with_steps(estimator, learned)


def _column_by_column(call: Call, rows: Dataset, settings: Lanes | None, learned: Lanes) -> list[Lanes] | None:
    """A scaler that is given a forward label beside the features does not pass the label on to them."""
    last_row = lineage.FITS[-1]["last_row"]
    if learned[KNOWN] <= last_row and learned[DUE] == NEVER:
        return None
    groups = defaultdict(list)
    for number, part in enumerate(rows.features.parts):
        groups[max(L.top(part[KNOWN]), last_row), L.top(part[DUE])].append(number)
    if len(groups) == 1:
        return None
    found, name = [learned] * len(rows.features.parts), type(call.receiver[0]).__name__
    for numbers in groups.values():
        own = rows._replace(features=rows.features.select(numbers))
        lanes = learned_from(call.site, "transformer", name, own, settings)
        for number in numbers:
            found[number] = lanes or BLANK
    return found


def _share_with_steps(estimator: Any, learned: Lanes | None) -> None:
    """A pipeline fits the very objects that it was given."""
    for member in members(estimator) if "transformers" not in getattr(estimator, "__dict__", ()) else ():
        if not runs_users_code(member):
            keep(member, State(state_of(member).settings, None if is_stateless(member) else learned))
            _share_with_steps(member, learned)


def fitting(call: Call) -> Generator[None, None, Passage]:
    estimator, rows = call.receiver[0], training_set(call)
    earlier = state_of(estimator).learned if _continues(call) else None
    passage = Passage(estimator, data_of(call)[0], rows.features, rows.labels)
    with passage.watching(call):
        yield
    if not is_users_function(getattr(type(estimator), "fit", None)) or call.name != "fit_transform":
        learn(call, passage, rows, earlier)
    return passage


def fit(call: Call) -> Handling:
    estimator = call.receiver[0]
    if call.package == "scipy":  # a distribution's `fit` returns parameters, and changes nothing
        yield
        parts = shadows.parts_of(call.entry(0, "data"))
        return attach(call.result, fits.statistic(call.site, "fit()", parts)) if parts else None
    if data_of(call)[0] is None:  # a decomposition, which was given its series when it was constructed
        yield
        shadows.row_results.keep(call.result, shadows.row_results.find(estimator))
        return attach(call.result, shadows.summary(call.receiver))
    yield from fitting(call)
    if call.result is estimator or call.result is None:
        return call.receiver[1]
    state = state_of(estimator)
    return attach(call.result, shadows.merge([state.learned, state.scores]))


def fit_function(call: Call) -> Any:
    """`lstsq`, `polyfit` or a booster's `train`."""
    rows, name = training_set(call), f"{call.name}()"
    labels = rows.labels.parts
    if call.name in ("polyfit", "linregress") and labels and not _has_values(rows.features):
        # A line against the row number describes the labels, as their mean does.
        columns.note_sequence(labels[0])
        return attach(call.result, fits.statistic(call.site, name, labels))
    watched = stopping.watched(call)
    options = options_read(call)
    settings = shadows.merge([options, watched if watched and stopping.stops_early(call) else None])
    learned = learned_from(call.site, "model", name, rows, settings, seconds=time.perf_counter() - call.started)
    if not hasattr(call.result, "predict"):
        return attach(call.result, learned)
    state = State(options)
    state.scores = watched
    remember_fit(call.result, state, learned)
    return None


def _has_values(features: Columns) -> bool:
    return any(
        L.top(part[ROW]) != NEVER and not columns.only(L.whole_mark(part[MARK]), "clock") for part in features.parts
    )
