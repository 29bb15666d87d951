"""The configuration's keys, other than the ledger's, and their validation."""

from collections.abc import Collection, Iterable
from typing import Any, Required, TypedDict, get_args, get_type_hints

import msgspec

from knowable.behaviour import Arg, Call, Does, Table
from knowable.config import matcher
from knowable.errors import KnowableError
from knowable.findings import Kind, Severity
from knowable.spelling import did_you_mean


class Selection(TypedDict, total=False):
    """Each name is a rule, a kind of rule, or `all`."""

    select: list[str]
    ignore: list[str]
    severity: dict[str, Severity]


class Override(Selection, total=False):
    paths: Required[list[str]]


class Settings(Selection, total=False):
    exclude: list[str]
    overrides: list[Override]
    source_roots: list[str]
    baseline: str
    follow: list[str]
    library: dict[str, dict[str, Any]]


def validated(table: dict[str, Any], also_known: Iterable[str]) -> tuple[Settings, Table]:
    """The settings, and the user's entries for the table of library behaviour."""
    _known_keys(table, [*Settings.__annotations__, *also_known], "")
    if isinstance(overrides := table.get("overrides"), list):
        for override in overrides:
            if isinstance(override, dict):
                _known_keys(override, Override.__annotations__, "overrides.")
    hints = get_type_hints(Settings)
    for key, value in table.items():
        _converted(value, hints[key], key)
    settings = msgspec.convert(table, Settings)
    _valid_patterns(settings.get("exclude", []), "exclude")
    _known_rules(settings)
    for override in settings.get("overrides", ()):
        _valid_patterns(override["paths"], "overrides.paths")
        _known_rules(override)
    library = {_table_key(name): _call(name, entry) for name, entry in settings.get("library", {}).items()}
    return settings, library


def _known_keys(table: Iterable[str], known: Collection[str], prefix: str) -> None:
    for key in table:
        if key not in known:
            raise KnowableError(f"unknown key `{prefix}{key}`; {did_you_mean(key, known)}")


def _converted(value: object, kind: Any, key: str) -> Any:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        hint = "; a severity is `error` or `warning`" if "severity" in f"{key}{error}" else ""
        raise KnowableError(f"bad value for `{key}`: {str(error).replace('`$', f'`{key}')}{hint}") from None


def _valid_patterns(patterns: list[str], key: str) -> None:
    try:
        if patterns:
            matcher(tuple(patterns))
    except ValueError as error:
        raise KnowableError(f"bad pattern in `{key}`: {error}") from None


def _known_rules(selection: Selection) -> None:
    names = [*selection.get("select", ()), *selection.get("ignore", ()), *selection.get("severity", ())]
    if names:
        from knowable.rule import rule_names

        known = {*rule_names(), *get_args(Kind), "all"}
        for name in names:
            if name not in known:
                raise KnowableError(f"unknown rule `{name}`; {did_you_mean(name, known)}")


def _table_key(name: str) -> str:
    """The table knows a function by its top-level package and its own name, whatever lies between."""
    from knowable_rules.library import TABLE

    owner, _, last = name.rpartition(".")
    if not owner:
        raise KnowableError(f'`library.{name}` needs its package, in quotes: "package.{name}"')
    if any(key.rpartition(".")[0] == owner for key in TABLE):
        return name
    return f"{owner.partition('.')[0]}.{last}"


def _call(name: str, entry: dict[str, Any]) -> Call:
    from knowable_rules.library import TABLE

    prefix = f'library."{name}".'
    _known_keys(entry, [*Call._fields, "like"], prefix)
    hints = get_type_hints(Call)
    if "does" in entry and entry["does"] not in list(Does):
        raise KnowableError(f"bad value for `{prefix}does`; {did_you_mean(str(entry['does']), Does)}")
    fields = {key: _field(value, hints[key], prefix + key) for key, value in entry.items() if key != "like"}
    if "like" in entry:
        like = _table_key(_converted(entry["like"], str, prefix + "like"))
        if like not in TABLE:
            from difflib import get_close_matches

            close = get_close_matches(like, TABLE, n=1, cutoff=0)
            raise KnowableError(f"`{prefix}like`: `{like}` is not in the table; {did_you_mean(like, close)}")
        return TABLE[like]._replace(**fields)
    if "does" not in fields:
        raise KnowableError(f'`library."{name}"` needs `does` or `like`')
    return Call(**fields)


def _field(value: Any, kind: Any, key: str) -> Any:
    if Arg not in get_args(kind):
        return _converted(value, kind, key)
    parts = _converted(value, dict[str, int | bool | str], key)
    _known_keys(parts, Arg._fields, f"{key}.")
    position = _converted(parts.get("position"), int | None, f"{key}.position")
    return Arg(position, _converted(parts.get("keyword"), str | None, f"{key}.keyword"), parts.get("default"))
