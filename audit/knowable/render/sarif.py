"""SARIF 2.1.0, as GitHub's code scanning reads it."""

import json
from importlib.metadata import version
from pathlib import Path
from textwrap import dedent
from typing import Any
from urllib.parse import quote

from knowable.findings import Finding, Result
from knowable.flows import Place
from knowable.reference import rule_page
from knowable.render.plain import facts, remarks
from knowable.render.view import View
from knowable.rule import Rule, all_rules

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LONGEST_DESCRIPTION = 1024
_REMARK_LEVELS = {"failed": "error", "assumed": "note"}


def render(result: Result, view: View) -> str:
    notifications = [
        {"level": _REMARK_LEVELS.get(label, "warning"), "message": _message(f"{label}: {sentence}")}
        for label, sentence in remarks(result)
    ]
    driver = {"name": "knowable", "version": version("knowable"), "rules": [_rule(rule) for rule in all_rules()]}
    run = {
        "tool": {"driver": driver},
        "columnKind": "unicodeCodePoints",
        "invocations": [{"executionSuccessful": not result.failure, "toolExecutionNotifications": notifications}],
        "results": [_result(*pair, view) for pair in zip(result.findings, view.fingerprints(result), strict=True)],
        "properties": {"verdict": result.verdict},
    }
    return json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(rule: Rule) -> dict[str, Any]:
    why = " ".join(dedent(rule.why).split())
    return {
        "id": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": why[:_LONGEST_DESCRIPTION]},
        "help": {"text": f"{why}\n\nFix: {rule.fix}", "markdown": rule_page(rule)},
        "defaultConfiguration": {"level": rule.severity},
        "properties": {"tags": ["data-leakage", rule.kind]},
    }


def _result(finding: Finding, fingerprint: str, view: View) -> dict[str, Any]:
    result: dict[str, Any] = {
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": _message("\n".join([finding.message, *facts(finding.evidence), f"fix: {finding.fix}"])),
        "locations": [_location(finding.place, view)],
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
    }
    if finding.related:
        steps = [{"location": _location(place, view)} for place in (finding.place, *finding.related)]
        result["codeFlows"] = [{"threadFlows": [{"locations": steps}]}]
    return result


def _location(place: Place, view: View) -> dict[str, Any]:
    # One line only: an alert shows on a pull request when all of its lines are in the diff.
    region = {"startLine": view.raw_line(place)}
    if place.cell is None:
        start, end = view.columns(place)
        region |= {"startColumn": start + 1, "endColumn": end + 1}
    path = view.repository_path(place.path)
    uri = Path(path).as_uri() if Path(path).is_absolute() else quote(path, errors="surrogateescape")
    location: dict[str, Any] = {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}
    return location | {"message": _message(place.note)} if place.note else location


def _message(text: str) -> dict[str, str]:
    """In a SARIF message `[text](target)` is a link."""
    return {"text": text.replace("](", "] (")}
