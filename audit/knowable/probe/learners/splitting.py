"""Splitting, copying and synthesising rows."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from .. import shadows
from ..calls import Call, replaying
from ..shadows import Items, kind_of
from .fitting import Handling
from .inputs import length_of


def folds(call: Call) -> Any:
    """The positions that a splitter gives carry the line that shuffled them. Stratifying is exempt."""
    return shadows.summary(call.receiver)


def _has_repeats(positions: Any) -> bool:
    return len(np.unique(positions)) < len(positions)


def draw(call: Call) -> Handling:
    """`train_test_split` and `resample`: draw the same rows first, from a copy of the generator."""
    given = call.positional
    takers = [kind_of(entry[0]).rows_taker(entry) for entry in given]
    options = {name: copy.deepcopy(value) if name == "random_state" else value for name, value in call.kwargs.items()}
    length = call.args[0].shape[0] if hasattr(call.args[0], "shape") else len(call.args[0])
    with replaying():
        drawn = call.function(np.arange(length), **options)
    yield
    if call.spec.does == "split":
        step = call.step("shuffle" if call.field("shuffle")[0] else "read", call.name)
        return Items(takers[n // 2](result, drawn[n % 2], step) for n, result in enumerate(call.result))
    step = call.step("copies" if _has_repeats(drawn) else "shuffle", call.name)
    if len(given) == 1:
        return takers[0](call.result, drawn, step)
    return Items(take(result, drawn, step) for take, result in zip(takers, call.result))


def rebalance(call: Call) -> Any:
    """A sampler's `fit_resample`."""
    sampler, given = call.receiver[0], [call.field("data"), call.field("labels")]
    positions = getattr(sampler, "sample_indices_", None)
    if positions is None or len(positions) != length_of(call.result[0]):
        positions = _parents(given[0][0], given[1][0], *call.result[:2])
    step = call.step("copies" if _has_repeats(positions) else "read", type(sampler).__name__)
    for entry, result in zip(given, call.result):
        kind_of(entry[0]).rows_taker(entry)(result, positions, step)
    return None


def _parents(features: Any, labels: Any, new_features: Any, new_labels: Any) -> Any:
    """The row that each new row is. A synthetic row blends rows of its class, and stands for each of them in turn."""
    labels, new_labels = (np.asarray(each).reshape(len(each), -1).tolist() for each in (labels, new_labels))
    positions = np.full(len(new_labels), -1)
    if new_labels[: len(labels)] == labels:
        positions[: len(labels)] = np.arange(len(labels))
    elif not hasattr(features, "tocsr"):
        numbers = {tuple(row): number for number, row in enumerate(np.asarray(features).tolist())}
        positions[:] = [numbers.get(tuple(row), -1) for row in np.asarray(new_features).tolist()]
    classes = np.unique(labels + new_labels, axis=0, return_inverse=True)[1].ravel()
    old, new = classes[: len(labels)], classes[len(labels) :]
    for label in np.unique(new[positions < 0]):
        synthetic = np.flatnonzero((new == label) & (positions < 0))
        positions[synthetic] = np.resize(np.flatnonzero(old == label), len(synthetic))
    return positions
