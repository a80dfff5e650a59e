"""The `mstorch` command. Each subcommand imports its machinery only when it runs."""

from __future__ import annotations

import click

from .convert_command import convert
from .run_command import run


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mstorch")
def main() -> None:
    """Convert MindSpore source to PyTorch, and run the result."""


main.add_command(convert)
main.add_command(run)
