"""What is to be run: a script, a notebook, or a module."""

import os
from pathlib import Path
from typing import NamedTuple

from knowable.errors import KnowableError
from knowable.findings import Gap
from knowable.flows import Place

MODULE_PREFIX = "-m "


class Target(NamedTuple):
    name: str  # the path or the module name, as Python is given it
    home: Path  # the first folder on `sys.path`
    start: Path  # where the search for the configuration begins
    is_module: bool = False
    cells: list[tuple[int | None, str]] | None = None
    gaps: tuple[Gap, ...] = ()
    assumptions: tuple[str, ...] = ()


def find_target(script: str, cwd: Path) -> Target:
    if script.startswith(MODULE_PREFIX):
        name = script.removeprefix(MODULE_PREFIX)
        if not all(name.split(".")) or name.endswith(".py") or os.sep in name:
            raise KnowableError(f"-m takes a module's name, such as package.backtest, and not `{name}`")
        nearest = cwd.joinpath(*name.split("."))
        start = next(folder for folder in (nearest, *nearest.parents) if folder.is_dir())
        return Target(name, cwd, start, is_module=True)
    file = cwd / script
    if os.path.isfile(file / "__main__.py"):
        return find_target(os.path.join(script, "__main__.py"), cwd)
    if not os.path.isfile(file):
        raise KnowableError(f"{script}: {'not a script or a notebook' if os.path.exists(file) else 'no such file'}")
    if not os.access(file, os.R_OK):
        raise KnowableError(f"{script}: cannot be read")
    target = Target(script, file.resolve().parent, file.resolve())
    return _with_cells(target, file) if file.suffix.lower() == ".ipynb" else target


def _with_cells(target: Target, file: Path) -> Target:
    from knowable.sources import read_source

    source = read_source(file)
    for skipped in source.skipped:
        if skipped.cell is None:
            raise KnowableError(f"{target.name}: {skipped.reason}")
    gaps = (Gap(f"This cell was not run: {each.reason}.", Place(source.path, 1, each.cell)) for each in source.skipped)
    has_commands = any(line.lstrip().startswith(("!", "%%bash", "%%sh")) for line in source.text.splitlines())
    return target._replace(
        cells=[(cell.number, cell.code) for cell in source.cells],
        gaps=tuple(gaps),
        assumptions=("The notebook's shell commands were not run.",) * has_commands,
    )
