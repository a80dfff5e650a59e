"""The modules and names that MindSpore 2.10 has, as recorded from it."""

from __future__ import annotations

import functools
from pathlib import Path

NAMES_FILE = Path(__file__).with_name("mindspore_names.txt")
RECORDED_VERSION = (2, 10)


@functools.cache
def recorded_modules() -> dict[str, str]:
    lines = NAMES_FILE.read_text(encoding="utf-8").splitlines()
    return {module: names for module, _, names in (line.partition(" ") for line in lines if not line.startswith("#"))}


@functools.cache
def recorded_members(module: str) -> dict[str, str]:
    """Each name, with the module that it is, if any. `*` stands for names that were not recorded."""
    return {name: target for name, _, target in (word.partition("=") for word in recorded_modules()[module].split())}


def is_missing_module(path: str) -> bool:
    while path not in recorded_modules():
        path = path.rpartition(".")[0]
        if path in recorded_modules():
            return "*" not in recorded_members(path)
    return False


def is_missing_member(module: str, name: str) -> bool:
    if module not in recorded_modules() or name == "*" or name.endswith("__"):
        return False
    return name not in recorded_members(module) and is_missing_module(f"{module}.{name}")
