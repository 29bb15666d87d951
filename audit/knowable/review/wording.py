"""Markdown that the comments and the summary share. Every piece of outside text goes through an escape."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from knowable.findings import Finding
from knowable.flows import Place
from knowable.render.markdown import code_span, escape
from knowable.render.plain import facts, location
from knowable.review.snapshot import Snapshot

# In characters. A body may have 65,536, and a summary has at most six lists.
LONGEST_SENTENCE = 600
LONGEST_LIST = 10_000


class Links(NamedTuple):
    """Names places, as links where the repository has an address."""

    side: Snapshot
    repository_url: str | None

    def to(self, place: Place) -> str:
        label = code_span(location(place)[-LONGEST_SENTENCE:])
        if self.repository_url is None or place.path not in self.side.paths:
            return label
        file = f"{self.repository_url}/blob/{self.side.commit}/{quote(place.path, errors='surrogateescape')}"
        return f"[{label}]({file}{'' if place.cell is None else '?plain=1'}#L{self.side.line(place)})"


def prose(text: str) -> str:
    return escape(text if len(text) <= LONGEST_SENTENCE else f"{text[:LONGEST_SENTENCE]}…")


def headline(finding: Finding) -> str:
    return f"**{finding.severity}** {code_span(finding.rule[:LONGEST_SENTENCE])}: {prose(finding.message)}"


def details(finding: Finding, links: Links) -> list[str]:
    """List items: the way from the cause to the decision, what was measured, and the fix."""
    items = [prose(finding.place.note)] if finding.place.note else []
    items += [f"{links.to(place)} {prose(place.note)}".rstrip() for place in finding.related[:8]]
    items += [prose(fact) for fact in list(facts(finding.evidence))[:8]]
    items += [f"**Fix:** {prose(finding.fix)}"] if finding.fix else []
    return [f"- {item}" for item in items]


def within(items: Sequence[str]) -> str:
    """As many list items as there is room for, and a count of the others."""
    length = 0
    for shown, item in enumerate(items):
        length += len(item) + 1
        if length > LONGEST_LIST:
            return "\n".join([*items[:shown], f"- and {len(items) - shown:,} more"])
    return "\n".join(items)
