"""Data that leaves the script and comes back, in this run or in the next script of a pipeline."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

import numpy as np

from . import by_hand, channel, claims, columns, databases, fits, lineage, records, shadows, snapshots, ticks
from . import lanes as L
from .calls import Call, Handler
from .lanes import BLANK, Lanes
from .shadows import NOT_HANDLED, Entry
from .snapshots import Snapshot, hides_nothing, is_plain

_ENDINGS = {"save": ".npy", "savez": ".npz", "savez_compressed": ".npz"}  # numpy adds these


class Written(NamedTuple):
    snapshots: list[Snapshot | None]  # several where a file holds one pickle after another, or several sheets
    state: tuple[int, int] | None  # the file's size and time when it was complete; None if it was still open


_files: dict[str, Written] = {}
_digests: dict[tuple[str, Any], str] = {}
_buffers = shadows.SideTable()  # what was saved to each file in memory
_read_from = shadows.SideTable()  # how many pickles each open file has given


def handler_for(call: Call) -> Handler | None:
    return _save


def _path_of(target: Any) -> str | None:
    target = getattr(getattr(target, "_handles", None), "handle", target)  # an ExcelWriter
    name = target if isinstance(target, (str, os.PathLike)) else getattr(target, "name", None)
    return os.path.realpath(os.path.expanduser(name)) if isinstance(name, (str, os.PathLike)) else None


def _state(path: str) -> tuple[int, int] | None:
    if not os.path.exists(path):
        return None
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


def _save(call: Call) -> None:
    if call.name.startswith("savez"):
        arrays = {**{f"arr_{n}": entry for n, entry in enumerate(call.positional[1:])}, **call.keywords}
        keep(call, Snapshot("items", (), [], list(arrays), [snapshots.take(entry) for entry in arrays.values()]))
    else:
        save(call, call.data)


def save(call: Call, entry: Entry) -> None:
    """This call has just written the entry's value."""
    snapshot = snapshots.take(entry)
    chosen = call.kwargs.get("columns")
    if snapshot and snapshot.kind == "table" and chosen is not None:
        names = [str(name) for name in chosen]
        lanes = [snapshot.lanes[0], *(snapshots.named(snapshot, name) or BLANK for name in names)]
        levels = snapshot.names[snapshot.shape[1] :]
        snapshot = snapshot._replace(shape=(snapshot.shape[0], len(names)), lanes=lanes, names=names + levels)
    if databases.is_database_call(call):
        databases.save(call, entry[0], snapshot)
        _announce(call, snapshot, str(call.field("target")[0]))
    else:
        keep(call, snapshot)


def keep(call: Call, snapshot: Snapshot | None) -> None:
    target = call.field("target")[0]
    path = _path_of(target)
    if path is None:
        if hasattr(target, "getvalue"):
            _buffers.keep(target, [*(_buffers.find(target) or ()), snapshot])
        return
    stream = not isinstance(target, (str, os.PathLike))
    if not stream and call.package == "numpy" and not path.endswith(_ENDINGS.get(call.name, "")):
        path += _ENDINGS[call.name]
    _announce(call, snapshot, os.path.basename(path))
    earlier = _files.get(path)
    held = [snapshot]
    appends = "a" in str(call.kwargs.get("mode") or getattr(target, "mode", ""))
    if earlier and (appends or (stream and _read_from.find(target) == "written")):
        last = earlier.snapshots[-1]
        joined = last and snapshots.appended(last, snapshot) if "csv" in call.name or "txt" in call.name else None
        held = [joined] if joined else earlier.snapshots + held
    if stream:
        _read_from.keep(target, "written")
    _files[path] = Written(held, None if stream else _state(path))


def _announce(call: Call, snapshot: Snapshot | None, name: str) -> None:
    """Tell the parent which rows were saved, and which of them know more than their own time allows."""
    parts = []
    for leaf in snapshot.leaves() if snapshot else ():
        for part in leaf.parts if leaf.shape else ():
            if type(part[L.ROW]) is int or hides_nothing(part):
                continue
            rows, mark = part[L.ROW], L.whole_mark(part[L.MARK])
            if not lineage.LINEAGES[mark].stakes:  # a profit is a result
                lineage.export(mark)
                ahead = (L.later(part[L.EVENT], part[L.KNOWN]) > rows | ticks.TAG) & (rows != ticks.NEVER)
                identities = fits.row_set(part[L.IDENTITY])
                parts.append({"mark": mark, "count": rows.size, "ahead": int(ahead.sum()), "rows": identities})
    if parts:
        channel.send("saved", site=lineage.SITES[call.site], name=name, parts=parts)


def _digest(path: str) -> str:
    key = path, _state(path)
    if key not in _digests:
        _digests[key] = records.digest_of(path)
    return _digests[key]


def _current() -> dict[str, Written]:
    """The files of this run that nothing has changed or removed since."""
    return {path: file for path, file in _files.items() if os.path.isfile(path) and file.state in (None, _state(path))}


def _held_by(site: int, path: str) -> list[Snapshot | None]:
    state, written = _state(path), _files.get(path)
    by_hand.opened.pop(path, None)
    if written and written.state in (None, state):
        return written.snapshots
    if state is None or not os.path.isfile(path):
        return []
    for other, file in _files.items():
        was_moved = file.state == state and not os.path.exists(other)
        if was_moved or (other != path and file.state and file.state[0] == state[0] and _is_copy(path, other)):
            return file.snapshots
    if written and not all(map(is_plain, filter(None, written.snapshots))):
        claims.gap(site, f"{os.path.basename(path)} was changed out of the tracer's sight after the script saved it.")
    by_hand.check_load(site, path)
    return records.find(site, f"{state[0]}", lambda: _digest(path))[0]


def _is_copy(path: str, other: str) -> bool:
    return _files[other].state == _state(other) and _digest(path) == _digest(other)


def restore(call: Call, value: Any) -> Any:
    """If this load read back what was saved earlier, give the value that shadow and return the one for its place."""
    if databases.is_database_call(call):
        snapshot = databases.find(call, value)
        origin = {"path": None, "query": databases.query_of(call)}
        by_hand.check_load(call.site, None)
    else:
        target = call.field("target")[0]
        origin = {"path": _path_of(target), "query": None}
        held = _held_by(call.site, origin["path"]) if origin["path"] else _buffers.find(target) or []
        snapshot = _choose(call, target, held)
    if snapshot is None:
        return NOT_HANDLED
    is_declared = (channel.ask("is_declared", **origin) or {}).get("answer")
    read = snapshot.summary()
    if is_plain(snapshot) and (is_declared or columns.only(read[L.MARK], "generated") or not _fits(snapshot, value)):
        return NOT_HANDLED  # it is better known as a source: the ledger speaks of it, or the script made it up
    if is_declared:
        snapshot = _with_declared_arrivals(call, value, snapshot)
    lost = shadows.unknown(call.site, f"which of the saved cells {call.name}() read", [(None, read)]) or BLANK
    return snapshots.lay(snapshot, value, lost, _rows_asked_for(call))


def _choose(call: Call, target: Any, held: list[Snapshot | None]) -> Snapshot | None:
    if len(held) < 2:
        return held[0] if held else None
    if call.name == "load" and hasattr(target, "read"):
        position = _read_from.find(target)
        position = position if type(position) is int else 0
        _read_from.keep(target, position + 1)
        return held[position] if position < len(held) else None
    present = [each for each in held if each]
    if all(map(is_plain, present)):
        return None
    lanes = shadows.unknown(
        call.site, f"which part of the file {call.name}() read", [(None, s.summary()) for s in present]
    )
    return Snapshot("cells", (), [lanes or BLANK], [], [])


def _fits(snapshot: Snapshot, value: Any) -> bool:
    return snapshot.kind == "items" or snapshot.shape[:1] == shadows.shape_of(value)[:1]


def _rows_asked_for(call: Call) -> slice | None:
    count = next(filter(None, map(call.kwargs.get, ("nrows", "n_rows", "max_rows"))), None)
    return slice(count) if count and not {"skiprows", "skip_rows"} & set(call.kwargs) else None


def _with_declared_arrivals(call: Call, value: Any, snapshot: Snapshot) -> Snapshot:
    """A file that the ledger names keeps its history, and its cells also arrive when the ledger says."""
    from .sources import adopt

    adopt(call.site, value, call, loaded=True)
    table, fresh = snapshots.as_table(snapshot), snapshots.take((value, None))
    if table is None or fresh is None or fresh.kind != "table" or fresh.shape[0] != table.shape[0]:
        return snapshot
    lanes = list(table.lanes)
    for number, name in enumerate(table.names[: table.shape[1]], 1):
        declared = snapshots.named(fresh, name)
        if declared and not hides_nothing(declared):
            lanes[number] = L.combine(
                L.edit(lanes[number], known=_beyond_own_row(lanes[number])), L.influence(declared)
            )
    return table._replace(lanes=lanes)


def _beyond_own_row(lanes: Lanes) -> Any:
    beyond = lanes[L.KNOWN] > lanes[L.ROW] | ticks.TAG
    return np.where(beyond, lanes[L.KNOWN], ticks.NEVER) if np.ndim(beyond) else lanes[L.KNOWN]


def finish() -> None:
    """Leave records for the next script. A folder that cannot be written is no reason to fail this one."""
    try:
        for path, site in by_hand.opened.items():
            if path in _files and not all(map(is_plain, filter(None, _files[path].snapshots))):
                by_hand.read_back(site)
        for query, site in by_hand.selected.items():
            if not all(map(is_plain, databases.named_in(query))):
                by_hand.read_back(site)
        for path, file in _current().items():
            held = file.snapshots if any(file.snapshots) else []
            records.write(path, f"{os.path.getsize(path)}", _digest(path) if held else "", held)
        databases.finish()
        records.finish()
    except Exception as error:
        shadows.fault(0, error, None)
