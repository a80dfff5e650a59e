from __future__ import annotations

import ast

import libcst as cst

from ..interface.context import Context, rewrite
from ..questions import syntax
from ..questions.receivers import is_super, may_be_tensor


def _may_hook_tensor(ctx: Context, origin: ast.Call) -> bool:
    method = origin.func
    if not isinstance(method, ast.Attribute) or len(origin.args) + len(origin.keywords) != 1:
        return False
    return not is_super(ctx, method.value) and may_be_tensor(ctx, method.value)


@rewrite(cst.Call, named=["register_hook"], when=_may_hook_tensor)
def gradient_hook(node: cst.Call, origin: ast.Call, ctx: Context) -> cst.Call:
    """A tensor's hook is registered through the runtime, since torch would call it without the default device."""
    return syntax.call_with_receiver(node, ctx.code("mst.register_hook"))
