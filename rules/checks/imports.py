"""Imports that would still load MindSpore after conversion."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.analysis import Analysis
from ..interface.checking import check, finding
from ..interface.findings import Code, Finding
from ..questions.nodes import callee_name

# Libraries that are written on MindSpore, by their import names.
MINDSPORE_LIBRARIES = ("mindcv", "mindformers", "mindnlp", "mindone", "mindpet", "mindspore_hub")
IMPORTERS = ("import_module", "__import__", "importorskip")


def _leading_text(node: ast.AST | None) -> str:
    """How a string starts, also if it is joined or formatted."""
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.JoinedStr(values=[first, *_]) | ast.BinOp(left=first) | ast.Call(func=ast.Attribute(value=first)):
            return _leading_text(first)
    return ""


def imported_by_name(call: ast.Call) -> str:
    """The start of the dotted path that a call of one of `IMPORTERS` imports, as far as it is written out."""
    given = dict(zip(("name", "package"), call.args, strict=False)) | {str(x.arg): x.value for x in call.keywords}
    name = _leading_text(given.get("name"))
    return _leading_text(given.get("package")) if name.startswith(".") else name


def importer_calls(aliases: list[ast.alias], calls: list[ast.Call]) -> list[ast.Call]:
    spellings = {*IMPORTERS, *(each.asname for each in aliases if each.name in IMPORTERS)}
    return [call for call in calls if callee_name(call) in spellings]


def _importer_calls(ctx: Analysis) -> list[ast.Call]:
    if not any(map(ctx.facts.mentions, IMPORTERS)):
        return []
    return importer_calls(list(ctx.facts.nodes(ast.alias)), list(ctx.facts.nodes(ast.Call)))


def _unconverted(ctx: Analysis, module: str, site: ast.stmt | ast.expr) -> Iterator[Finding]:
    if (name := module.partition(".")[0]) in ctx.missing_libraries:
        command = f"mstorch convert SRC -o OUT --with-library {name}"
        message = f"{name} needs MindSpore, and is not in the tree; run `{command}`"
        yield finding(Code.UNCONVERTED_LIBRARY, message, site, name)


@check(ast.Call, at=_importer_calls)
def dynamic_import(node: ast.Call, ctx: Analysis) -> Iterator[Finding]:
    module = imported_by_name(node)
    if module.partition(".")[0] == "mindspore":
        yield finding(Code.DYNAMIC_IMPORT, "MindSpore is imported by name here; use an import statement", node)
    yield from _unconverted(ctx, module, node)


@check(ast.Import, ast.ImportFrom)
def library_import(node: ast.Import | ast.ImportFrom, ctx: Analysis) -> Iterator[Finding]:
    if isinstance(node, ast.Import):
        yield from (each for alias in node.names for each in _unconverted(ctx, alias.name, node))
    elif not node.level:
        yield from _unconverted(ctx, node.module or "", node)
