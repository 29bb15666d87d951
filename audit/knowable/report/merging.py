"""Each leak once, whether reading the code found it, or the run, or both."""

from collections.abc import Iterable, Sequence
from itertools import product

from knowable.findings import Finding, Result
from knowable.flows import Place
from knowable.report.model import Basis, Leak
from knowable.rule import source_order

_REMARKS: dict[Basis, str] = {
    "both": "Found by reading the code, and observed in the run.",
    "trace": "Observed in the run.",
    "static": "Found by reading the code. The run neither showed it nor ruled it out.",
    "contradicted": (
        "The run contradicts this finding. Reading the code suggested a leak, but every decision that passed through "
        "this line used only what was available at its origin. Other data or arguments could still expose it."
    ),
}


def unrun(static: Result) -> tuple[Leak, ...]:
    return _in_order(Leak(finding, "static", "Found by reading the code.") for finding in static.findings)


def merged(static: Result, traced: Result, followed: Iterable[Place]) -> tuple[Leak, ...]:
    """`followed` are the places that the run's decisions passed through."""
    bases: dict[Finding, Basis] = dict.fromkeys(traced.findings, "trace")
    cleared = {_line(place) for place in followed} if traced.verdict == "clean" else set()
    twins = _twins(static.findings, traced.findings)
    for finding in static.findings:
        if finding in twins:
            bases[twins[finding]] = "both"
        elif finding.severity == "error" and _line(finding.place) in cleared:
            bases[finding._replace(severity="warning")] = "contradicted"
        else:
            bases[finding] = "static"
    return _in_order(Leak(finding, basis, _REMARKS[basis]) for finding, basis in bases.items())


def _twins(read: Sequence[Finding], observed: Sequence[Finding]) -> dict[Finding, Finding]:
    """The closest pairs first. An observed finding stands for only one that was read, so that no leak is lost."""
    twins: dict[Finding, Finding] = {}
    for distance in (0, 1, 2):
        for ours, theirs in product(read, observed):
            if ours not in twins and theirs not in twins.values() and _distance(ours, theirs) == distance:
                twins[ours] = theirs
    return twins


def _distance(read: Finding, observed: Finding) -> int | None:
    """The two analyses may name one cause by different rules, or blame different lines of its path."""
    if _line(read.place) == _line(observed.place):
        return 0 if read.rule == observed.rule else 1
    pairs = ((read, observed), (observed, read))
    on_path = any(_line(one.place) in map(_line, other.related) for one, other in pairs)
    return 2 if on_path and (read.kind, read.severity) == (observed.kind, observed.severity) else None


def _line(place: Place) -> tuple[str, int, int]:
    return source_order(place)[:3]


def _in_order(leaks: Iterable[Leak]) -> tuple[Leak, ...]:
    return tuple(sorted(leaks, key=lambda leak: (leak.finding.severity != "error", source_order(leak.finding.place))))
