"""One `[sources.NAME]` table of a ledger."""

from __future__ import annotations

import glob
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from knowable.errors import KnowableError
from knowable.ledger.matching import full_pattern
from knowable.ledger.names import find_name
from knowable.ledger.spec import SourceSpec

if TYPE_CHECKING:
    import polars as pl

    from knowable.ledger.availability import Availability
    from knowable.ledger.calendars import Calendar
    from knowable.ledger.times import Times, Values

TIME = "<time>"
"""The key under which `resolve` expects the event times when the entry names no time column."""


@dataclass
class SourceEntry:
    name: str
    spec: SourceSpec
    root: Path = field(default_factory=Path.cwd)
    zone: str | None = None
    siblings: Mapping[str, SourceEntry] = field(default_factory=dict, repr=False)
    loaded_path: str | None = None  # the file that this entry was matched to
    loaded_entities: Values | None = field(default=None, repr=False, compare=False)  # of each of its rows
    loaded_whole: bool = False  # the load asked for every column

    @property
    def time(self) -> str | None:
        return self.spec.time

    @property
    def entity(self) -> str | None:
        return self.spec.entity

    @property
    def timing_keys(self) -> dict[str, str]:
        """The columns that say whose row it is and when, by the key that names them."""
        keys = {"time": self.time, "entity": self.entity, "available_at": self.spec.available_at}
        keys |= {f"columns.{name}.available_at": rule.available_at for name, rule in self.spec.columns.items()}
        return {key: column for key, column in keys.items() if column}

    @property
    def named_columns(self) -> dict[str, str]:
        """Every column that the entry mentions, by the key that does."""
        return self.timing_keys | {f"columns.{name}": name for name in self.spec.columns}

    def needs(self, columns: list[str]) -> list[str]:
        """The loaded columns whose values decide availability."""
        valued = [name for name, rule in self.spec.columns.items() if rule.vintages or rule.available_at]
        found = (find_name(name, columns) for name in [*self.timing_keys.values(), *valued])
        return list(dict.fromkeys(name for name in found if name is not None))

    def resolve(
        self, table: Mapping[str, Values], columns: list[str], utc: Collection[str] = (), clock: str | None = None
    ) -> Availability:
        """When each cell became available.

        Datetimes are wall-clock times, except under the keys in `utc`. `clock` names the column given as TIME.
        """
        from knowable.ledger.availability import resolve
        from knowable.ledger.loaded import Loaded

        return resolve(Loaded(self, table, columns, utc, clock))

    def releases_of(self, source: str) -> SourceEntry:
        return self.siblings[find_name(source, self.siblings) or source]

    def files(self) -> list[Path]:
        if not self.spec.path:
            return []
        if (literal := Path(full_pattern(self.root, self.spec.path))).exists():
            return [literal]
        pattern = full_pattern(Path(glob.escape(str(self.root))), self.spec.path)
        return sorted(map(Path, glob.glob(pattern, recursive=True)))

    def read(self, files: list[Path] | None = None) -> pl.DataFrame:
        """The table in the entry's files."""
        from knowable.ledger.tables import read_files

        files = files or self.files()
        if not files:
            problem = f'no file matches "{self.spec.path}" in {self.root}' if self.spec.path else "it is not set"
            raise KnowableError(f"`sources.{self.name}.path`: {problem}.")
        return read_files(files, tuple(self.named_columns.values()), self.spec.sheet)

    @cached_property
    def calendar(self) -> Calendar:
        from knowable.ledger.calendars import Calendar

        return Calendar(self.zone, lambda: self.holidays)

    @cached_property
    def holidays(self) -> Times:
        from knowable.ledger.holidays import read_holidays

        return read_holidays(self.spec, self.root, f"sources.{self.name}.holidays")
