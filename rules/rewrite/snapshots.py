from __future__ import annotations

import ast

import libcst as cst

from .. import syntax
from ..context import Context, rewrite
from ..overwrites import stale_reads


@rewrite(cst.Name, cst.Attribute)
def snapshot(node: cst.Name | cst.Attribute, origin: ast.Name | ast.Attribute, ctx: Context) -> cst.BaseExpression:
    """In `y = x * self.p`, followed by an assignment to `self.p`, the gradient still needs the old value."""
    if origin not in stale_reads(ctx):
        return node
    return syntax.call(ctx.code("mst.snapshot"), node.with_changes(lpar=[], rpar=[]))
