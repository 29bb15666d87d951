"""Which scripts use a module."""

import ast
import re
from collections.abc import Iterable, Iterator

from knowable.sources.project import Project
from knowable.sources.source import Source


def users_of(modules: Iterable[Source], project: Project) -> list[Source]:
    """The other scripts and notebooks that import any of the modules, directly or through others."""
    given = dict.fromkeys(modules)
    reached = dict(given)
    frontier = list(given)
    while frontier := [source for source in frontier if _import_name(source)]:
        # Parsing is the cost, so only files that name a module on an import line are parsed.
        names = "|".join({re.escape(_import_name(source)) for source in frontier})
        mention = re.compile(rf"(?:import\b(?:\s*\([^)]*?|(?:.|\\\n)*?)|(?:from|run)\b.*?)\b(?:{names})\b|from \.+ ")
        one_per_folder = {source.file.parent: source for source in frontier}.values()
        candidates = dict.fromkeys(other for source in one_per_folder for other in project.neighbours(source))
        wanted = set(frontier)
        frontier = [
            source
            for source in candidates
            if source not in reached and mention.search(source.text) and wanted.intersection(imports(source, project))
        ]
        reached.update(dict.fromkeys(frontier))
    return [source for source in reached if source not in given]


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
