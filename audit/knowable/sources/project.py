"""The files around a script: its configuration, the modules that it imports, and its neighbours."""

import os
import re
import sys
from collections.abc import Collection, Iterable
from itertools import takewhile
from operator import eq
from pathlib import Path

from knowable.config import Config, find_config, is_within
from knowable.errors import KnowableError
from knowable.sources.source import Source, shown_path
from knowable.sources.walking import Extent, walk


class Project:
    """Reads each file once. Given a `root`, paths are shown relative to it and nothing outside it is read."""

    def __init__(self, root: Path | None = None, *, without: Collection[Path] = ()) -> None:
        self._without = without  # files that imports and searches do not find
        self.boundary = None if root is None else Path(os.path.abspath(root))
        self.base = self.boundary or Path.cwd()
        self._named_folders: list[Path] = []
        self._sources: dict[Path, Source] = {}
        self._spellings: dict[str | os.PathLike[str], Source] = {}
        self._configs: dict[Path, Config] = {}
        self._listings: dict[Path, frozenset[str]] = {}
        self._walks: dict[Extent, list[Source]] = {}
        self._modules: dict[tuple[str, Path, int], Source | None] = {}
        self._searchable: dict[tuple[Extent, tuple[str, ...]], list[tuple[Source, str]]] = {}
        self._mentions: dict[tuple[Extent, tuple[str, ...], str], list[Source]] = {}
        self._search_paths: dict[Path, list[Path]] = {}

    def source(self, path: str | os.PathLike[str]) -> Source:
        if path not in self._spellings:
            self._spellings[path] = self._source(self.absolute(path))
        return self._spellings[path]

    def _source(self, file: Path, inside: bool = False) -> Source:
        if file not in self._sources:
            refusal = None if inside or is_within(file, self.boundary) else "it links to a file outside the project"
            self._sources[file] = Source(file, shown_path(file, self.base), refusal)
        return self._sources[file]

    def absolute(self, path: str | os.PathLike[str]) -> Path:
        return Path(os.path.normpath(os.path.join(self.base, path)))

    def discover(self, paths: Iterable[str | os.PathLike[str]]) -> list[Source]:
        """The named files and the files under the named folders, less configured excludes."""
        found: list[Source] = []
        for path in paths:
            file = self.absolute(path)
            if os.path.isdir(file):
                self._named_folders.append(file)
                found += self._under(Extent(file))
            elif not self.config_in(file.parent).excludes(file):
                found.append(self.source(file))
        return list(dict.fromkeys(found))

    def config_for(self, source: Source) -> Config:
        return self.config_in(source.file.parent)

    def config_in(self, folder: Path) -> Config:
        if folder not in self._configs:
            above = self._configs.get(folder.parent)
            if above and self._listing(folder).isdisjoint(("knowable.toml", "pyproject.toml", "setup.py", ".git")):
                self._configs[folder] = above if above.is_marked else Config(folder)
            else:
                self._configs[folder] = find_config(folder, stop=self.boundary)
        return self._configs[folder]

    def module(self, name: str, importer: Source, level: int = 0) -> Source | None:
        """The project's own module for an import; None for a library, or a package with no `__init__.py`."""
        key = (name, importer.file, level)
        if key not in self._modules:
            found = self._find_module(name.split(".") if name else [], importer, level)
            self._modules[key] = None if found and found.file in self._without else found
        return self._modules[key]

    def mentioning(self, text: str, near: Source, after: tuple[str, ...] = ()) -> list[Source]:
        """The project's other scripts and notebooks whose code holds the text, nearest first.

        With `after`, the text must follow one of those words on its line, which leaves far less to search.
        """
        extent = self.extent(near)
        if (extent, after) not in self._searchable:
            visible = (source for source in self.neighbours(near) if source.file not in self._without)
            texts = ((source, _from_words(after, source.text)) for source in visible)
            self._searchable[extent, after] = [pair for pair in texts if pair[1]]
        if (extent, after, text) not in self._mentions:
            self._mentions[extent, after, text] = [one for one, code in self._searchable[extent, after] if text in code]
        folder = near.file.parts[:-1]
        others = (source for source in self._mentions[extent, after, text] if source is not near)
        return sorted(others, key=lambda source: -sum(takewhile(bool, map(eq, folder, source.file.parts))))

    def neighbours(self, source: Source) -> list[Source]:
        """Every script and notebook of the project that the source belongs to."""
        try:
            return self._under(self.extent(source))
        except KnowableError:  # a broken configuration in a far corner is no fault of this file
            return []

    def extent(self, source: Source) -> Extent:
        """The project's root; where nothing marks one, the folder that the user named, or the file's surroundings."""
        config = self.config_for(source)
        if config.is_marked and config.root != Path.home():
            return Extent(config.root)
        named = [folder for folder in self._named_folders if source.file.is_relative_to(folder)]
        if top := min(named, default=self.boundary):
            return Extent(top)
        # A loose script may lie in a home or temporary folder, which would take minutes to search.
        folder, depth = source.file.parent, 1
        while "__init__.py" in self._listing(folder) and folder != folder.parent:
            folder, depth = folder.parent, depth + 1
        return Extent(folder, depth)

    def _under(self, extent: Extent) -> list[Source]:
        if extent not in self._walks:
            # The walk follows no link to a folder, so from inside the boundary only a link to a file can leave it.
            inside = is_within(extent.top, self.boundary)
            files = walk(extent, self.config_in, self.boundary)
            self._walks[extent] = [self._source(file, inside and not os.path.islink(file)) for file in files]
        return self._walks[extent]

    def _find_module(self, parts: list[str], importer: Source, level: int) -> Source | None:
        if level:
            parents = importer.file.parents
            return self._module_in(parents[level - 1], parts) if level <= len(parents) else None
        if not parts or parts[0] in sys.stdlib_module_names:
            return None
        for folder in self._search_path(importer):
            found = self._module_in(folder, parts)
            if found and not self._is_namesake(parts[0], folder, found, importer):
                return found
        if "sys.path" in importer.text and not self._is_library(parts[0], importer):
            # The script extends the path in some way of its own, so accept the only module of that name.
            ending = "/" + "/".join(parts) + ".py"
            matches = [source for source in self.neighbours(importer) if source.file.as_posix().endswith(ending)]
            return matches[0] if len(matches) == 1 else None
        return None

    def _is_namesake(self, name: str, folder: Path, found: Source, importer: Source) -> bool:
        """`models/xgboost.py` is not what `import xgboost` means."""
        return (found is importer and found.file.parent == folder) or self._is_library(name, importer)

    def _is_library(self, name: str, importer: Source) -> bool:
        prefix = name + "."
        return any(key.startswith(prefix) for key in self.config_for(importer).table)

    def _search_path(self, importer: Source) -> list[Path]:
        """Scripts are run from their own folder or from one above it, so any of those may be on the path."""
        if importer.file not in self._search_paths:
            extent = self.extent(importer).top
            folders = []
            for folder in importer.file.parents:
                folders += [folder, folder / "src"] if "src" in self._listing(folder) else [folder]
                under_base = folder != self.base and folder.is_relative_to(self.base)
                at_top = extent.is_relative_to(folder) and "__init__.py" not in self._listing(folder)
                if folder == self.boundary or (at_top and not under_base):
                    break
            if "sys.path" in importer.text:
                folders.append(folder.parent)
            self._search_paths[importer.file] = [folders[0], *self.config_for(importer).source_roots, *folders[1:]]
        return self._search_paths[importer.file]

    def _module_in(self, folder: Path, parts: list[str]) -> Source | None:
        for part in parts[:-1]:
            if part not in self._listing(folder):
                return None
            folder = folder / part
        names = self._listing(folder)
        package = folder if not parts else folder / parts[-1] if parts[-1] in names else None
        if package and "__init__.py" in self._listing(package):
            return self.source(package / "__init__.py")
        if parts and f"{parts[-1]}.py" in names:
            return self.source(folder / f"{parts[-1]}.py")
        return None

    def _listing(self, folder: Path) -> frozenset[str]:
        if folder not in self._listings:
            try:
                self._listings[folder] = frozenset(os.listdir(folder) if is_within(folder, self.boundary) else ())
            except OSError:
                self._listings[folder] = frozenset()
        return self._listings[folder]


def _from_words(words: tuple[str, ...], text: str) -> str:
    """The rest of each line from one of the words on; with no words, all of the text."""
    return "\n".join(rest for word in words for rest in re.findall(f"{re.escape(word)}.*", text)) if words else text
