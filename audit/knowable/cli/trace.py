import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from knowable import tracing
from knowable.cli.options import emit, output_options
from knowable.tracing.target import MODULE_PREFIX

PASS_THROUGH = {"allow_interspersed_args": False}  # whatever follows SCRIPT is the script's
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def script_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds `script: str`, `args: tuple[str, ...]`, `python: str | None` and `ledger: Path | None`."""

    @click.option("--python", metavar="PATH", help="The interpreter or environment that runs the script.")
    @click.option("--ledger", type=EXISTING_FILE, help="The availability ledger, if not the nearest knowable.toml.")
    @click.option("-m", "is_module", is_flag=True, help="SCRIPT is a module, to be run as by `python -m`.")
    @click.argument("script")
    @click.argument("args", nargs=-1, type=click.UNPROCESSED)
    @functools.wraps(command)
    def with_script(is_module: bool, script: str, **others: Any) -> None:
        command(script=MODULE_PREFIX + script if is_module else script, **others)

    return with_script


@click.command(context_settings=PASS_THROUGH)
@output_options
@script_options
def trace(
    script: str, args: tuple[str, ...], python: str | None, ledger: Path | None, format: str, output: Path | None
) -> None:
    """Run SCRIPT unmodified, and check every decision against what was available when it was made."""
    result = tracing.trace(script, args, python=python, ledger=ledger)
    emit(result, format, output, err=True)
    raise SystemExit(result.exit_code)
