"""What one script of a pipeline leaves for the next, in a cache folder: the shadows of the files that it saved.

A saved file's record is named `SIZE-DIGEST-PLACE-RUN.saved`. It is found by the file's contents, and replaced by the
next one for the same place. `RUN.run` holds the sources and lineages that the records of one run share.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
from typing import Any, Callable, Sequence

from . import claims, renumbering, wire
from . import lanes as L
from .channel import settings
from .snapshots import Snapshot, is_plain

VERSION = 1
FOLDER = ".knowable_cache"
_RUN = os.urandom(8).hex()
_marks: set[int] = set()  # those that this run's records use
_runs: dict[str, renumbering.EarlierRun] = {}


def digest_of(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while chunk := file.read(2**20):
            digest.update(chunk)
    return digest.hexdigest()


def _path(name: str = "") -> str:
    return os.path.join(settings["root"], FOLDER, name)


def _names() -> list[str]:
    return os.listdir(_path()) if os.access(_path(), os.R_OK) else []


def _run_of(name: str) -> str:
    return name.rpartition("-")[2].partition(".")[0]


def _store(name: str, contents: dict[str, Any]) -> None:
    if not os.path.isdir(_path()):
        os.makedirs(_path(), exist_ok=True)
        with open(_path(".gitignore"), "w") as ignore:
            ignore.write("*\n")
    with open(_path(f"{_RUN}.draft"), "wb") as file:
        file.write(wire.encode({"version": VERSION, **contents}))
    os.replace(file.name, _path(name))


def _load(name: str) -> Any:
    with open(_path(name), "rb") as file:
        contents = wire.receive(file)
    if not contents or contents["version"] != VERSION:
        raise ValueError("its record is damaged, or from another version")
    return contents


def _remove(name: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.remove(_path(name))


def write(place: str, size: str, digest: str, held: list[Snapshot | None], checksums: Sequence[Any] = ()) -> None:
    """Replace the record of a place. With nothing held, only forget it."""
    place = hashlib.sha256(os.fsencode(renumbering.relative(place))).hexdigest()[:16]
    for name in _names():
        if f"-{place}-" in name:
            _remove(name)
    if held:
        flat: dict[int, Any] = {}
        contents: dict[str, Any] = {"held": [_packed(each, flat) for each in held], "checksums": checksums}
        contents["is_plain"] = all(map(is_plain, filter(None, held)))
        _store(f"{size}-{digest}-{place}-{_RUN}.saved", contents)


def finish() -> None:
    if _marks:
        _store(f"{_RUN}.run", {"ledger": settings["ledger"], **renumbering.describe(_marks)})
        names = _names()
        used = {_run_of(name) for name in names if name.endswith(".saved")}
        for name in names:
            if name.endswith(".run") and _run_of(name) not in used:
                _remove(name)


def _packed(snapshot: Snapshot | None, flat: dict[int, Any]) -> Any:
    if snapshot is None:
        return None
    for lanes in snapshot.lanes:
        _marks.update(L.marks_in(lanes[L.MARK]))
    packed = [
        [lane if type(lane) is int else [lane.shape, flat.setdefault(id(lane), lane.ravel())] for lane in lanes]
        for lanes in snapshot.lanes
    ]
    return [snapshot.kind, snapshot.shape, packed, snapshot.names, [_packed(item, flat) for item in snapshot.items]]


def _unpacked(packed: Any, run: renumbering.EarlierRun, shaped: dict[int, Any]) -> Snapshot | None:
    if packed is None:
        return None
    kind, shape, many, names, items = packed
    lanes = [
        run.lanes([x if type(x) is int else shaped.setdefault(id(x[1]), x[1].reshape(x[0])) for x in each])
        for each in many
    ]
    return Snapshot(kind, tuple(shape), lanes, names, [_unpacked(item, run, shaped) for item in items])


def find(site: int, size: str, digest: Callable[[], str]) -> tuple[list[Snapshot | None], list[Any]]:
    """What an earlier run recorded of these contents, and its checksums. Only a file of a known size is hashed."""
    names = [name for name in _names() if name.startswith(f"{size}-")]
    names = [name for name in names if name.startswith(f"{size}-{digest()}-")]
    if not names:
        return [], []
    name = max(names, key=lambda each: os.path.getmtime(_path(each)))
    contents = {}
    try:
        contents = _load(name)
        run = _earlier_run(_run_of(name))
        shaped: dict[int, Any] = {}
        return [_unpacked(each, run, shaped) for each in contents["held"]], contents["checksums"]
    except (OSError, ValueError, LookupError, TypeError) as error:
        if not contents.get("is_plain"):
            problem = error if type(error) is ValueError else "its record is damaged"
            claims.gap(site, f"An earlier script saved this data, but {problem}. Trace that script again.")
        return [], []


def _earlier_run(run: str) -> renumbering.EarlierRun:
    if run not in _runs:
        description = _load(f"{run}.run")
        if description["ledger"] != settings["ledger"]:
            raise ValueError("the ledger has changed since")
        _runs[run] = renumbering.EarlierRun(description)
    return _runs[run]
