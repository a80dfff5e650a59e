from __future__ import annotations

import ast

import libcst as cst

from .. import syntax
from ..context import Context, rewrite
from ..values import Kind


@rewrite(cst.Attribute, named=["cache_enable"])
def parameter_cache(node: cst.Attribute, origin: ast.Attribute, ctx: Context) -> cst.BaseExpression:
    """Checkpoint callbacks ask each parameter for `cache_enable`, which is False until something sets it."""
    if not isinstance(origin.ctx, ast.Load):
        return node
    if not ctx.facts.values(origin.value).may_be(Kind.TENSOR):
        return node
    return syntax.call(cst.Name("getattr"), node.value, ctx.parse('"cache_enable"'), cst.Name("False"))
