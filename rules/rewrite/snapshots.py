from __future__ import annotations

import ast

import libcst as cst

from ..interface.context import Context, rewrite
from ..questions import syntax
from ..questions.overwrites import stale_reads


@rewrite(cst.Name, cst.Attribute, at=stale_reads)
def snapshot(node: cst.Name | cst.Attribute, origin: ast.Name | ast.Attribute, ctx: Context) -> cst.BaseExpression:
    """In `y = x * self.p`, followed by an assignment to `self.p`, the gradient still needs the old value."""
    return syntax.call(ctx.code("mst.snapshot"), node.with_changes(lpar=[], rpar=[]))
