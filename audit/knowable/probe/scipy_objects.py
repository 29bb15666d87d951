"""scipy's sparse matrices and interpolators, and TA-Lib's function objects."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import arrays, lineage, shadows
from . import lanes as L
from .array_calls import along, cellwise
from .calls import Call, spec_of
from .lanes import Lanes
from .shadows import Entry, Kind, SideTable, attach, lanes_of

_matrices = SideTable()
_CONVERSIONS = ("toarray", "todense", "tocsr", "tocsc", "tocoo", "tolil", "todok", "asformat")


class Sparse(arrays.Array):
    """Shadows are kept by row, so that they never grow to the size of the dense matrix."""

    def lanes(self, value: Any) -> Lanes | None:
        found: Lanes | None = _matrices.find(value)
        return found

    def attach(self, value: Any, lanes: Lanes) -> Any:
        lanes = arrays.fitted_to(lanes, value.shape)
        is_wide = any(type(lane) is not int and min(lane.shape) > 1 for lane in lanes)
        _matrices.keep(value, L.latest(lanes, 1, keepdims=True) if is_wide and value.ndim > 1 else lanes)

    def attribute(self, site: int, owner: Any, name: str, result: Any) -> Any:
        lanes = self.lanes(owner)
        if lanes is None or name == "nnz":
            return None
        return attach(result, {"T": L.moved(lanes, np.transpose), "A": lanes}.get(name) or L.latest(lanes))

    def item(self, site: int, owner: Entry, key: Entry, result: Any) -> Any:
        lanes, rows = lanes_of(owner), arrays.key_entries(key)[0]
        if lanes is None:
            return None
        chosen = np.atleast_1d(np.arange(owner[0].shape[0])[rows[0]])
        lanes = L.through(L.take(L.latest(lanes, 1, keepdims=True), chosen), lineage.step(site, "read"))
        return attach(result, L.combine(lanes, L.influence(arrays.choosers(key, (len(chosen), 1)))))

    def set_item(self, site: int, owner: Entry, key: Entry, value: Entry) -> Any:
        attach(owner[0], shadows.unknown(site, "a store into a sparse matrix", [owner, key, value]))

    def operate(self, site: int, operator: str, operands: list[Entry], result: Any) -> Any:
        return arrays.elementwise(site, operator, operands, result)

    def items(self, site: int, value: Any) -> Any:
        rows = iter(range(value.shape[0]))
        return lambda row: self.item(site, (value, None), (next(rows), None), row)

    def prepare(self, call: Call) -> None:
        if call.name in _CONVERSIONS:
            call.handler = lambda call: attach(call.result, lanes_of(call.receiver))
        elif call.name == "transpose":
            call.handler = lambda call: self.attribute(call.site, call.receiver[0], "T", call.result)

    def as_source(self, value: Any) -> None:
        return None


class Curve(Kind):
    """An interpolator or a density: wherever it is evaluated, it has read all that it was made from."""

    def prepare(self, call: Call) -> None:
        def evaluate(call: Call) -> Any:
            return cellwise.combined(call.site, "other", [*call.arguments, (0, self.lanes(call.function))], call.result)

        call.handler = None if call.is_method else evaluate


class Indicator(Kind):
    def prepare(self, call: Call) -> None:
        if not call.is_method:
            call.name = call.function.info["name"]
            call.spec = spec_of(f"talib.{call.name}")
            call.handler = call.spec and along.prefix


SPARSE, CURVE, INDICATOR = Sparse(), Curve(), Indicator()


def kind_for(base: type) -> Kind | None:
    if base.__name__ in ("spmatrix", "_spbase"):
        return SPARSE
    if base.__module__.startswith("talib"):
        return INDICATOR
    return CURVE if base.__module__.startswith("scipy.interpolate") or base.__name__ == "gaussian_kde" else None
