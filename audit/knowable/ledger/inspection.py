"""Checking a ledger against the data that it describes."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from knowable.errors import KnowableError
from knowable.ledger import frames
from knowable.ledger.availability import Rule, resolve
from knowable.ledger.entry import SourceEntry
from knowable.ledger.ledger import Ledger
from knowable.ledger.loaded import Loaded
from knowable.ledger.matching import relative_path
from knowable.ledger.names import closest


class Remark(NamedTuple):
    level: Literal["ok", "note", "warning", "error"]
    text: str


def inspect(ledger: Ledger) -> dict[str, list[Remark]]:
    """What there is to say about each source."""
    remarks: dict[str, list[Remark]] = {}
    for name, entry in ledger.sources.items():
        remarks[name] = []
        try:
            remarks[name] += _inspect(ledger, entry)
        except KnowableError as error:
            remarks[name].append(Remark("error", str(error)))
    return remarks


def _inspect(ledger: Ledger, entry: SourceEntry) -> Iterator[Remark]:
    entry.holidays  # noqa: B018 (reading them validates them)
    if not entry.spec.path or "://" in entry.spec.path or (entry.spec.query and not entry.files()):
        yield Remark("note", "It names no local file, so its columns are checked only when a script is traced.")
        return
    files = entry.files()
    if not files:
        raise KnowableError(_no_file(entry, entry.spec.path))
    for file in files:
        ledger.match(str(file), entry.spec.query, entry.spec.call)
    if entry.spec.query or files[0].suffix.lower() in (".pkl", ".pickle", ".h5", ".hdf5", ".npy", ".npz", ".json"):
        yield Remark("note", "Its file is read only by the script, so its columns are checked when that is traced.")
        return
    table = entry.read()
    loaded = frames.load(entry, table)
    event, rules, assumptions = resolve(loaded)
    summary = f"{len(table):,} rows"
    if event is not None and len(dated := event[~np.isnat(event)]):
        summary += f", {entry.calendar.show(dated.min())} to {entry.calendar.show(dated.max())} by `{loaded.clock}`"
    yield Remark("ok", summary)
    for rule in rules:
        yield from _inspect_rule(loaded, rule)
    declared = {name for rule in rules for name in rule.columns}
    if undeclared := [name for name in table.columns if name not in declared]:
        yield Remark("note", f"{_listed(undeclared)}: not declared, so assumed available at the row's own time.")
    if event is not None:
        yield from _inspect_clock(loaded)
    yield from (Remark("note", sentence) for sentence in assumptions)


def _no_file(entry: SourceEntry, pattern: str) -> str:
    nearby = [file for glob in ("*.*", "*/*.*") for file in entry.root.glob(glob)]
    meant = closest(pattern, (relative_path(str(file), entry.root) for file in nearby))
    return f'`sources.{entry.name}.path`: no file matches "{pattern}".' + (f' Did you mean "{meant}"?' if meant else "")


def _inspect_rule(loaded: Loaded, rule: Rule) -> Iterator[Remark]:
    names = [name for name in rule.columns if name not in loaded.timing_columns]
    if not names:
        return
    if rule.available is None:
        known = rule.kind == "known_ahead"
        yield Remark("ok", f"{_listed(names)}: {'known ahead' if known else 'unknown, so decisions are unverified'}")
        return
    unrecorded = np.flatnonzero(np.isnat(rule.available))
    if loaded.event is not None and len(unrecorded) < len(rule.available):
        delays = (rule.available - loaded.event) / np.timedelta64(1, "h")
        span = " to ".join(dict.fromkeys(_hours(extreme(delays)) for extreme in (np.nanmin, np.nanmax)))
        yield Remark("ok", f"{_listed(names)}: by {rule.kind}, available {span} after the event")
    if len(unrecorded) and rule.kind != "lag":
        first = int(unrecorded[0])
        yield Remark(
            "error" if len(unrecorded) == len(rule.available) else "warning",
            f"{_listed(names)}: {len(unrecorded):,} of {len(rule.available):,} rows have no time of arrival, so "
            f"decisions that use them are unverified. The first is row {first + 1}. {rule.describe(first)}",
        )


def _inspect_clock(loaded: Loaded) -> Iterator[Remark]:
    event = loaded.require_event()
    if undated := int(np.isnat(event).sum()):
        yield Remark("warning", f"{undated:,} rows have no `{loaded.clock}`.")
    keys = pl.DataFrame({"event": event, "entity": loaded.entity_codes()})
    version = loaded.entry.spec.available_at
    if version:
        keys = keys.with_columns(version=pl.Series(loaded.times(version)))
    if repeated := int(keys.drop_nulls().is_duplicated().sum()):
        same = "time and publication time" if version else "time"
        hint = "" if loaded.entry.entity else " If it is a panel, name its `entity`."
        yield Remark("warning", f"{repeated:,} rows share their {same} with another row.{hint}")


def _hours(hours: float) -> str:
    days, rest = divmod(round(abs(hours) * 60), 24 * 60)
    parts = zip((days, rest // 60, rest % 60), "dhm", strict=True)
    return ("-" if hours < 0 else "") + ("".join(f"{count}{unit}" for count, unit in parts if count) or "0h")


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - 8} more" if names[8:] else ""
    return ", ".join(f"`{name}`" for name in names[:8]) + more
