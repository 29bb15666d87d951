"""Forward passes that may yet be trained on. A pass is a forecast, unless a gradient flows back through it."""

from __future__ import annotations

import time
from collections import deque
from typing import Any

from .. import lanes as L
from .. import shadows
from ..calls import Call
from ..lanes import Lanes
from ..shadows import Entry, SideTable

_training_sites: set[int] = set()
_open: deque[Pass] = deque(maxlen=16)
reached: list[Pass] = []  # by a gradient, since the weights last changed
undecided = SideTable()  # for a loss, what reports it as a score if it is read before a gradient is taken of it
running: set[Call] = set()  # the calls of networks that have not yet returned


class Pass:
    def __init__(self, site: int, network: Any, features: list[Lanes], count: int, is_untrained: bool) -> None:
        self.site, self.network, self.features, self.count = site, network, features, count
        self.started = time.perf_counter()
        self.labels: list[Lanes] = []
        self.is_training = network.training and (is_untrained or site in _training_sites)

    def watch(self, outputs: list[Any]) -> None:
        _open.append(self)
        for output in outputs:
            output.register_hook(self._reach)

    def _reach(self, _gradient: Any) -> None:
        _training_sites.add(self.site)
        if self not in reached:
            reached.append(self)


def may_train() -> bool:
    return not _open or bool(_open[-1].network.training)


def close_all() -> None:
    _open.clear()


def is_inside_network(call: Call | None) -> bool:
    while running and call is not None:
        if call in running:
            return True
        call = call.outer
    return False


def only_trains(operands: list[Entry], result: Any) -> bool:
    """Note the rows that an output is compared with. True where the result is only a step towards a gradient."""
    if not _open or not getattr(result, "requires_grad", False):
        return False
    latest = _open[-1]
    for entry in operands:
        if not getattr(entry[0], "requires_grad", False) and shadows.shape_of(entry[0]):
            parts = shadows.parts_of(entry)
            fits_rows = shadows.shape_of(entry[0])[0] == latest.count
            latest.labels += parts if fits_rows else map(L.latest, parts)
    return bool(latest.is_training)
