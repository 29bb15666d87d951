"""For job summaries and comments. Whatever came from the user's files stays text: no mentions, links or HTML."""

import re
from collections.abc import Iterator

from knowable.findings import Finding, Result
from knowable.render.plain import facts, location, printable, remarks, summary
from knowable.render.view import View

# GitHub makes mentions and links of these even when they are escaped, but not inside a code span.
_VERBATIM = re.compile(r"`([^`]+)`|((?<![^\s`])[^\s`]*?(?:@|://|www\.|#\d|:\w+:)[^\s`]*)")
_SYNTAX = re.compile(r"[\\`*_\[\]<>&|~$#!]|^[-+=]|(?<=^\d)[.)]")
_LONGEST_LINE = 300


def render(result: Result, view: View) -> str:
    blocks = [f"## knowable\n\n**{escape(summary(result))}**"]
    blocks += ["\n\n".join(_finding(finding, view)) for finding in result.findings]
    if listed := [f"- **{label}:** {escape(sentence)}" for label, sentence in remarks(result)]:
        blocks += ["### Coverage", "\n".join(listed)]
    return "\n\n".join(blocks) + "\n"


def _finding(finding: Finding, view: View) -> Iterator[str]:
    yield f"### {finding.severity} {code_span(finding.rule)} at {code_span(location(finding.place))}"
    yield escape(finding.message)
    if line := view.line(finding.place).strip():
        yield fenced(printable(line[:_LONGEST_LINE]), "python")
    items = [escape(finding.place.note)] if finding.place.note else []
    items += [f"{code_span(location(place))} {escape(place.note)}".rstrip() for place in finding.related]
    items += [*map(escape, facts(finding.evidence)), f"**Fix:** {escape(finding.fix)}"]
    yield "\n".join(f"- {item}" for item in items)


def escape(text: str) -> str:
    """One line of prose that renders as it reads. Words in backticks stay code."""
    text = printable(text)
    pieces, end = [], 0
    for verbatim in _VERBATIM.finditer(text):
        between = _SYNTAX.sub(r"\\\g<0>", text[end : verbatim.start()])
        # Two spans that touch would fuse their backticks into one longer, unmatched run.
        pieces += [between or " " * bool(end), code_span(verbatim[1] or verbatim[2])]
        end = verbatim.end()
    return "".join(pieces) + _SYNTAX.sub(r"\\\g<0>", text[end:])


def code_span(text: str) -> str:
    ticks = "`" * (_longest_run(text) + 1)
    padding = " " if "`" in text or not text else ""
    return f"{ticks}{padding}{printable(text)}{padding}{ticks}"


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, _longest_run(text) + 1)
    body = text.removesuffix("\n")
    return f"{fence}{language}\n{body}\n{fence}"


def _longest_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
