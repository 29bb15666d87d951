"""The static audit, from paths to a result."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from knowable.batch import analyse_all
from knowable.config import is_within
from knowable.errors import KnowableError
from knowable.findings import Finding, Result
from knowable.flows import Flow
from knowable.sources import Project, Source
from knowable.sources.importers import users_of

if TYPE_CHECKING:
    from knowable.baseline import Baseline

Paths = Iterable[str | os.PathLike[str]]


def check_paths(paths: Paths, *, root: Path | None = None, baseline: Path | bool = True, jobs: int = 1) -> Result:
    """Audit files and folders. Given a `root`, paths are relative to it and nothing outside it is read.

    `baseline` is a file, or True for that of each finding's project if it has one, or False for none.
    """
    project = Project(root)
    result = check_sources(project.discover(paths), project, jobs)
    return without_baselined(result, project, baseline) if baseline else result


def check_sources(sources: Sequence[Source], project: Project, jobs: int = 1) -> Result:
    """Every finding in the sources, and in other scripts because of them."""
    users = users_of(sources, project)
    outcomes = dict(zip([*sources, *users], analyse_all([*sources, *users], project, jobs), strict=True))
    flows = {source: outcomes[source].flows for source in sources}
    flows |= {user: _owed_to(sources, user, outcomes[user].flows, project) for user in users}
    listed = [*sources, *(user for user in users if outcomes[user].failed)]
    failed = sum(outcomes[source].failed for source in sources)
    result = Result(
        skipped=tuple(entry for source in listed for entry in outcomes[source].skipped),
        failure=f"{failed} of {len(sources)} files could not be analysed" if failed else None,
        files=len(sources) - failed,
    )
    complete = [source for source in sources if not outcomes[source].skipped]
    return _judged(result, flows, complete, project)


def _owed_to(helpers: Sequence[Source], user: Source, flows: list[Flow], project: Project) -> list[Flow]:
    """The flows of a script that pass through the helpers, or that would not be there without them."""
    paths = {helper.path for helper in helpers}
    elsewhere = [flow for flow in flows if paths.isdisjoint(place.path for place in (flow.place, *flow.related))]
    if not elsewhere:
        return flows
    blind = Project(project.boundary, without={helper.file for helper in helpers})
    its_own = {(flow.cause, flow.place[:4]) for flow in analyse_all([blind.source(user.file)], blind)[0].flows}
    return [flow for flow in flows if flow not in elsewhere or (flow.cause, flow.place[:4]) not in its_own]


def _judged(result: Result, flows: dict[Source, list[Flow]], complete: list[Source], project: Project) -> Result:
    commented = [source for source in complete if "knowable" in source.text]
    if not commented and not any(flows.values()):
        return result  # most runs end here, without the cost of loading the rules
    from knowable.rule import claimed, one_per_cause, source_order
    from knowable.suppressions import Suppressions

    findings = one_per_cause(
        finding for source, own in flows.items() for finding in claimed(own, project.config_for(source), project)
    )
    suppressions = Suppressions(project)
    kept = suppressions.filter(findings)
    problems = [problem for source in commented for problem in suppressions.problems(source)]
    shown = sorted([*kept, *problems], key=lambda finding: source_order(finding.place))
    return result._replace(findings=tuple(shown), suppressed=len(findings) - len(kept))


def without_baselined(result: Result, project: Project, baseline: Path | bool) -> Result:
    if isinstance(baseline, Path) and not project.absolute(baseline).is_file():
        raise KnowableError(f"there is no baseline at {baseline}; create it with --update-baseline")
    new = set(result.findings)
    for file, findings in _by_baseline(result.findings, project, baseline).items():
        if file.is_file() and is_within(file, project.boundary):
            new -= set(findings).difference(_open(file, project).new(findings))
    kept = tuple(finding for finding in result.findings if finding in new)
    return result._replace(findings=kept, baselined=len(result.findings) - len(kept))


def revise_baselines(
    result: Result, sources: Sequence[Source], project: Project, baseline: Path | bool, *, accept: bool
) -> list[tuple[Path, int, int]]:
    """Prune each baseline, and with `accept` add today's findings. Returns each file, entries added, and removed."""
    groups = _by_baseline(result.findings, project, baseline)
    for source in sources:
        groups.setdefault(_baseline_for(source, project, baseline), [])
    incomplete = {entry.path for entry in result.skipped}
    analysed = {source.file for source in sources if source.path not in incomplete}
    changes = []
    for file, findings in groups.items():
        if file.exists() or (accept and (findings or len(groups) == 1)):
            stored = _open(file, project)
            removed = stored.prune(findings, analysed)
            changes.append((file, stored.accept(findings) if accept else 0, removed))
            stored.save()
    return changes


def _by_baseline(findings: Iterable[Finding], project: Project, baseline: Path | bool) -> dict[Path, list[Finding]]:
    groups: dict[Path, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(_baseline_for(project.source(finding.place.path), project, baseline), []).append(finding)
    return groups


def _baseline_for(source: Source, project: Project, baseline: Path | bool) -> Path:
    if isinstance(baseline, Path):
        return project.absolute(baseline)
    config = project.config_for(source)
    if config.is_marked or not source.file.is_relative_to(project.base):
        return project.absolute(config.baseline)
    return project.base / config.baseline.name


def _open(file: Path, project: Project) -> "Baseline":
    from knowable.baseline import Baseline

    return Baseline(file, project)
