from __future__ import annotations

import ast

import libcst as cst

from .. import syntax
from ..context import Context, rewrite
from ..receivers import is_super, may_be_tensor


@rewrite(cst.Call, named=["register_hook"])
def gradient_hook(node: cst.Call, origin: ast.Call, ctx: Context) -> cst.Call:
    """A tensor's hook is registered through the runtime, since torch would call it without the default device."""
    method = origin.func
    if not isinstance(method, ast.Attribute) or is_super(ctx, method.value) or not may_be_tensor(ctx, method.value):
        return node
    if len(origin.args) + len(origin.keywords) != 1:
        return node
    return syntax.call_with_receiver(node, ctx.code("mst.register_hook"))
