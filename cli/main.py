"""The `mstorch` command. Each subcommand imports its machinery only when it runs."""

from __future__ import annotations

import importlib
import pkgutil

import click

from . import commands


class _Commands(click.Group):
    """The command NAME is the function of that name in the module `commands.NAME`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = getattr(importlib.import_module(f"{commands.__name__}.{cmd_name}"), cmd_name)
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mstorch")
def main() -> None:
    """Lint MindSpore source, convert it to PyTorch, and run the result."""
