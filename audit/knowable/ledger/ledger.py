"""A whole ledger: its sources and its schedule."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, overload

from knowable.config import Config, find_config, read_config
from knowable.errors import KnowableError
from knowable.ledger.entry import SourceEntry
from knowable.ledger.matching import Load, near_miss, specificity
from knowable.ledger.names import find_name, suggestion
from knowable.ledger.schedule import Schedule
from knowable.ledger.spec import LedgerSpec, read_spec

if TYPE_CHECKING:
    import polars as pl

    from knowable.ledger.frames import Moment

Frame = TypeVar("Frame")


class Ledger:
    """When each source's values become available, and when production forecasts and retrains.

    `table` holds the keys of a `knowable.toml`; its paths are relative to `root`.
    """

    def __init__(self, table: Mapping[str, Any] | None = None, root: str | PathLike[str] = ".") -> None:
        spec = read_spec(table or {})
        self.root = Path(root).absolute()
        self.file: Path | None = None
        self.zone = _zone(spec)
        self.sources: dict[str, SourceEntry] = {}
        for name, source in spec.sources.items():
            self.sources[name] = SourceEntry(name, source, self.root, source.timezone or self.zone, self.sources)
        with_holidays = next((entry for entry in self.sources.values() if entry.spec.holidays), None)
        self.schedule = Schedule(spec.schedule, self.zone, with_holidays.calendar.holidays if with_holidays else None)
        self.schedule.table_zone = next((entry.zone for entry in self.sources.values()), self.zone)

    @classmethod
    def find(cls, start: str | PathLike[str] = ".") -> Ledger:
        """The ledger at or above `start`; an empty one if there is none."""
        return cls.from_config(find_config(Path(start)))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Ledger:
        """The ledger in one file."""
        return cls.from_config(read_config(Path(path)))

    @classmethod
    def from_config(cls, config: Config) -> Ledger:
        try:
            ledger = cls(config.ledger_table, config.root)
        except KnowableError as error:
            raise KnowableError(f"{config.file}: {error}") from None
        ledger.file = config.file
        return ledger

    def source(self, name: str) -> SourceEntry:
        if (found := find_name(name, self.sources)) is not None:
            return self.sources[found]
        if not self.sources:
            raise KnowableError(f"there is no source `{name}`: no ledger with sources was found from {self.root}.")
        raise KnowableError(f"the ledger has no source `{name}`. {suggestion(name, self.sources)}")

    def match(self, path: str | None, query: str | None = None, call: str | None = None) -> SourceEntry | None:
        """The entry that describes a load most closely."""
        scores = {name: score for name, e in self.sources.items() if (score := specificity(e, path, query, call))}
        best = [name for name, score in scores.items() if score == max(scores.values())]
        if len(best) > 1:
            raise KnowableError(
                f'`sources.{best[0]}` and `sources.{best[1]}` both match "{path or query or call}". '
                "Make one more specific, or merge them."
            )
        whole = (query or "").lower().split()[:2] == ["select", "*"]
        return replace(self.sources[best[0]], loaded_path=path, loaded_whole=whole) if best else None

    def near_misses(self, loads: Iterable[Load]) -> list[str]:
        """A message for each entry that matched nothing but seems meant for one of the loads."""
        matches = [(load, self.match(load.path, load.query, load.call)) for load in loads]
        used = {entry.name for _, entry in matches if entry}
        strays = [load for load, entry in matches if entry is None]
        messages = (near_miss(entry, strays, not used) for name, entry in self.sources.items() if name not in used)
        return [message for message in messages if message]

    @overload
    def as_of(self, source: str, time: Moment, data: None = None) -> pl.DataFrame: ...
    @overload
    def as_of(self, source: str, time: Moment, data: Frame) -> Frame: ...
    def as_of(self, source: str, time: Moment, data: Any = None) -> Any:
        """The source as it was at `time`: later cells are empty, and revised ones hold the version of that day.

        `data` is the source as a pandas or polars frame. Without it, the entry's files are read with polars.
        """
        from knowable.ledger.snapshots import as_of

        entry = self.source(source)
        return as_of(entry, entry.read() if data is None else data, time, self.schedule)

    def join(
        self, left: Frame, source: str, data: Any = None, *, on: str | None = None, by: str | None = None
    ) -> Frame:
        """Add to each row of `left` the source's latest values that were available at that row's origin.

        `on` and `by` are the time and entity columns of `left`. Origins follow the ledger's schedule.
        """
        from knowable.ledger.joins import join

        entry = self.source(source)
        joined: Frame = join(left, entry, entry.read() if data is None else data, self.schedule, on, by)
        return joined


def _zone(spec: LedgerSpec) -> str | None:
    """The zone of the schedule, and of every table that declares none."""
    zones = list(dict.fromkeys(source.timezone for source in spec.sources.values() if source.timezone))
    if len(zones) > 1 and not spec.schedule.timezone and (spec.schedule.issue or spec.schedule.retrain):
        raise KnowableError(f"`schedule.timezone` is needed, because the sources are in {' and '.join(zones)}.")
    return spec.schedule.timezone or next(iter(zones), None)
