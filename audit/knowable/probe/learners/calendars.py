"""Learners that take a series and lay out its rows themselves: Prophet's frames, and Keras' window generator."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import columns
from .. import lanes as L
from ..calls import Call
from ..lanes import BLANK, IDENTITY, MARK, ROW, Lanes
from ..shadows import Entry
from ..ticks import NEVER
from .datasets import Dataset
from .inputs import Columns, attach_columns, columns_of, length_of
from .states import state_of


def is_prophet(estimator: Any) -> bool:
    return hasattr(type(estimator), "make_future_dataframe")


def regressors(model: Any, frame: Columns) -> Columns:
    """The columns that Prophet reads, apart from `y`."""
    return frame.named({"ds", "cap", "floor", *getattr(model, "extra_regressors", ())})


def history(model: Any, data: Entry) -> Dataset:
    frame = columns_of(data)
    for part in frame.parts:
        columns.note_order(L.whole_mark(part[MARK]))
    return Dataset(regressors(model, frame), frame.named({"y"}), length_of(data[0]))


def future_frame(call: Call) -> Any:
    """The training rows, if they are included, and then dates that are forecast from the last of them."""
    state = state_of(call.receiver[0])
    rows, length = state.features.rows, len(call.result)
    if type(rows[ROW]) is int:
        return None
    included = length - call.value(0, "periods")
    past = np.argsort(rows[ROW], kind="stable")[state.length - included :]
    lanes = L.take(L.edit(BLANK, row=rows[ROW], identity=rows[IDENTITY]), np.append(past, [-1] * (length - included)))
    lanes = L.edit(lanes, row=np.where(lanes[ROW] == NEVER, L.top(rows[ROW]), lanes[ROW]))
    return attach_columns(call.result, Columns([lanes]))


def attach_forecast(frame: Any, predictions: Lanes) -> Any:
    dates = L.edit(BLANK, row=predictions[ROW], identity=predictions[IDENTITY])
    return attach_columns(frame, Columns([dates if name == "ds" else predictions for name in frame.columns], True))


def windows(generator: Any, data: Columns, targets: Columns) -> Dataset:
    """Each sample is the `length` rows before its target."""
    ends = np.arange(generator.start_index, generator.end_index + 1, generator.stride)
    for part in data.parts:
        columns.note_sequence(part)
    features = [L.windowed(part, ends - generator.length, ends - 1) for part in data.parts]
    return Dataset(Columns(features), targets.take(ends), len(ends))
