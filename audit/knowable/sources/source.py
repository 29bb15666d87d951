"""One script or notebook."""

import ast
import os
import re
import stat
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

from knowable.findings import Skipped
from knowable.flows import Place
from knowable.sources.parsing import parse, reason_for

MEGABYTE = 1_000_000
MAX_CODE_BYTES = 1 * MEGABYTE  # without comments and strings; Python's parser needs up to 700 times as much memory
MAX_SCRIPT_BYTES = 50 * MEGABYTE
MAX_NOTEBOOK_BYTES = 250 * MEGABYTE


class Cell(NamedTuple):
    number: int | None  # None for a script, which is one cell
    text: str  # as the user wrote it, with "\n" ending each line
    tree: ast.Module
    code: str  # the Python 3 that `tree` was read from: `text`, unless that has magics or is Python 2


class Source:
    """Reading and parsing wait until they are needed. Neither raises: what goes wrong is listed in `skipped`."""

    def __init__(self, file: Path, path: str, refusal: str | None = None) -> None:
        self.file = file  # absolute
        self.path = path  # as shown
        self.is_notebook = file.suffix.lower() == ".ipynb"
        self._refusal = refusal
        self._skipped: list[Skipped] = []

    def __repr__(self) -> str:
        return f"Source({self.path!r})"

    @cached_property
    def texts(self) -> dict[int | None, str]:
        """The text of each code cell, including any that cannot be parsed."""
        try:
            return self._read() if self._refusal is None else {}
        except OSError as error:
            self._refusal = f"cannot be read: {error.strerror}"
        except (SyntaxError, LookupError, UnicodeError) as error:
            self._refusal = f"cannot be decoded ({error}): save it as UTF-8 or add a coding line"
        except ValueError as error:
            self._refusal = str(error)
        return {}

    @cached_property
    def text(self) -> str:
        """All of the code, for searching."""
        return "\n".join(self.texts.values())

    @cached_property
    def cells(self) -> tuple[Cell, ...]:
        cells = (self._cell(number, text) if number else self._script(text) for number, text in self.texts.items())
        return tuple(cell for cell in cells if cell)

    @property
    def skipped(self) -> tuple[Skipped, ...]:
        return (Skipped(self.path, self._refusal),) if self.unreadable and self._refusal else tuple(self._skipped)

    @property
    def unreadable(self) -> bool:
        """Whether the whole file failed, and not just a cell of it."""
        return not self.cells and self._refusal is not None

    def line(self, place: Place) -> str:
        """The text of the place's first line; empty if there is no such line."""
        lines = self._lines.get(place.cell, [])
        return lines[place.line - 1] if 0 < place.line <= len(lines) else ""

    def raw_line(self, place: Place) -> int:
        """The place's line in the file itself, which for a notebook is JSON."""
        if place.cell is None:
            return place.line
        from knowable.sources.notebook import line_in_json

        if place.cell not in self.texts:
            return 1
        raw, spans = self._layout
        return line_in_json(raw, spans[place.cell - 1], place.line) if place.cell <= len(spans) else 1

    def skip(self, reason: str, cell: int | None = None) -> None:
        """Record that an analysis had to leave some of the code out."""
        if (entry := Skipped(self.path, reason, cell)) not in self._skipped:
            self._skipped.append(entry)

    def forget_trees(self) -> None:
        """Free the trees, which take thirty times the memory of the text."""
        if self.__dict__.pop("cells", None):
            self._skipped.clear()

    @cached_property
    def _lines(self) -> dict[int | None, list[str]]:
        return {number: text.split("\n") for number, text in self.texts.items()}

    @cached_property
    def _layout(self) -> tuple[str, list[list[tuple[int, int]]]]:
        from knowable.sources.notebook import source_spans

        raw = self.file.read_text("utf-8-sig", "replace")
        return raw, source_spans(raw)

    def _read(self) -> dict[int | None, str]:
        status = self.file.stat()
        if not stat.S_ISREG(status.st_mode):
            raise ValueError("not a regular file" if os.access(self.file, os.R_OK) else "permission denied")
        _within_limit(status.st_size, MAX_NOTEBOOK_BYTES if self.is_notebook else MAX_SCRIPT_BYTES, "the file")
        data = self.file.read_bytes()
        texts: dict[int | None, str] = self._notebook_texts(data) if self.is_notebook else {None: decode_source(data)}
        if sum(map(len, texts.values())) > MAX_CODE_BYTES:
            from knowable.sources.lines import size_of_code

            _within_limit(sum(map(size_of_code, texts.values())), MAX_CODE_BYTES, "its code")
        return texts

    def _notebook_texts(self, data: bytes) -> dict[int | None, str]:
        from knowable.sources.notebook import NotPython, code_cells

        try:
            return dict(code_cells(data)) if data.strip() else {}
        except NotPython as language:
            self._skipped.append(Skipped(self.path, f"the notebook's language is {language}, not Python"))
            return {}

    def _cell(self, number: int, text: str) -> Cell | None:
        from knowable.sources.magics import is_foreign

        try:
            return None if is_foreign(text) else Cell(number, text, *parse(text, cell=True))
        except SyntaxError as error:
            self._skipped.append(Skipped(self.path, reason_for(error, text), number))
            return None

    def _script(self, text: str) -> Cell | None:
        try:
            return Cell(None, text, *parse(text))
        except SyntaxError as error:
            pieces = re.split(r"(?m)^(?=# ?(?:In ?\[[\d ]*\]|%%))", text)
            if len(pieces) > 1:
                return self._exported_notebook(text, pieces)
            self._refusal = reason_for(error, text)
            return None

    def _exported_notebook(self, text: str, pieces: list[str]) -> Cell:
        """A script that marks its cells loses only the broken ones."""
        from knowable.sources.magics import is_foreign

        body: list[ast.stmt] = []
        codes = []
        lines_before = 0
        for piece in pieces:
            code = "\n" * piece.count("\n")
            try:
                if not is_foreign(piece):
                    tree, code = parse(piece, cell=True)
                    body += ast.increment_lineno(tree, lines_before).body
            except SyntaxError as error:
                reason = f"one cell was left out: {reason_for(error, piece, lines_before)}"
                self._skipped.append(Skipped(self.path, reason))
            codes.append(code)
            lines_before += piece.count("\n")
        return Cell(None, text, ast.Module(body, []), "".join(codes))


def _within_limit(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise ValueError(f"{what} is {size / MEGABYTE:,.1f} MB, over the limit of {limit // MEGABYTE} MB")


def shown_path(file: Path, base: Path) -> str:
    return file.as_posix().removeprefix(base.as_posix().rstrip("/") + "/")


def read_source(path: str | os.PathLike[str]) -> Source:
    file = Path(os.path.abspath(path))
    return Source(file, shown_path(file, Path.cwd()))


def raw_line(place: Place, root: Path | None = None) -> int:
    """The place's line in its file, which for a notebook is JSON."""
    return read_source(Path(root or "", place.path)).raw_line(place)
