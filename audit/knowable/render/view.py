"""What a renderer needs besides the result: the files that it points into, and whether to use colour."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

from knowable.findings import Result
from knowable.flows import Place
from knowable.sources import Project
from knowable.sources.source import shown_path


class View:
    def __init__(self, root: Path | None, colour: bool) -> None:
        self._project = Project(root)
        self._colour = colour

    def paint(self, text: str, **style: Any) -> str:
        if not self._colour:
            return text
        import click

        return click.style(text, **style)

    def line(self, place: Place) -> str:
        return self._project.source(place.path).line(place)

    def raw_line(self, place: Place) -> int:
        return max(1, self._project.source(place.path).raw_line(place))

    def columns(self, place: Place) -> tuple[int, int]:
        """The span within its first line, in characters from 0. A place with no end is the rest of that line."""
        line = self.line(place)
        encoded = line.encode(errors="replace")
        start = max(len(encoded[: place.column].decode(errors="ignore")), len(line) - len(line.lstrip()))
        if place.end_column is None or place.end_line not in (None, place.line):
            return start, max(start + 1, len(line.rstrip()))
        return start, max(start + 1, len(encoded[: place.end_column].decode(errors="ignore")))

    def repository_path(self, path: str) -> str:
        """Hosting services want paths from the top of the repository, wherever the command ran."""
        return shown_path(self._project.absolute(path), self._repository)

    def fingerprints(self, result: Result) -> list[str]:
        from knowable.fingerprints import fingerprints

        renamed = {finding.place.path: self.repository_path(finding.place.path) for finding in result.findings}
        return fingerprints(result.findings, self._project, renamed)

    @cached_property
    def _repository(self) -> Path:
        base = self._project.base
        candidates = () if self._project.boundary else (base, *base.parents)
        return next((folder for folder in candidates if os.path.exists(folder / ".git")), base)
