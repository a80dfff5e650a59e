from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ._recompute import marked_cell


@lint("MST602", ".recompute")
def cell_recompute_result(node: ast.Call, ctx: LintContext) -> Iterator[Violation]:
    """The result of a cell's `recompute()` is used.

    A primitive's `recompute` returns the primitive, but a cell's returns `None`.

    Bad:
        block = nn.Dense(4, 4).recompute()

    Good:
        block = nn.Dense(4, 4)
        block.recompute()
    """
    holder = ctx.facts.parent(node)
    if isinstance(holder, ast.ListComp):  # `[block.recompute() for block in blocks]` may stand as a statement
        holder = ctx.facts.parent(holder)
    if not isinstance(holder, ast.Expr | ast.Lambda) and marked_cell(ctx, node):
        yield Violation(node, "`Cell.recompute` returns None, not the cell", "Call it in a statement of its own.")
