"""A module of `rewrite/`, `checks/` and `lint/` registers its rules when it is imported, so no list names them."""

from __future__ import annotations

import ast
import functools
import importlib
import pkgutil
from types import ModuleType
from typing import TYPE_CHECKING

from . import checks, lint, rewrite
from .interface import checking, linting
from .interface.analysis import Analysis
from .interface.findings import Finding

if TYPE_CHECKING:
    from .interface.context import Rules


@functools.cache
def _load(package: ModuleType) -> None:
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")


def all_rules() -> Rules:
    from .interface.context import registered  # it needs libcst, which linting never imports

    _load(rewrite)
    return registered


@functools.cache
def lint_rules() -> dict[str, linting.Rule]:
    _load(lint)
    return dict(sorted(linting.registered.items()))


def run_checks(ctx: Analysis) -> dict[ast.AST, list[Finding]]:
    """The findings of one file, by the node that was checked."""
    _load(checks)
    found: dict[ast.AST, list[Finding]] = {}
    for wanted, rule in checking.registered:
        for node in wanted(ctx):
            for each in rule(node, ctx):
                found.setdefault(node, []).append(each)
    return found
