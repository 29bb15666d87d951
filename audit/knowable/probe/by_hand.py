"""Ways out of the script and back that the probe cannot follow. Each leaves a gap, so that none hides a leak."""

from __future__ import annotations

import os
import re
from typing import Any

from . import claims, columns, shadows
from . import lanes as L
from .calls import Call

_WRITERS = {"write", "writelines", "writerow", "writerows", "tofile"}
_STATEMENTS = {"execute", "executemany"}
_LAUNCHERS = {"run", "call", "check_call", "check_output", "Popen", "system", "popen"}
_RUNS_PYTHON = re.compile(r"python|\.py\b|\.ipynb\b")
_WATCHED = {"open", "print", "dump", *_WRITERS, *_STATEMENTS, *_LAUNCHERS}

opened: dict[str, int] = {}  # the site where each file was opened for reading, until a followed load reads it
selected: dict[str, int] = {}  # the site of each query that went through a cursor
_written: set[str] = set()
_has_written = {"file": False, "database": False}  # traced values, by hand


def watch(call: Call) -> None:
    if call.name in _WATCHED and not call.users_own and not (call.spec and call.spec.does == "save"):
        try:
            _note(call)
        except Exception as error:
            shadows.fault(call.site, error, None)


def _note(call: Call) -> None:
    first = call.value(0)
    if call.name == "open":
        path, mode = (call.receiver[0], first) if isinstance(call.receiver[0], os.PathLike) else (first, call.value(1))
        if isinstance(path, (str, os.PathLike)):
            if set(str(call.kwargs.get("mode", mode or "r"))) & set("wax"):
                _written.add(os.path.realpath(path))
            elif "b" not in str(call.kwargs.get("mode", mode)):
                opened[os.path.realpath(path)] = call.site
    elif call.name in _LAUNCHERS:
        if call.package in ("subprocess", "os", "posix") and _RUNS_PYTHON.search(str(call.value(0, "args"))):
            claims.gap(call.site, "A script that this one starts is not followed. Trace it first, or import it.")
    elif call.name in _STATEMENTS:
        if str(first).lstrip().lower().startswith(("select", "with")):
            selected[str(first)] = call.site
        elif not _has_written["database"]:
            _has_written["database"] = _is_data(call.arguments)
    elif _written and not _has_written["file"] and (call.name != "print" or "file" in call.kwargs):
        _has_written["file"] = _is_data(call.arguments)


def _is_data(entries: list[Any]) -> bool:
    read = shadows.merge(map(shadows.summary, entries))
    return read is not None and bool(read[L.MARK]) and not columns.only(read[L.MARK], "generated")


def check_load(site: int, path: str | None) -> None:
    """A load that has no record may be reading what the script wrote cell by cell. No path means a query."""
    if _has_written["file"] and path in _written:
        claims.gap(site, "The tracer could not follow what the script wrote to this file. Save it as a table.")
    elif _has_written["database"] and path is None:
        claims.gap(site, "The tracer could not follow the rows that the script inserted. Write them with to_sql.")


def read_back(site: int) -> None:
    claims.gap(site, "The tracer could not follow saved data that is read back by hand. Load it as a table.")
