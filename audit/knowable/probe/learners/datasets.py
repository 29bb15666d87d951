"""Objects that hold features and labels for a later fit: `Dataset`, `DMatrix`, `Pool`."""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

import numpy as np

from .. import lanes as L
from .. import shadows
from ..calls import Call
from ..lanes import Lanes
from ..shadows import Kind, SideTable
from .inputs import Columns, attach_rows, columns_of, length_of

_datasets = SideTable()


class Dataset(NamedTuple):
    features: Columns
    labels: Columns
    length: int
    weights: Sequence[Lanes] = ()

    def take(self, positions: Any) -> Dataset:
        return Dataset(self.features.take(positions), self.labels.take(positions), len(positions))


class Holder(Kind):
    def lanes(self, value: Any) -> Lanes | None:
        found = dataset_of(value)
        return found and shadows.merge(map(L.latest, found.features.parts + found.labels.parts))

    def prepare(self, call: Call) -> None:
        if dataset_of(call.receiver[0]) is not None:
            call.handler = _method


def _method(call: Call) -> Any:
    holder = call.receiver[0]
    held: Dataset = _datasets.find(holder)
    if call.name == "get_label":
        return attach_rows(call.result, held.labels.rows)
    if call.name == "set_label":
        keep_dataset(holder, held._replace(labels=columns_of(call.arguments[0])))
    elif call.name == "create_valid":
        data, labels = call.entry(0, "data"), call.entry(1, "label")
        keep_dataset(call.result, Dataset(columns_of(data), columns_of(labels), length_of(data[0])))
    elif call.name in ("subset", "slice"):
        keep_dataset(call.result, held.take(np.asarray(call.arguments[0][0])))
    elif not call.name.startswith("num_") and call.result is not holder:
        return shadows.NOT_HANDLED
    return None


HOLDER = Holder()


def dataset_of(value: Any) -> Dataset | None:
    found: Dataset | None = _datasets.find(value)
    return found


def keep_dataset(holder: Any, dataset: Dataset) -> None:
    shadows.KINDS[type(holder)] = HOLDER
    _datasets.keep(holder, dataset)
