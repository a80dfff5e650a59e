from __future__ import annotations

import ast

import libcst as cst

from .. import syntax
from ..context import Context, rewrite
from ..sharing import is_computed
from ..values import Items, Kind


@rewrite(cst.Call)
def numpy_call(node: cst.Call, origin: ast.Call, ctx: Context) -> cst.Call:
    """NumPy is handed arrays. It cannot read a CUDA tensor, and its functions give a torch tensor back."""
    if not origin.args:
        return node
    if not any(str(path).startswith("numpy.") for path in ctx.facts.values(origin.func).details(Kind.EXTERNAL)):
        return node
    positions = [position for position, given in enumerate(origin.args) if _holds_tensors(ctx, given)]
    if not positions:
        return node
    args = [
        arg.with_changes(value=syntax.call(ctx.code("mst.as_arrays"), arg.value)) if position in positions else arg
        for position, arg in enumerate(node.args)
    ]
    return node.with_changes(args=args)


def _holds_tensors(ctx: Context, node: ast.expr) -> bool:
    if isinstance(node, ast.List | ast.Tuple):
        return any(_holds_tensors(ctx, item) for item in node.elts)
    # What `construct` is handed passes for a tensor, but NumPy is mostly given sizes there.
    if isinstance(node, ast.Starred) or (ctx.facts.in_construct(node) and not is_computed(ctx, node)):
        return False
    values = ctx.facts.values(node)
    held = [value.detail.any for value in values if value.kind is not Kind.DICT and isinstance(value.detail, Items)]
    return any(each.are(Kind.TENSOR) for each in (values, *held))
