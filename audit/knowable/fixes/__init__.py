"""Mechanical repairs. A fixer changes nothing unless the code shows that its edit is the right one."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

import libcst as cst
from libcst.metadata import MetadataWrapper

from knowable.errors import KnowableError
from knowable.files import write_atomically
from knowable.findings import Finding
from knowable.fixes.direction import backward_join, forward_fill, trailing_window
from knowable.fixes.documents import Document, open_document
from knowable.fixes.fitting import fit_on_training_rows
from knowable.fixes.positions import lagged_position
from knowable.fixes.splits import time_ordered_split
from knowable.fixes.syntax import Site, Span
from knowable.flows import Place

FIXERS: dict[str, Callable[[Site], cst.Module | None]] = {
    "backfill": forward_fill,
    "centred-window": trailing_window,
    "fit-on-future": fit_on_training_rows,
    "fit-on-held-out": fit_on_training_rows,
    "forward-join": backward_join,
    "same-bar-signal": lagged_position,
    "shuffled-time-split": time_ordered_split,
    "train-on-future": time_ordered_split,
}


class Repair(NamedTuple):
    """One file, with every fix that applies to it."""

    path: str
    fixed: tuple[Finding, ...]
    file: Path
    document: Document
    edited: cst.Module

    @property
    def before(self) -> bytes:
        return self.document.content(self.document.module)

    @property
    def after(self) -> bytes:
        return self.document.content(self.edited)

    def diff(self) -> str:
        return self.document.diff(self.edited, self.path)

    def write(self) -> None:
        if self.file.read_bytes() != self.before:
            raise KnowableError(f"{self.path} changed while it was being fixed, and was left as it is")
        write_atomically(self.file, self.after)


def repairs(findings: Iterable[Finding], root: Path = Path()) -> list[Repair]:
    """What can be repaired. Nothing is written until `Repair.write` is called."""
    by_path = defaultdict(list)
    for finding in findings:
        if finding.rule in FIXERS:
            by_path[finding.place.path].append(finding)
    return [repair for path, found in by_path.items() if (repair := _repair(path, root / path, found))]


def _repair(path: str, file: Path, findings: list[Finding]) -> Repair | None:
    document = open_document(file.read_bytes(), path)
    if document is None:
        return None
    module = document.module
    fixed: list[Finding] = []
    # From the end of the file, so that an edit leaves the columns of the remaining findings as they were.
    for finding in sorted(findings, key=lambda finding: _end(finding.place), reverse=True):
        places = [place for place in (finding.place, *finding.related) if place.path == path]
        first, *others = _spans(document, module, places)
        if first is None:
            continue
        edited = FIXERS[finding.rule](Site(MetadataWrapper(module), [first, *filter(None, others)]))
        if edited is not None and edited.code != module.code:
            module = edited
            fixed.insert(0, finding)
    return Repair(path, tuple(fixed), file, document, module) if fixed else None


def _end(place: Place) -> tuple[int, int, int]:
    return place.cell or 0, place.end_line or place.line, place.end_column or 0


def _spans(document: Document, module: cst.Module, places: list[Place]) -> list[Span | None]:
    """Where places of the original are after the edits so far, or None if an edit removed them."""
    old, new = (["", *each.code.split("\n")] for each in (document.module, module))
    moved: dict[int, int] = {}
    for _, start, stop, new_start, new_stop in SequenceMatcher(None, old, new).get_opcodes():
        if new_stop - new_start >= stop - start:
            moved.update(zip(range(start, stop), range(new_start, new_stop), strict=False))

    def span(place: Place) -> Span | None:
        first, last = (document.line_of(place.cell, line) for line in (place.line, place.end_line or place.line))
        if first not in moved or last not in moved:
            return None
        column = place.end_column and len(old[last].encode()[: place.end_column].decode(errors="ignore"))
        return Span(moved[first], moved[last], column)

    return [span(place) for place in places]
