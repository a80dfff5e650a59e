"""`mstorch server`."""

from __future__ import annotations

import importlib.util

import click

from ...settings import Failure


@click.command()
@click.option("--stdio", is_flag=True, expose_value=False, help="Changes nothing. Some editors pass it.")
def server() -> None:
    """Run a language server on standard input and output.

    It shows the findings of `mstorch lint` as you type, offers their fixes, and says on hover what an API becomes.
    """
    if importlib.util.find_spec("pygls") is None:
        raise Failure("the language server needs pygls; install mstorch[server]")
    from .protocol import serve

    serve()
