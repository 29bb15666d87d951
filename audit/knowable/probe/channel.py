"""The probe's line to its parent, and the settings that arrive over it."""

from __future__ import annotations

import errno
import os
import signal
import threading
from typing import Any

from . import wire

settings: dict[str, Any] = {"table": {}, "display": [], "decisions": [], "follow": [], "cells": None, "zone": None}
# What the parent has been told of the sources, and its answers: a later script of the pipeline tells it all again.
history: list[tuple[str, dict[str, Any], Any]] = []


class _Line:
    def __init__(self, incoming: int, outgoing: int) -> None:
        for descriptor in (incoming, outgoing):
            os.set_inheritable(descriptor, False)
        self.incoming, self.outgoing = os.fdopen(incoming, "rb", closefd=False), outgoing
        self.lock = threading.RLock()
        self.unsent = bytearray()
        self.unanswered = 0

    def flush(self) -> None:
        # Signals wait, or an exception from a handler could leave half a message in the pipe.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGALRM))
        try:
            while self.unsent:
                del self.unsent[: os.write(self.outgoing, self.unsent)]
        except OSError as error:
            if error.errno == errno.EPIPE:
                os.kill(os.getpid(), signal.SIGKILL)  # the parent is gone
            _lines.clear()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


_lines: list[_Line] = []


def connect(incoming: int, outgoing: int) -> None:
    _lines[:] = [_Line(incoming, outgoing)]
    os.register_at_fork(after_in_child=disconnect)
    settings.update(ask("start") or {})


def disconnect() -> None:
    """A forked process must neither write to the line nor hold it open."""
    for line in _lines:
        os.close(line.incoming.fileno())
        os.close(line.outgoing)
    _lines.clear()


def is_connected() -> bool:
    return bool(_lines)


def send(kind: str, *, flush: bool = True, **fields: Any) -> None:
    for line in _lines:
        with line.lock:
            if kind in ("ordered", "dated"):
                history.append((kind, fields, None))
            line.unsent += wire.encode({"type": kind, **fields})
            if flush:
                line.flush()


def ask(kind: str, **fields: Any) -> Any:
    """The parent's answer; None in a worker process, which has no parent to ask."""
    answer = None
    for line in _lines:
        with line.lock:
            send(kind, flush=False, **fields)
            line.unanswered += 1
            line.flush()
            while line.unanswered and _lines:  # more than one if an interrupt cut an earlier wait short
                answer = wire.receive(line.incoming)
                line.unanswered -= 1
            if kind in ("load", "times"):
                history.append((kind, fields, answer))
    return answer
