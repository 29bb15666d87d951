"""Bringing an earlier run's lineages into this one. Each run numbers its own sources, rows, steps and fits."""

from __future__ import annotations

import os
from typing import Any, Callable, Sequence

import numpy as np

from . import channel, columns, fits, lineage, ticks
from . import lanes as L
from .channel import settings
from .lineage import FITS, LINEAGES, SITES, STEPS, Site
from .ticks import NEVER


def relative(path: str) -> str:
    """Paths within the project are kept relative to it, so that it can be moved."""
    return path[len(settings["root"]) + 1 :] if path.startswith(settings["root"] + os.sep) else path


def _absolute(path: str) -> str:
    return path if not path or "://" in path else os.path.join(settings["root"], path)


def _with_paths(fields: dict[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    fields = dict(fields)
    if fields.get("path"):
        fields["path"] = change(fields["path"])
    if "site" in fields:
        fields["site"] = [change(fields["site"][0]), *fields["site"][1:]]
    return fields


def describe(marks: set[int]) -> dict[str, Any]:
    """Everything that these marks refer to."""
    lineages: dict[int, Any] = {}
    found: dict[int, Any] = {}
    steps: set[int] = set()
    waiting = list(marks)
    while waiting:
        mark = waiting.pop()
        if mark not in lineages:
            each = LINEAGES[mark]
            lineages[mark] = [*(f"{mask:x}" for mask in each[:3]), sorted(each.fits), each.direct]
            steps.update(lineage.bits(each.steps))
            for number in each.fits - found.keys():
                fit = found[number] = FITS[number]
                steps.update([fit["step"], *fit.get("callers", ())])
                waiting += [reading["mark"] for reading in fit["features"] + fit["labels"]]
    return {
        "history": [
            (kind, _with_paths(fields, relative), _numbering(answer)) for kind, fields, answer in channel.history
        ],
        "roles": {role: f"{mask:x}" for role, mask in columns.ROLES.items()},
        "steps": [
            (n, _with_paths({"site": SITES[STEPS[n].site]}, relative)["site"], *STEPS[n][1:]) for n in sorted(steps)
        ],
        "fits": sorted(found.items()),
        "lineages": list(lineages.items()),
    }


def _numbering(answer: Any) -> dict[str, Any] | None:
    """The numbers that the parent gave to a source."""
    if not answer or "source" not in answer:
        return None
    dues = [L.top(rule["due"]) for rule in answer["rules"] if rule["due"] is not None]
    return {**{name: answer[name] for name in ("source", "clock", "first_row")}, "tags": [d & ticks.TAG for d in dues]}


class EarlierRun:
    def __init__(self, description: dict[str, Any]) -> None:
        self.columns: dict[int, int] = {}
        self.sources: dict[int, int] = {}
        self.rows: list[tuple[int, int, int]] = []  # the first old number, the count, and the first new number
        self.clocks: dict[int, int] = {}
        self.tags = np.arange(ticks.TAG + 1)
        self.steps: dict[int, int] = {}
        self.fits: dict[int, int] = {}
        self.lineages = dict(description["lineages"])
        self.done: dict[tuple[int, Any], Any] = {}  # keeps shared lanes shared
        self._register_sources(description["history"])
        for role, mask in description["roles"].items():
            columns.ROLES[role] |= _renumbered(mask, self.columns)
        for number, site, *what in description["steps"]:
            SITES[len(SITES) + 1] = Site(_absolute(site[0]), *site[1:])
            self.steps[number] = lineage.step(len(SITES), *what)
            for earlier in list(self.steps.values())[:-1]:
                lineage.through(lineage.changed(0, steps=1 << earlier), self.steps[number])
        for number, fit in description["fits"]:  # a fit only ever reads earlier ones
            FITS.append(self._fit(fit))
            self.fits[number] = len(FITS) - 1

    def _register_sources(self, history: list[Any]) -> None:
        load: dict[str, Any] = {}
        for kind, fields, old in history:
            if kind == "load":
                load = _with_paths(fields, _absolute)
            elif kind == "times":
                self._register(load, fields, old)
            elif kind == "ordered":
                column = columns.OWNERS.index(self.sources[fields["source"]])
                columns.note_order(lineage.changed(0, columns=1 << column))
            else:
                channel.send(kind, **{**fields, "source": self.sources[fields["source"]]})

    def _register(self, load: dict[str, Any], times: dict[str, Any], old: dict[str, Any]) -> None:
        first, width = len(columns.OWNERS), len(load["columns"])
        channel.ask("load", **load)
        new = _numbering(channel.ask("times", **{**times, "first_column": first}))
        assert new is not None
        columns.OWNERS += [new["source"]] * width
        columns.LENGTHS[new["source"]] = load["length"]
        self.columns.update({times["first_column"] + offset: first + offset for offset in range(width)})
        self.sources[old["source"]], self.clocks[old["clock"]] = new["source"], new["clock"]
        self.rows.append((old["first_row"], load["length"], new["first_row"]))
        self.tags[old["tags"]] = new["tags"]

    def mark(self, mark: int) -> int:
        steps, read, fresh, behind, direct = self.lineages[mark]
        masks = _renumbered(steps, self.steps), _renumbered(read, self.columns), _renumbered(fresh, self.columns)
        return lineage.mark_of(lineage.Lineage(*masks, frozenset(self.fits[fit] for fit in behind), direct=direct))

    def time(self, old: Any) -> Any:
        """Dates stay as they are. Row numbers move to their clock's new place."""
        new = old
        for before, after in self.clocks.items():
            if before != after and min(before, after) >= 0:
                shift = int(ticks.of_row_order(after, 1)[0] - ticks.of_row_order(before, 1)[0])
                new = new + shift * ((ticks.clock_of(np.asarray(old)) == before) & (old > L.LEVEL))
        return new

    def identity(self, old: Any) -> Any:
        new = old
        for first, count, moved_to in self.rows:
            if first != moved_to:
                new = np.where((old >= first) & (old < first + count), old + (moved_to - first) * (old >= 0), new)
        return new

    def due(self, old: Any) -> Any:
        return np.where(old == NEVER, NEVER, old & ~ticks.TAG | self.tags[old & ticks.TAG])

    def meaning(self, old: Any) -> Any:
        return np.where((old > L.LEVEL) & (old < L.SIGNAL), -self.time(-old), old)

    def lanes(self, old: Sequence[Any]) -> L.Lanes:
        changes = (self.time, self.identity, self.time, self.time, self.due, self.meaning)
        return (*map(self._changed, old, changes), L.map_marks(old[L.MARK], self.mark))

    def _changed(self, lane: Any, change: Callable[[Any], Any]) -> Any:
        if type(lane) is int:
            return int(change(np.int64(lane)))
        if (id(lane), change) not in self.done:
            self.done[id(lane), change] = np.array(change(lane)), lane
        return self.done[id(lane), change][0]

    def _reading(self, reading: dict[str, Any]) -> dict[str, Any]:
        changes = {"event": self.time, "known": self.time, "due": self.due}
        new = {**reading, **{name: self._changed(reading[name], change) for name, change in changes.items()}}
        if reading.get("lead"):
            new["lead"] = [*map(self._changed, reading["lead"], (self.time, self.time, self.time, self.due))]
        return {**new, "mark": self.mark(reading["mark"])}

    def _fit(self, fit: dict[str, Any]) -> dict[str, Any]:
        rows = fit["rows"]
        identities = np.arange(rows["first"], rows["last"] + 1)
        if rows["bitmap"] is not None:
            identities = identities[np.unpackbits(rows["bitmap"], count=len(identities)).astype(bool)]
        new = {
            **fit,
            "step": self.steps[fit["step"]],
            "callers": [self.steps[step] for step in fit.get("callers", ())],
            "rows": fits.row_set(self.identity(identities)),
            **{name: self._changed(fit[name], self.time) for name in ("first_row", "last_row")},
            **{side: [*map(self._reading, fit[side])] for side in ("features", "labels")},
        }
        if "label_rows" in fit:
            new["label_rows"] = [*map(self._changed, fit["label_rows"], (self.time, self.time, self.due))]
        return new


def _renumbered(mask: str, numbers: dict[int, int]) -> int:
    return sum(1 << numbers[bit] for bit in lineage.bits(int(mask, 16)))
