"""Find what a `recompute` call marks."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext
from ..questions.receivers import defines
from ._cells import called_classes, parts
from ._origins import classes_of, origins


def marked_cell(ctx: LintContext, mark: ast.Call) -> ast.expr | None:
    """The receiver of `cell.recompute()`, if it is certainly a cell and the method is MindSpore's."""
    if not isinstance(mark.func, ast.Attribute) or mark.func.attr != "recompute":
        return None
    receiver = mark.func.value

    def is_cell(cls: ast.ClassDef) -> bool:
        is_traced = None not in ctx.facts.outside_bases(cls)
        return is_traced and ctx.facts.is_cell(cls) and not defines(ctx, cls, "recompute")

    def builds_cell(node: ast.expr) -> bool:
        if not isinstance(node, ast.Call):
            return False
        classes = called_classes(ctx, node)
        return all(map(is_cell, classes)) if classes else (ctx.called_api(node) or "").startswith(("nn.", "mint.nn."))

    own = ctx.facts.self_class(receiver)
    return receiver if (is_cell(own) if own else all(map(builds_cell, origins(ctx, receiver)))) else None


def recomputed(ctx: LintContext, mark: ast.Call) -> ast.expr | None:
    """The cell of `cell.recompute()` or of `ms.recompute(cell, ...)`."""
    return next(iter(mark.args), None) if ctx.called_api(mark) == "recompute" else marked_cell(ctx, mark)


def replayed_calls(ctx: LintContext, cell: ast.expr) -> Iterator[ast.Call]:
    """The calls that build the cell's layers and primitives, and those that its `construct` makes."""
    starts = classes_of(ctx, cell) if ctx.facts.self_class(cell) else origins(ctx, cell)
    for start in starts:
        yield from parts(ctx, start, "construct")
