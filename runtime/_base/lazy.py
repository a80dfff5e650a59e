"""Namespaces that are imported on first use, because they are large or need an optional library."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable
from typing import Any

from .unsupported import missing_names


def submodules(package: str, namespace: str, *names: str) -> Callable[[str], Any]:
    """Make a package's `__getattr__`, which imports `names` and reports any other as missing from `namespace`."""

    def find(name: str) -> Any:
        return importlib.import_module(f"{package}.{name}") if name in names else missing_names(namespace)(name)

    return find


def members(package: str, otherwise: Callable[[str], Any], names_by_module: dict[str, str]) -> Callable[[str], Any]:
    """Make a package's `__getattr__`, which finds rare names in the modules that define them."""
    homes = {name: module for module, names in names_by_module.items() for name in names.split()}

    def find(name: str) -> Any:
        if name not in homes:
            return otherwise(name)
        found = getattr(importlib.import_module(homes[name], package), name)
        if isinstance(found, type) and found.__name__ == name:
            found.__module__ = package  # so that no later move changes a pickle
        return found

    return find


def require(namespace: str, extra: str, module: str) -> Any:
    """Import a library. If it is missing, say which extra brings it."""
    if importlib.util.find_spec(module) is None:
        raise ModuleNotFoundError(f"{namespace} needs {module}: pip install 'mstorch[{extra}]'", name=module)
    return importlib.import_module(module)
