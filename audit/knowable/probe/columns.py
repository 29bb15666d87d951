"""The source columns that lineages name, and the evidence that a source's rows are in time order."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from . import channel, lineage
from . import lanes as L
from .ticks import FIRST_DATE

OWNERS: list[int] = []  # the source of each column
LENGTHS: dict[int, int] = {}  # the rows of each source
ROLES: dict[str, int] = dict.fromkeys(
    ["clock", "price", "volume", "return", "forecast", "generated"], 0
)  # bit sets of columns
_ordered: set[int] = set()


def has(mark: int, role: str) -> bool:
    return bool(lineage.LINEAGES[mark].columns & ROLES[role])


def only(mark: int, role: str) -> bool:
    read = lineage.LINEAGES[mark].columns
    return bool(read) and not read & ~ROLES[role]


@lru_cache(maxsize=2**12)
def sources_of(columns: int) -> frozenset[int]:
    return frozenset(OWNERS[column] for column in lineage.bits(columns))


def source_length(mark: int) -> int:
    return max((LENGTHS[source] for source in sources_of(lineage.LINEAGES[mark].columns)), default=0)


def is_ordered(mark: int) -> bool:
    return sources_of(lineage.LINEAGES[mark].columns) <= _ordered


def note_order(mark: int) -> None:
    """The script has treated these cells' rows as a sequence in time."""
    for source in sources_of(lineage.LINEAGES[mark].columns) - _ordered:
        _ordered.add(source)
        channel.send("ordered", source=source)


def note_sequence(lanes: L.Lanes) -> None:
    """A shift or a window ran down these rows, which shows that they are the clock if they are in its order."""
    mark, rows = L.whole_mark(lanes[L.MARK]), lanes[L.ROW]
    if type(rows) is not int and not is_ordered(mark) and in_order(rows, either_way=L.top(rows) >= FIRST_DATE):
        note_order(mark)


def in_order(rows: Any, either_way: bool = False) -> bool:
    """Whether time mostly rises, as it does within each entity of a panel."""
    rising, falling = (rows[1:] > rows[:-1]).sum(), (rows[1:] < rows[:-1]).sum()
    return bool(falling * 4 <= rising or (either_way and rising * 4 <= falling))
