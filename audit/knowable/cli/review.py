"""`knowable review`."""

from pathlib import Path
from typing import Any

import click

from knowable.cli.options import output_options


@click.command()
@click.option("--base", metavar="REF", help="What the change goes into.  [default: the pull request's base, or main]")
@click.option("--head", metavar="REF", help="The change.  [default: the pull request's head, or HEAD]")
@click.option("--dry-run", is_flag=True, help="Post nothing. Needs no token and no network.")
@click.option(
    "--pull-request", type=click.IntRange(min=1), metavar="NUMBER", help="Where to post.  [default: the job's event]"
)
@click.option(
    "--trace", type=click.Path(path_type=Path), help="Include a result that `knowable trace --format json` saved."
)
@output_options
@click.option("--exit-zero", is_flag=True, help="Do not fail because of leaks.")
@click.pass_context
def review(ctx: click.Context, /, **options: Any) -> None:
    """Report the leaks that a pull request introduces, without running it.

    Compares two commits and comments on GitHub, using GITHUB_TOKEN, GITHUB_REPOSITORY and GITHUB_API_URL. To see the
    comments for a local branch, use `--dry-run --format markdown`. Exits with 1 if the change introduces a leak.
    """
    from knowable.review.session import Options, run

    ctx.exit(run(Options(**options)))
