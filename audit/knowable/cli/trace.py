import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from knowable import tracing
from knowable.cli.options import emit, not_a_script, output_options
from knowable.tracing.target import MODULE_PREFIX

PASS_THROUGH = {"allow_interspersed_args": False}  # whatever follows SCRIPT is the script's
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def script_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds `script: str`, `args: tuple[str, ...]`, `python: str | None` and `ledger: Path | None`."""

    @click.option("--python", metavar="PATH", help="The interpreter or environment that runs the script.")
    @click.option("--ledger", type=EXISTING_FILE, help="The availability ledger, if not the nearest knowable.toml.")
    @click.option("-m", "is_module", is_flag=True, help="SCRIPT is a module, to be run as by `python -m`.")
    @click.argument("script", required=False, metavar="SCRIPT")
    @click.argument("args", nargs=-1, type=click.UNPROCESSED)
    @functools.wraps(command)
    def with_script(is_module: bool, script: str | None, **others: Any) -> None:
        if script is None and not others.get("load"):
            raise click.UsageError("Missing argument 'SCRIPT'.")
        command(script=f"{MODULE_PREFIX}{script}" if is_module else script, **others)

    return with_script


@click.command(context_settings=PASS_THROUGH)
@output_options
@click.option("--confirm", is_flag=True, help="Test each finding by running the script again on changed data.")
@click.option(
    "--save",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=not_a_script,
    help="Keep the trace in this file.",
)
@click.option("--load", type=EXISTING_FILE, help="Show a trace that --save kept, and run nothing.")
@script_options
def trace(
    script: str | None,
    args: tuple[str, ...],
    python: str | None,
    ledger: Path | None,
    confirm: bool,
    save: Path | None,
    load: Path | None,
    format: str,
    output: Path | None,
) -> None:
    """Run SCRIPT unmodified, and check every decision against what was available when it was made.

    SCRIPT may be a notebook. Options go before it, and what follows it is passed to it.
    """
    _check_destinations(output, save, inputs=[script, ledger, load])
    if load:
        if script or python or ledger or confirm or save:
            raise click.UsageError("--load runs nothing, so it goes only with --format and --output.")
        from knowable.tracing import storage

        result, root = storage.load(load)
        emit(result, format, output, root=root)
        raise SystemExit(result.exit_code)
    assert script is not None
    if confirm:
        from knowable.confirm import confirmed

        result = confirmed(script, args, python=python, ledger=ledger)[1]
    else:
        recorded = tracing.record(script, args, python=python, ledger=ledger)
        from knowable.tracing.verdict import result_of

        result = result_of(recorded)
    try:
        emit(result, format, output, err=True)
    finally:
        if save:
            from knowable.tracing import storage

            storage.save(save, script, result)
    raise SystemExit(result.exit_code)


def _check_destinations(output: Path | None, save: Path | None, inputs: list[Path | str | None]) -> None:
    """A mistake is better known before a long run than after it."""
    taken = {os.path.realpath(path) for path in inputs if path}
    for option, file in (("--output", output), ("--save", save)):
        if file is None:
            continue
        if not os.path.isdir(file.parent):
            raise click.BadParameter(f"the folder {file.parent} does not exist.", param_hint=option)
        if os.path.realpath(file) in taken:
            raise click.BadParameter(f"{file} is named twice, and would be overwritten.", param_hint=option)
        taken.add(os.path.realpath(file))
