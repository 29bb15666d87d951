"""The sentences that several formats share, as plain text."""

from collections.abc import Iterator

from knowable.findings import Finding, Gap, Result, Skipped
from knowable.flows import Evidence, Place


def printable(text: str) -> str:
    """One line on which control characters, which a terminal would obey, are spelt out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def location(place: Place) -> str:
    return f"{place.path}:{place.line}" if place.cell is None else f"{place.path}:cell {place.cell}:{place.line}"


def facts(evidence: Evidence | None) -> Iterator[str]:
    if evidence is None:
        return
    if evidence.decisions:
        lead = f", by up to {evidence.worst_lead}" if evidence.worst_lead else ""
        verb = "is" if evidence.affected == 1 else "are"
        yield f"{evidence.affected:,} of {evidence.decisions:,} {evidence.noun} {verb} affected{lead}"
    if record := evidence.record:
        value = f"`{record.column}` in {record.source}" if record.column else record.source
        yield f"{value} for {record.event_time} is available at {record.available_at}, but is used at {record.origin}"
    yield from evidence.details


def explanation(finding: Finding) -> Iterator[str]:
    """Everything but the message, for formats that cannot show the source."""
    if finding.place.note:
        yield finding.place.note
    yield from (f"{location(place)}: {place.note}".removesuffix(": ") for place in finding.related)
    yield from facts(finding.evidence)
    yield f"fix: {finding.fix}"


def skip_sentence(skipped: Skipped) -> str:
    return f"{skipped.path}{'' if skipped.cell is None else f':cell {skipped.cell}'}: {skipped.reason}"


def gap_sentence(gap: Gap) -> str:
    return f"{location(gap.place)}: {gap.reason}" if gap.place else gap.reason


def remarks(result: Result) -> Iterator[tuple[str, str]]:
    """What was not analysed, not verified or assumed, each under its label."""
    yield from (("skipped", skip_sentence(skipped)) for skipped in result.skipped)
    if result.coverage:
        yield from (("unverified", gap_sentence(gap)) for gap in result.coverage.gaps)
        yield from (("assumed", assumption) for assumption in result.coverage.assumptions)
    if result.failure:
        yield "failed", result.failure


def summary(result: Result) -> str:
    errors = len(result.errors)
    warnings = len(result.findings) - errors
    counts = ", ".join(counted(n, noun) for n, noun in ((errors, "error"), (warnings, "warning")) if n)
    if coverage := result.coverage:
        followed = f"{coverage.verified:,} of {counted(coverage.decisions, 'decision')} followed to their sources"
        parts = [counts, f"{followed}, {counted(coverage.fits, 'fit')} seen"]
        sentence = f"{result.verdict}: {'; '.join(filter(None, parts))}"
    else:
        sentence = f"{counts or 'no findings'} in {counted(result.files, 'file')}" if result.files else counts
        sentence = f"leaks: {sentence}" if errors else sentence or "no files were analysed"
    hidden = ((result.suppressed, "suppressed"), (result.baselined, "in the baseline"))
    aside = ", ".join(f"{number:,} {label}" for number, label in hidden if number)
    return f"{sentence} ({aside})" if aside else sentence
