"""The findings that a team has accepted for now, so that only new ones fail."""

import json
import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple, get_type_hints

from knowable.errors import KnowableError
from knowable.files import write_atomically
from knowable.findings import Finding
from knowable.fingerprints import statements
from knowable.sources import Project

VERSION = 1


class Entry(NamedTuple):
    path: str  # relative to the baseline file
    rule: str
    scope: str
    code: str
    occurrence: int


class Baseline:
    def __init__(self, file: Path, project: Project) -> None:
        self.file = file
        self._project = project
        self.entries = _read(file) if file.exists() else set()

    def new(self, findings: Sequence[Finding]) -> list[Finding]:
        pairs = zip(findings, self._entries_for(findings), strict=True)
        return [finding for finding, entry in pairs if entry not in self.entries]

    def accept(self, findings: Sequence[Finding]) -> int:
        """Add the findings, and say how many entries that made."""
        added = set(self._entries_for(findings)) - self.entries
        self.entries |= added
        return len(added)

    def prune(self, findings: Sequence[Finding], analysed: Collection[Path]) -> int:
        """Drop the entries that are fixed or whose file is gone, and say how many. Other files keep theirs."""
        unseen = self.entries - set(self._entries_for(findings))
        files = {entry: self._project.absolute(self.file.parent / entry.path) for entry in unseen}
        stale = {entry for entry, file in files.items() if file in analysed or not file.exists()}
        self.entries -= stale
        return len(stale)

    def save(self) -> None:
        document = {"version": VERSION, "findings": [entry._asdict() for entry in sorted(self.entries)]}
        write_atomically(self.file, f"{json.dumps(document, indent=2)}\n".encode())

    def _entries_for(self, findings: Sequence[Finding]) -> list[Entry]:
        return [
            Entry(self._relative(finding.place.path), finding.rule, *statement)
            for finding, statement in zip(findings, statements(findings, self._project), strict=True)
        ]

    def _relative(self, path: str) -> str:
        return Path(os.path.relpath(self._project.absolute(path), self.file.parent)).as_posix()


def _read(file: Path) -> set[Entry]:
    import msgspec

    stored = msgspec.defstruct("Entry", list(get_type_hints(Entry).items()))
    try:
        document = json.loads(file.read_bytes())
        version = document.get("version") if isinstance(document, dict) else None
        if version != VERSION:
            raise ValueError(f"its version is {version}, and this knowable reads version {VERSION}")
        rows = msgspec.convert(document.get("findings"), list[object])
        return {Entry(*msgspec.structs.astuple(msgspec.convert(row, stored))) for row in rows}
    except OSError as error:
        raise KnowableError(f"cannot read the baseline {file}: {error.strerror}") from None
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise KnowableError(f"{file} is not a valid baseline: {error}") from None
