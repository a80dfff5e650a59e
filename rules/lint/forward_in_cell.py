from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ..questions.receivers import defines
from ._cells import cell_of_method


@lint("MST410", ast.FunctionDef)
def forward_in_cell(node: ast.FunctionDef, ctx: LintContext) -> Iterator[Violation]:
    """A cell defines `forward` but no `construct`.

    MindSpore never calls `forward`, so calling the cell raises `AttributeError`. The rule is silent in a project that
    calls `.forward` itself.

    Bad:
        class Net(nn.Cell):
            def forward(self, x):
                return x * 2

    Good:
        class Net(nn.Cell):
            def construct(self, x):
                return x * 2
    """
    cls = cell_of_method(ctx, node) if node.name == "forward" else None
    if cls is None or set(ctx.facts.outside_bases(cls)) != {"nn.Cell"} or ctx.facts.attributes("forward"):
        return
    if not (defines(ctx, cls, "construct") or defines(ctx, cls, "__call__")):
        yield Violation(
            node, f"MindSpore never calls `forward`, and `{cls.name}` has no `construct`", "Rename it to `construct`."
        )
