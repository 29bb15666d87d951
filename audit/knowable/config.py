"""Finding `knowable.toml` or `[tool.knowable]`, and what it says about each file."""

import os
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from knowable.errors import KnowableError
from knowable.findings import Severity

if TYPE_CHECKING:
    from knowable.behaviour import Table
    from knowable.settings import Selection, Settings

LEDGER_KEYS = ("sources", "schedule")
DEFAULT_BASELINE = "knowable-baseline.json"
_ROOT_MARKERS = (".git", "pyproject.toml", "setup.py")


class Config:
    """One project's configuration. Its paths and patterns are relative to `root`."""

    def __init__(self, root: Path, file: Path | None = None, table: dict[str, Any] | None = None) -> None:
        self.root = root
        self.file = file
        own = dict(table or {})
        self.ledger_table: dict[str, Any] = {key: own.pop(key) for key in LEDGER_KEYS if key in own}
        self._settings: Settings = {}
        self._library: Table = {}
        if own:
            from knowable.settings import validated

            try:
                self._settings, self._library = validated(own, also_known=LEDGER_KEYS)
            except KnowableError as error:
                raise KnowableError(f"{file}: {error}") from None

    @cached_property
    def is_marked(self) -> bool:
        """Whether a file says that `root` is a project's root, as opposed to its being just a script's folder."""
        return self.file is not None or is_root(self.root)

    @property
    def follow(self) -> tuple[str, ...]:
        """Installed packages to trace as if they were the user's."""
        return tuple(self._settings.get("follow", ()))

    @property
    def source_roots(self) -> tuple[Path, ...]:
        return tuple(self.root / folder for folder in self._settings.get("source_roots", ()))

    @property
    def baseline(self) -> Path:
        return self.root / self._settings.get("baseline", DEFAULT_BASELINE)

    @cached_property
    def table(self) -> "Table":
        """The table of library behaviour, with the user's entries over the built-in ones."""
        from knowable_rules.library import TABLE

        return TABLE | self._library if self._library else TABLE

    def excludes(self, path: Path, *, folder: bool = False) -> bool:
        return self._matches(self._settings.get("exclude", ()), path, folder)

    def severity(self, rule: str, kind: str, default: Severity, file: Path) -> Severity | None:
        """How a rule's finding in this file is reported; None when the rule is switched off there."""
        overrides = self._settings.get("overrides", ())
        layers: list[Selection] = [self._settings, *(o for o in overrides if self._matches(o["paths"], file))]
        names = {rule, kind, "all"}
        enabled, severity = True, default
        for layer in layers:
            if "select" in layer:
                enabled = not names.isdisjoint(layer["select"])
            enabled = enabled and names.isdisjoint(layer.get("ignore", ()))
            levels = layer.get("severity", {})
            severity = levels.get(rule) or levels.get(kind) or levels.get("all") or severity
        return severity if enabled else None

    def _matches(self, patterns: Sequence[str], path: Path, folder: bool = False) -> bool:
        if not patterns or not path.is_relative_to(self.root):
            return False
        return matcher(tuple(patterns))(path.relative_to(self.root).as_posix() + "/" * folder)


@cache
def matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Tests a relative path against patterns in .gitignore's syntax."""
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(patterns).match_file


def find_config(start: Path, *, stop: Path | None = None) -> Config:
    """The nearest configuration at or above `start`, looking no higher than `stop`.

    Without one, the root is the enclosing repository or package, or else the folder of `start`.
    """
    start = Path(os.path.abspath(start))
    first = start if start.is_dir() else start.parent
    root = None
    for folder in (first, *first.parents):
        for file in (folder / "knowable.toml", folder / "pyproject.toml"):
            if os.path.isfile(file) and is_within(file, stop) and (table := _table_in(file)) is not None:
                return Config(folder, file, table)
        if root is None and is_root(folder):
            root = folder
        if folder == stop:
            break
    return Config(root or first)


def read_config(file: Path) -> Config:
    """The configuration in one named file."""
    file = Path(os.path.abspath(file))
    table = _table_in(file)
    if table is None:
        raise KnowableError(f"{file} has no [tool.knowable] table")
    return Config(file.parent, file, table)


def is_root(folder: Path) -> bool:
    return any(os.path.exists(os.path.join(folder, marker)) for marker in _ROOT_MARKERS)


def is_within(path: Path, boundary: Path | None) -> bool:
    """Whether the path, with its links followed, stays inside the boundary, if there is one."""
    return boundary is None or Path(os.path.realpath(path)).is_relative_to(os.path.realpath(boundary))


def _table_in(file: Path) -> dict[str, Any] | None:
    shared = file.name == "pyproject.toml"
    try:
        data = file.read_bytes()
        if shared and b"knowable" not in data:
            return None
        import tomllib

        document = tomllib.loads(data.decode("utf-8-sig"))
    except OSError as error:
        raise KnowableError(f"cannot read {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise KnowableError(f"{file} is not UTF-8 text: save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise KnowableError(f"{file} is not valid TOML: {error}") from None
    tool = document.get("tool")
    if isinstance(tool, dict) and isinstance(table := tool.get("knowable"), dict) and (shared or len(document) == 1):
        return table
    return None if shared else document
