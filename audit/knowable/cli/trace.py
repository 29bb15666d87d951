from pathlib import Path

import click

from knowable import tracing
from knowable.cli.options import emit, output_options


@click.command(context_settings={"allow_interspersed_args": False})
@output_options
@click.option("--python", metavar="PATH", help="The interpreter that runs the script.")
@click.option("--ledger", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="The availability ledger.")
@click.argument("script")
@click.argument("args", nargs=-1, type=click.UNPROCESSED)
def trace(
    script: str, args: tuple[str, ...], python: str | None, ledger: Path | None, format: str, output: Path | None
) -> None:
    """Run SCRIPT unmodified, and check every decision against what was available when it was made."""
    result = tracing.trace(script, args, python=python, ledger=ledger)
    emit(result, format, output, err=True)
    raise SystemExit(result.exit_code)
