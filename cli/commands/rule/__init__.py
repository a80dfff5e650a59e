"""`mstorch rule`."""

from __future__ import annotations

import click

from ...settings import Failure


@click.command()
@click.argument("code", required=False)
def rule(code: str | None) -> None:
    """Explain the lint rule with this code or name, or list them all."""
    from ...rules.discovery import lint_rules
    from .text import explanation

    rules = lint_rules().values()
    if code is None:
        width = max(len(each.name) for each in rules)
        for each in rules:
            state = "" if each.is_default else " (off by default)"
            click.echo(f"{each.code}  {each.name:{width}}  {each.sections['Summary']}{state}")
    elif found := [each for each in rules if code.lower() in (each.code.lower(), each.name)]:
        click.echo(explanation(found[0], "#"))
    else:
        raise Failure(f"no rule has the code or name {code!r}; `mstorch rule` lists them")
