"""Which scripts use another: by importing it, or by reading a file that it saves."""

import ast
import re
from collections.abc import Iterable, Iterator

from knowable.sources.project import Project
from knowable.sources.source import Source

# Apart, each starts with a literal, which is far quicker to search for.
_IMPORT_CLAUSES = (r"import\b(?:[^\n\\(]++|\\\n|\([^)]*+)*+", r"from[ \t]+[\w.]+", r"run .*\.py")
_SAVING = r"\.(?:to_(?:csv|parquet|pickle|feather|hdf|excel|json)|save\w*|dump|write_\w+|sink_\w+)\(.*"
_LOADING = r"\.(?:read_\w+|load\w*|scan_\w+)\(.*"
_FILE_NAME = r"""['"/\\]([^'"/\\\n]+\.(?:csv|tsv|parquet|pq|pkl|pickle|joblib|feather|h5|npy|npz|xlsx|json|gz))['"]"""


def users_of(modules: Iterable[Source], project: Project) -> list[Source]:
    """The other scripts and notebooks that depend on any of the given ones, directly or through others."""
    frontier = list(modules)
    given = set(frontier)
    usable = (source for source in frontier if _import_name(source) or _saved_files(source))
    one_per_project = {project.extent(source): source for source in usable}.values()
    remaining = [other for one in one_per_project for other in project.neighbours(one) if other not in given]
    words = {source: _words_imported(source) for source in remaining}
    users: dict[Source, None] = {}
    while remaining and frontier:
        wanted = set(frontier)
        names = {_import_name(source) for source in frontier} - {""}
        files = {name for source in frontier for name in _saved_files(source)}
        frontier = [
            source
            for source in remaining
            if _reads(source, files) or (words[source] & names and wanted.intersection(imports(source, project)))
        ]
        users.update(dict.fromkeys(frontier))
        remaining = [source for source in remaining if source not in users]
    return list(users)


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


def _words_imported(source: Source) -> set[str]:
    """Parsing is the cost, so a file is parsed only if a wanted name is among these."""
    clauses = " ".join(clause for pattern in _IMPORT_CLAUSES for clause in re.findall(pattern, source.text))
    words = set(re.findall(r"\w+", clauses))
    return words | {source.file.parent.name} if "from ." in clauses else words


def _saved_files(source: Source) -> set[str]:
    return _files_in(_SAVING, _LOADING, source.text)


def _reads(source: Source, files: set[str]) -> bool:
    text = source.text
    return any(name in text for name in files) and not files.isdisjoint(_files_in(_LOADING, _SAVING, text))


def _files_in(calls: str, opposite: str, text: str) -> set[str]:
    """The data files that the calls name; where one names none, any that the opposite calls do not account for."""
    named = [re.findall(_FILE_NAME, call) for call in re.findall(calls, text)]
    if not all(named):
        named.append(re.findall(_FILE_NAME, re.sub(opposite, "", text)))
    return {name for names in named for name in names}
