from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ._cells import lazy_inline_marks


@lint("MST611", ast.FunctionDef, ast.ClassDef)
def misplaced_lazy_inline(node: ast.FunctionDef | ast.ClassDef, ctx: LintContext) -> Iterator[Violation]:
    """`lazy_inline` decorates something other than a cell's `__init__`.

    On a class or on any other function it raises `ValueError`. On the `__init__` of a class that is no cell it has
    no effect.

    Bad:
        class Block(nn.Cell):
            @ms.lazy_inline
            def construct(self, x):
                return x * 2

    Good:
        class Block(nn.Cell):
            @ms.lazy_inline
            def __init__(self):
                super().__init__()

            def construct(self, x):
                return x * 2
    """
    for mark in lazy_inline_marks(ctx, node):
        owner = ctx.facts.parent(node)
        if node.name != "__init__":
            message = f"`lazy_inline` on `{node.name}` raises ValueError"
        elif isinstance(owner, ast.ClassDef) and not owner.bases and not ctx.facts.is_cell(owner):
            message = f"`lazy_inline` has no effect, since `{owner.name}` is no cell"
        else:
            continue
        yield Violation(mark, message, "Put it on the `__init__` of a cell.")
