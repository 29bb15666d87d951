"""The scripts and notebooks under a folder."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from knowable.config import Config

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

SUFFIXES = (".py", ".ipynb")
_NOT_SOURCE = frozenset({"__pycache__", "node_modules", "site-packages", "dist-packages"})
_ENVIRONMENT_MARKERS = frozenset({"pyvenv.cfg", "conda-meta"})

Ignores = list[tuple[Path, "GitIgnoreSpec"]]  # outermost first


class Extent(NamedTuple):
    top: Path
    depth: int | None = None  # how many levels of folders to enter


def walk(extent: Extent, config_in: Callable[[Path], Config], boundary: Path | None = None) -> Iterator[Path]:
    """Files in sorted order, without hidden folders, environments, and what git or the configuration leaves out.

    A folder that cannot be listed is yielded too, so that it is reported and not silently passed.
    """
    top, depth = extent
    # A folder that is asked for by name is read even if git ignores it.
    inherited = [entry for entry in _ignores_above(top, boundary) if not _ignored([entry], top, True)]
    pending = [(top, inherited)]
    while pending:
        folder, ignores = pending.pop()
        try:
            with os.scandir(folder) as scan:
                entries = {entry.name: entry for entry in scan}
        except OSError:
            yield folder
            continue
        if folder != top and not _ENVIRONMENT_MARKERS.isdisjoint(entries):
            continue
        if ".gitignore" in entries:
            ignores = ignores + _ignores_in(folder, ".gitignore")
        config, below = config_in(folder), []
        for name, entry in sorted(entries.items()):
            is_folder = entry.is_dir(follow_symlinks=False)
            if name.startswith(".") or not (name not in _NOT_SOURCE if is_folder else name.lower().endswith(SUFFIXES)):
                continue
            path = folder / name
            if _ignored(ignores, path, is_folder) or config.excludes(path, folder=is_folder):
                continue
            if is_folder:
                below.append((path, ignores))
            else:
                yield path
        if depth is None or len(folder.parts) - len(top.parts) < depth:
            pending += reversed(below)


def _ignores_above(top: Path, boundary: Path | None) -> Ignores:
    ignores: Ignores = []
    for folder in (top, *top.parents):
        if folder != top:
            ignores = _ignores_in(folder, ".gitignore") + ignores
        if os.path.exists(folder / ".git"):
            return _ignores_in(folder, ".git/info/exclude") + ignores
        if folder == boundary:
            return ignores
    return []  # outside a repository, the files above say nothing about this folder


def _ignores_in(folder: Path, name: str) -> Ignores:
    file = folder / name
    if not os.path.isfile(file) or file.is_symlink() or not os.access(file, os.R_OK):
        return []
    lines = [line for line in file.read_text("utf-8-sig", "replace").splitlines() if line and line[0] != "#"]
    if not lines:
        return []
    from pathspec import GitIgnoreSpec

    spec = GitIgnoreSpec([])
    for line in lines:
        with suppress(ValueError):  # git passes over a malformed pattern too
            spec += GitIgnoreSpec.from_lines([line])
    return [(folder, spec)]


def _ignored(ignores: Ignores, path: Path, is_folder: bool) -> bool:
    for folder, spec in reversed(ignores):
        if folder != path:
            verdict = spec.check_file(path.relative_to(folder).as_posix() + "/" * is_folder).include
            if verdict is not None:
                return bool(verdict)
    return False
