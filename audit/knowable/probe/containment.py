"""A replay computes with falsified data, so nothing that it does may leave its temporary folder.

This stops what Python reports to audit hooks. Native code that opens files or sockets by itself is not contained.
"""

from __future__ import annotations

import hashlib
import os
import shutil
import sys
import tempfile
from typing import Any
from urllib.parse import unquote, urlsplit

from . import channel
from .calls import Call
from .rewrite_expressions import FRAME

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
# Which of an event's arguments are paths that it changes, each with the argument that holds its `dir_fd`.
_CHANGES: dict[str, list[tuple[int, int | None]]] = {
    **dict.fromkeys(["os.remove", "os.rmdir", "shutil.rmtree"], [(0, 1)]),  # noqa: RUF024
    **dict.fromkeys(["os.truncate", "os.chmod", "os.chown", "os.utime", "os.setxattr"], [(0, None)]),  # noqa: RUF024
    **dict.fromkeys(["os.rename", "os.link"], [(0, 2), (1, 3)]),  # noqa: RUF024
    "os.mkdir": [(0, 2)],
    "os.symlink": [(1, 2)],
    "sqlite3.connect": [(0, None)],
}
_REFUSED = {
    **dict.fromkeys(
        ["socket.connect", "socket.bind", "socket.sendto", "socket.sendmsg", "socket.getaddrinfo"], "use the network"
    ),
    **dict.fromkeys(["socket.gethostbyname", "socket.gethostbyaddr", "socket.getnameinfo"], "use the network"),
    **dict.fromkeys(
        ["subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn", "os.fork", "os.forkpty"],
        "start a process",
    ),
}
_folders: dict[str, str] = {}


def enter(folder: str) -> None:
    """`folder` holds the copy of the project, and takes every other file that is written."""
    _folders["own"] = os.path.realpath(folder)
    tempfile.tempdir = os.environ["TMPDIR"] = folder
    sys.dont_write_bytecode = True
    _copy_font_cache(folder)
    _redirect_sqlite()
    _refuse_native_spawning()
    sys.addaudithook(_audit)


def _copy_font_cache(folder: str) -> None:
    cache = os.environ.get("MPLCONFIGDIR") or os.path.expanduser("~/.cache/matplotlib")
    copy = os.environ["MPLCONFIGDIR"] = os.path.join(folder, "matplotlib")
    if os.path.isdir(cache):
        shutil.copytree(cache, copy)


def _is_inside(path: str, folder: str) -> bool:
    return os.path.commonpath([path, folder]) == folder


def _stand_in(path: Any) -> str:
    """Where a file of the user's lies during the replay."""
    real = os.path.realpath(os.path.expanduser(os.fsdecode(path)))
    if _is_inside(real, _folders["own"]):
        return real
    name = hashlib.sha256(os.fsencode(real)).hexdigest()[:16]
    return os.path.join(_folders["own"], f"{name}-{os.path.basename(real)}")


def _copied(path: Any) -> str:
    copy = _stand_in(path)
    if os.path.isfile(path) and not os.path.exists(copy):
        shutil.copyfile(path, copy)
    return copy


def _redirect_sqlite() -> None:
    import sqlite3.dbapi2

    connect = sqlite3.connect

    def connect_to_copy(database: Any, *args: Any, **kwargs: Any) -> Any:
        name = os.fsdecode(database)
        if name.startswith("file:") and "memory" not in name:
            name = unquote(urlsplit(name).path)
        return connect(database if _is_in_memory(name) else _copied(name), *args, **kwargs)

    sqlite3.connect = sqlite3.dbapi2.connect = connect_to_copy


def _is_in_memory(name: str) -> bool:
    return name in ("", ":memory:") or (name.startswith("file:") and "memory" in name)


def _refuse_native_spawning() -> None:
    """`multiprocessing` and joblib start their workers by this call, which raises no audit event."""
    import _posixsubprocess

    _posixsubprocess.fork_exec = lambda *args: _refuse("start a process")


def redirect(call: Call) -> None:
    """Point a save of the library table, and a later load of what it saved, into the folder."""
    if call.spec is None or call.spec.does not in ("save", "load"):
        return
    saves = call.spec.does == "save"
    if "sql" in call.name or "database" in call.name:
        if saves and not any("sqlite" in f"{type(value)} {getattr(value, 'url', '')}" for value, _ in call.arguments):
            call.function = _do_nothing  # the database's driver may be native code
        return
    target = call.field("target")[0]
    if not isinstance(target, (str, os.PathLike)):
        named = [value for value, _ in call.arguments if isinstance(value, (str, os.PathLike))]
        target = named[0] if named and target is None and saves else None
    if target is None:
        return
    if "://" in os.fspath(target):
        call.function = _do_nothing if saves else call.function
    elif saves or os.path.exists(_stand_in(target)):
        copy = _copied(target)
        call.args = [copy if value is target else value for value in call.args]
        call.kwargs = {name: copy if value is target else value for name, value in call.kwargs.items()}


def _do_nothing(*args: Any, **kwargs: Any) -> None:
    return None


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _REFUSED:
        _refuse(_REFUSED[event])
    if event == "open" and arguments[2] & _WRITING:
        _check(arguments[0], None)
    for position, folder in _CHANGES.get(event, ()):
        if event != "sqlite3.connect" or not _is_in_memory(os.fsdecode(arguments[0])):
            _check(arguments[position], arguments[folder] if folder and folder < len(arguments) else None)


def _check(path: Any, folder: int | None) -> None:
    if isinstance(path, int):
        return
    start = f"/dev/fd/{folder}" if folder is not None and folder >= 0 else ""
    real = os.path.realpath(os.path.join(start, os.fsdecode(path)))
    if real != os.devnull and not _is_inside(real, _folders["own"]):
        _refuse(f"write to {os.fsdecode(path)}")


def _refuse(action: str) -> Any:
    frame: Any = sys._getframe(1)
    while frame.f_back and FRAME not in frame.f_globals:
        frame = frame.f_back
    channel.send("refused", action=action, path=frame.f_code.co_filename, line=frame.f_lineno)
    raise PermissionError(f"a knowable replay may not {action}")
