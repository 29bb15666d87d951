"""The shadow of a value as it was saved, and laying that shadow over whatever is read back."""

from __future__ import annotations

import re
from typing import Any, Iterator, NamedTuple

import numpy as np

from . import containers, lineage, shadows, ticks
from . import lanes as L
from .calls import is_users, package_of
from .lanes import BLANK, Lanes
from .shadows import SCALARS, Entry, kind_of

DEEPEST = 6
_archives = shadows.SideTable()
_UNNAMED_INDEX = re.compile(r"(Unnamed: \d+|index|level_\d+|__index_level_\d+__|)$")


class Snapshot(NamedTuple):
    kind: str  # "table", "cells" for an array or a single value, or "items" for a container
    shape: tuple[int, ...]
    lanes: list[Lanes]  # for a table, those of its index and then of each column
    names: list[str]  # a table's columns and then the levels of its index; a container's keys
    items: list[Any]  # a snapshot or None for each key

    def leaves(self) -> Iterator[Snapshot]:
        if self.lanes:
            yield self
        for item in filter(None, self.items):
            yield from item.leaves()

    @property
    def parts(self) -> list[Lanes]:
        """The shadows of its rows, with columns of different histories kept apart."""
        return self.lanes[1:] if self.kind == "table" else shadows.split_rows(self.lanes[0], self.shape)

    def summary(self) -> Lanes:
        return L.combine_all(L.latest(lanes) for leaf in self.leaves() for lanes in leaf.lanes)


def hides_nothing(lanes: Lanes) -> bool:
    """Whether reading these cells back as a source of their own would hide nothing."""
    found = lineage.LINEAGES[L.whole_mark(lanes[L.MARK])]
    steps = [lineage.STEPS[number] for number in lineage.bits(found.steps)]
    if found.fits or any(step.cause or step.kind in ("unknown", "shuffle", "copies") for step in steps):
        return False
    return L.top(lanes[L.DUE]) == ticks.NEVER and not np.any(lanes[L.KNOWN] > lanes[L.ROW] | ticks.TAG)


def is_plain(snapshot: Snapshot) -> bool:
    return all(hides_nothing(lanes) for leaf in snapshot.leaves() for lanes in leaf.lanes)


def take(entry: Entry, depth: int = 0) -> Snapshot | None:
    """None if nothing in the value is traced."""
    value, place = entry
    if shadows.summary(entry) is None and not is_users(type(value)):
        return None
    members = _members(entry) if depth < DEEPEST else None
    if members is not None:
        items = [take(member, depth + 1) for member in members.values()]
        return Snapshot("items", (), [], [*map(str, members)], items) if any(items) else None
    table = None if type(value) in SCALARS or isinstance(value, np.ndarray) else kind_of(value).as_source(value)
    if table is None:
        lanes = shadows.lanes_of(entry)
        return Snapshot("cells", shadows.shape_of(value), [lanes], [], []) if lanes else None
    shape = (table.length, len(table.columns))
    if package_of(type(value)) == "pandas":
        from .frames.table import shadowed

        frame = shadowed(value, place)
        return Snapshot("table", shape, [frame.index, *frame.columns], table.columns + table.levels, [])
    return _split(shadows.lanes_of(entry) or BLANK, shape, table.columns)


def _members(entry: Entry) -> dict[Any, Entry] | None:
    value, place = entry
    if isinstance(value, dict):
        return dict(zip(value, containers.mapping_entries(entry, with_keys=False)))
    if isinstance(value, tuple) and type(place) is shadows.Items:
        return dict(enumerate(zip(value, place)))
    if isinstance(value, (list, tuple)) and not SCALARS.issuperset(map(type, value)):
        return dict(enumerate(containers.entries(value)))
    if is_users(type(value)) and hasattr(value, "__dict__") and shadows.objects.find(value) is None:
        found = {name: (item, containers.stored_attribute(value, name, item)) for name, item in vars(value).items()}
        return {name: (item, None if held is shadows.NOT_HANDLED else held) for name, (item, held) in found.items()}
    return None


def _split(lanes: Lanes, shape: tuple[int, int], names: list[str]) -> Snapshot:
    """A table from the shadow of a matrix. Columns with the same times share one array, as in a loaded table."""
    distinct: dict[bytes, Any] = {}

    def column(lane: Any, number: int) -> Any:
        if type(lane) is int:
            return lane
        cells = lane if lane.ndim == 1 else lane[:, number if lane.shape[1] > 1 else 0]
        return (
            int(cells[0]) if len(cells) and (cells == cells[0]).all() else distinct.setdefault(cells.tobytes(), cells)
        )

    columns = [tuple(column(lane, number) for lane in lanes) for number in range(shape[1])]
    rows = L.combine_all(columns)
    return Snapshot("table", shape, [L.edit(BLANK, row=rows[L.ROW], identity=rows[L.IDENTITY]), *columns], names, [])


def as_table(snapshot: Snapshot) -> Snapshot | None:
    if snapshot.kind == "cells" and len(snapshot.shape) in (1, 2):
        length, width = (*snapshot.shape, 1)[:2]
        return _split(snapshot.lanes[0], (length, width), [f"column {number}" for number in range(width)])
    return snapshot if snapshot.kind == "table" else None


def appended(first: Snapshot, second: Snapshot | None) -> Snapshot | None:
    """Two tables, one under the other; None if they do not fit."""
    upper, lower = as_table(first), second and as_table(second)
    if not upper or not lower or upper.shape[1] != lower.shape[1]:
        return None
    memo: L.Memo = {}
    lengths = [upper.shape[:1], lower.shape[:1]]
    lanes = [
        L.concatenate(
            [L.moved(each, lambda lane: lane[0] if len(lane) == 1 else lane) for each in pair], lengths, 0, memo
        )
        for pair in zip(upper.lanes, lower.lanes)
    ]
    return upper._replace(shape=(upper.shape[0] + lower.shape[0], upper.shape[1]), lanes=lanes)


def named(table: Snapshot, name: str) -> Lanes | None:
    """The lanes of the column or index level that a loaded column of this name holds."""
    if name in table.names:
        number = table.names.index(name)
        return table.lanes[number + 1 if number < table.shape[1] else 0]
    return table.lanes[0] if _UNNAMED_INDEX.match(name) else None


def columns_for(table: Snapshot, names: list[str]) -> list[Lanes | None]:
    """By name; or by position, for a file that was written or read without its header."""
    width = table.shape[1]
    if all(name in table.names or _UNNAMED_INDEX.match(name) for name in names) or len(names) < width:
        return [named(table, name) for name in names]
    return [*[table.lanes[0]] * (len(names) - width), *table.lanes[1:]]


def lay(snapshot: Snapshot, value: Any, lost: Lanes, rows: slice | None = None) -> Any:
    """Give the value its shadow back, and return the shadow for its place. What cannot be matched gets `lost`."""
    if snapshot.kind == "items":
        return _lay_items(snapshot, value, lost)
    shape = shadows.shape_of(value)
    if snapshot.kind == "cells" and snapshot.shape == shape and rows is None:
        return shadows.attach(value, snapshot.lanes[0])
    table = as_table(snapshot)
    loaded = kind_of(value).as_source(value) if table and shape else None
    if table is None or loaded is None:
        return shadows.attach(value, lost)
    if rows is None and loaded.length + 1 == table.shape[0] and not set(loaded.columns) & set(table.names):
        rows = slice(1, None)  # its first row was taken for a header
    positions = np.arange(table.shape[0])[rows or slice(None)]
    if len(positions) != loaded.length or (isinstance(value, np.ndarray) and shape[1:] > (len(loaded.columns),)):
        return shadows.attach(value, lost)
    if len(positions) != table.shape[0]:
        table = rows_of(table, positions)
    index = next(filter(None, (named(table, name) for name in loaded.levels)), table.lanes[0])
    loaded.attach(index, [lanes or lost for lanes in columns_for(table, loaded.columns)])
    return None


def rows_of(table: Snapshot, positions: Any) -> Snapshot:
    memo: L.Memo = {}
    lanes = [L.take(each, positions, memo) for each in table.lanes]
    return table._replace(shape=(len(positions), table.shape[1]), lanes=lanes)


def _lay_items(snapshot: Snapshot, value: Any, lost: Lanes) -> Any:
    if type(value).__name__ == "NpzFile":
        shadows.KINDS[type(value)] = Archive()
        _archives.keep(value, (dict(zip(snapshot.names, snapshot.items)), lost))
        return None
    is_sequence = isinstance(value, (list, tuple))
    members = (
        dict(enumerate(value)) if is_sequence else value if isinstance(value, dict) else getattr(value, "__dict__", {})
    )
    if len(members) != len(snapshot.items):
        return shadows.attach(value, lost)
    given = [(member, item and lay(item, member, lost)) for member, item in zip(members.values(), snapshot.items)]
    if is_sequence:
        return containers.built(value, given)
    if isinstance(value, dict):
        return containers.built(value, [entry for key, held in zip(value, given) for entry in ((key, None), held)])
    for name, entry in zip(members, given):
        containers.store_attribute(value, str(name), entry)
    return None


class Archive(shadows.Kind):
    """What `numpy.load` makes of an .npz file. Each array is read when it is asked for."""

    def lanes(self, value: Any) -> Lanes | None:
        found = _archives.find(value)
        return found[1] if found else super().lanes(value)

    def item(self, site: int, owner: Entry, key: Entry, result: Any) -> Any:
        found = _archives.find(owner[0])
        if found is None:
            return shadows.NOT_HANDLED
        item = found[0].get(key[0])
        return item and lay(item, result, found[1])
