"""The one comment that says what the pull request does, as of its latest commit."""

from collections.abc import Collection, Iterator

from knowable.findings import Finding, Result
from knowable.render import plain
from knowable.review.comparison import Comparison
from knowable.review.wording import Links, details, headline, prose, within

MARKER = "<!-- knowable:v1 summary -->"


def verdict(comparison: Comparison) -> str:
    """The outcome in one sentence of plain text."""
    introduced = comparison.introduced
    new = _counts(introduced.findings) or ("no leaks in what could be read" if introduced.skipped else "no leaks")
    parts = [f"introduces {new}" if introduced.findings else f"adds {new}"]
    parts += [f"removes {_counts(comparison.removed)}"] if comparison.removed else []
    parts += [f"suppresses {_counts(comparison.suppressed)}"] if comparison.suppressed else []
    return f"This change {'; it '.join(parts)}."


def _counts(findings: Collection[Finding]) -> str:
    leaks = sum(finding.severity == "error" for finding in findings)
    counts = ((leaks, "leak"), (len(findings) - leaks, "warning"))
    return " and ".join(plain.counted(number, noun) for number, noun in counts if number)


def summary(comparison: Comparison, commented: Collection[Finding], trace: Result | None, url: str | None) -> str:
    """Findings in `commented` have an inline comment. The others are explained here in full."""
    head, base = Links(comparison.head, url), Links(comparison.base, url)
    new = sorted(comparison.introduced.findings, key=lambda finding: finding.severity)
    lists = {
        "Introduced, with a comment on the line": [_brief(finding, head) for finding in new if finding in commented],
        "Also introduced" if commented else "Introduced": [_full(f, head) for f in new if f not in commented],
        "Removed": [_brief(finding, base) for finding in comparison.removed],
        "Suppressed by a new comment": [_brief(finding, base) for finding in comparison.suppressed],
        "Not checked": [f"- {prose(plain.skip_sentence(skipped))}" for skipped in comparison.introduced.skipped],
    }
    blocks = [f"{MARKER}\n## knowable", f"**{verdict(comparison)}**"]
    blocks += [f"### {title}\n\n{within(items)}" for title, items in lists.items() if items]
    blocks += _trace(trace, head) if trace else []
    return "\n\n".join([*blocks, scope(comparison)])


def scope(comparison: Comparison) -> str:
    sentence = f"Compared {comparison.base.commit[:7]} with {comparison.head.commit[:7]}."
    if comparison.kept:
        sentence += f" Not shown: {plain.counted(comparison.kept, 'earlier finding')}."
    if comparison.reconfigured:
        sentence += " The change edits knowable's configuration; its version was applied to both sides."
    return sentence


def _brief(finding: Finding, links: Links) -> str:
    return f"- {links.to(finding.place)} {headline(finding)}"


def _full(finding: Finding, links: Links) -> str:
    return "\n  ".join([_brief(finding, links), *details(finding, links)])


def _trace(trace: Result, links: Links) -> Iterator[str]:
    yield "### Trace"
    yield "Reported by a job that ran this change's code, and not compared with the base."
    if trace.coverage:
        yield f"**{prose(plain.summary(trace))}**"
    remarks = [f"- **{label}:** {prose(sentence)}" for label, sentence in plain.remarks(trace)]
    if items := [*(_full(finding, links) for finding in trace.findings), *remarks]:
        yield within(items)
