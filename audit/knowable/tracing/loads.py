"""Answer the probe at each load: what time each row is about, and when the ledger says that its cells arrived."""

import re
from typing import Any

import numpy as np

from knowable.errors import KnowableError
from knowable.ledger import TIME
from knowable.ledger.times import parse_times
from knowable.probe import ticks
from knowable.tracing.recording import Declared, Message, Source, Trace, place_of

_USUAL_NAME = re.compile(
    r"^(trade|trading|event|bar|obs\w*)?[ _<]?(date|datetime|time|timestamp|day|month|quarter|period|ds|dt)>?$", re.I
)


class Loads:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace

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
        source.time_column = _the_clock(calendar, message["index"])
        times = calendar.get(source.time_column or "")
        rules: list[Message] = []
        if source.entry:
            times, rules = self._apply_ledger(source, message["columns"], times)
        source.times = None if times is None else ticks.of_stamps(times)
        is_index = source.time_column in message["index"]
        is_bars = (
            sum(bool(re.search(word, " ".join(source.columns), re.I)) for word in ("open", "high", "low", "close")) > 2
        )
        has_closes = times is not None and any(
            "close" in name.lower() and role for name, role in zip(source.columns, message["roles"], strict=True)
        )
        source.is_clock = times is not None and (is_index or is_bars or has_closes or bool(source.entry))
        self._number_rows(source)
        return {
            **{"source": source.number, "rows": source.times, "clock": source.clock, "first_row": source.first_row},
            **{"time_column": source.time_column, "calendar": list(calendar), "rules": rules},
        }

    def _time_columns(self, source: Source, sent: dict[str, Message]) -> dict[str, Any]:
        found = {}
        for name, column in sent.items():
            values = column["values"]
            try:
                times = values if values.dtype.kind == "M" else parse_times(values)
            except KnowableError:
                self.trace.assumptions.append(
                    f"Day and month cannot be told apart in `{name}` of {source.name}, "
                    "so its rows are taken in file order until the script parses them."
                )
                continue
            if times is not None and not np.isnat(times).all():
                found[name] = _expanded(times.astype("datetime64[us]"), column["codes"], np.datetime64("NaT"))
        return found

    def _apply_ledger(self, source: Source, sent: dict[str, Message], times: Any) -> tuple[Any, list[Message]]:
        entry, to_wall = source.entry, self.trace.ledger.schedule.calendar.to_wall
        table = {name: _expanded(sent[name]["values"], sent[name]["codes"], "") for name in entry.needs(source.columns)}
        if times is not None:
            table[TIME] = times
        availability = entry.resolve(table, source.columns, clock=source.time_column)
        self.trace.assumptions += availability.assumptions
        if entry.time:
            source.time_column = next((name for name in source.columns if name.lower() == entry.time.lower()), None)
        rules = []
        for rule in availability.rules:
            due = None
            if rule.available is not None:
                due = ticks.from_times(to_wall(rule.available), len(self.trace.declared) % (ticks.TAG + 1))
            self.trace.declared.append(Declared(source, rule, due))
            rules.append({"columns": rule.columns, "kind": rule.kind, "due": due})
        return None if availability.event is None else to_wall(availability.event), rules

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


def _the_clock(calendar: dict[str, Any], index: list[str]) -> str | None:
    """Of several date columns: the index, else one with a usual name, else the first."""
    return min(calendar, key=lambda name: (name not in index, not _USUAL_NAME.match(name)), default=None)
