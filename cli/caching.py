"""Where `convert` and `lint` keep their results between runs."""

from __future__ import annotations

import os
from pathlib import Path

import click
import platformdirs


def _home(context: click.Context, parameter: click.Parameter, is_off: bool) -> Path | None:
    return None if is_off else Path(os.environ.get("MSTORCH_CACHE_DIR") or platformdirs.user_cache_dir("mstorch"))


cache_option = click.option(
    "--no-cache", "cache_home", is_flag=True, callback=_home, help="Neither read nor write the results of earlier runs."
)
