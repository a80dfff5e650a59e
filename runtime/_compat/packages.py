"""Questions about installed packages. MindSpore counts as installed, since the runtime stands in for it."""

from __future__ import annotations

import importlib.metadata
import importlib.util
from importlib.machinery import ModuleSpec

from .._base.origin import RUNTIME

__all__ = ["find_spec", "package_version"]

_NAME = "mindspore"


def find_spec(name: str, package: str | None = None) -> ModuleSpec | None:
    return importlib.util.find_spec(RUNTIME.rstrip(".") if name == _NAME else name, package)


def package_version(distribution_name: str, *, mindspore: str) -> str:
    """`importlib.metadata.version`. `mindspore` is the version that the program was converted for."""
    return mindspore if distribution_name.lower() == _NAME else importlib.metadata.version(distribution_name)
