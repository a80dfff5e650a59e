"""Add the imports that the rewritten code needs, where a PyTorch engineer would put them."""

from __future__ import annotations

import ast
import re
import sys

from ...rules.interface.context import Context
from ...rules.questions.nodes import walk
from ..sources.source import split_lines

_ORDER = ("math", "torch", "F", "nn", "mst", "transforms", "vision")


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _library(statement: ast.stmt) -> str | None:
    if isinstance(statement, ast.ImportFrom):
        return "." if statement.level else (statement.module or "").partition(".")[0]
    return statement.names[0].name.partition(".")[0] if isinstance(statement, ast.Import) else None


def add_imports(
    text: str, tree: ast.Module, ctx: Context, newline: str, own_packages: set[str], folded_definitions: set[int]
) -> str:
    """`tree` is the `ast` of `text`. The imports go after those of other libraries, and before the project's own."""
    used = {node.id for node in walk(tree) if isinstance(node, ast.Name)} | ctx.quoted_names
    wanted = sorted(ctx.imports.keys() & used, key=lambda name: _ORDER.index(name.rstrip("_")))
    if not wanted:
        return text
    lines = split_lines(text)
    definitions = {
        each
        for each in tree.body
        if isinstance(each, ast.ClassDef | ast.FunctionDef) or each.lineno in folded_definitions
    }
    before, after = _neighbours(tree, set(wanted), own_packages, definitions)
    index = (before.end_lineno or 0) if before else _after_header(lines, after)

    block = _joined([ctx.imports[name] for name in wanted])
    first_own = next((count for count, line in enumerate(block) if "mstorch" in line), None)
    if first_own:
        block.insert(first_own, "")
    previous = _library(before) if before else None
    joins_group = previous is not None and previous not in sys.stdlib_module_names and first_own != 0
    if index and lines[index - 1].strip() and not joins_group:
        block.insert(0, "")
    gap = next((count for count, line in enumerate(lines[index:]) if line.strip()), None)
    if gap is not None:
        block += [""] * ((2 if after in definitions else 1) - gap)
    if index and not lines[index - 1].endswith(("\n", "\r")):
        lines[index - 1] += newline
    return "".join([*lines[:index], *(line + newline for line in block), *lines[index:]])


def _joined(statements: list[str]) -> list[str]:
    """One `from` statement for each module."""
    joined: list[str] = []
    for statement in statements:
        start, _, name = statement.rpartition(" ")
        if start.startswith("from ") and joined and joined[-1].startswith(f"{start} "):
            joined[-1] += f", {name}"
        else:
            joined.append(statement)
    return joined


def _neighbours(
    tree: ast.Module, names: set[str], own_packages: set[str], definitions: set[ast.stmt]
) -> tuple[ast.stmt | None, ast.stmt | None]:
    """The statements to go between. Code that sets up the environment between imports stays ahead of torch."""
    before = 0
    for index, statement in enumerate(tree.body):
        library = _library(statement)
        if statement in definitions or library == "." or library in own_packages:
            break
        if any(getattr(node, "id", None) in names for node in walk(statement)):
            break
        shares_line = any(each.lineno == statement.end_lineno for each in tree.body[index + 1 : index + 2])
        if (library or (index == 0 and _is_docstring(statement))) and not shares_line:
            before = index + 1
    return tree.body[before - 1] if before else None, tree.body[before] if before < len(tree.body) else None


def _after_header(lines: list[str], first: ast.stmt | None) -> int:
    """Past a shebang, an encoding line and a licence, but not past comments that describe the first statement."""
    comments = next((index for index, line in enumerate(lines) if not line.startswith("#")), len(lines))
    is_attached = first is not None and comments < len(lines) and lines[comments].strip() and _library(first) is None
    if not is_attached:
        return comments
    return max(
        (i + 1 for i, line in enumerate(lines[:2]) if line.startswith("#") and re.search("^#!|coding[:=]", line)),
        default=0,
    )
