from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ..interface.values import Kind
from ..questions.receivers import built_in_cells, defines, is_super, own_classes
from ._cells import cell_of_method


@lint("MST410", ast.FunctionDef)
def forward_in_cell(node: ast.FunctionDef, ctx: LintContext) -> Iterator[Violation]:
    """A cell defines `forward` but no `construct`.

    MindSpore never calls `forward`, so calling the cell raises `AttributeError`, or silently runs the `construct` of
    its base class. The rule is silent where the project may call this `forward` itself.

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
    if cls is None or None in ctx.facts.outside_bases(cls) or defines(ctx, cls, "__call__"):
        return
    has_construct = any(cls in ctx.facts.lineage(each) for each in ctx.facts.definers("construct"))
    is_used = ctx.facts.is_reflected("forward") or any(
        _may_be(ctx, x.value, cls) for x in ctx.facts.attributes("forward")
    )
    if not (has_construct or is_used):
        message = f"MindSpore never calls `forward`, and `{cls.name}` has no `construct` of its own"
        yield Violation(node, message, "Rename it to `construct`.")


def _may_be(ctx: LintContext, receiver: ast.expr, cls: ast.ClassDef) -> bool:
    if is_super(ctx, receiver):
        return False  # only a `forward` that is itself never called leads here
    values = ctx.facts.values(receiver)
    is_any = values.may_be() or values.include(Kind.TENSOR) or "nn.Cell" in built_in_cells(ctx, receiver)
    return is_any or any(each in ctx.facts.relatives(cls) for each in own_classes(ctx, receiver))
