"""Run the script again in a temporary copy of its project."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from knowable import tracing
from knowable.confirm.experiments import Changes
from knowable.tracing import interpreter
from knowable.tracing.recording import Trace
from knowable.tracing.target import MODULE_PREFIX, find_target

MOST_BYTES = 5 * 2**30
MOST_FILES = 100_000
_LEFT_OUT = frozenset([".git", ".hg", ".tox", "__pycache__", "node_modules", ".knowable_cache"])


class NoReplay(Exception):
    """The experiment cannot be done. The message says why."""


def replay_settings(
    folder: Path, own: Path | None = None, changes: Changes | None = None, direction: int = 1
) -> dict[str, Any]:
    """With no folder of its own, a run is the real one, and only keeps what it downloads."""
    return {
        "plugins": ["replay"],
        "replay": {
            "downloads": str(folder),
            "folder": own and str(own),
            "changes": changes or {},
            "direction": direction,
        },
    }


def _left_out(folder: str, names: list[str]) -> list[str]:
    def is_environment(name: str) -> bool:
        return any(os.path.exists(os.path.join(folder, name, sign)) for sign in ("pyvenv.cfg", "conda-meta"))

    def is_special(name: str) -> bool:
        path = os.path.join(folder, name)
        return not (os.path.isfile(path) or os.path.isdir(path) or os.path.islink(path))

    return [name for name in names if name in _LEFT_OUT or is_environment(name) or is_special(name)]


def _check_size(root: Path) -> None:
    size = count = 0
    for folder, folders, files in os.walk(root):
        folders[:] = set(folders) - set(_left_out(folder, folders))
        size += sum(os.lstat(os.path.join(folder, name)).st_size for name in files)
        count += len(files)
        if size > MOST_BYTES or count > MOST_FILES:
            raise NoReplay(
                f"{root} is too large to copy: the limits are {MOST_BYTES >> 30} GB and {MOST_FILES:,} files"
            )


class Replays:
    def __init__(
        self, trace: Trace, args: Sequence[str], folder: Path, python: str | None, ledger: Path | None
    ) -> None:
        self.trace, self.args, self.folder, self.ledger = trace, args, folder, ledger
        self.cwd = Path.cwd().resolve()
        home = find_target(trace.script, self.cwd).home.resolve()
        self.python = interpreter.choose(python, home, trace.config.root)
        read = [
            Path(source.path).resolve().parent
            for source in trace.sources
            if source.path and os.path.isfile(source.path)
        ]
        # Data beside the project, as in ../data, is copied with it. Data far away is read where it lies.
        near = [path for path in read if path.is_relative_to(self.cwd.parent) and len(self.cwd.parts) > 3]
        marked = [trace.config.root.resolve()] if trace.config.file and not ledger else []
        self.root = Path(os.path.commonpath([self.cwd, home, *near, *marked]))

    def run(self, changes: Changes, direction: int = 1) -> Trace:
        """Numbers are raised, or with direction -1 lowered."""
        _check_size(self.root)
        with tempfile.TemporaryDirectory(prefix="knowable-") as name, open(os.devnull, "wb") as silence:
            own = Path(name).resolve()

            def copied(path: Path) -> Path:
                return own / "project" / path.resolve().relative_to(self.root)

            try:
                shutil.copytree(self.root, copied(self.root), symlinks=True, ignore=_left_out)
            except OSError as error:
                raise NoReplay(f"{self.root} could not be copied ({error})") from None
            script = self.trace.script
            replayed = tracing.record(
                script if script.startswith(MODULE_PREFIX) else str(copied(Path(script))),
                self.args,
                python=self.python,
                ledger=self.ledger,
                cwd=copied(self.cwd),
                output=silence,
                settings={**replay_settings(self.folder, own, changes, direction), "measures": True},
            )
        for refusal in replayed.extras.get("refused", [])[-1:] if replayed.failure else ():
            where = f"{os.path.basename(refusal['path'])}:{refusal['line']}"
            raise NoReplay(f"a replay may not {refusal['action']}, as {where} does")
        if replayed.failure:
            raise NoReplay(f"in the replay {replayed.failure}")
        if changes and not any(message["cells"] for message in replayed.extras.get("changed", [])):
            raise NoReplay("its cells could not be changed: only numbers in pandas, numpy and eager polars can")
        return replayed
