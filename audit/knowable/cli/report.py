import os
from pathlib import Path

import click

from knowable.cli.options import not_a_script, write
from knowable.cli.trace import PASS_THROUGH, script_options

_SUFFIXES = {"html": ".html", "markdown": ".md", "json": ".json"}
DEFAULT_OUTPUT = Path("knowable-report.html")


@click.command(context_settings=PASS_THROUGH)
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=not_a_script,
    help=f"Write the report to this file, or - for standard output.  [default: {DEFAULT_OUTPUT}]",
)
@click.option(
    "--format", type=click.Choice(list(_SUFFIXES)), help="By default, what the output's suffix says, or html."
)
@click.option("--confirm", is_flag=True, help="Prove each leak by replaying the script on changed data.")
@click.option("--no-run", is_flag=True, help="Only read the code. Every argument is then a script or a folder.")
@script_options
def report(
    script: str,
    args: tuple[str, ...],
    output: Path | None,
    format: str | None,
    python: str | None,
    ledger: Path | None,
    confirm: bool,
    no_run: bool,
) -> None:
    """Check and trace SCRIPT, and write one file that says whether its results can be believed.

    Options go before SCRIPT, and what follows it is passed to it. A folder is read but not run.
    """
    from knowable.files import write_atomically
    from knowable.render.plain import printable, summary
    from knowable.report import static_report, traced_report
    from knowable.report.formats import FORMATS

    format = format or next((name for name, end in _SUFFIXES.items() if output and output.suffix == end), "html")
    output = output or DEFAULT_OUTPUT.with_suffix(_SUFFIXES[format])
    if not output.parent.is_dir():  # better known before a long run than after it
        raise click.BadParameter(f"the folder {output.parent} does not exist.", param_hint="--output")
    if no_run or os.path.isdir(script):
        if confirm:
            raise click.UsageError("--confirm replays a run, so it needs one script and cannot go with --no-run.")
        if missing := [path for path in (script, *args) if not os.path.exists(path)]:
            raise click.UsageError(f"{missing[0]}: no such file or folder. Options go before the first path.")
        content = static_report([script, *args], ledger=ledger)
    else:
        content = traced_report(script, args, python=python, ledger=ledger, confirm=confirm)
    text = FORMATS[format](content)
    if str(output) == "-":
        write(text)
    else:
        write_atomically(output, text.encode(errors="backslashreplace"))
        write(f"{summary(content.result)}\nreport written to {printable(str(output))}\n", err=True)
    raise SystemExit(content.result.exit_code)
