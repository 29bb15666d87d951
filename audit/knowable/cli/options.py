"""The options and output that the auditing commands share."""

import errno
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from knowable.errors import KnowableError
from knowable.render import FORMATS, render

if TYPE_CHECKING:
    from knowable.findings import Result

Command = TypeVar("Command", bound=Callable[..., Any])


def not_a_script(ctx: click.Context, param: click.Parameter, output: Path | None) -> Path | None:
    """Leaving out the file name in `--output backtest.py` must not cost the user their script."""
    if output and output.suffix.lower() in (".py", ".ipynb"):
        raise click.BadParameter(f"{output} is a script, and would be overwritten with the audit.")
    return output


def output_options(command: Command) -> Command:
    """Adds `format: str` and `output: Path | None`."""
    output = click.option(
        "--output",
        "-o",
        type=click.Path(dir_okay=False, path_type=Path),
        callback=not_a_script,
        help="Write the audit to this file.",
    )
    format = click.option(
        "--format", type=click.Choice(FORMATS), default="text", show_default=True, help="How to write the audit."
    )
    return format(output(command))


def emit(result: "Result", format: str, output: Path | None, *, err: bool = False, root: Path | None = None) -> None:
    """Write the result to the file, or else to standard output or standard error."""
    if output is None or str(output) == "-":
        stream = sys.stderr if err and output is None else sys.stdout
        wanted = bool(os.environ.get("FORCE_COLOR")) or (stream and stream.isatty() and os.getenv("TERM") != "dumb")
        colour = bool(wanted) and not os.environ.get("NO_COLOR")
        write(render(result, format, colour=colour, root=root), err=stream is sys.stderr)
    else:
        from knowable.files import write_atomically

        write_atomically(output, render(result, format, root=root).encode(errors="backslashreplace"))
    if format == "gitlab":  # it has no place for these
        from knowable.render.plain import printable, remarks

        write("".join(f"{label}: {printable(sentence)}\n" for label, sentence in remarks(result)), err=True)


def write(text: str, *, err: bool = False) -> None:
    """Print the text as it is. A reader that has gone away is no error, so the exit status keeps its meaning."""
    stream = sys.stderr if err else sys.stdout
    encoding = getattr(stream, "encoding", None) or "utf-8"
    try:
        click.echo(text.encode(encoding, "backslashreplace").decode(encoding), nl=False, err=err, color=True)
    except OSError as error:
        # What is left in the buffer would fail again, noisily, when Python exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if error.errno != errno.EPIPE:
            raise KnowableError(f"cannot write the output: {error.strerror}") from None
