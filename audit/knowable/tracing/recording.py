"""What a run recorded: its sources, the lineage of its cells, its fits and its decisions. No values, and no verdict."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import numpy as np
from numpy.typing import NDArray

from knowable.config import Config
from knowable.findings import Gap
from knowable.flows import Cause, Place
from knowable.ledger import Ledger
from knowable.probe.lineage import bits
from knowable.probe.ticks import NEVER
from knowable.sources.source import shown_path

Ints = NDArray[np.int64]
Message = dict[str, Any]


class Declared(NamedTuple):
    """A ledger rule, as it applied to one load. Its number is the tag of the availability ticks that it gave."""

    source: "Source"
    rule: Any
    due: Ints | None


@dataclass(eq=False)
class Source:
    number: int
    path: str | None
    query: str | None
    call: str | None
    columns: list[str]
    rows: int
    place: Place
    entry: Any = None  # its entry in the ledger
    time_column: str | None = None
    times: Ints | None = None  # the event tick of each row
    clock: int = -1  # the row-order clock that it counts on, if it came without dates
    first_row: int = 0
    first_column: int = 0
    is_clock: bool = False  # whether its rows are known to be in time, and not merely dated or numbered

    def bits_of(self, names: Iterable[str]) -> int:
        """These columns, as lineages name them."""
        return sum(1 << self.first_column + self.columns.index(name) for name in set(names))

    @property
    def name(self) -> str:
        if self.path and "://" in self.path:  # a URL's query and user may hold a key
            url = urlsplit(self.path)
            return Path(url.path).name or str(url.hostname)
        if self.path:
            return Path(self.path).name
        return self.entry.name if self.entry else self.query or f"{self.call}()"


class Step(NamedTuple):
    number: int
    place: Place
    text: str
    hint: str
    does: str
    label: str
    cause: Cause | None
    after: int  # the steps that its inputs had been through


class Mark(NamedTuple):
    steps: int = 0
    columns: int = 0
    fresh: int = 0
    fits: tuple[int, ...] = ()


class Reading(NamedTuple):
    """The latest that a fit read of one group of columns."""

    mark: int
    event: int
    known: int
    due: int
    lead: list[int] | None = None  # the training row that is furthest ahead of itself: row, event, known, due
    holds_label: bool = False


class RowSet(NamedTuple):
    first: int
    last: int
    bitmap: NDArray[np.uint8] | None
    size: int

    def holds(self, identities: Ints) -> NDArray[np.bool_]:
        inside = (identities >= self.first) & (identities <= self.last) & (identities != NEVER)
        if self.bitmap is not None and inside.any():
            offsets = identities[inside] - self.first
            inside[inside] = (self.bitmap[offsets >> 3] >> (7 - (offsets & 7))) & 1 == 1
        return np.asarray(inside)


class Fit(NamedTuple):
    number: int
    step: int
    role: str
    name: str
    rows: RowSet
    first_row: int
    last_row: int
    features: list[Reading]
    labels: list[Reading]
    notes: Message

    @property
    def readings(self) -> list[Reading]:
        return self.features + self.labels


@dataclass(eq=False)
class Trace:
    script: str
    config: Config
    ledger: Ledger
    sources: list[Source] = field(default_factory=list)
    declared: list[Declared] = field(default_factory=list)
    roles: dict[str, int] = field(default_factory=dict)  # bit sets of columns: "price", "return", "volume"
    steps: dict[int, Step] = field(default_factory=dict)
    marks: dict[int, Mark] = field(default_factory=lambda: {0: Mark()})
    fits: dict[int, Fit] = field(default_factory=dict)
    decisions: list[Message] = field(default_factory=list)
    pairs: list[Message] = field(default_factory=list)
    saves: list[Message] = field(default_factory=list)
    totals: dict[int, list[Message]] = field(default_factory=dict)  # each time that a claim was totalled
    gaps: list[Gap] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    failure: str | None = None
    extras: dict[str, list[Message]] = field(default_factory=dict)  # other messages, by type
    _reach: dict[int, int] = field(default_factory=dict)

    def add(self, message: Message) -> None:
        match kind := message.pop("type"):
            case "step":
                cause = message["cause"] and Cause(message["cause"])
                number, site = message["number"], message["site"]
                self.steps[number] = Step(
                    number,
                    place_of(site),
                    site[6],
                    site[7],
                    message["does"],
                    message["label"],
                    cause,
                    int(message["after"], 16),
                )
            case "mark":
                masks = (int(message[name], 16) for name in ("steps", "columns", "fresh"))
                self.marks[message["number"]] = Mark(*masks, tuple(message["fits"]))  # type: ignore[call-arg,arg-type]
            case "fit":
                head = [message.pop(name) for name in ("number", "step", "role", "name")]
                rows = RowSet(*message.pop("rows").values())
                span = message.pop("first_row"), message.pop("last_row")
                features, labels = ([Reading(**each) for each in message.pop(side)] for side in ("features", "labels"))
                self.fits[head[0]] = Fit(*head, rows, *span, features, labels, message)  # type: ignore[call-arg]
            case "decisions":
                self.decisions.append(message)
            case "pairs":
                self.pairs.append(message)
            case "saved":
                self.saves.append(message)
            case "total":
                self.totals.setdefault(message["claim"], []).append(message)
            case "ordered":
                self.sources[message["source"]].is_clock = True
            case "dated":
                source = self.sources[message["source"]]
                source.time_column = message["column"]
                source.times = message["rows"] if len(message["rows"]) == source.rows else source.times
            case "gap":
                self.gaps.append(Gap(message["reason"], place_of(message["site"])))
            case _:
                self.extras.setdefault(kind, []).append(message)

    def steps_in(self, mask: int) -> list[Step]:
        return [self.steps[number] for number in bits(mask)]

    def sources_in(self, columns: int) -> list[Source]:
        return [s for s in self.sources if columns >> s.first_column & ((1 << len(s.columns)) - 1)]

    def inside_fits(self, mark: int) -> int:
        """The steps behind the fits that a mark names, at any depth."""
        if len(self._reach) < len(self.fits):
            for number in sorted(self.fits):  # a fit only ever reads earlier ones
                steps = 0
                for reading in self.fits[number].readings:
                    read = self.marks[reading.mark]
                    steps |= read.steps
                    for inner in read.fits:
                        steps |= self._reach[inner]
                self._reach[number] = steps
        steps = 0
        for number in self.marks[mark].fits:
            steps |= self._reach[number]
        return steps

    def reach(self, mark: int) -> int:
        return self.marks[mark].steps | self.inside_fits(mark)


def place_of(site: list[Any]) -> Place:
    path, cell, line, column, end_line, end_column = site[:6]
    return Place(path and shown_path(Path(path), Path.cwd()), line, cell, column, end_line, end_column)
