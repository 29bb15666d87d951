"""The `knowable` command."""

import os
from importlib import import_module
from typing import Any

import click

from knowable.errors import KnowableError

COMMANDS = ("check", "trace", "report", "review", "ledger", "explain")
INTERRUPTED = 130


class Failure(click.ClickException):
    exit_code = 2

    def format_message(self) -> str:
        from knowable.render.plain import printable

        return "\n".join(map(printable, self.message.split("\n")))


class Commands(click.Group):
    """Imports a command only when it is used: a hook run cannot afford the others' libraries."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)  # click would exit with 1, which means leaks
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except (KnowableError, OSError) as error:
            raise Failure(str(error)) from None
        except Exception as error:  # so would Python
            if os.environ.get("KNOWABLE_DEBUG"):
                raise
            cause = f"{type(error).__name__}: {error}"
            raise Failure(f"a bug in knowable ({cause}); set KNOWABLE_DEBUG=1 for a traceback to report") from None


@click.group("knowable", cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="knowable")
def main() -> None:
    """Audit ML and backtest pipelines for data leakage."""
