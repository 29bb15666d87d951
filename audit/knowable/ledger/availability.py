"""When each cell of a loaded table became available."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from knowable.ledger.durations import Duration, optional_duration
from knowable.ledger.entry import SourceEntry
from knowable.ledger.loaded import Loaded
from knowable.ledger.names import find_name
from knowable.ledger.spec import ColumnSpec
from knowable.ledger.times import Times

Kind = Literal["lag", "arrival", "vintage", "known_ahead", "unknown"]


def _nothing_to_add(row: int) -> str | None:
    return None


class Rule(NamedTuple):
    """Columns that become available together."""

    columns: tuple[str, ...]
    kind: Kind
    available: Times | None = None  # NaT where there is no record for the row
    describe: Callable[[int], str | None] = _nothing_to_add


class Availability(NamedTuple):
    """Columns under no rule are undeclared. Times are in UTC if the source has a zone."""

    event: Times | None
    rules: list[Rule]
    assumptions: list[str]


def resolve(loaded: Loaded) -> Availability:
    entry = loaded.entry
    assumptions = loaded.check_names()
    rules = []
    for spec, names in declarations(loaded):
        rules.append(rule := rule_for(loaded, spec, names))
        if rule.kind in ("arrival", "vintage") or (rule.kind == "lag" and entry.spec.receipt_lag):
            publisher = entry.releases_of(spec.vintages) if spec.vintages else entry
            assumptions.append(_receipt_assumption(entry if entry.spec.receipt_lag else publisher, spec))
    return Availability(loaded.event, rules, [*dict.fromkeys(filter(None, assumptions))])


def declarations(loaded: Loaded) -> list[tuple[ColumnSpec, tuple[str, ...]]]:
    """The declared columns, grouped by what is declared of them."""
    source, columns, timing = loaded.entry.spec, loaded.columns, loaded.timing_columns
    own = {find_name(name, columns): rule for name, rule in source.columns.items() if rule != ColumnSpec()}
    default = ColumnSpec(available_at=source.available_at, lag=source.lag)
    if default == ColumnSpec() and source.receipt_lag:
        default = ColumnSpec(lag="0")
    groups: dict[tuple[ColumnSpec, str], list[str]] = {}
    for column in columns:
        spec = own.get(column, ColumnSpec(known_ahead=True) if column in timing else default)
        if spec != ColumnSpec():
            by_value = column in own and (spec.vintages or spec.available_at)
            groups.setdefault((spec, column if by_value else ""), []).append(column)
    return [(spec, tuple(names)) for (spec, _), names in groups.items()]


def received(entry: SourceEntry, published: Times) -> Times:
    return entry.calendar.shift(published, optional_duration(entry.spec.receipt_lag, "receipt_lag"))


def after_lag(entry: SourceEntry, event: Times, lag: Duration) -> Times:
    # A month after 30 June is 30 July, as a publisher counts. A month before 30 April is the row of 31 March.
    return received(entry, entry.calendar.shift(event, lag, keep_month_ends=lag.months < 0))


def rule_for(loaded: Loaded, spec: ColumnSpec, names: tuple[str, ...]) -> Rule:
    entry = loaded.entry
    if spec.known_ahead:
        return Rule(names, "known_ahead")
    if spec.unknown:
        return Rule(names, "unknown")
    if spec.available_at:
        return _arrival_rule(loaded, spec.available_at, names)
    if loaded.event is None and entry.time:
        return _unloaded(names, entry.time)
    event = loaded.require_event()
    if spec.vintages:
        from knowable.ledger.vintages import Releases

        values = loaded.values(names[0])
        if values is None or (entry.entity and loaded.entities is None):
            return _unloaded(names, entry.entity or names[0])
        releases = Releases.read(entry, spec.vintages, names[0])
        return Rule(names, "vintage", *releases.date_values(event, loaded.entities, values))
    lag = Duration.parse(spec.lag or "0")
    receipt = f", and {entry.spec.receipt_lag} more to receive it" if entry.spec.receipt_lag else ""
    sentence = f"The ledger declares a lag of {lag}{receipt}."
    return Rule(names, "lag", after_lag(entry, event, lag), lambda row: sentence)


def _arrival_rule(loaded: Loaded, column: str, names: tuple[str, ...]) -> Rule:
    arrival = loaded.times(column)
    if arrival is None:
        return _unloaded(names, column)
    available = received(loaded.entry, arrival)
    unrecorded = np.isnat(arrival)
    if unrecorded.any() and len(names) == 1 and names[0] in loaded.table and loaded.event is not None:
        from knowable.ledger.columns import series_of

        # An empty cell has nothing to arrive.
        available = np.where(
            unrecorded & series_of(loaded.table[names[0]]).is_null().to_numpy(), loaded.event, available
        )

    def describe(row: int) -> str:
        when = "is empty" if unrecorded[row] else f"is {loaded.entry.calendar.show(arrival[row])}"
        return f"Its `{column}` {when}.{_both_versions(loaded, names, arrival, row)}"

    return Rule(names, "arrival", available, describe)


def _both_versions(loaded: Loaded, names: tuple[str, ...], arrival: Times, row: int) -> str:
    """In a table of versions of one value, what this row replaced."""
    if not loaded.entry.spec.available_at or len(names) > 1 or loaded.event is None:
        return ""
    entities, values = loaded.entity_codes(), loaded.values(names[0])
    (earlier,) = np.nonzero(
        (loaded.event == loaded.event[row]) & (entities == entities[row]) & (arrival < arrival[row])
    )
    if values is None or not len(earlier):
        return ""
    last = earlier[arrival[earlier].argmax()]
    published = loaded.entry.calendar.show(arrival[last])
    return f" The value used is {values[row]}. Before that it was {values[last]}, published {published}."


def _unloaded(names: tuple[str, ...], column: str) -> Rule:
    return Rule(names, "unknown", None, lambda row: f"The script does not load `{column}`, which dates it.")


def _receipt_assumption(entry: SourceEntry, spec: ColumnSpec) -> str:
    if entry.spec.receipt_lag:
        return f"Receipt of `{entry.name}` {entry.spec.receipt_lag} after publication is an assumption, not a record."
    if spec.vintages or spec.available_at == entry.spec.available_at:
        return f"Receipt of `{entry.name}` at publication is an assumption, not a record."
    return ""  # a column's own arrival time is a record
