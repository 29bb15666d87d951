"""Answer the probe at each load: what time each row is about, and when the ledger says that its cells arrived."""

import re
from typing import Any

import numpy as np

from knowable.ledger import TIME, SourceEntry
from knowable.ledger.availability import resolve
from knowable.ledger.loaded import Loaded
from knowable.ledger.names import find_name
from knowable.ledger.times import NO_TIME, AmbiguousDates, Stamps, parse_stamps
from knowable.probe import ticks
from knowable.tracing.recording import Declared, Message, Source, Trace, place_of

_USUAL_NAME = re.compile(
    r"^(trade|trading|event|bar|obs\w*)?[ _<]?(date|datetime|time|timestamp|day|month|quarter|period|ds|dt)>?$", re.I
)


class Loads:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.to_wall = trace.ledger.schedule.table_calendar.to_wall

    def begin(self, message: Message) -> Message:
        origin = message.get("path"), message.get("query"), message.get("call")
        number = len(self.trace.sources)
        source = Source(number, *origin, message["columns"], message["length"], place_of(message["site"]))
        source.entry = self.trace.ledger.match(*origin)
        self.trace.sources.append(source)
        return {"needs": source.entry.needs(source.columns) if source.entry else []}

    def resolve(self, message: Message) -> Message:
        source = self.trace.sources[-1]
        source.first_column = message["first_column"]
        for offset, role in enumerate(message["roles"]):
            self.trace.roles[role] = self.trace.roles.get(role, 0) | 1 << (source.first_column + offset)
        calendar = self._time_columns(source, message["columns"])
        source.time_column = _the_clock(source, calendar, message["index"])
        times = calendar.get(source.time_column or "")
        rules: list[Message] = []
        if source.entry:
            times, rules = self._apply_ledger(source, message["columns"], times)
        elif times is not None and times.utc:
            times = Stamps(self.to_wall(times.times))
        source.times = None if times is None else ticks.of_stamps(times.times)
        source.is_clock = times is not None and (
            source.time_column in message["index"]
            or _holds_bars(source.columns, message["roles"])
            or bool(source.entry and source.entry.time)
            or any(rule["due"] is not None for rule in rules)
        )
        self._number_rows(source)
        return {
            "source": source.number,
            "rows": source.times,
            "clock": source.clock,
            "first_row": source.first_row,
            "time_column": source.time_column,
            "calendar": list(dict.fromkeys([*calendar, *filter(None, [source.time_column])])),
            "rules": rules,
        }

    def _time_columns(self, source: Source, sent: dict[str, Message]) -> dict[str, Stamps]:
        found = {}
        for name, column in sent.items():
            if source.entry and column["values"].dtype.kind in "iuf" and find_name(name, _valued(source.entry)):
                continue  # sent for its values, however much they look like 20040716
            try:
                stamps = parse_stamps(column["values"], source.entry.spec.day_first if source.entry else None)
            except AmbiguousDates:
                self.trace.assumptions.append(
                    f"Day and month cannot be told apart in `{name}` of {source.name}, "
                    "so its rows are taken in file order until the script parses them."
                )
                continue
            if stamps is not None and not np.isnat(stamps.times).all():
                found[name] = stamps._replace(times=_expanded(stamps.times, column["codes"], NO_TIME))
        return found

    def _apply_ledger(
        self, source: Source, sent: dict[str, Message], clock: Stamps | None
    ) -> tuple[Stamps | None, list[Message]]:
        entry = source.entry
        table = {name: _expanded(sent[name]["values"], sent[name]["codes"], "") for name in entry.needs(source.columns)}
        if clock is not None:
            table[TIME] = clock.times
        loaded = Loaded(entry, table, source.columns, [TIME] if clock and clock.utc else [], source.time_column)
        availability = resolve(loaded)
        self.trace.assumptions += availability.assumptions
        source.time_column, entry.loaded_entities = loaded.clock, loaded.entities
        rules = []
        for rule in availability.rules:
            due = None
            if rule.available is not None:
                due = ticks.from_times(self.to_wall(rule.available), len(self.trace.declared) % (ticks.TAG + 1))
            self.trace.declared.append(Declared(source, rule, due))
            rules.append({"columns": rule.columns, "kind": rule.kind, "due": due})
        return None if availability.event is None else Stamps(self.to_wall(availability.event)), rules

    def _number_rows(self, source: Source) -> None:
        """Tables that hold the same rows, read twice or kept in two files, share their row numbers."""
        earlier = self.trace.sources[:-1]
        source.first_row = max((other.first_row + other.rows for other in earlier), default=0)
        source.clock = source.number if source.times is None else -1
        for other in earlier:
            if other.rows != source.rows:
                continue
            if source.times is None and other.times is None:
                source.clock = other.clock
            is_reread = (other.path, other.query) == (source.path, source.query) and bool(source.path or source.query)
            is_beside = source.times is None and (
                len(source.columns) == 1 or set(source.columns).isdisjoint(other.columns)
            )
            if is_reread or (is_beside and other.times is None):
                source.first_row = other.first_row
                return


def _expanded(values: Any, codes: Any, missing: Any) -> Any:
    return values if codes is None else np.append(values, missing)[codes]


def _valued(entry: SourceEntry) -> list[str]:
    return [*filter(None, [entry.entity]), *entry.spec.columns]


def _holds_bars(columns: list[str], roles: list[str | None]) -> bool:
    names = " ".join(columns).lower()
    has_closes = any("close" in name.lower() and role for name, role in zip(columns, roles, strict=True))
    return has_closes or sum(word in names for word in ("open", "high", "low", "close")) > 2


def _the_clock(source: Source, calendar: dict[str, Stamps], index: list[str]) -> str | None:
    """Of several date columns: the index, else one with a usual name, else the first. Never an arrival time."""
    keys = source.entry.timing_keys if source.entry else {}
    arrivals = [column for key, column in keys.items() if key.endswith("available_at")]
    return min(
        calendar,
        key=lambda name: (bool(find_name(name, arrivals)), name not in index, not _USUAL_NAME.match(name)),
        default=None,
    )
