"""Pipelines, unions and column transformers: which columns reach the end, and the user's own steps on the way."""

from __future__ import annotations

import contextlib
import inspect
import sys
from collections import defaultdict
from functools import lru_cache
from typing import Any, Iterator

import numpy as np

from .. import lanes as L
from .. import shadows
from ..calls import Call, is_users
from ..rewrite_expressions import FRAME
from ..shadows import Entry
from .inputs import NOTHING, Columns, attach_columns, columns_of, length_of
from .states import class_does, class_spec

_FITTING = frozenset(["fit", "fit_transform", "fit_resample", "fit_predict"])
_APPLYING = frozenset(["transform", "predict", "predict_proba", "decision_function"])
_RUNS_A_FOLD = ("_fit_and_score", "_fit_and_predict")


def members(estimator: Any) -> list[Any]:
    for name in ("steps", "transformer_list", "transformers"):
        listed = getattr(estimator, "__dict__", {}).get(name)
        if isinstance(listed, (list, tuple)):
            return [item[1] for item in listed if item[1] is not None and not isinstance(item[1], str)]
    return [estimator.estimator] if class_does(estimator) == "search" else []


def leaves(estimator: Any) -> list[Any]:
    return [leaf for member in members(estimator) for leaf in leaves(member)] or [estimator]


def runs_users_code(step: Any) -> bool:
    cls: type = type(step)
    return _has_users_methods(cls) or is_users_function(getattr(step, "__dict__", {}).get("func"))


@lru_cache(maxsize=None)
def _has_users_methods(cls: type) -> bool:
    return any(is_users_function(getattr(cls, name, None)) for name in ("transform", "predict"))


def is_users_function(function: Any) -> bool:
    return inspect.isfunction(function) and is_users(inspect.unwrap(function))


def is_stateless(estimator: Any) -> bool:
    """An encoder that groups rare categories has counted them."""
    return all(
        class_does(leaf) == "stateless" and not (vars(leaf).get("min_frequency") or vars(leaf).get("max_categories"))
        for leaf in leaves(estimator)
    )


def keeps_columns_apart(step: Any) -> bool:
    spec = class_spec(step)
    return bool(spec and spec.axis) or any(base.__name__ == "OneToOneFeatureMixin" for base in type(step).__mro__)


def _positions(chosen: Any, columns: Columns, data: Any) -> list[int] | None:
    """The columns that a column transformer's selector names, or None if that cannot be told."""
    names = columns.names or []
    if callable(chosen):
        if is_users(chosen) or names != list(getattr(data, "columns", ())):
            return None
        chosen = chosen(data)
    if isinstance(chosen, slice):
        if isinstance(chosen.start, str) or isinstance(chosen.stop, str):
            return None
        return list(range(len(columns.parts)))[chosen]
    keys = [chosen] if isinstance(chosen, (str, int)) else list(chosen)
    if any(isinstance(key, str) for key in keys):
        return [names.index(key) for key in keys] if set(keys) <= set(names) else None
    return [int(n) for n in np.arange(len(columns.parts))[np.array(keys)]] if keys else []


class Walk:
    """Follows columns through an estimator's steps. `outputs` is what the user's steps returned, in order."""

    def __init__(self, data: Any, outputs: list[Columns]) -> None:
        self.data, self.outputs = data, iter(outputs)
        self.waiting: Columns | None = None  # the input of the first of the user's steps that has not yet returned

    def through(self, step: Any, columns: Columns) -> Columns:
        if step is None or isinstance(step, str):
            return NOTHING if step == "drop" else columns
        fields = getattr(step, "__dict__", {})
        if runs_users_code(step):
            output = next(self.outputs, None)
            if output is None and self.waiting is None:
                self.waiting = columns
            if output is None or not output.parts:
                return columns
            # A forecast is for the row that it was asked about, whatever it was computed from.
            return output if hasattr(step, "transform") else Columns([*columns.parts, *map(L.influence, output.parts)])
        if "transformers" in fields and "remainder" in fields:
            return self._by_column(step, columns)
        if "transformer_list" in fields:
            return _side_by_side([self.through(member, columns) for _, member in step.transformer_list])
        if members(step):
            for member in members(step):
                columns = self.through(member, columns)
            return columns
        if len(fields) and hasattr(step, "get_support") and fields.get("n_features_in_") == len(columns.parts):
            return columns.select(step.get_support(indices=True).tolist())
        return columns if keeps_columns_apart(step) else columns.mixed()

    def _by_column(self, step: Any, columns: Columns) -> Columns:
        outputs, unused = [], dict.fromkeys(range(len(columns.parts)))
        for _, member, chosen in step.transformers:
            positions = _positions(chosen, columns, self.data) if columns.apart else None
            if positions != []:
                outputs.append(
                    self.through(member, columns.mixed() if positions is None else columns.select(positions))
                )
            for position in positions or ():
                unused.pop(position, None)
        if unused:
            outputs.append(self.through(step.remainder, columns.select(list(unused))))
        return _side_by_side(outputs)


def _side_by_side(outputs: list[Columns]) -> Columns:
    outputs = [output for output in outputs if output.parts]
    return Columns([part for output in outputs for part in output.parts], all(output.apart for output in outputs))


@contextlib.contextmanager
def _without_workers() -> Iterator[None]:
    """Worker processes would hide the user's steps, and the results are the same without them."""
    with sys.modules["joblib"].parallel_backend("sequential"):
        yield


class Passage:
    """One call of an estimator. The library hands the user's steps bare tables, so this gives them their shadows."""

    def __init__(self, estimator: Any, data: Any, features: Columns, labels: Columns = NOTHING) -> None:
        self.estimator, self.data, self.features, self.labels = estimator, data, features, labels
        self._outputs: dict[int, list[Columns]] = defaultdict(list)  # by the identity of a fold's positions
        self._positions_held: list[Any] = []
        self._entered: tuple[Any, int] | None = None
        self._returns: list[Entry] = []

    @contextlib.contextmanager
    def watching(self, call: Call) -> Iterator[None]:
        if not any(map(runs_users_code, leaves(self.estimator))):
            yield
            return
        call.returns, call.feed = self._returns, self._feed
        if "joblib" in sys.modules:
            call.function = _without_workers()(call.function)
        yield
        self._collect()

    def arriving(self, positions: Any = None) -> Columns:
        """What reaches the end of the estimator, of all the rows or of one side of a fold."""
        return self._walk(positions)[0]

    def _walk(self, positions: Any) -> tuple[Columns, Columns | None]:
        walk = Walk(self.data, self._outputs[id(positions)])
        columns = self.features if positions is None else self.features.take(positions)
        return walk.through(self.estimator, columns), walk.waiting

    def _collect(self) -> None:
        if self._entered is not None:
            positions, length = self._entered
            tables = [entry for entry in self._returns if shadows.shape_of(entry[0])[:1] == (length,)]
            self._outputs[id(positions)] += map(columns_of, tables)
        self._entered = None
        self._returns.clear()

    def _feed(self, values: tuple[Any, ...]) -> list[Any]:
        self._collect()
        names, folds = _callers()
        places = [None] * len(values)
        if len(folds) > 1 or not names & (_FITTING | _APPLYING):
            return places
        positions = folds[0]["train" if names & _FITTING else "test"] if folds else None
        length = length_of(self.data) if positions is None else len(positions)
        tables = [value for value in values if getattr(value, "shape", ())[:1] == (length,)]
        if tables:
            waiting = self._walk(positions)[1]
            if waiting is None:  # a search is trying its next candidate on this fold
                self._outputs[id(positions)].clear()
                waiting = self._walk(positions)[1]
            self._entered = positions, length
            self._positions_held.append(positions)
            labels = self.labels if positions is None else self.labels.take(positions)
            for table, columns in zip(tables, (waiting or NOTHING, labels)):
                if not shadows.kind_of(table).has_shadow(table):
                    attach_columns(table, columns)
        return places


def _callers() -> tuple[set[str], list[dict[str, Any]]]:
    """The names of the user's step and of the library's functions that led to it, and the folds being run."""
    frame: Any = sys._getframe()
    while FRAME not in frame.f_globals:
        frame = frame.f_back
    names, folds, frame = {frame.f_code.co_name}, [], frame.f_back
    while frame is not None and FRAME not in frame.f_globals:
        if frame.f_code.co_name in _RUNS_A_FOLD:
            folds.append(frame.f_locals)
        elif not folds:
            names.add(frame.f_code.co_name)
        frame = frame.f_back
    return names, folds
