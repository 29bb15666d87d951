"""`knowable explain`."""

import click

from knowable.cli.options import write
from knowable.reference import rule_page
from knowable.rule import all_rules, rule_named, rule_names


def _complete(ctx: click.Context, param: click.Parameter, incomplete: str) -> list[str]:
    return [name for name in rule_names() if name.startswith(incomplete)]


@click.command()
@click.argument("rule", required=False, shell_complete=_complete)
def explain(rule: str | None) -> None:
    """Print a rule's documentation, or list the rules."""
    if rule is None:
        width = max(map(len, rule_names()))
        write("".join(f"{one.name:<{width}}  {one.summary}\n" for one in all_rules()))
    else:
        write(rule_page(rule_named(rule)))
