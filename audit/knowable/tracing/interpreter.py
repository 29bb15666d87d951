"""Finding the interpreter that the project runs on."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from knowable.errors import KnowableError

_ENVIRONMENT_FOLDERS = (".venv", "venv", "env", ".env", ".conda", ".pixi/envs/default")
_VERSION = "import sys; print('Python %d.%d' % sys.version_info[:2])"


def choose(requested: str | None, home: Path, root: Path) -> str:
    """`--python`, else the active environment, else one beside the script or above it, else our own."""
    if requested is None:
        found = (folder / "bin" / "python" for folder in _environments(home, root))
        return str(next(filter(os.path.exists, found), None) or _own_or_usual())
    path = os.path.expanduser(requested)
    program = shutil.which(os.path.join(path, "bin", "python")) or shutil.which(path)
    if program is None:
        problem = "is neither a program nor an environment" if os.path.exists(path) else "was not found"
        raise KnowableError(f"--python {requested} {problem}")
    return os.path.abspath(program)  # not resolved: an environment's interpreter is a link


def _own_or_usual() -> str:
    """Installed as a tool, as by pipx, knowable has none of the script's libraries beside it."""
    usual = None if find_spec("pandas") or find_spec("sklearn") else shutil.which("python") or shutil.which("python3")
    if usual and not subprocess.run([usual, "-c", "import numpy"], capture_output=True).returncode:
        return usual
    return sys.executable


def _environments(home: Path, root: Path) -> Iterator[Path]:
    if active := os.environ.get("VIRTUAL_ENV"):
        yield Path(active)
    conda = os.environ.get("CONDA_PREFIX")
    if conda and os.environ.get("CONDA_DEFAULT_ENV") != "base":
        yield Path(conda)
    for folder in (home, *home.parents):
        if folder == home or folder.is_relative_to(root) or folder == Path.cwd():
            yield from (folder / name for name in _ENVIRONMENT_FOLDERS)
    if conda and shutil.which("python") == os.path.join(conda, "bin", "python"):
        yield Path(conda)  # conda's base is active in most shells, whatever the project


def why_unfit(python: str) -> KnowableError:
    """Why the probe did not start in this interpreter."""
    version = subprocess.run([python, "-c", _VERSION], capture_output=True, stdin=subprocess.DEVNULL).stdout.strip()
    if not version.startswith(b"Python "):
        problem = "is not a working Python interpreter"
    elif tuple(map(int, version.split()[1].split(b"."))) < (3, 8):
        problem = f"is {version.decode()}, and tracing needs 3.8 or later"
    elif subprocess.run([python, "-c", "import numpy"], capture_output=True).returncode:
        problem = "cannot import numpy, which tracing needs"
    else:
        problem = "stopped before the script began"
    return KnowableError(f"{python} {problem}. Name the project's interpreter with --python.")
