"""Changes to recorded fits: continuing one, adding to what it read, and using a model as a transform."""

from __future__ import annotations

from functools import lru_cache, reduce
from operator import or_
from typing import Any, Dict, Sequence

import numpy as np

from . import lanes as L
from . import lineage
from .fits import row_set
from .lanes import DUE, EVENT, KNOWN, LEVEL, MARK, Lanes
from .lineage import FITS, LINEAGES
from .ticks import NEVER

Record = Dict[str, Any]


def amended(learned: Lanes, weights: Sequence[Lanes], earlier: Lanes | None) -> Lanes:
    """Complete a fit that has just been recorded.

    Weights count among the labels, from which they may be computed. `earlier` is what the fit started from.
    """
    if not weights and earlier is None:
        return learned
    (number,) = LINEAGES[learned[MARK]].fits
    record = FITS[number]
    record["labels"] += map(_reading, weights)
    for old in LINEAGES[earlier[MARK]].fits if earlier else ():
        record = _continued(FITS[old], record) if FITS[old]["role"] == record["role"] else _shaped_by(old, record)
    FITS[number] = record
    return shadow_of(number)


def _reading(scalar: Lanes) -> Record:
    return {"mark": scalar[MARK], "event": scalar[EVENT], "known": scalar[KNOWN], "due": scalar[DUE]}


def _columns_in(readings: list[Record]) -> int:
    return reduce(or_, (LINEAGES[reading["mark"]].columns for reading in readings), 0)


def shadow_of(number: int) -> Lanes:
    """The shadow of what a recorded fit learned."""
    read = FITS[number]["features"] + FITS[number]["labels"]
    learned = lineage.Lineage(steps=1 << FITS[number]["step"], columns=_columns_in(read), fits=frozenset([number]))
    known, due = (max((reading[lane] for reading in read), default=NEVER) for lane in ("known", "due"))
    return (NEVER, NEVER, NEVER, known, due, LEVEL, lineage.mark_of(learned))


def _shaped_by(number: int, record: Record) -> Record:
    return {**record, "features": [*record["features"], _reading(shadow_of(number))]}


def _continued(old: Record, new: Record) -> Record:
    """One record for a fit and its continuation, at the line that read furthest."""
    merged = {**old, **new} if new["last_row"] >= old["last_row"] else {**new, **old}
    merged["callers"] = sorted({old["step"], new["step"], *merged.get("callers", ())})  # both lines are on the path
    merged["rows"] = _union(old["rows"], new["rows"])
    merged["length"] = merged["rows"]["count"]
    merged["first_row"] = min(old["first_row"], new["first_row"])
    merged["seconds"] = old.get("seconds", 0) + new.get("seconds", 0)
    for side in ("features", "labels"):
        merged[side] = _merged_readings(old[side] + new[side])
    return merged


def _union(a: Record, b: Record) -> Record:
    if a["bitmap"] is None is b["bitmap"] and max(a["first"], b["first"]) <= min(a["last"], b["last"]) + 1:
        first, last = min(a["first"], b["first"]), max(a["last"], b["last"])
        return {"first": first, "last": last, "bitmap": None, "count": last - first + 1 if first != NEVER else 0}
    return row_set(np.concatenate([_members(a), _members(b)]))


def _members(rows: Record) -> Any:
    if rows["bitmap"] is None:
        return rows["first"] + np.arange(rows["count"])
    return rows["first"] + np.flatnonzero(np.unpackbits(rows["bitmap"]))


def _merged_readings(readings: list[Record]) -> list[Record]:
    """Readings that differ only in which run of a line they come from are one."""
    groups: dict[Any, Record] = {}
    for reading in readings:
        key = LINEAGES[reading["mark"]][:3]
        old = groups.setdefault(key, reading)
        if old is not reading:
            leads = [each["lead"] for each in (old, reading) if each.get("lead")]
            groups[key] = {
                "mark": lineage.join(old["mark"], reading["mark"]),
                **{lane: max(old[lane], reading[lane]) for lane in ("event", "known", "due")},
                "lead": max(leads, key=lambda lead: max(min(lead[1:3]), lead[3]) - lead[0], default=None),
                "holds_label": bool(old.get("holds_label") or reading.get("holds_label")),
            }
    return list(groups.values())


def models_in(lanes: Lanes) -> list[int]:
    return [number for number in LINEAGES[L.whole_mark(lanes[MARK])].fits if FITS[number]["role"] == "model"]


def as_transform(lanes: Lanes, apart_from: frozenset[int] = frozenset()) -> Lanes:
    """A model whose output only feeds another model is a fitted transform."""
    if apart_from.issuperset(models_in(lanes)):
        return lanes

    def demoted(mark: int) -> int:
        numbers = (number if number in apart_from else _as_transformer(number) for number in LINEAGES[mark].fits)
        return lineage.changed(mark, fits=frozenset(numbers))

    return L.remarked(lanes, demoted)


@lru_cache(maxsize=None)
def _as_transformer(number: int) -> int:
    if FITS[number]["role"] != "model":
        return number
    FITS.append({**FITS[number], "role": "transformer", "seconds": 0})
    return len(FITS) - 1
