"""The probe's line to its parent, and the settings that arrive over it."""

from __future__ import annotations

import threading
from typing import IO, Any

from . import wire

settings: dict[str, Any] = {"table": {}, "display": [], "decisions": [], "follow": []}
_streams: list[IO[bytes]] = []
_lock = threading.RLock()


def connect(incoming: IO[bytes], outgoing: IO[bytes]) -> None:
    _streams[:] = [incoming, outgoing]
    settings.update(wire.receive(incoming) or {})


def disconnect() -> None:
    _streams.clear()


def send(kind: str, *, flush: bool = True, **fields: Any) -> None:
    if _streams:
        with _lock:
            _streams[1].write(wire.encode({"type": kind, **fields}))
            if flush:
                _streams[1].flush()


def ask(kind: str, **fields: Any) -> Any:
    """The parent's answer; None in a worker process, which has no parent to ask."""
    if not _streams:
        return None
    with _lock:
        send(kind, **fields)
        return wire.receive(_streams[0])
