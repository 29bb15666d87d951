"""The ledger's keys, their validation and their JSON Schema."""

from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any, Literal, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

import msgspec
from msgspec import Meta, Struct

from knowable.errors import KnowableError
from knowable.ledger.durations import PATTERN, optional_duration
from knowable.ledger.names import closest, find_name, suggestion

Name = Annotated[str, Meta(min_length=1)]
Span = Annotated[str, Meta(extra_json_schema={"pattern": PATTERN, "examples": ["2h", "1d", "2bd", "1mo"]})]
Holidays = str | list[str]

DURATION_KEYS = ("lag", "receipt_lag", "origin_offset", "horizon", "training_takes")
FORWARD_ONLY_KEYS = ("receipt_lag", "horizon", "training_takes")


def _help(text: str) -> Meta:
    return Meta(description=text)


class Keys(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class ColumnSpec(Keys, frozen=True):
    """When one column's values become available. Give one key."""

    lag: Annotated[Span | None, _help("Available at event time plus this; may be negative.")] = None
    available_at: Annotated[Name | None, _help("The column that holds the arrival time.")] = None
    vintages: Annotated[Name | None, _help("The source that lists every release of this column.")] = None
    known_ahead: Annotated[bool, _help("Known for all dates in advance, like a calendar.")] = False
    unknown: Annotated[bool, _help("There is no record: decisions that use it are unverified.")] = False


class SourceSpec(Keys, frozen=True):
    """A table that the pipeline loads."""

    path: Annotated[Name | None, _help("A glob, relative to this file, or a URL.")] = None
    query: Annotated[Name | None, _help("Words in the SQL query that loads it; * matches anything.")] = None
    call: Annotated[Name | None, _help("The function that loads it, such as yfinance.download.")] = None
    sheet: Annotated[Name | None, _help("The sheet of an Excel file; the first by default.")] = None
    time: Annotated[Name | None, _help("The column of event times.")] = None
    entity: Annotated[Name | None, _help("In a panel, the column that says whose row it is.")] = None
    timezone: Annotated[Name | None, _help("The zone of times without an offset, such as Europe/Berlin.")] = None
    day_first: Annotated[bool | None, _help("Whether 01/02/2024 is 1 February.")] = None
    holidays: Annotated[Holidays | None, _help("Dates, a file of dates, or a code such as US or NYSE.")] = None
    lag: Annotated[Span | None, _help("Default for all columns: available at event time plus this.")] = None
    available_at: Annotated[Name | None, _help("The column that holds each version's publication time.")] = None
    receipt_lag: Annotated[Span | None, _help("Assumed delay from publication to our system.")] = None
    columns: Annotated[dict[str, ColumnSpec], _help("Columns that differ from the default.")] = {}


class ScheduleSpec(Keys, frozen=True):
    """When production forecasts and retrains."""

    origin_offset: Annotated[Span | None, _help("From a row's time to the moment its forecast is issued.")] = None
    horizon: Annotated[Span | None, _help("How far ahead the outcome lies, where the rows do not show it.")] = None
    issue: Annotated[Name | None, _help("Cron: the times at which forecasts are issued.")] = None
    steps: Annotated[Annotated[int, Meta(ge=1)] | None, _help("How many forecasts are issued at once.")] = None
    retrain: Annotated[Name | None, _help("Cron: when production retrains.")] = None
    training_takes: Annotated[Span | None, _help("From the start of training until the model can be used.")] = None
    timezone: Annotated[Name | None, _help("The schedule's zone; by default that of the sources.")] = None
    decisions: Annotated[list[Name], _help("Columns or variables that are decisions.")] = []
    goal: Annotated[Literal["new-entities"] | None, _help("The model is for entities that it has not seen.")] = None


class LedgerSpec(Struct, frozen=True):
    sources: dict[str, SourceSpec] = {}
    schedule: ScheduleSpec = ScheduleSpec()


K = TypeVar("K", bound=Keys)


def read_spec(table: Mapping[str, Any]) -> LedgerSpec:
    """Validate the `sources` and `schedule` tables. Errors name the key."""
    sources = {
        name: read_source(keys, f"sources.{name}") for name, keys in _table(table.get("sources", {}), "sources").items()
    }
    for name, source in sources.items():
        for column, rule in source.columns.items():
            if rule.vintages:
                _check_vintages(rule.vintages, sources, f"sources.{name}.columns.{column}.vintages")
    return LedgerSpec(sources, read_keys(table.get("schedule", {}), ScheduleSpec, "schedule"))


def json_schema() -> dict[str, Any]:
    """The schema of a whole `knowable.toml`: the ledger's keys and the other settings."""
    from knowable.settings import Settings

    _, parts = msgspec.json.schema_components([LedgerSpec, Settings])
    properties = parts.pop("LedgerSpec")["properties"] | parts.pop("Settings")["properties"]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "knowable.toml, version 1",
        "type": "object",
        "properties": properties,
        "additionalProperties": False,
        "$defs": parts,
    }


def read_keys(value: object, kind: type[K], where: str) -> K:
    keys = _table(value, where)
    for key in keys:
        if key not in kind.__struct_fields__:
            raise KnowableError(f"unknown key `{where}.{key}`. {_right_key(key, kind)}")
    for key in DURATION_KEYS:
        duration = optional_duration(keys.get(key), f"{where}.{key}")
        if duration and duration.nominal_days < 0 and key in FORWARD_ONLY_KEYS:
            raise KnowableError(f"`{where}.{key}` cannot be negative.")
    try:
        spec = msgspec.convert(keys, kind)
    except msgspec.ValidationError as error:
        problem, _, key = str(error).partition(" - at `$")
        hint = ' The only goal is "new-entities".' if key == ".goal`" else ""
        raise KnowableError(f"`{where}{key or '`'}: {problem.replace(' | null', '')}.{hint}") from None
    if zone := keys.get("timezone"):
        _check_zone(zone, f"{where}.timezone")
    return spec


def _table(value: object, where: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        example = 'such as { lag = "1d" }' if ".columns." in where else "as in [sources.NAME] or [schedule]"
        raise KnowableError(f"`{where}` must be a table of keys, {example}.")
    return value


def _right_key(key: str, kind: type[Keys]) -> str:
    homes = {SourceSpec: "[sources.NAME]", ColumnSpec: "columns.NAME = { ... }", ScheduleSpec: "[schedule]"}
    home = next((place for other, place in homes.items() if key in other.__struct_fields__), None)
    return f"It belongs in {home}." if home else suggestion(key, kind.__struct_fields__)


def read_source(value: object, where: str) -> SourceSpec:
    keys = dict(_table(value, where))
    for column, rule in _table(keys.get("columns", {}), f"{where}.columns").items():
        spec = read_keys(rule, ColumnSpec, f"{where}.columns.{column}")
        given = [key for key in spec.__struct_fields__ if getattr(spec, key)]
        if len(given) > 1 or not rule:
            raise KnowableError(
                f"`{where}.columns.{column}` needs exactly one of {', '.join(spec.__struct_fields__)}; "
                f"it has {' and '.join(given) or 'none'}."
            )
    if isinstance(keys.get("holidays"), list):
        keys["holidays"] = [day.isoformat() if isinstance(day, date) else day for day in keys["holidays"]]
    source = read_keys(keys, SourceSpec, where)
    if source.lag and source.available_at:
        raise KnowableError(
            f"`{where}` has both `lag` and `available_at`. For a delay after the recorded time, use `receipt_lag`."
        )
    return source


def _check_zone(zone: str, where: str) -> None:
    try:
        ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        meant = closest(zone, available_timezones()) or "Europe/Berlin"
        raise KnowableError(f'`{where}`: there is no time zone "{zone}". Use a name such as "{meant}".') from None


def _check_vintages(name: str, sources: dict[str, SourceSpec], where: str) -> None:
    found = find_name(name, sources)
    if found is None:
        raise KnowableError(f"`{where}`: there is no source `{name}`. {suggestion(name, sources)}")
    releases = sources[found]
    if not releases.path:
        raise KnowableError(f"`{where}`: `sources.{found}` needs a `path` to serve as vintages.")
    if not releases.available_at and not any(rule.available_at for rule in releases.columns.values()):
        raise KnowableError(f"`{where}`: `sources.{found}` needs `available_at`, the column of publication times.")
