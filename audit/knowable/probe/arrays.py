"""numpy arrays: their shadows, views, subscripts and operators."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from . import arithmetic, claims, lineage, shadows, sources
from . import lanes as L
from .lanes import BLANK, Lanes
from .shadows import SCALARS, Entry, Items, Kind, SideTable, lanes_of, shape_of

MOST_LISTED_CELLS = 2_000_000
_shadows = SideTable()
# For positions such as those of `np.where(mask)`: the lanes and shape of the whole mask.
masks = SideTable()


class Shadow:
    """A view has lanes of its own, and takes them afresh from its base whenever that has been written to."""

    __slots__ = ("base", "cells", "held", "mirror", "reads", "version")

    def __init__(self, lanes: Lanes, base: Any = None) -> None:
        self.held, self.base, self.reads = [lanes], base, 0
        self.version: int = 0 if base is None else _shadows.find(base).version
        self.cells: list[Lanes] | None = None
        self.mirror: Callable[[Lanes], None] | None = None  # tells a table that shares the memory of each write


def _places_in(base: Any, view: Any) -> tuple[Any, ...] | None:
    """Where each cell of a view lies in its base."""
    if not (base.flags.c_contiguous or base.flags.f_contiguous) or base.itemsize != view.itemsize or not view.size:
        return None
    order: Any = "C" if base.flags.c_contiguous else "F"
    return np.unravel_index(_offsets(base, view) // base.itemsize, base.shape, order=order)


def _offsets(base: Any, view: Any) -> Any:
    offsets = view.__array_interface__["data"][0] - base.__array_interface__["data"][0]
    for grid, stride in zip(np.indices(view.shape, sparse=True), view.strides):
        offsets = offsets + grid * stride
    return offsets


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
    if found.mirror:
        found.mirror(found.held[0])


def mirror(array: Any, tell: Callable[[Lanes], None]) -> None:
    _shadows.find(array).mirror = tell


def seen_through(array: Any, view: Any, lanes: Lanes) -> Lanes:
    """The shadow of a view with any strides."""
    places = (_offsets(array, view) // array.strides[0],) if array.ndim == 1 else _places_in(array, view)
    return L.latest(lanes) if places is None else indexed(lanes, array.shape, places)


def key_entries(key: Entry) -> list[Entry]:
    value, place = key
    if type(value) is not tuple:
        return [key]
    return list(zip(value, place if type(place) is Items else [place] * len(value)))


def _cell_at(lane: Any, position: tuple[int, ...]) -> Any:
    return lane if type(lane) is int else lane.item(*[n if size > 1 else 0 for n, size in zip(position, lane.shape)])


def _is_mask(key: Any) -> bool:
    return getattr(getattr(key, "dtype", None), "kind", "") == "b"


def _is_portfolio(key: Entry, lanes: Lanes, result: Any) -> bool:
    """Some entities of one row, picked by a ranking."""
    entities, rows = key_entries(key)[-1][0], lanes[L.ROW]
    return _is_row_list(entities) and len(shape_of(result)) == 1 and bool(len(result)) and np.ptp(rows) == 0


def _is_row_list(key: Any) -> bool:
    return isinstance(key, (np.ndarray, list)) and np.ndim(key) == 1


def indexed(lanes: Lanes, shape: tuple[int, ...], key: Any) -> Lanes:
    rows, *others = key if type(key) is tuple and key else (key,)
    if len(shape) > 1 and _is_row_list(rows) and all(type(other) in (int, slice) for other in others):
        # Choosing rows must not widen a shadow that all the columns share.
        lanes = L.moved(lanes, lambda lane: L.spread(lane, shape)[(slice(None), *others)])
        return L.moved(lanes, lambda lane: L.spread(lane, (shape[0], *lane.shape[1:]))[rows])
    if type(rows) is slice and len(others) == 1 == len(shape) - 1 and _is_row_list(others[0]):
        lanes = L.moved(lanes, lambda lane: L.spread(lane, shape)[rows])
        return L.moved(lanes, lambda lane: lane[:, others[0]] if lane.shape[1] > 1 else lane)
    return L.moved(lanes, lambda lane: L.spread(lane, shape)[key])


def _leading(lanes: Lanes, ndim: int) -> Lanes:
    return L.moved(lanes, lambda lane: lane.reshape(lane.shape + (1,) * (ndim - lane.ndim)))


def choosers(key: Entry, result_shape: tuple[int, ...]) -> Lanes:
    """What the masks and positions in a subscript knew, for each chosen cell."""
    found, leads = BLANK, True
    for entry in key_entries(key):
        lanes = None if entry[1] is None and type(entry[0]) in (int, slice) else lanes_of(entry)
        shape = shape_of(entry[0])
        if lanes is not None:
            if leads and shape and (mask := np.asarray(entry[0])).dtype == bool:
                lanes = indexed(lanes, shape, mask)
            elif not (leads and shape and shape == result_shape[: len(shape)]):
                lanes = L.latest(lanes)
            found = L.combine(found, _leading(lanes, len(result_shape)))
        leads = leads and type(entry[0]) is not slice and entry[0] is not Ellipsis
    return found


def mask_behind(key: Entry, shape: tuple[int, ...] | None) -> Lanes | None:
    """The shadow of the whole mask that picks these rows, or that their positions came from."""
    rows = key_entries(key)[0]
    if _is_mask(rows[0]):
        return lanes_of(rows)
    lanes, own = masks.find(rows[0]) or (None, ())
    return lanes if shape is None or own == shape[: len(own)] else None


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
            if found.mirror:
                found.mirror(lanes)

    def attribute(self, site: int, owner: Any, name: str, result: Any) -> Any:
        lanes = self.lanes(owner)
        if lanes is None or name not in ("T", "A", "real", "imag"):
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
            if array.dtype.hasobject and type(result) not in SCALARS:
                return shadows.attach(result, cell)
            return L.through(cell, lineage.step(site, "read")) if lineage.SITES[site].hint else cell
        is_cell = type(position) is tuple and type(result) in SCALARS and all(type(each) is int for each in position)
        if found is not None and owner[1] is None is key[1] and is_cell and not lineage.SITES[site].hint:
            return tuple([_cell_at(lane, position) for lane in found.held[0]])
        if isinstance(position, str):
            return shadows.attach(result, lanes_of(owner))
        lanes, chooser = lanes_of(owner), choosers(key, shape_of(result))
        if lanes is None:
            return None if chooser is BLANK else shadows.attach(result, chooser)
        if hasattr(position, "to_numpy"):
            position = position.to_numpy()
        lanes = indexed(lanes, array.shape, position)
        if chooser is not BLANK:
            if position.mean() < 0.9 if _is_mask(position) else _is_portfolio(key, lanes, result):
                lanes = claims.selected(site, chooser, lanes)
            lanes = L.combine(lanes, L.influence(chooser))
        return attach_view(result, array, L.through(lanes, lineage.step(site, "read")))

    def set_item(self, site: int, owner: Entry, key: Entry, value: Entry) -> Any:
        array, position = owner[0], key[0]
        lanes = lanes_of(value) or BLANK
        if type(position) is not int or key[1] is not None or type(value[0]) not in SCALARS:
            shape = np.broadcast_to(0, array.shape)[position].shape
            chooser = choosers(key, shape)
            lanes = fitted_to(lanes, shape)
            if chooser is not BLANK:
                lanes = L.combine(lanes, chooser if lanes is BLANK else L.influence(chooser))
            if chooser is not BLANK or masks.find(key_entries(key)[0][0]):
                self._leave_alone(array, key)
        write(array, position, lanes)

    def _leave_alone(self, array: Any, key: Entry) -> None:
        """The cells that a mask does not pick depend on it too."""
        mask, (_, *others) = mask_behind(key, array.shape), (value for value, _ in key_entries(key))
        if mask is not None:
            region = (slice(None), *others) if all(type(other) in (int, slice) for other in others) else ...
            old = self.lanes(array)
            mask = _leading(mask, array[region].ndim)
            write(
                array, region, mask if old is None else L.combine(indexed(old, array.shape, region), L.influence(mask))
            )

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


def flattened(entry: Entry) -> Lanes:
    shape = shape_of(entry[0])
    return L.moved(lanes_of(entry) or BLANK, lambda lane: L.spread(lane, shape).ravel())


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


def product(site: int, left: Entry, right: Entry, result: Any) -> Any:
    from .array_calls.products import matrix_product

    return matrix_product(site, left, right, result)


ARRAY = Array()


def kind_for(base: type) -> Kind | None:
    from .array_calls.applying import KINDS

    return ARRAY if base is np.ndarray else KINDS.get(base.__name__)
