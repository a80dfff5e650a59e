from __future__ import annotations

import ast

import libcst as cst

from ..interface.context import Context, Statements, rewrite
from ..questions.members import words

# Importing MindSpore loads these, so that its programs get by with importing the package alone.
_LOADED = {
    "PIL": words("ExifTags Image ImageColor ImageEnhance ImageFilter ImageMode ImageOps ImagePalette ImageStat"),
    "logging": words("handlers"),
    "multiprocessing": words("dummy managers pool shared_memory"),
    "safetensors": words("numpy"),
    "unittest": words("mock"),
}


def _imported(ctx: Context) -> set[str]:
    found = {alias.name for statement in ctx.facts.nodes(ast.Import) for alias in statement.names}
    for statement in ctx.facts.nodes(ast.ImportFrom):
        found |= {str(statement.module), *(f"{statement.module}.{alias.name}" for alias in statement.names)}
    return found


def _missing(ctx: Context, origin: ast.Import) -> list[str]:
    packages = [alias.name for alias in origin.names if alias.name in _LOADED and not alias.asname]
    used = {
        f"{package}.{node.attr}"
        for package in packages
        for node in ctx.facts.named(ast.Attribute, _LOADED[package].__contains__)
        if getattr(node.value, "id", None) == package
    }
    return sorted(used - _imported(ctx)) if used else []


@rewrite(cst.Import, when=_missing)
def loaded_submodule(node: cst.Import, origin: ast.Import, ctx: Context) -> Statements:
    """`import PIL` is followed by `import PIL.Image` where the file relies on MindSpore to have loaded that."""
    lines = [cst.parse_statement(f"import {module}") for module in _missing(ctx, origin)]
    return Statements([node, *(line.body[0] for line in lines if isinstance(line, cst.SimpleStatementLine))])
