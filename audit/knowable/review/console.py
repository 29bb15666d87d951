"""What the bot prints: the job's log, or a dry run's answer."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from knowable.cli.options import emit, write
from knowable.files import write_atomically
from knowable.findings import Finding, Result
from knowable.render import plain
from knowable.render.markdown import code_span
from knowable.review.comments import inline_comments
from knowable.review.comparison import Comparison
from knowable.review.summary import scope, summary, verdict
from knowable.review.wording import Links


def show(comparison: Comparison, trace: Result | None, format: str, output: Path | None) -> None:
    introduced, to_terminal = comparison.introduced, output is None or str(output) == "-"
    for_people = format in ("text", "concise") and to_terminal
    with _workflow_commands_paused(for_people or (format == "markdown" and to_terminal)):
        if format == "markdown" and output and not to_terminal:
            write_atomically(output, _preview(comparison, trace).encode(errors="backslashreplace"))
        elif format == "markdown":
            write(_preview(comparison, trace))
        elif introduced.findings or introduced.skipped or not for_people:
            emit(introduced, format, output, root=comparison.head.root)
        if for_people:
            write("".join(f"{plain.printable(line)}\n" for line in _notes(comparison, trace)))
    write(f"{verdict(comparison)} {scope(comparison)}\n", err=not for_people)


def _preview(comparison: Comparison, trace: Result | None) -> str:
    """The summary and the inline comments, as they would be posted."""
    comments = inline_comments(comparison, Links(comparison.head, None))
    blocks = [summary(comparison, [comment.finding for comment in comments], trace, None)]
    for comment in comments:
        lines = "-".join(map(str, sorted({comment.lines[0], comment.lines[-1]})))
        blocks += [f"---\n\nOn {code_span(f'{comment.finding.place.path}:{lines}')}:", comment.body]
    return "\n\n".join(blocks) + "\n"


def _notes(comparison: Comparison, trace: Result | None) -> Iterator[str]:
    def note(label: str, finding: Finding) -> str:
        return f"{label}: {plain.location(finding.place)}: [{finding.rule}] {finding.message}"

    yield from (note("removed", finding) for finding in comparison.removed)
    yield from (note("suppressed", finding) for finding in comparison.suppressed)
    if trace:
        yield from (note("trace", finding) for finding in trace.findings)
        yield f"trace: {plain.summary(trace) if trace.coverage else trace.failure}"


@contextmanager
def _workflow_commands_paused(wanted: bool) -> Iterator[None]:
    """The runner obeys commands that it finds in a job's log, where the pull request's code is about to be quoted."""
    token = secrets.token_hex(16) if wanted and os.environ.get("GITHUB_ACTIONS") else None
    write(f"::stop-commands::{token}\n" if token else "")
    try:
        yield
    finally:
        write(f"::{token}::\n" if token else "")
