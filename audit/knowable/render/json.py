"""For programs. Fields may be added within a version; none is removed or changes its meaning."""

import json
from typing import TYPE_CHECKING, Any

from knowable.errors import KnowableError
from knowable.findings import Coverage, Finding, Gap, Result, Skipped
from knowable.flows import Evidence, Place, Record

if TYPE_CHECKING:
    from knowable.render.view import View

VERSION = 1


def render(result: Result, view: "View") -> str:
    document = {"version": VERSION, "verdict": result.verdict, **_plain(result)}
    return json.dumps(document, indent=2) + "\n"


def _plain(value: Any) -> Any:
    """Records become objects, and the fields of a record's `place` become its own."""
    if not isinstance(value, tuple):
        return value
    if not hasattr(value, "_asdict"):
        return [_plain(item) for item in value]
    fields: dict[str, Any] = {}
    for name, item in value._asdict().items():
        if name == "place":
            fields |= _plain(item) if item else dict.fromkeys(Place._fields)
        else:
            fields[name] = _plain(item)
    return fields


def from_json(data: bytes) -> Result:
    """A saved result. Its types are checked, but its text is still whatever the file's author wrote."""
    import msgspec

    try:
        document = json.loads(data)
        if document["version"] != VERSION:
            raise ValueError(f"its version is not {VERSION}")
        coverage = document.get("coverage")
        result = _record(
            Result,
            document,
            findings=[_finding(finding) for finding in document["findings"]],
            skipped=[_record(Skipped, entry) for entry in document.get("skipped", ())],
            coverage=coverage and _record(Coverage, coverage, gaps=[_gap(gap) for gap in coverage.get("gaps", ())]),
        )
        return msgspec.convert(result, Result)
    except (KeyError, AttributeError, TypeError, ValueError, RecursionError, msgspec.ValidationError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise KnowableError(f"not a result from `--format json`: {cause}") from None


def _finding(fields: Any) -> list[Any]:
    evidence = fields.get("evidence")
    record = evidence and evidence.get("record") and _record(Record, evidence["record"])
    return _record(
        Finding,
        {"fix": ""} | fields,
        place=_record(Place, fields),
        related=[_record(Place, place) for place in fields.get("related", ())],
        evidence=evidence and _record(Evidence, evidence, record=record),
    )


def _gap(fields: Any) -> list[Any]:
    return _record(Gap, fields, place=_record(Place, fields) if fields.get("path") else None)


def _record(kind: Any, fields: Any, **parts: Any) -> list[Any]:
    """An object's values in the order of a named tuple's fields, which is how msgspec reads one."""
    values = kind._field_defaults | fields | parts
    return [values[name] for name in kind._fields]
