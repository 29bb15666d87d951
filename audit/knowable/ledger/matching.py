"""Which ledger entry a load belongs to, and which entries just missed one."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Protocol

from knowable.ledger.names import closest, find_name, fold

if TYPE_CHECKING:
    from knowable.ledger.entry import SourceEntry


class Load(Protocol):
    """A table that a run loaded."""

    @property
    def path(self) -> str | None: ...
    @property
    def query(self) -> str | None: ...
    @property
    def call(self) -> str | None: ...


def specificity(entry: SourceEntry, path: str | None, query: str | None, call: str | None) -> tuple[int, ...] | None:
    """How closely the entry describes the load, or None if it does not."""
    spec = entry.spec
    if not (spec.path or spec.query or spec.call):
        names = [_stem(path or ""), (call or "").rpartition(".")[2]]
        return (0,) if find_name(entry.name, names) or _query_matches(entry.name, query) else None
    checks = []
    if spec.path and path:
        checks.append((spec.path, _path_matches(entry.root, spec.path, path)))
    if spec.query and (query or not checks):
        checks.append((spec.query, _query_matches(spec.query, query)))
    if spec.call:
        checks.append(
            (spec.call, call is not None and any(fnmatchcase(call, p) for p in (spec.call, f"*.{spec.call}")))
        )
    if not checks or not all(matches for _, matches in checks):
        return None
    patterns = "".join(pattern for pattern, _ in checks)
    return len(checks), "*" not in patterns, len(patterns.replace("*", ""))


def near_miss(entry: SourceEntry, strays: Sequence[Load], nothing_matched: bool) -> str | None:
    """Why an entry that matched no load seems meant for one of the loads that matched no entry."""
    spec, where = entry.spec, f"`sources.{entry.name}`"
    paths = [load.path for load in strays if load.path]
    if spec.path and paths:
        alike = [path for path in paths if fnmatchcase(fold(_stem(path)), fold(_stem(spec.path)))]
        if any(char.isalnum() for char in _stem(spec.path)) and alike:
            return _missed(where, "path", spec.path, relative_path(alike[0], entry.root))
        if not entry.files() and "://" not in spec.path:
            shown = [relative_path(path, entry.root) for path in paths]
            return _missed(where, "path", spec.path, closest(spec.path, shown, 0) or shown[0])
    cutoff = 0 if nothing_matched else 0.7
    if spec.query:
        for query in (load.query for load in strays if load.query):
            words = re.findall(r"\w+", query)
            if all(closest(word, words, cutoff) for word in re.findall(r"\w+", spec.query)):
                return _missed(where, "query", spec.query, " ".join(query.split()))
    if spec.call:
        calls = {load.call.rpartition(".")[2]: load.call for load in strays if load.call}
        if meant := closest(spec.call.rpartition(".")[2], calls, cutoff):
            return _missed(where, "call", spec.call, calls[meant])
    if strays and not (spec.path or spec.query or spec.call):
        return f"{where} matches nothing that the script loaded. Give it a `path`, a `query` or a `call`."
    return None


def relative_path(path: str, root: Path) -> str:
    """A path as a ledger in `root` would write it."""
    return path if "://" in path else PurePath(os.path.relpath(os.path.realpath(path), root.resolve())).as_posix()


def full_pattern(root: Path, pattern: str) -> str:
    return os.path.join(root, os.path.expanduser(pattern.replace("\\", "/")))


def _missed(where: str, key: str, pattern: str, loaded: str) -> str:
    return (
        f'{where} has {key} = "{pattern}", which matches nothing that the script loaded. It loaded "{loaded}", '
        f"which no entry matches. Correct the {key}, or give that table an entry of its own."
    )


def _stem(path: str) -> str:
    return PurePath(path.replace("\\", "/")).name.partition(".")[0]


def _query_matches(pattern: str, query: str | None) -> bool:
    words = ".*".join(re.escape(part) for part in fold(pattern).rstrip(";").split("*"))
    return query is not None and re.search(rf"(?<!\w){words}(?!\w)", fold(query)) is not None


def _path_matches(root: Path, pattern: str, path: str) -> bool:
    if "://" in pattern or "://" in path:
        return path == pattern or fnmatchcase(path, pattern)
    return any(
        _parts_match(PurePath(resolve(full_pattern(root, pattern))).parts, PurePath(resolve(path)).parts)
        for resolve in (os.path.abspath, os.path.realpath)
    )


def _parts_match(pattern: tuple[str, ...], parts: tuple[str, ...]) -> bool:
    """A pattern that names a folder matches everything in it, as a partitioned data set needs."""
    if not pattern or not parts:
        return not pattern
    if pattern[0] == "**":
        return any(_parts_match(pattern[1:], parts[skip:]) for skip in range(len(parts)))
    return (parts[0] == pattern[0] or fnmatchcase(parts[0], pattern[0])) and _parts_match(pattern[1:], parts[1:])
