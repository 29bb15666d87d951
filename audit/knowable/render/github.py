"""GitHub Actions workflow commands, which become annotations."""

from knowable.findings import Finding, Result
from knowable.render.plain import explanation, location, printable, remarks, summary
from knowable.render.view import View

_REMARK_LEVELS = {"failed": "error", "assumed": "notice"}


def render(result: Result, view: View) -> str:
    lines = [_annotation(finding, view) for finding in result.findings]
    lines += [
        _command(_REMARK_LEVELS.get(label, "warning"), [sentence], title=f"knowable: {label}")
        for label, sentence in remarks(result)
    ]
    return "\n".join([*lines, summary(result), ""])


def _annotation(finding: Finding, view: View) -> str:
    place = finding.place
    properties: dict[str, object] = {"file": view.repository_path(place.path), "line": view.raw_line(place)}
    if place.cell is None:
        start, end = view.columns(place)
        properties |= {"col": start + 1, "endColumn": end}
    lines = [f"{location(place)}: {finding.message}", *explanation(finding)]  # the log shows no properties
    return _command(finding.severity, lines, **properties, title=f"knowable ({finding.rule})")


def _command(level: str, lines: list[str], **properties: object) -> str:
    listed = ",".join(
        f"{name}={_escape(str(value)).replace(':', '%3A').replace(',', '%2C')}" for name, value in properties.items()
    )
    return f"::{level} {listed}::{'%0A'.join(map(_escape, lines))}"


def _escape(text: str) -> str:
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))
