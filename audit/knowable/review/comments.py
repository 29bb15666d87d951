"""The inline comments of a review."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from knowable.findings import Finding
from knowable.fingerprints import fingerprints
from knowable.fixes import Repair, repairs
from knowable.render.markdown import code_span, fenced
from knowable.review.comparison import Comparison
from knowable.review.git import Hunk
from knowable.review.suggestions import suggestion
from knowable.review.wording import Links, details, headline, within

MOST_COMMENTS = 30  # the rest are in the summary
LONGEST_FIX = 20_000  # characters

OPEN = "<!-- knowable:v1 open "
CLOSED = "<!-- knowable:v1 closed "


class InlineComment(NamedTuple):
    finding: Finding
    fingerprint: str
    lines: range
    body: str

    def fits(self, hunks: Iterable[Hunk]) -> bool:
        return _in_one_hunk(self.lines, hunks)

    def request(self) -> dict[str, Any]:
        start = {"start_line": self.lines[0], "start_side": "RIGHT"} if len(self.lines) > 1 else {}
        return {"path": self.finding.place.path, "body": self.body, "line": self.lines[-1], "side": "RIGHT", **start}


def identities(comparison: Comparison) -> dict[Finding, str]:
    findings = comparison.introduced.findings
    return dict(zip(findings, fingerprints(findings, comparison.head.project), strict=True))


def inline_comments(comparison: Comparison, links: Links) -> list[InlineComment]:
    """A comment for each new finding whose line the diff shows, errors first."""
    comments: list[InlineComment] = []
    for finding, fingerprint in sorted(identities(comparison).items(), key=lambda pair: pair[0].severity):
        line = comparison.head.line(finding.place)
        hunks = comparison.hunks(finding.place.path)
        lines = range(line, line + 1)
        # JSON cannot name a file whose name is not UTF-8.
        if len(comments) == MOST_COMMENTS or not _in_one_hunk(lines, hunks) or not finding.place.path.isprintable():
            continue
        blocks = [f"{OPEN}{fingerprint} -->\n{headline(finding)}", within(details(finding, links))]
        for repair in repairs([finding], comparison.head.root):
            lines, offer = _offer(repair, line, hunks)
            blocks += [offer] if len(offer) < LONGEST_FIX else []
        suppression = code_span(f"# knowable: ignore[{finding.rule}] reason")
        blocks.append(f"If this is intended, end the line with {suppression}.")
        comments.append(InlineComment(finding, fingerprint, lines, "\n\n".join(blocks)))
    return comments


def _offer(repair: Repair, line: int, hunks: list[Hunk]) -> tuple[range, str]:
    """A suggestion can only replace lines that the diff shows. Any other repair is shown as a patch."""
    edit = suggestion(repair, line)
    if edit and _in_one_hunk(edit.lines, hunks):
        return edit.lines, fenced(f"{edit.text}\n", "suggestion")
    return range(line, line + 1), f"`knowable check --fix` makes this change:\n\n{fenced(repair.diff(), 'diff')}"


def _in_one_hunk(lines: range, hunks: Iterable[Hunk]) -> bool:
    return any(lines[0] in hunk.new and lines[-1] in hunk.new for hunk in hunks)


def fingerprint_in(body: str) -> str:
    return body.removeprefix(OPEN).partition(" ")[0]


def closed(body: str, commit: str) -> str:
    """An open comment, marked as dealt with. Its suggestion can no longer be applied."""
    marker, _, text = body.partition("\n")
    text = re.sub(r"(?m)^(`{3,})suggestion\b", r"\1", text, count=1)
    return (
        f"{marker.replace(OPEN, CLOSED)}\n**Resolved:** no longer reported here as of {commit[:7]}.\n\n"
        f"<details><summary>The original comment</summary>\n\n{text}\n\n</details>"
    )
