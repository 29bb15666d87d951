"""The standalone report: the static audit and a traced run, for someone who must decide whether to believe them."""

import shlex
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from time import perf_counter

from knowable.checking import check_sources
from knowable.config import Config, read_config
from knowable.errors import KnowableError
from knowable.findings import Result
from knowable.report import merging, verdict
from knowable.report.model import Leak, Report, Script
from knowable.report.secrets import blanked
from knowable.sources import Project, Source
from knowable.tracing.target import MODULE_PREFIX

MOST_NAMED = 3


class UnderLedger(Project):
    """A project whose every file is read under the ledger that the user named, if they named one."""

    def __init__(self, ledger: Path | None) -> None:
        super().__init__()
        self._named = ledger and read_config(ledger)

    def config_for(self, source: Source) -> Config:
        return self._named or super().config_for(source)


def static_report(paths: Sequence[str], *, ledger: Path | None = None) -> Report:
    """Read files and folders without running anything."""
    project = UnderLedger(ledger)
    sources = project.discover(paths)
    if not sources:
        raise KnowableError(f"{', '.join(paths)}: no scripts or notebooks to audit")
    result = check_sources(sources, project)
    listed = dict.fromkeys([*(source.path for source in sources), *(each.place.path for each in result.findings)])
    scripts = sorted((_indexed(path, result) for path in listed), key=lambda each: (-each.errors, -each.warnings))
    report = _report(_subject(paths), ["--no-run", *paths], result, merging.unrun(result))
    return report._replace(scripts=tuple(scripts))


def traced_report(
    script: str,
    args: Sequence[str] = (),
    *,
    python: str | None = None,
    ledger: Path | None = None,
    confirm: bool = False,
) -> Report:
    """Read a script, run it, and put the two together."""
    from knowable import tracing
    from knowable.confirm import confirmed
    from knowable.report.protocol import protocol_of
    from knowable.report.scores import scoreboards_of
    from knowable.report.timeline import moments_of, timeline_of
    from knowable.tracing.judge import Judge
    from knowable.tracing.measures import Measures
    from knowable.tracing.verdict import result_from

    started = heard = perf_counter()

    def listen(_: object) -> None:
        nonlocal heard
        heard = perf_counter()  # replays are not heard, so their time is not counted

    options = {"python": python, "ledger": ledger, "settings": {"measures": True}, "listen": listen}
    trace, replayed = confirmed(script, args, **options) if confirm else (tracing.record(script, args, **options), None)
    judge, measures, project = Judge(trace), Measures(trace), UnderLedger(ledger)
    traced, static = replayed or result_from(judge), check_sources(_entry_point(script, project), project)
    reached = 0
    for batch in judge.judged:
        for mark in batch.marks:
            reached |= trace.reach(mark) | 1 << batch.step.number
    leaks = merging.merged(static, traced, (step.place for step in trace.steps_in(reached)))
    result = traced._replace(
        skipped=tuple(dict.fromkeys(traced.skipped + static.skipped)),
        files=static.files,
        suppressed=max(traced.suppressed, static.suppressed),
    )
    moments, (boards, notes) = moments_of(judge), scoreboards_of(judge, measures)
    name = script.removeprefix(MODULE_PREFIX)
    return _report(name, [*["--confirm"] * confirm, *["-m"] * (name != script), name, *args], result, leaks)._replace(
        timeline=timeline_of(judge, moments),
        protocol=protocol_of(judge, moments, boards, measures, heard - started),
        scores=boards,
        score_notes=notes,
    )


def _entry_point(script: str, project: Project) -> list[Source]:
    """Nothing for an installed module, which is not the user's to read."""
    if not script.startswith(MODULE_PREFIX):
        return [project.source(script)]
    module = Path(*script.removeprefix(MODULE_PREFIX).split("."))
    return [project.source(file) for file in (module / "__main__.py", module.with_suffix(".py")) if file.is_file()][:1]


def _report(subject: str, words: Sequence[str], result: Result, leaks: tuple[Leak, ...]) -> Report:
    result = result._replace(findings=tuple(leak.finding for leak in leaks))
    return Report(
        subject=subject,
        command=blanked(shlex.join(["knowable", "report", *words])),
        created=datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
        tool_version=version("knowable"),
        result=result,
        headline=verdict.headline(result),
        summary=verdict.summary(result, leaks),
        leaks=leaks,
    )


def _subject(paths: Sequence[str]) -> str:
    if len(paths) > MOST_NAMED:
        return f"{len(paths):,} files and folders"
    return ", ".join(f"{Path(path).resolve().name}/" if Path(path).is_dir() else path for path in paths)


def _indexed(path: str, result: Result) -> Script:
    severities = [finding.severity for finding in result.findings if finding.place.path == path]
    skipped = tuple(entry.reason for entry in result.skipped if entry.path == path)
    return Script(path, severities.count("error"), severities.count("warning"), skipped)
