from __future__ import annotations

import ast

import libcst as cst

from ..interface.context import Context, rewrite
from ..interface.values import Kind
from ..questions.receivers import is_message


def _is_dtype(ctx: Context, node: ast.expr) -> bool:
    if isinstance(node, ast.Attribute) and node.attr == "dtype" and not ctx.facts.uses_torch:
        return ctx.facts.values(node.value).may_be(Kind.TENSOR)
    return ctx.facts.values(node).include(Kind.DTYPE)


def _differs(ctx: Context, origin: ast.Call) -> bool:
    if not (len(origin.args) == 1 and ctx.facts.is_builtin(origin.func, "str")) or is_message(ctx, origin):
        return False
    return _is_dtype(ctx, origin.args[0]) or ctx.facts.values(origin.args[0]).are(Kind.TENSOR)


@rewrite(cst.Call, named=["str"], when=_differs)
def text_of_value(node: cst.Call, origin: ast.Call, ctx: Context) -> cst.Call:
    """Programs test and parse `str(x.dtype)` and `str(loss)`, so these keep MindSpore's text outside messages."""
    return node.with_changes(func=ctx.code("mst.text_of"))
