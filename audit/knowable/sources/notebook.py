"""The .ipynb format, versions 2 to 4: its code, and where that code lies in the raw JSON."""

import json
import re
from typing import Any

_JSON_PIECE = re.compile(r'"(?:[^"\\]++|\\.)*+"(\s*:)?|[\[\]{}]')


class NotPython(Exception):
    """The notebook is in another language, which is the message."""


def code_cells(data: bytes) -> list[tuple[int, str]]:
    """Each code cell's number, counting every cell from 1, and its text. Raises ValueError."""
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not a notebook: invalid JSON ({error})") from None
    try:
        if not (language := _language(document)).lower().startswith(("python", "ipython", "pyspark")):
            raise NotPython(language)
        sheets = [document] if "cells" in document else document["worksheets"]
        cells = [cell for sheet in sheets for cell in sheet["cells"]]
        return [(number, _text(cell)) for number, cell in enumerate(cells, 1) if cell["cell_type"] == "code"]
    except (AttributeError, KeyError, TypeError):
        raise ValueError("not a notebook: the JSON has no valid list of cells") from None


def _language(document: Any) -> str:
    metadata = document.get("metadata") or {}
    named = (metadata.get("language_info") or {}).get("name") or (metadata.get("kernelspec") or {}).get("language")
    return str(named or "python")


def _text(cell: Any) -> str:
    lines = cell.get("source", cell.get("input")) or ""
    # Version 2 stored lines without their ends.
    bare = "input" in cell and isinstance(lines, list) and not any(line.endswith("\n") for line in lines)
    return re.sub("\r\n?", "\n", ("\n" if bare else "").join(lines))


def source_spans(raw: str) -> list[list[tuple[int, int]]]:
    """For each cell in order, the offsets in the raw JSON of the strings that hold its source."""
    cells: list[list[tuple[int, int]]] = []
    keys: list[str] = []  # the key under which each open array or object lies; empty for an array's item
    key = ""
    for piece in _JSON_PIECE.finditer(raw):
        first = raw[piece.start()]
        if piece[1]:
            key = raw[piece.start() + 1 : piece.start(1) - 1]
        elif first in "[{":
            keys.append(key)
            key = ""
            if _is_cell(keys):
                cells.append([])
        elif first in "]}":
            keys.pop()
            key = ""
        elif (key in ("source", "input") and _is_cell(keys)) or (
            keys and keys[-1] in ("source", "input") and _is_cell(keys[:-1])
        ):
            cells[-1].append(piece.span())
    return cells


def _is_cell(keys: list[str]) -> bool:
    return keys in (["", "cells", ""], ["", "worksheets", "", "cells", ""])


def line_in_json(raw: str, spans: list[tuple[int, int]], line: int) -> int:
    """The line of the raw JSON that holds a cell's line."""
    start = seen = 0
    for start, end in spans:
        seen += max(1, json.loads(raw[start:end]).count("\n"))
        if seen >= line:
            break
    return raw.count("\n", 0, start) + 1
