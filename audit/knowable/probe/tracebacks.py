"""Tracebacks as a plain run would show them."""

from __future__ import annotations

import os
import sys
import threading
from types import TracebackType
from typing import Any

from .rewrite_expressions import FRAME

_PROBE = os.path.dirname(__file__) + os.sep


def hide(error: BaseException | None) -> None:
    """Take the probe's frames out of an exception, and out of those that led to it."""
    waiting, seen = [error], set()
    while waiting:
        error = waiting.pop()
        if isinstance(error, BaseException) and id(error) not in seen:
            seen.add(id(error))
            BaseException.with_traceback(error, _without_probe(error.__traceback__))
            waiting += [error.__cause__, error.__context__]
            if any(base.__name__ == "BaseExceptionGroup" for base in type(error).__mro__):
                waiting += error.exceptions  # type: ignore[attr-defined]


def _without_probe(entry: TracebackType | None) -> TracebackType | None:
    kept: list[TracebackType] = []
    while entry is not None:
        code = entry.tb_frame.f_code
        if code.co_name == "<lambda>" and code.co_varnames[:1] == (FRAME,) and kept:
            kept[-1] = entry  # the rewrite puts a lambda's body in a second lambda
        elif not code.co_filename.startswith(_PROBE):
            kept.append(entry)
        elif code.co_name == "get_code":  # Python leaves its import machinery out of a module's SyntaxError
            while kept and kept[-1].tb_frame.f_code.co_filename.startswith("<frozen importlib"):
                kept.pop()
        entry = entry.tb_next
    for earlier in reversed(kept):
        earlier.tb_next, entry = entry, earlier
    return entry


def hide_when_uncaught() -> None:
    """For the exception on its way out of the script, which Python itself then prints and exits on."""
    users_hook = sys.excepthook

    def show(kind: type[BaseException], error: BaseException, _: Any) -> None:
        sys.excepthook = users_hook
        hide(error)
        users_hook(kind, error, error.__traceback__)

    sys.excepthook = show


def hide_in_threads() -> None:
    default_hook = threading.excepthook

    def show(failure: Any) -> None:
        hide(failure.exc_value)
        default_hook(failure)

    threading.excepthook = show
