"""What an audit concludes. Every renderer reads these types and nothing else."""

from typing import Literal, NamedTuple

from knowable.flows import Evidence, Place

Kind = Literal["preprocessing", "lookahead", "availability", "overlap", "selection", "target", "schedule"]
Severity = Literal["error", "warning"]
Verdict = Literal["leaks", "no-findings", "clean", "unverified"]


class Finding(NamedTuple):
    rule: str
    kind: Kind
    severity: Severity
    message: str
    place: Place
    related: tuple[Place, ...]
    fix: str
    evidence: Evidence | None = None


class Skipped(NamedTuple):
    """A file or notebook cell that was not analysed."""

    path: str
    reason: str
    cell: int | None = None


class Gap(NamedTuple):
    """Something that the tracer could not follow or check. The reason says what to declare."""

    reason: str
    place: Place | None = None


class Coverage(NamedTuple):
    """How much of a run was verified, and on what assumptions."""

    decisions: int
    verified: int  # followed all the way back to their sources
    fits: int
    gaps: tuple[Gap, ...] = ()
    assumptions: tuple[str, ...] = ()


class Result(NamedTuple):
    findings: tuple[Finding, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    coverage: Coverage | None = None  # only a trace has one
    failure: str | None = None  # why the job could not be finished
    files: int = 0
    suppressed: int = 0  # findings hidden by a comment
    baselined: int = 0  # findings hidden by the baseline

    @property
    def errors(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "error")

    @property
    def verdict(self) -> Verdict:
        if self.errors:
            return "leaks"
        if self.coverage is None:
            return "no-findings"
        return "unverified" if self.coverage.gaps or self.failure or not self.coverage.decisions else "clean"

    @property
    def exit_code(self) -> int:
        if self.errors:
            return 1
        if self.failure:
            return 2
        return 3 if self.verdict == "unverified" else 0
