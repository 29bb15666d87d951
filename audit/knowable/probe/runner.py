"""Run the user's script, module or notebook as `python` or Jupyter would, from rewritten code."""

from __future__ import annotations

import atexit
import builtins
import functools
import inspect
import linecache
import os
import runpy
import signal
import sys
import traceback
from importlib import import_module
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any

from . import activation, by_hand, channel, claims, compilers, importing, plots, saving, tracebacks, watching, workers
from .channel import settings

_PR_SET_PDEATHSIG = 1


def main() -> None:
    incoming, outgoing, *sys.argv = sys.argv[1:]
    _die_with_parent()
    channel.connect(int(incoming), int(outgoing))
    _install()
    if hasattr(sys, "orig_argv"):
        sys.orig_argv = [sys.orig_argv[0], *(["-m"] if settings["module"] else []), *sys.argv]
    if not getattr(sys.flags, "safe_path", False):
        sys.path.insert(0, settings["home"])
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__dict__.update(__annotations__={}, __builtins__=builtins)
    activation.install(module.__dict__)
    run = _run_module if settings["module"] else _run_script if settings["cells"] is None else _run_notebook
    try:
        run(module.__dict__)
    except SystemExit:
        raise
    except BaseException as error:
        channel.send("raised", name=type(error).__name__)
        tracebacks.hide_when_uncaught()
        raise


def _die_with_parent() -> None:
    """Elsewhere than on Linux, the probe notices at its next message."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _install() -> None:
    importing.install()
    sys.meta_path.insert(0, importing.AfterImport({"matplotlib.pyplot": plots.never_block, **compilers.ADJUSTMENTS}))
    workers.install()
    watching.BEFORE_CALL.append(by_hand.watch)
    tracebacks.hide_in_threads()
    for name in settings["plugins"]:
        import_module(f".{name}", __package__).start()
    atexit.register(_finish)  # the first to register is the last to run: after the script's threads and handlers
    plain_exit = os._exit

    @functools.wraps(plain_exit)
    def finish_and_exit(status: int) -> Any:
        try:
            _finish()
        finally:
            plain_exit(status)

    os._exit = finish_and_exit


def _finish() -> None:
    if channel.is_connected():
        claims.flush_all()
        for name in settings["plugins"]:
            import_module(f".{name}", __package__).finish()
        saving.finish()
        channel.send("end")


def _run_script(namespace: dict[str, Any]) -> None:
    path = os.path.join(os.getcwd(), sys.argv[0]) if sys.hexversion >= 0x03090000 else sys.argv[0]
    namespace.update(__file__=path, __cached__=None, __loader__=SourceFileLoader("__main__", path))
    exec(importing.compiled_file(path), namespace)


def _run_module(namespace: dict[str, Any]) -> None:
    name, sys.argv[0] = sys.argv[0], "-m"
    settings["follow"] = [*settings["follow"], name.partition(".")[0]]
    runpy._run_module_as_main(name)  # type: ignore[attr-defined]


def _run_notebook(namespace: dict[str, Any]) -> None:
    path = os.path.abspath(sys.argv[0])
    os.chdir(os.path.dirname(path))
    os.environ["MPLBACKEND"] = "agg"
    sys.excepthook = traceback.print_exception  # Python's own hook looks for the lines of a cell in a file
    builtins.__dict__["display"] = _display
    for number, text in settings["cells"]:
        name = f"{path}, cell {number}"
        linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
        waiting = eval(importing.compiled(text, name, path, number), namespace)
        if inspect.iscoroutine(waiting):
            import_module("asyncio").run(waiting)
        plots.close_all()


def _display(*values: Any, **options: Any) -> None:
    for value in values:
        print(value)
