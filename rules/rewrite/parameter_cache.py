from __future__ import annotations

import ast

import libcst as cst

from ..interface.context import Context, rewrite
from ..interface.values import Kind
from ..questions import syntax


def _may_read_parameter(ctx: Context, origin: ast.Attribute) -> bool:
    return isinstance(origin.ctx, ast.Load) and ctx.facts.values(origin.value).may_be(Kind.TENSOR)


@rewrite(cst.Attribute, named=["cache_enable"], when=_may_read_parameter)
def parameter_cache(node: cst.Attribute, origin: ast.Attribute, ctx: Context) -> cst.BaseExpression:
    """Checkpoint callbacks ask each parameter for `cache_enable`, which is False until something sets it."""
    return syntax.call(cst.Name("getattr"), node.value, ctx.parse('"cache_enable"'), cst.Name("False"))
