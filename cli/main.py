"""The `mstorch` command. Each subcommand imports its machinery only when it runs."""

from __future__ import annotations

import importlib
import pkgutil

import click

_SUFFIX = "_command"


class _Commands(click.Group):
    """The command NAME is the function of that name in `NAME_command.py`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = pkgutil.iter_modules(importlib.import_module(__package__).__path__)
        return sorted(module.name.removesuffix(_SUFFIX) for module in modules if module.name.endswith(_SUFFIX))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = getattr(importlib.import_module(f".{cmd_name}{_SUFFIX}", __package__), cmd_name)
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mstorch")
def main() -> None:
    """Lint MindSpore source, convert it to PyTorch, and run the result."""
