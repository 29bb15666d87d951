"""Each leak once, whether reading the code found it, or the run, or both."""

from collections.abc import Iterable, Sequence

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
    for finding in static.findings:
        twin = _twin(finding, traced.findings)
        if twin is not None:
            bases[twin] = "both"
        elif finding.severity == "error" and _line(finding.place) in cleared:
            bases[finding._replace(severity="warning")] = "contradicted"
        else:
            bases[finding] = "static"
    return _in_order(Leak(finding, basis, _REMARKS[basis]) for finding, basis in bases.items())


def _twin(finding: Finding, observed: Sequence[Finding]) -> Finding | None:
    """The two analyses may name one cause by different rules, or blame different lines of its path."""

    def path(of: Finding) -> set[tuple[str, int, int]]:
        return {_line(place) for place in (of.place, *of.related)}

    on_its_line = [other for other in observed if _line(other.place) == _line(finding.place)]
    on_its_path = [
        other
        for other in observed
        if other.kind == finding.kind and (_line(finding.place) in path(other) or _line(other.place) in path(finding))
    ]
    return min(on_its_line or on_its_path, key=lambda other: other.rule != finding.rule, default=None)


def _line(place: Place) -> tuple[str, int, int]:
    return source_order(place)[:3]


def _in_order(leaks: Iterable[Leak]) -> tuple[Leak, ...]:
    return tuple(sorted(leaks, key=lambda leak: (leak.finding.severity != "error", source_order(leak.finding.place))))
