"""A script or a notebook as one libcst module, and the way back to the file's own bytes."""

import difflib
import json
import re
from typing import Protocol

import libcst as cst

from knowable.sources.notebook import code_cells, source_spans

# Stand-ins that let a whole notebook parse as one module. Both are plain expression statements.
CELL_START = "__knowable_cell__\n"
HIDDEN = re.compile(r"__knowable_(\d+)__(?:; )?")

TIMED_LINE = re.compile(r"(?m)^([ \t]*)(%time[ \t]+)(?=\w)")
MAGIC_LINE = re.compile(r"(?m)^([ \t]*)((?:[\w, ]+=[ \t]*)?[%!?][^\r\n]*|[\w.]+\?+[ \t]*$)")
FOREIGN_CELL = re.compile(r"\s*%%(?!(time|timeit|capture|prun)\b)")
LINE = re.compile(r"[^\n]*\n|[^\n]+")


class Document(Protocol):
    module: cst.Module

    def line_of(self, cell: int | None, line: int) -> int:
        """A line of the file, or of one of its cells, as a line of the module."""

    def content(self, edited: cst.Module) -> bytes: ...

    def diff(self, edited: cst.Module, path: str) -> str: ...


def open_document(content: bytes, path: str) -> Document | None:
    """None if the file cannot be written back exactly as it is, and so must not be edited."""
    try:
        document: Document = Notebook(content) if path.lower().endswith(".ipynb") else Script(content)
    except (cst.ParserSyntaxError, SyntaxError, ValueError, RecursionError):
        return None
    return document if document.content(document.module) == content else None


def unified_diff(before: str, after: str, label: str) -> str:
    lines = difflib.unified_diff(LINE.findall(before), LINE.findall(after), f"a/{label}", f"b/{label}")
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


class Script:
    def __init__(self, content: bytes) -> None:
        self.module = cst.parse_module(content)

    def line_of(self, cell: int | None, line: int) -> int:
        return line

    def content(self, edited: cst.Module) -> bytes:
        return edited.bytes

    def diff(self, edited: cst.Module, path: str) -> str:
        return unified_diff(self.module.code, edited.code, path)


class Notebook:
    """Only the source of an edited cell is rewritten, so outputs and metadata keep their bytes."""

    def __init__(self, content: bytes) -> None:
        self._raw = content.decode()
        self._spans = source_spans(self._raw)
        self._texts = dict(code_cells(content))
        self._hidden: list[str] = []
        self._first_lines: dict[int, int] = {}
        code = ""
        for number, text in self._texts.items():
            code += CELL_START
            self._first_lines[number] = code.count("\n")
            code += f"{self._as_python(text)}\n"
        self.module = cst.parse_module(code)

    def line_of(self, cell: int | None, line: int) -> int:
        return self._first_lines.get(cell or 0, 0) + line

    def content(self, edited: cst.Module) -> bytes:
        raw = self._raw
        for number, text in reversed(self._edited_cells(edited).items()):
            raw = _with_source(raw, self._spans[number - 1], text)
        return raw.encode()

    def diff(self, edited: cst.Module, path: str) -> str:
        cells = self._edited_cells(edited).items()
        return "".join(unified_diff(f"{self._texts[n]}\n", f"{text}\n", f"{path}:cell {n}") for n, text in cells)

    def _edited_cells(self, edited: cst.Module) -> dict[int, str]:
        chunks = edited.code.split(CELL_START)[1:]
        texts = (HIDDEN.sub(lambda found: self._hidden[int(found[1])], chunk).removesuffix("\n") for chunk in chunks)
        return {number: new for (number, old), new in zip(self._texts.items(), texts, strict=True) if new != old}

    def _as_python(self, text: str) -> str:
        if not FOREIGN_CELL.match(text):
            if _parses(text):
                return text
            masked = TIMED_LINE.sub(lambda line: f"{line[1]}{self._hide(line[2])}; ", text)
            masked = MAGIC_LINE.sub(lambda line: line[1] + self._hide(line[2]), masked)
            if _parses(masked):
                return masked
        return self._hide(text)

    def _hide(self, text: str) -> str:
        self._hidden.append(text)
        return f"__knowable_{len(self._hidden) - 1}__"


def _parses(text: str) -> bool:
    try:
        cst.parse_module(f"{CELL_START}{text}\n")
    except cst.ParserSyntaxError:
        return False
    return True


def _with_source(raw: str, spans: list[tuple[int, int]], text: str) -> str:
    """Puts a cell's new source in place of its JSON strings, in their layout. Unchanged lines keep their escapes."""
    start, stop = spans[0][0], spans[-1][1]
    opening = raw[:start].rstrip()
    lines = (LINE.findall(text) or [""]) if opening.endswith("[") else [text]
    known = {json.loads(raw[first:last]): raw[first:last] for first, last in spans}
    strings = (known.get(line) or json.dumps(line, ensure_ascii=raw[start:stop].isascii()) for line in lines)
    return raw[:start] + f",{raw[len(opening) : start]}".join(strings) + raw[stop:]
