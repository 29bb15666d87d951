"""scipy's sparse matrices, which encoders and vectorisers return. They are followed row by row."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from .. import arrays, shadows
from .. import lanes as L
from ..calls import Call
from ..lanes import Lanes
from ..shadows import Entry, Kind

_SAME_CELLS = frozenset("toarray todense tocsr tocsc tocoo tolil asformat astype copy".split())


class Sparse(Kind):
    def shape(self, value: Any) -> tuple[int, ...]:
        shape: tuple[int, ...] = value.shape
        return shape

    def attach(self, value: Any, lanes: Lanes) -> Any:
        lanes = arrays.fitted_to(lanes, value.shape)
        shadows.objects.keep(value, L.latest(lanes, 1, keepdims=True) if len(value.shape) > 1 else lanes)

    def attribute(self, site: int, owner: Any, name: str, result: Any) -> Any:
        return shadows.attach(result, self.lanes(owner)) if name == "A" else shadows.NOT_HANDLED

    def item(self, site: int, owner: Entry, key: Entry, result: Any) -> Any:
        lanes = shadows.lanes_of(owner)
        if lanes is None:
            return None
        rows = key[0][0] if type(key[0]) is tuple else key[0]
        positions = np.arange(owner[0].shape[0])[rows].reshape(-1)
        return shadows.attach(result, L.combine(L.take(lanes, positions), L.influence(shadows.summary(key) or L.BLANK)))

    def prepare(self, call: Call) -> None:
        if call.name in _SAME_CELLS:
            call.handler = _same_cells


def _same_cells(call: Call) -> Any:
    return shadows.attach(call.result, shadows.lanes_of(call.receiver))


SPARSE = Sparse()


def kind_for(base: type) -> Kind | None:
    return SPARSE if base.__name__ in ("spmatrix", "_spbase") else None


def notice(value: Any) -> None:
    """Follow every sparse format from the first time that a learner shows one."""
    if hasattr(type(value), "tocsr") and shadows.kind_of(value) is not SPARSE:
        formats = [each for each in vars(sys.modules["scipy.sparse"]).values() if hasattr(each, "tocsr")]
        shadows._kinds.update(dict.fromkeys(formats, SPARSE))
