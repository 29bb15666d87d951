"""Data sets and loaders: which samples make up each batch."""

from __future__ import annotations

import copy
import random
from collections import deque
from typing import Any, Callable, Iterator

import numpy as np
import torch
from torch.utils.data import ConcatDataset, Subset, TensorDataset

from .. import arrays, containers, lineage, shadows, streams
from .. import lanes as L
from ..calls import Call, replaying
from ..lanes import BLANK, Lanes
from ..shadows import Entry, Kind, SideTable, attach, lanes_of

_split_by = SideTable()  # the step that drew a subset
_samples_seen = SideTable()


class Recorder:
    """A loader's batch sampler, which also notes the batches that it has drawn and the script has yet to get."""

    def __init__(self, sampler: Any) -> None:
        self._sampler = sampler
        self.drawn: deque[Any] = deque()

    def __iter__(self) -> Iterator[Any]:
        self.drawn.clear()
        return map(self._note, self._sampler)

    def _note(self, batch: Any) -> Any:
        self.drawn.append(batch)
        return batch

    def __len__(self) -> int:
        return len(self._sampler)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._sampler, name)

    def __reduce__(self) -> Any:
        return copy.copy, (self._sampler,)


def _fields(entry: Entry) -> list[Entry]:
    value = entry[0]
    if isinstance(value, dict):
        return containers.mapping_entries(entry, with_keys=False)
    return streams.entries_of(0, entry) if isinstance(value, (tuple, list)) else [entry]


def _read_samples(dataset: Any, positions: list[int]) -> list[list[Lanes]]:
    """The user's data set is asked once more for each sample, since the loader keeps the answers to itself."""
    seen = _samples_seen.find(dataset) or {}
    _samples_seen.keep(dataset, seen)
    missing = [position for position in positions if position not in seen]
    if missing:
        states = random.getstate(), torch.get_rng_state()
        with replaying():
            for position in missing:
                sample = dataset[position]
                fields = _fields((sample, streams.recently_given(sample)))
                seen[position] = [shadows.summary(field) or BLANK for field in fields]
        random.setstate(states[0])
        torch.set_rng_state(states[1])
    return [seen[position] for position in positions]


def _batch(dataset: Any, positions: Any) -> list[Lanes]:
    """The shadow of each field of these samples."""
    if isinstance(dataset, Subset):
        fields, step = _batch(dataset.dataset, np.asarray(dataset.indices)[positions]), _split_by.find(dataset)
        return fields if step is None else [L.through(field, step) for field in fields]
    if type(dataset) is TensorDataset:
        return [L.take(lanes_of((tensor, None)) or BLANK, positions) for tensor in dataset.tensors]
    if type(dataset) is ConcatDataset:
        starts = [0, *dataset.cumulative_sizes]
        numbers = np.searchsorted(starts, positions, side="right") - 1
        batches = (_batch(dataset.datasets[n], np.array([at - starts[n]])) for n, at in zip(numbers, positions))
        samples = [[L.latest(field) for field in batch] for batch in batches]
    elif hasattr(dataset, "shape"):
        return [L.take(lanes_of((dataset, None)) or BLANK, positions)]
    else:
        samples = _read_samples(dataset, positions.tolist())
    return [L.from_scalars(field) for field in zip(*samples)]


def _attach_fields(batch: Any, fields: list[Lanes]) -> None:
    values = [value for value, _ in _fields((batch, None))]
    if len(values) != len(fields):  # the user's own collation
        fields = [L.combine_all(L.latest(field) for field in fields)] * len(values)
    for value, field in zip(values, fields):
        is_by_row = all(type(lane) is int or lane.ndim == 1 for lane in field)
        attach(value, arrays.by_row(field, max(1, len(shadows.shape_of(value)))) if is_by_row else field)


class Loader(Kind):
    def items(self, site: int, value: Any) -> Callable[[Any], Any] | None:
        if value.batch_sampler is None or isinstance(value.dataset, torch.utils.data.IterableDataset):
            lost = L.through(BLANK, lineage.step(site, "unknown", "a loader that draws no numbered batches"))
            return lambda batch: _attach_fields(batch, [lost])
        if not isinstance(value.batch_sampler, Recorder):
            vars(value)["batch_sampler"] = Recorder(value.batch_sampler)
        drawn = value.batch_sampler.drawn
        return lambda batch: _attach_fields(batch, _batch(value.dataset, np.asarray(drawn.popleft())))


class Samples(Kind):
    def item(self, site: int, owner: Entry, key: Entry, result: Any) -> Any:
        positions = np.arange(len(owner[0]))[key[0]]
        fields = _batch(owner[0], np.atleast_1d(positions))
        _attach_fields(result, fields if np.ndim(positions) else [L.latest(field) for field in fields])

    def items(self, site: int, value: Any) -> Callable[[Any], Any] | None:
        positions = iter(range(len(value)))
        return lambda sample: self.item(site, (value, None), (next(positions), None), sample)


def split(call: Call) -> None:
    for subset in call.result:
        _split_by.keep(subset, call.step("shuffle", call.name))
