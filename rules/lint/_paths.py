"""MindSpore's dotted paths as they are written. `facts.api` folds them, which hides a module that has gone."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from ..checks._recorded import recorded_members, recorded_modules
from ..interface.linting import LintContext


class Use(NamedTuple):
    site: ast.alias | ast.Attribute
    module: list[str]  # what an import statement must find
    members: list[str]  # the names looked up after that


def imported_path(statement: ast.Import | ast.ImportFrom, alias: ast.alias) -> list[str]:
    if isinstance(statement, ast.Import):
        return alias.name.split(".")
    return [*("." * statement.level + (statement.module or "")).split("."), alias.name]


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def uses(ctx: LintContext, statement: ast.Import | ast.ImportFrom) -> Iterator[tuple[Use, list[Use]]]:
    """Each MindSpore name that the statement imports, with the dotted names that start from it."""
    for alias in statement.names:
        path = imported_path(statement, alias)
        if path[0] != "mindspore":
            continue
        is_from = isinstance(statement, ast.ImportFrom)
        module, members = (path[:-1], [] if alias.name == "*" else path[-1:]) if is_from else (path, [])
        start = module if is_from or alias.asname else module[:1]
        longer = []
        for name in ctx.facts.uses(bound_name(alias)):
            node: ast.AST = name
            steps = []
            while isinstance(parent := ctx.facts.parent(node), ast.Attribute) and isinstance(parent.ctx, ast.Load):
                steps.append(parent.attr)
                node = parent
            if isinstance(node, ast.Attribute) and ctx.facts.sole_import(name) is alias:
                longer.append(Use(node, start, members + steps))
        yield Use(alias, module, members), longer


def is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")


def follow(use: Use) -> tuple[list[str], bool]:
    """The path as far as it runs through public modules and one name beyond, and whether MindSpore 2.10 has that."""
    path = ["mindspore"]
    for part in use.module[1:]:
        path.append(part)
        if (exists := ".".join(path) in recorded_modules()) is False or is_private(part):
            return path, exists
    module = ".".join(path)
    for name in use.members:
        path.append(name)
        members, submodule = recorded_members(module), f"{module}.{name}"
        exists = name in members or "*" in members or submodule in recorded_modules() or name.endswith("__")
        module = members.get(name, submodule)
        if not exists or is_private(name) or module not in recorded_modules():
            return path, exists
    return path, True
