"""`knowable check`."""

import gc
import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from knowable.cli.options import emit, output_options, write
from knowable.errors import KnowableError

if TYPE_CHECKING:
    from knowable.findings import Result


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(readable=False))
@output_options
@click.option("--quiet", "-q", is_flag=True, help="Print no text when there is nothing to report.")
@click.option("--fix", is_flag=True, help="Apply the mechanical repairs. They change the script's results.")
@click.option("--diff", is_flag=True, help="Print what --fix would change, and change nothing.")
@click.option(
    "--baseline",
    "baseline_file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file of accepted findings.  [default: knowable-baseline.json at the project's root]",
)
@click.option("--no-baseline", is_flag=True, help="Report accepted findings too.")
@click.option("--update-baseline", is_flag=True, help="Accept today's findings, so that only new ones fail.")
@click.option("--prune-baseline", is_flag=True, help="Remove fixed findings from the baseline, and add none.")
@click.option("--jobs", "-j", type=click.IntRange(min=1), help="The most processes to use.  [default: one per core]")
@click.pass_context
def check(
    ctx: click.Context,
    paths: tuple[str, ...],
    format: str,
    output: Path | None,
    quiet: bool,
    fix: bool,
    diff: bool,
    baseline_file: Path | None,
    no_baseline: bool,
    update_baseline: bool,
    prune_baseline: bool,
    jobs: int | None,
) -> None:
    """Find leaks in scripts and notebooks without running them.

    PATHS are files or folders; the default is the current folder. Exits with 1 if there are leaks, and with 2 if a
    file could not be analysed.
    """
    revising = update_baseline or prune_baseline
    if no_baseline and (revising or baseline_file):
        raise click.UsageError("--no-baseline cannot be combined with the other baseline options.")
    if gc.isenabled():
        gc.disable()  # syntax trees have no cycles, and searching them for some takes a third of the run
        ctx.call_on_close(gc.enable)
        ctx.call_on_close(gc.freeze)  # spares the last search, at exit
    from knowable.checking import check_paths

    paths, baseline, jobs = paths or (".",), baseline_file or not no_baseline, jobs or _cores()
    if revising:
        result = _revise(paths, baseline, jobs, accept=update_baseline)
    else:
        result = check_paths(paths, baseline=baseline, jobs=jobs)
    if (fix or diff) and _repair(result, apply=not diff):
        result = check_paths(paths, baseline=baseline, jobs=jobs)
    silent = quiet and not (result.findings or result.skipped or output) and format in ("text", "concise")
    if not silent:
        emit(result, format, output, err=diff)
    ctx.exit(result.exit_code)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _revise(paths: tuple[str, ...], baseline: Path | bool, jobs: int, *, accept: bool) -> "Result":
    from knowable.checking import check_sources, revise_baselines, without_baselined
    from knowable.render.plain import printable
    from knowable.sources import Project

    project = Project()
    sources = project.discover(paths)
    result = check_sources(sources, project, jobs)
    changes = revise_baselines(result, sources, project, baseline, accept=accept)
    if not changes and not accept:
        raise KnowableError("there is no baseline to prune; create one with --update-baseline")
    for file, added, removed in changes:
        write(f"{printable(os.path.relpath(file))}: {added} added, {removed} removed\n", err=True)
    return without_baselined(result, project, baseline)


def _repair(result: "Result", *, apply: bool) -> bool:
    """Apply or print the repairs, and say whether any file changed."""
    from knowable.fixes import repairs
    from knowable.render.plain import counted, printable

    found = repairs(result.findings)
    for repair in found:
        if apply:
            repair.write()
        else:
            write(repair.diff())
        verb = "fixed" if apply else "would fix"
        write(f"{verb} {counted(len(repair.fixed), 'finding')} in {printable(repair.path)}\n", err=True)
    if result.findings and not found:
        write("none of the findings has a mechanical repair\n", err=True)
    return apply and bool(found)
