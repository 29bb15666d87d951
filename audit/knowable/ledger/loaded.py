"""The columns of a loaded table, looked up by the names that the ledger gives them."""

from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from knowable.errors import KnowableError
from knowable.ledger.entry import TIME, SourceEntry
from knowable.ledger.names import closest, find_name, suggestion
from knowable.ledger.times import AmbiguousDates, Stamps, Times, Values, parse_stamps

if TYPE_CHECKING:
    import polars as pl

    from knowable.ledger.columns import Rows


class Loaded:
    def __init__(
        self,
        entry: SourceEntry,
        table: Mapping[str, Values],
        columns: list[str],
        utc: Collection[str] = (),
        clock: str | None = None,
    ):
        self.entry = entry
        self.table = table
        self.columns = columns
        self.utc = utc
        self.detected_clock = clock
        self.clock = (entry.time and find_name(entry.time, columns)) or clock
        self.where = f"sources.{entry.name}"

    @property
    def timing_columns(self) -> set[str]:
        """The loaded columns that say whose row it is and when."""
        names = [find_name(name, self.columns) for name in self.entry.timing_keys.values()]
        return {name for name in [*names, self.clock] if name is not None}

    def check_names(self) -> list[str]:
        """Refuse a name that is no column of the source. Returns notes on those that cannot be checked."""
        notes = []
        mentioned = {find_name(name, self.columns) for name in self.entry.named_columns.values()}
        unclaimed = [column for column in self.columns if column not in mentioned]
        for key, name in self.entry.named_columns.items():
            if find_name(name, self.columns) is not None:
                continue
            if self._file is not None and find_name(name, self._file.columns) is not None:
                self._refuse_renaming(key, name, unclaimed, self._file.columns)
            elif self._all_columns:
                if find_name(name, self._all_columns) is None:
                    raise self._no_column(key, name, self._all_columns)
            elif key == "time" and TIME in self.table and self.detected_clock not in self.columns:
                continue  # an index with no name
            elif key in ("time", "entity") or self.entry.loaded_whole or closest(name, unclaimed):
                raise self._no_column(key, name, self.columns)
            else:
                notes.append(f"`{self.where}.{key}` was not applied: the table was loaded without `{name}`.")
        return notes

    def _no_column(self, key: str, name: str, columns: list[str]) -> KnowableError:
        return KnowableError(f"`{self.where}.{key}`: the table has no column `{name}`. {suggestion(name, columns)}")

    def values(self, name: str) -> Values | None:
        """A column's values; from the file, if the script left it out but kept every row."""
        if (found := find_name(name, self.table)) is not None:
            return self.table[found]
        if self._file is None or (found := find_name(name, self._file.columns)) is None:
            return None
        whole = all(len(values) == len(self._file) for values in self.table.values())
        return self._file[found].to_numpy() if whole else None

    def times(self, name: str) -> Times | None:
        stamps = self._stamps(name)
        if stamps is None:
            return None
        return stamps.times if stamps.utc else self.entry.calendar.to_utc(stamps.times)

    @cached_property
    def entities(self) -> Values | None:
        return self.values(self.entry.entity) if self.entry.entity else None

    @cached_property
    def event(self) -> Times | None:
        stamps = self._stamps(self.entry.time or TIME) or self._stamps(TIME)
        if stamps is None:
            return None
        if stamps.utc or self.entry.zone is None:
            return stamps.times
        import polars as pl

        rows = pl.DataFrame({"time": stamps.times})
        if self.entities is not None:
            rows = rows.with_columns(entity=pl.Series(self.entities.astype(str)))
        repeated = rows.select(~pl.struct(pl.all()).is_first_distinct()).to_series().to_numpy()
        return self.entry.calendar.to_utc(stamps.times, None if self.entry.spec.available_at else repeated)

    def require(self, name: str | None) -> None:
        if name and self.values(name) is None:
            raise self.missing(name)

    def missing(self, name: str) -> KnowableError:
        return KnowableError(f"the table has no column `{name}`. {suggestion(name, self.columns)}")

    def require_event(self) -> Times:
        if self.event is None:
            raise KnowableError(f"`{self.where}` needs `time`: no column was found to hold the event times.")
        return self.event

    def entity_codes(self) -> "Rows":
        from knowable.ledger.columns import entity_codes

        return entity_codes(self.entities, None if self.entities is None else self.entities[:0], (len(self), 0))[0]

    def __len__(self) -> int:
        return len(next(iter(self.table.values()), ()))

    def _stamps(self, name: str) -> Stamps | None:
        values = self.values(name)
        if values is None:
            return None
        stamps = read_stamps(values, f"`{self.where}`, column `{name}`", self.entry.spec.day_first)
        return Stamps(stamps.times, stamps.utc or find_name(name, self.utc) is not None)

    def _refuse_renaming(self, key: str, name: str, unclaimed: list[str], header: list[str]) -> None:
        new = [column for column in unclaimed if find_name(column, header) is None]
        if new and key.startswith("columns.") and len(self.columns) == len(header):
            raise KnowableError(
                f"`{self.where}.{key}`: the script loads the file's `{name}` under another name. "
                f"The ledger needs the script's name. {suggestion(name, new)}"
            )

    @cached_property
    def _file(self) -> "pl.DataFrame | None":
        """The file behind the load, where there is one in a format that can be read here."""
        if not self.entry.loaded_path or not Path(self.entry.loaded_path).exists():
            return None
        try:
            return self.entry.read([Path(self.entry.loaded_path)])
        except KnowableError:
            return None

    @cached_property
    def _all_columns(self) -> list[str]:
        try:
            return self.entry.read().columns
        except KnowableError:
            return []


def read_stamps(values: Values, what: str, day_first: bool | None = None) -> Stamps:
    """Read values that must be times, or say which one is not."""
    try:
        stamps = parse_stamps(np.asarray(values), day_first, declared=True)
    except AmbiguousDates as error:
        raise AmbiguousDates(f"{what}: {error}") from None
    if stamps is None:
        from knowable.ledger.spellings import first_unreadable

        row, text = first_unreadable(values, day_first)
        place = f" in row {row + 1}" if len(values) > 1 else ""
        raise KnowableError(f'{what}: "{text}"{place} is not a time. Write times like 2024-01-31 or 2024-01-31 08:00.')
    return stamps
