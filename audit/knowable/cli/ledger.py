"""`knowable ledger`: draft a ledger, check it, and see a table as it was."""

import json
import sys
import warnings
from pathlib import Path

import click

from knowable.cli.trace import PASS_THROUGH, script_options
from knowable.errors import KnowableError
from knowable.files import write_atomically
from knowable.ledger import Ledger
from knowable.render.plain import printable

COLOURS = {"ok": "green", "note": "cyan", "warning": "yellow", "error": "red"}

ledger_option = click.option(
    "--ledger",
    "file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The ledger file. By default, the nearest knowable.toml or pyproject.toml.",
)


@click.group()
def ledger() -> None:
    """Declare when each value became available."""


@ledger.command(context_settings=PASS_THROUGH)
@click.option("--output", default="knowable.toml", show_default=True, help="Where to write the draft; - prints it.")
@script_options
def init(script: str, args: tuple[str, ...], python: str | None, ledger: Path | None, output: str) -> None:
    """Run SCRIPT, and draft a commented ledger of the tables that it loads."""
    from knowable.ledger.drafting import draft
    from knowable.tracing import record

    file = Path(output)
    if output != "-" and file.exists():
        raise KnowableError(f"{file} already exists. Use `--output -` to print a draft, and copy what you need.")
    # A printed draft must not be mixed with what the script prints.
    run = record(script, args, python=python, ledger=ledger, output=sys.__stderr__ if output == "-" else None)
    if run.failure:
        click.echo(f"warning: {printable(run.failure)}, so later tables are missing from the draft.", err=True)
    if not run.sources:
        raise KnowableError(f"{script} loaded no table, so there is nothing to draft.")
    text = draft(run.sources, file.absolute().parent)
    if output == "-":
        click.echo(text, nl=False)
    else:
        write_atomically(file, text.encode())
        click.echo(f"Wrote {file}. Declare what you know, then run `knowable ledger check`.", err=True)


@ledger.command()
@ledger_option
def check(file: Path | None) -> None:
    """Validate the ledger against the data. Exits 2 if it is wrong."""
    from knowable.ledger.inspection import inspect

    book = _open(file)
    remarks = inspect(book)
    for name, about_source in remarks.items():
        click.secho(printable(f"sources.{name}"), bold=True)
        for level, text in about_source:
            click.echo(f"  {click.style(level, fg=COLOURS[level])}: {printable(text)}")
    errors = [text for about_source in remarks.values() for level, text in about_source if level == "error"]
    if errors:
        raise KnowableError(f"{book.file}: {printable(errors[0])}")
    click.echo(f"{book.file} is valid.")


@ledger.command("as-of")
@click.argument("source")
@click.argument("time")
@ledger_option
def as_of(source: str, time: str, file: Path | None) -> None:
    """Print SOURCE as it was at TIME, as CSV."""
    with warnings.catch_warnings(record=True, category=UserWarning, action="always") as caught:
        table = _open(file).as_of(source, time)
    for warning in caught:
        click.echo(f"warning: {printable(str(warning.message))}", err=True)
    click.echo(table.write_csv().encode(), nl=False)


@ledger.command()
def schema() -> None:
    """Print the ledger's JSON Schema, for editors."""
    from knowable.ledger.spec import json_schema

    click.echo(json.dumps(json_schema(), indent=2))


def _open(file: Path | None) -> Ledger:
    book = Ledger.load(file) if file else Ledger.find()
    if book.file is None:
        raise KnowableError("no knowable.toml was found here or above. `knowable ledger init SCRIPT` drafts one.")
    return book
