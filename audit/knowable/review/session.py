"""One run of the bot, from the command's options to its exit status."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from knowable.cli.options import write
from knowable.errors import KnowableError
from knowable.findings import Result
from knowable.render import render
from knowable.render.plain import printable
from knowable.review import environment
from knowable.review.comparison import Comparison, compare
from knowable.review.console import show
from knowable.review.git import Repository
from knowable.review.github import Forbidden, GitHub
from knowable.review.publishing import publish
from knowable.review.pull import Pull
from knowable.review.saved_trace import read_trace
from knowable.review.summary import summary

USUAL_BASES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")


class Options(NamedTuple):
    base: str | None
    head: str | None
    dry_run: bool
    pull_request: int | None
    trace: Path | None
    format: str
    output: Path | None
    exit_zero: bool


def run(options: Options) -> int:
    repository = Repository(Path.cwd())
    details = None if options.pull_request else environment.event_pull_request()
    trace, trace_is_broken = _trace(options.trace)
    with ExitStack() as stack:
        pull = None
        if not options.dry_run:
            token, name = environment.token(), environment.repository()
            number = details.number if details else options.pull_request
            if number is None:
                raise KnowableError("no pull request started this job: give --pull-request NUMBER, or use --dry-run")
            pull = Pull(stack.enter_context(closing(GitHub(environment.api_url(), token))), name, number)
            details = details or pull.details()
        base = _commit(repository, options.base or (details.base.sha if details else _usual_base(repository)))
        head = _commit(repository, options.head or (details.head.sha if details else "HEAD"))
        comparison = stack.enter_context(compare(repository, base, head))
        show(comparison, trace, options.format, options.output)
        annotated = options.format == "github" and not options.output
        delivered = pull is None or _post(pull, comparison, trace, annotated=annotated)
    if comparison.introduced.errors and not options.exit_zero:
        return 1
    return 2 if comparison.introduced.failure or trace_is_broken or not delivered else 0


def _post(pull: Pull, comparison: Comparison, trace: Result | None, *, annotated: bool) -> bool:
    """Says whether the review was delivered as far as the token allows."""
    url = environment.repository_url()
    environment.add_job_summary(summary(comparison, (), trace, url))
    try:
        if pull.details().head.sha != comparison.head.commit:
            write(f"Nothing was posted: {comparison.head.commit[:7]} is not the pull request's head.\n", err=True)
        else:
            publish(pull, comparison, trace, url)
    except KnowableError as error:
        if not annotated:
            write(render(comparison.introduced, "github", root=comparison.head.root))
        if not isinstance(error, Forbidden):
            write(f"Error: {printable(str(error))}\n", err=True)
            return False
        write("The token may not comment, so the review is in annotations and the job summary.\n", err=True)
    return True


def _trace(file: Path | None) -> tuple[Result | None, bool]:
    """The saved trace, and whether it is unusable. The review goes ahead without it, and says so."""
    try:
        return read_trace(file) if file else None, False
    except KnowableError as error:
        return Result(failure=f"the saved result cannot be used: {error}"), True


def _usual_base(repository: Repository) -> str:
    if name := next(filter(repository.commit, USUAL_BASES), None):
        return name
    raise KnowableError("this repository has no main or master branch: name the base with --base")


def _commit(repository: Repository, name: str) -> str:
    if commit := repository.commit(name):
        return commit
    raise KnowableError(f"{name!r} is not a commit in this clone: check the name, or fetch it first")
