"""Namespaces that are imported on first use, because they are large or need an optional library."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable
from typing import Any

from .unsupported import missing_names


def submodules(package: str, namespace: str, *names: str) -> Callable[[str], Any]:
    """Make a package's `__getattr__`, which imports `names` and reports any other as missing from `namespace`."""

    def find(name: str) -> Any:
        return importlib.import_module(f"{package}.{name}") if name in names else missing_names(namespace)(name)

    return find


def require(namespace: str, extra: str, module: str) -> Any:
    """Import a library. If it is missing, say which extra brings it."""
    if importlib.util.find_spec(module) is None:
        raise ModuleNotFoundError(f"{namespace} needs {module}: pip install 'mstorch[{extra}]'", name=module)
    return importlib.import_module(module)


def further(package: str, otherwise: Callable[[str], Any]) -> Callable[[str], Any]:
    """Make a package's `__getattr__`, which finds the names that few programs use in its `_further`."""

    def find(name: str) -> Any:
        names = {} if name.startswith("_") else vars(importlib.import_module(f"{package}._further"))
        if name not in names.get("__all__", names):
            return otherwise(name)
        if isinstance(names[name], type):
            names[name].__module__ = package  # so that no later move changes a pickle
        setattr(importlib.import_module(package), name, names[name])
        return names[name]

    return find


def name_classes_publicly(*namespaces: str) -> None:
    """So that no later move changes a pickle."""
    for namespace in namespaces:
        for name, value in vars(sys.modules[namespace]).items():
            is_ours = isinstance(value, type) and value.__module__.startswith(f"{namespace}._")
            if is_ours and value.__qualname__ == name and "__module__" in vars(value):
                type.__setattr__(value, "__module__", namespace)
