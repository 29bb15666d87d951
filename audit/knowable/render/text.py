"""For people: each finding with its source lines, its evidence and its fix."""

from collections.abc import Iterator
from unicodedata import combining, east_asian_width

from knowable.findings import Finding, Result
from knowable.flows import Place
from knowable.render.plain import facts, location, printable, remarks, summary
from knowable.render.view import View

_WIDEST_LINE = 160
_CONTEXT = 40  # characters kept before the span when a line is cut
_COLOURS = {"error": "red", "warning": "yellow", "leaks": "red", "failed": "red", "unverified": "yellow"}


def render(result: Result, view: View) -> str:
    blocks = ["\n".join(_finding(finding, view)) for finding in result.findings]
    return "\n\n".join([*blocks, ending(result, view)])


def ending(result: Result, view: View) -> str:
    lines = [
        f"{view.paint(label + ':', fg=_COLOURS.get(label, 'cyan'), bold=True)} "
        + "\n    ".join(map(printable, sentence.split("\n") if label == "failed" else [sentence]))
        for label, sentence in remarks(result)
    ]
    colour = _COLOURS.get(result.verdict, "yellow" if result.failure else "green")
    return "\n".join([*lines, view.paint(summary(result), fg=colour, bold=True), ""])


def heading(finding: Finding, view: View) -> str:
    label = view.paint(printable(f"{finding.severity}[{finding.rule}]"), fg=_COLOURS[finding.severity], bold=True)
    return f"{label}: {view.paint(printable(finding.message), bold=True)}"


def _finding(finding: Finding, view: View) -> Iterator[str]:
    places = list(dict.fromkeys([finding.place, *finding.related]))
    margin = " " * max(2, *(len(str(place.line)) for place in places))
    bar = view.paint("|", fg="blue")
    yield heading(finding, view)
    previous: Place | None = None
    for place in places:
        line = view.line(place)
        elsewhere = previous is None or (place.path, place.cell) != (previous.path, previous.cell)
        if elsewhere or not line:
            yield f"{margin}{view.paint(':::' if previous else '-->', fg='blue')} {printable(location(place))}"
        before, span, after = _excerpt(line, *view.columns(place))
        if line and (elsewhere or previous is None or previous.line != place.line or len(line) > _WIDEST_LINE):
            yield f"{view.paint(str(place.line).rjust(len(margin)), fg='blue')} {bar} {before}{span}{after}"
        mark, colour = ("-", "blue") if previous else ("^", _COLOURS[finding.severity])
        if label := f"{mark * _width(span)} {printable(place.note)}".strip():
            yield f"{margin} {bar} {' ' * _width(before)}{view.paint(label, fg=colour, bold=True)}"
        previous = place
    for fact in (*facts(finding.evidence), f"fix: {finding.fix}"):
        yield f"{margin} {view.paint('=', fg='blue')} {printable(fact)}"


def _excerpt(line: str, start: int, end: int) -> tuple[str, str, str]:
    """The line before, in and after the span, cut to a width that can be read."""
    first = max(0, start - _CONTEXT) if end > _WIDEST_LINE else 0
    last = first + _WIDEST_LINE
    parts = line[first:start], line[start : min(end, last)], line[end:last].rstrip()
    before, span, after = (printable(part.replace("\t", "    ")) for part in parts)
    return "..." * bool(first) + before, span, after + "..." * (len(line) > last)


def _width(text: str) -> int:
    return sum(0 if combining(char) else 2 if east_asian_width(char) in "WF" else 1 for char in text)
