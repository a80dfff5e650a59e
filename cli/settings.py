"""Read `[tool.mstorch]` from the nearest pyproject.toml."""

from __future__ import annotations

import importlib.util
import sys
from pathlib import Path
from typing import Any

import click

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_TYPES: dict[str, type] = {"exclude": list, "mindspore-version": str, "mindspore-mode": str}


class Failure(click.ClickException):
    """Wrong usage or an I/O fault."""

    exit_code = 2


def require_torch(purpose: str) -> None:
    if importlib.util.find_spec("torch") is None:
        raise Failure(f"{purpose} needs PyTorch; install mstorch with the [torch] extra")


def read_settings(source: Path) -> dict[str, Any]:
    start = source.resolve()
    for folder in (start, *start.parents):
        file = folder / "pyproject.toml"
        if file.is_file() and b"mstorch" in (data := file.read_bytes()):
            try:
                found = tomllib.loads(data.decode("utf-8-sig")).get("tool", {}).get("mstorch")
            except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
                raise Failure(f"{file}: {error}") from None
            if found is not None:
                return _checked(found, file)
    return {}


def _checked(settings: dict[str, Any], file: Path) -> dict[str, Any]:
    for key, value in settings.items():
        if key not in _TYPES:
            raise Failure(f"{file}: [tool.mstorch] has no setting {key!r}; it has {', '.join(_TYPES)}")
        if not isinstance(value, _TYPES[key]) or not all(isinstance(item, str) for item in settings[key]):
            raise Failure(f"{file}: {key} must be {'a list of strings' if _TYPES[key] is list else 'a string'}")
    return settings
