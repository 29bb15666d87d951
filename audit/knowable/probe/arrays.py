"""numpy arrays: their shadows, views, subscripts and operators."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from . import arithmetic, claims, decisions, fits, lineage, shadows, sources
from . import lanes as L
from .lanes import BLANK, MARK, Lanes
from .shadows import Entry, Items, Kind, SideTable, lanes_of, shape_of

MOST_LISTED_CELLS = 2_000_000
_shadows = SideTable()


class Shadow:
    """A view has lanes of its own, and takes them afresh from its base whenever that has been written to."""

    __slots__ = ("base", "cells", "held", "reads", "version")

    def __init__(self, lanes: Lanes, base: Any = None) -> None:
        self.held, self.base, self.reads = [lanes], base, 0
        self.version: int = 0 if base is None else _shadows.find(base).version
        self.cells: list[Lanes] | None = None


def _places_in(base: Any, view: Any) -> tuple[Any, ...] | None:
    """Where each cell of a view lies in its base."""
    if not (base.flags.c_contiguous or base.flags.f_contiguous) or base.itemsize != view.itemsize or not view.size:
        return None
    offsets = view.__array_interface__["data"][0] - base.__array_interface__["data"][0]
    for grid, stride in zip(np.indices(view.shape, sparse=True), view.strides):
        offsets = offsets + grid * stride
    return np.unravel_index(offsets // base.itemsize, base.shape, order="C" if base.flags.c_contiguous else "F")


def _shadow(array: Any) -> Shadow | None:
    found: Shadow | None = _shadows.find(array)
    base = array.base if found is None else found.base
    if base is None:
        return found
    of_base = _shadows.find(base)
    if of_base is None or (found is not None and found.version == of_base.version):
        return found
    places = _places_in(base, array)
    if places is not None:
        found = Shadow(L.moved(of_base.held[0], lambda lane: L.spread(lane, base.shape)[places]), base)
        _shadows.keep(array, found)
    return found


def attach_view(result: Any, original: Any, lanes: Lanes) -> Any:
    if not isinstance(result, np.ndarray) or not isinstance(original, np.ndarray) or result.base is None:
        return shadows.attach(result, lanes)
    found = _shadows.find(original)
    if found is None or result is original or not np.may_share_memory(result, original):
        return shadows.attach(result, lanes)
    _shadows.keep(result, Shadow(L.with_dimensions(lanes, result.ndim), original if found.base is None else found.base))
    return None


def write(array: Any, key: Any, lanes: Lanes) -> None:
    found = _shadow(array)
    base = array.base if found is None else found.base
    places = _places_in(base, array) if isinstance(base, np.ndarray) else None
    if places is not None:
        array, key, found = base, tuple(place[key] for place in places), _shadows.find(base)
    if found is None:
        if lanes is BLANK:
            return
        found = Shadow(BLANK)
        _shadows.keep(array, found)
    L.written(found.held, 0, array.shape, key, lanes)
    found.version += found.base is None
    found.cells, found.reads = None, 0


def _key_entries(key: Entry) -> list[Entry]:
    value, place = key
    if type(value) is not tuple:
        return [key]
    return list(zip(value, place if type(place) is Items else [place] * len(value)))


def _indexed(lanes: Lanes, shape: tuple[int, ...], key: Any) -> Lanes:
    if isinstance(key, (np.ndarray, list)) and len(shape) > 1 and np.ndim(key) == 1:
        # Choosing rows must not widen a shadow that all the columns share.
        return L.moved(lanes, lambda lane: L.spread(lane, (shape[0], *lane.shape[1:]))[key])
    return L.moved(lanes, lambda lane: L.spread(lane, shape)[key])


def _choosers(site: int, key: Entry, result_shape: tuple[int, ...]) -> Lanes:
    """What the masks and positions in a subscript knew, for each chosen cell."""
    found = BLANK
    for number, entry in enumerate(_key_entries(key)):
        lanes = None if entry[1] is None and type(entry[0]) in (int, slice) else lanes_of(entry)
        if lanes is None:
            continue
        chooser = np.asarray(entry[0]) if shape_of(entry[0]) else None
        if chooser is not None and chooser.dtype == bool and number == 0:
            lanes = L.moved(lanes, lambda lane, mask=chooser: L.spread(lane, mask.shape)[mask])  # type: ignore[misc]
        elif chooser is None or number or chooser.ndim != 1:
            lanes = L.latest(lanes)
        widened = L.moved(lanes, lambda lane: lane.reshape(lane.shape + (1,) * (len(result_shape) - 1)))
        found = L.combine(found, widened)
    return found


class Array(Kind):
    def lanes(self, value: Any) -> Lanes | None:
        found = _shadow(value)
        return found.held[0] if found else None

    def shape(self, value: Any) -> tuple[int, ...]:
        shape: tuple[int, ...] = value.shape
        return shape

    def attach(self, value: Any, lanes: Lanes) -> Any:
        lanes = fitted_to(lanes, value.shape)
        found = _shadows.find(value)
        if found is None:
            _shadows.keep(value, Shadow(lanes))
        elif found.base is not None:
            write(value, ..., lanes)
        else:
            found.held[0], found.cells, found.version = lanes, None, found.version + 1

    def attribute(self, site: int, owner: Any, name: str, result: Any) -> Any:
        lanes = self.lanes(owner)
        if lanes is None or name not in ("T", "real", "imag", "flat"):
            return None
        return attach_view(result, owner, L.moved(lanes, np.transpose) if name == "T" else lanes)

    def item(self, site: int, owner: Entry, key: Entry, result: Any) -> Any:
        array, position = owner[0], key[0]
        found = _shadow(array)
        if found is not None and owner[1] is None is key[1] and type(position) is int and array.ndim == 1:
            found.reads += 1
            if found.cells is None and found.reads * 16 > len(array) < MOST_LISTED_CELLS:
                found.cells = L.scalars(found.held[0], len(array))
            cell = found.cells[position] if found.cells else L.cell(found.held[0], position)
            if array.dtype.hasobject and type(result) not in shadows.SCALARS:
                return shadows.attach(result, cell)
            return L.through(cell, lineage.step(site, "read")) if lineage.SITES[site].hint else cell
        if isinstance(position, str):
            return shadows.attach(result, lanes_of(owner))
        lanes, chooser = lanes_of(owner), _choosers(site, key, shape_of(result))
        if lanes is None:
            return None if chooser is BLANK else shadows.attach(result, chooser)
        if hasattr(position, "to_numpy"):
            position = position.to_numpy()
        lanes = _indexed(lanes, array.shape, position)
        if chooser is not BLANK:
            if getattr(position, "dtype", None) == bool and position.mean() < 0.9:
                lanes = claims.selected(site, chooser, lanes)
            lanes = L.combine(lanes, L.influence(chooser))
        return attach_view(result, array, L.through(lanes, lineage.step(site, "read")))

    def set_item(self, site: int, owner: Entry, key: Entry, value: Entry) -> Any:
        array, position = owner[0], key[0]
        lanes = lanes_of(value) or BLANK
        if type(position) is not int or key[1] is not None or type(value[0]) not in shadows.SCALARS:
            shape = np.broadcast_to(0, array.shape)[position].shape
            chooser = _choosers(site, key, shape)
            lanes = fitted_to(lanes, shape)
            if chooser is not BLANK:
                lanes = L.combine(lanes, chooser if lanes is BLANK else L.influence(chooser))
                mask = lanes_of(key) if getattr(position, "dtype", None) == bool else None
                if mask is not None:  # the cells that the mask left alone depend on it too
                    mask = fitted_to(
                        L.moved(mask, lambda x: x.reshape(x.shape + (1,) * (array.ndim - x.ndim))), array.shape
                    )
                    old = self.lanes(array)
                    self.attach(array, mask if old is None else L.combine(old, L.influence(mask)))
        write(array, position, lanes)

    def items(self, site: int, value: Any) -> Callable[[Any], Any] | None:
        if _shadow(value) is None:
            return None
        positions = iter(range(len(value)))
        return lambda item: self.item(site, (value, None), (next(positions), None), item)

    def table_owner(self, value: Any) -> str:
        return "numpy"

    def as_source(self, value: Any) -> sources.Loaded | None:
        if value.ndim == 0 or value.dtype.kind not in "biuf":
            return None
        width = value.shape[1] if value.ndim == 2 and value.shape[1] <= 64 else 1

        def attach(_: Lanes, columns: list[Lanes]) -> None:
            memo: L.Memo = {}
            pieces = [
                L.moved(lanes, lambda lane: lane.reshape((-1,) + (1,) * (value.ndim - 1)), memo) for lanes in columns
            ]
            self.attach(value, L.concatenate(pieces, [(len(value), 1)] * width, axis=1) if width > 1 else pieces[0])

        def values(number: int) -> Any:
            return value.reshape(len(value), -1)[:, number]

        return sources.Loaded([f"column {n}" for n in range(width)], [], len(value), values, None, attach)


def fitted_to(lanes: Lanes, shape: tuple[int, ...]) -> Lanes:
    """Lanes that broadcast to the shape: as they are, row by row, or failing that all alike."""
    if all(type(lane) is int for lane in lanes):
        return lanes
    arrays = [lane for lane in lanes if type(lane) is not int]
    if all(x.ndim <= len(shape) and all(n in (1, m) for n, m in zip(x.shape[::-1], shape[::-1])) for x in arrays):
        return L.with_dimensions(lanes, len(shape))
    if shape and all(len(x) in (1, shape[0]) for x in arrays):
        return by_row(L.latest(lanes, tuple(range(1, arrays[0].ndim))), len(shape))
    return L.latest(lanes)


def by_row(lanes: Lanes, ndim: int) -> Lanes:
    """A column's shadow, for every cell of each row."""
    return L.moved(lanes, lambda lane: lane.reshape((len(lane),) + (1,) * (ndim - 1)))


def aligned(entry: Entry, shape: tuple[int, ...]) -> Lanes:
    lanes, own = lanes_of(entry), shape_of(entry[0])
    if lanes is None:
        return BLANK
    lanes = fitted_to(lanes, shape)
    spread_over_rows = shape and (len(own) < len(shape) or own[0] < shape[0])
    return arithmetic.as_parameter(lanes) if spread_over_rows else lanes


def elementwise(site: int, operator: str, operands: list[Entry], result: Any) -> Any:
    shape = shape_of(result)
    sizes = {max(own) for own in (shape_of(value) for value, _ in operands) if own}
    if operator == "subtract" and len(shape) == 2 and shape[0] == shape[1] and sizes == {shape[0]} and shape[0] > 1:
        own = [shape_of(value) for value, _ in operands]
        if sorted(own) == [shape[:1], (shape[0], 1)]:
            # A column less a flat array is a slip for row against row; judge what was meant.
            a, b = (L.moved(lanes_of(entry) or BLANK, np.ravel) for entry in operands)
            return shadows.attach(result, by_row(arithmetic.on_cells(site, operator, a, b), 2))
    first, *others = (aligned(entry, shape) for entry in operands)
    second = L.combine_all(others)
    if first is BLANK is second:
        return None
    return shadows.attach(result, arithmetic.on_cells(site, operator, first, second))


def _is_coefficients(lanes: Lanes) -> bool:
    found = lineage.LINEAGES[L.whole_mark(lanes[MARK])]
    return not found.direct and any(lineage.FITS[fit]["role"] == "model" for fit in found.fits)


def product(site: int, left: Entry, right: Entry, result: Any) -> Any:
    a, b = lanes_of(left) or BLANK, lanes_of(right) or BLANK
    if a is BLANK is b:
        return None
    shapes = shape_of(left[0]), shape_of(right[0])
    if not all(shapes):
        return elementwise(site, "multiply", [left, right], result)
    axes = -1, (-2 if len(shapes[1]) > 1 else -1)
    if len(shapes[0]) == len(shapes[1]) == 1 and claims.is_change(
        max(L.typical(x[L.MEANING]) % L.SIGNAL for x in (a, b))
    ):
        terms = arithmetic.on_cells(site, "multiply", a, b)
        if lineage.LINEAGES[L.whole_mark(terms[MARK])].stakes and not (_is_coefficients(a) or _is_coefficients(b)):
            if np.ptp(terms[L.ROW]) == 0:  # weights times one day's returns
                return shadows.attach(result, L.latest(terms))
            return shadows.attach(result, fits.statistic(site, "a sum of products", [terms], "total"))
    spans = [
        type(x[L.ROW]) is not int and x[L.ROW].shape[axis] > 1 and np.ptp(x[L.ROW], axis=axis).any()
        for x, axis in zip((a, b), axes)
    ]
    kept = [type(x[L.ROW]) is not int and x[L.ROW].size > x[L.ROW].shape[axis] for x, axis in zip((a, b), axes)]
    if (all(spans) or (spans[1] and not kept[0] and L.top(a[L.KNOWN]) != L.NEVER)) and not _is_coefficients(b):
        if len(shapes[0]) > 1 or shapes[0][0] > 50:  # a sum over rows, as in the normal equations
            return shadows.attach(result, fits.statistic(site, "a matrix product", [a, b], role="model"))
    rows, weights = L.latest(a, axes[0]), L.latest(b, axes[1])
    ndim = len(shape_of(result))
    if len(shapes[1]) > 1 and len(shapes[0]) > 1:
        rows, weights = (
            L.moved(rows, lambda lane: lane[..., None]),
            L.moved(weights, lambda lane: np.expand_dims(lane, -2)),
        )
    if _is_coefficients(a) and not _is_coefficients(b) and ndim <= 1:
        rows, weights = weights, rows
    if _is_coefficients(weights) and lineage.LINEAGES[L.whole_mark(rows[MARK])].direct and ndim <= 1:
        count = (*shape_of(result), 1)[0]
        return shadows.attach(result, decisions.forecast(site, "the coefficients", [rows], L.latest(weights), count))
    if ndim:
        weights = arithmetic.as_parameter(weights)
    return shadows.attach(result, arithmetic.on_cells(site, "multiply" if ndim < 2 else "other", rows, weights))


ARRAY = Array()


def kind_for(base: type) -> Kind | None:
    return ARRAY if base is np.ndarray else None
