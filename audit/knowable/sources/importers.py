"""Which scripts use a module."""

import ast
import re
from collections.abc import Iterable, Iterator

from knowable.sources.project import Project
from knowable.sources.source import Source

_IMPORT = re.compile(r"(?:import|from|run)\b(?:[^\n\\(]++|\\\n|\([^)]*+)*+")


def users_of(modules: Iterable[Source], project: Project) -> list[Source]:
    """The other scripts and notebooks that import any of the modules, directly or through others."""
    frontier = list(modules)
    given = set(frontier)
    one_per_project = {project.extent(source): source for source in frontier if _import_name(source)}.values()
    others = [other for source in one_per_project for other in project.neighbours(source) if other not in given]
    remaining = dict.fromkeys(others)
    users = []
    while remaining and (names := {_import_name(source) for source in frontier} - {""}):
        wanted = set(frontier)
        frontier = [
            source
            for source in remaining
            if _may_import(source, names) and wanted.intersection(imports(source, project))
        ]
        users += frontier
        for source in frontier:
            del remaining[source]
    return users


def _may_import(source: Source, names: set[str]) -> bool:
    """Parsing is the cost, so only a file that has one of the names in an import is parsed."""
    text = source.text
    if "from ." in text and source.file.parent.name in names:
        return True
    present = [name for name in names if name in text]
    return bool(present) and any(name in line for line in _IMPORT.findall(text) for name in present)


def imports(source: Source, project: Project) -> Iterator[Source]:
    """The project's own modules that the source's import statements load."""
    for cell in source.cells:
        for node in ast.walk(cell.tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                package, level = (node.module, node.level) if isinstance(node, ast.ImportFrom) else (None, 0)
                for alias in node.names:
                    parts = f"{package or ''}.{alias.name}".strip(".").split(".")
                    loaded = (project.module(".".join(parts[:n]), source, level) for n in range(len(parts) + 1))
                    yield from filter(None, loaded)


def _import_name(source: Source) -> str:
    name = source.file.parent.name if source.file.stem == "__init__" else source.file.stem
    return name if name.isidentifier() and not source.is_notebook else ""
