"""Read `[tool.mstorch]` from the nearest pyproject.toml."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click

from .terminal import printable

if TYPE_CHECKING:
    from .rules.interface.dialect import Mode
    from .transpiler.workspace import Options

MODES = ("pynative", "graph")
_TYPES: dict[str, type] = {
    "exclude": list,
    "mindspore-version": str,
    "mindspore-mode": str,
    "with-library": list,
    "fuse": bool,
    "select": list,
    "extend-select": list,
    "ignore": list,
    "per-file-ignores": dict,
}
_STYLE_FILES = (".ruff.toml", "ruff.toml", "pyproject.toml", ".flake8", "setup.cfg", "tox.ini", ".pylintrc")
_LINE_LENGTH = re.compile(rb"^\s*(?:max[-_])?line[-_]length\s*[=:]\s*([4-9]\d|\d{3})\b", re.MULTILINE)
_TYPE_NAMES: dict[type, str] = {
    bool: "true or false",
    str: "a string",
    list: "a list of strings",
    dict: "a table of lists of strings",
}


class Failure(click.ClickException):
    """Wrong usage or an I/O fault."""

    exit_code = 2


def require_torch(purpose: str) -> None:
    if importlib.util.find_spec("torch") is None:
        raise Failure(f"{purpose} needs PyTorch; install mstorch with the [torch] extra")


@contextlib.contextmanager
def reporting_failures() -> Iterator[None]:
    """End with a message and status 2 on wrong usage or an I/O fault."""
    from .transpiler.sources.files import UsageError

    try:
        yield
    except UsageError as error:
        raise Failure(printable(error)) from None
    except BrokenPipeError:
        raise  # click ends quietly
    except OSError as error:
        raise Failure(printable(f"{error.filename}: {error.strerror}")) from None


def find_settings(source: Path) -> tuple[Path, dict[str, Any]] | None:
    start = source.resolve()
    for folder in (start, *start.parents):
        file = folder / "pyproject.toml"
        if file.is_file() and b"mstorch" in (data := file.read_bytes()):
            found = _parse(data, file).get("tool", {}).get("mstorch")
            if found is not None:
                return file, _checked(found, file)
    return None


def line_length(source: Path) -> int | None:
    """The limit that the nearest settings of ruff, black, flake8, pycodestyle or pylint give."""
    start = source.resolve()
    for folder in (start, *start.parents):
        for file in (folder / name for name in _STYLE_FILES if (folder / name).is_file()):
            if found := _LINE_LENGTH.search(file.read_bytes()):
                return int(found[1])
        if (folder / ".git").exists():
            break
    return None


def _parse(data: bytes, file: Path) -> dict[str, Any]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise Failure(f"{file}: {error}") from None


def wanted_libraries(given: Iterable[str], folder: Path) -> dict[str, Path | None]:
    """Each `NAME[=PATH]`, whose path is relative to the folder."""
    wanted = {}
    for text in given:
        name, _, place = (part.strip() for part in text.partition("="))
        name = name.replace("-", "_")
        if not name.isidentifier() or name == "mindspore" or place.startswith("="):
            raise Failure(f"with-library takes NAME or NAME=PATH, with a library's import name, not {text!r}")
        wanted[name] = folder / os.path.expanduser(place) if place else None
    return wanted


def _checked(settings: object, file: Path) -> dict[str, Any]:
    if not isinstance(settings, dict):
        raise Failure(f"{file}: [tool.mstorch] must be a table")
    for key, value in settings.items():
        if key not in _TYPES:
            raise Failure(f"{file}: [tool.mstorch] has no setting {key!r}; it has {', '.join(_TYPES)}")
        if not _has_type(value, _TYPES[key]):
            raise Failure(f"{file}: {key} must be {_TYPE_NAMES[_TYPES[key]]}")
    return settings


def _has_type(value: object, kind: type) -> bool:
    if kind is dict and isinstance(value, dict):
        return all(_has_type(each, list) for each in value.values())
    if kind is list and isinstance(value, list):
        return all(_has_type(each, str) for each in value)
    return isinstance(value, kind)


def dialect_options(version: str | None, mode: str | None, settings: dict[str, Any]) -> Options:
    """The dialect that the command line gives, or else the settings."""
    from .transpiler.workspace import Options

    version, mode = version or settings.get("mindspore-version"), mode or settings.get("mindspore-mode")
    match = re.fullmatch(r"([12])\.(\d+)(\.\w+)?", version or "")
    if version is not None and not match:
        raise Failure(f"{version!r} is not a MindSpore version such as 1.8 or 2.10")
    if mode not in (*MODES, None):
        raise Failure(f"the MindSpore mode is {' or '.join(MODES)}, not {mode!r}")
    return Options((int(match[1]), int(match[2])) if match else None, cast("Mode | None", mode))
