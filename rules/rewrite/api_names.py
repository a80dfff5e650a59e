from __future__ import annotations

import ast

import libcst as cst

from ..catalog import catalog
from ..context import Context, rewrite
from ..findings import Tier
from ..receivers import is_called
from ..references import reference

# Where only the type matters, these are torch's own classes.
_TORCH_TYPES = {"Tensor": "torch.Tensor", "nn.Cell": "nn.Module"}
_ANNOTATIONS = {**_TORCH_TYPES, "Parameter": "nn.Parameter", "Type": "torch.dtype", "common.dtype": "torch.dtype"}


@rewrite(cst.Name, cst.Attribute)
def api_name(node: cst.BaseExpression, origin: ast.Name | ast.Attribute, ctx: Context) -> cst.BaseExpression:
    """A MindSpore name that is not being called becomes torch's or the runtime's."""
    api = ctx.facts.api(origin)
    if api is None or not isinstance(origin.ctx, ast.Load) or is_called(ctx, origin):
        return node
    parent = ctx.facts.parent(origin)
    if isinstance(parent, ast.Attribute) and ctx.facts.api(parent) is not None:
        return node
    if plain := _plain_type(ctx, catalog().canonical(api), origin):
        ctx.count(api, Tier.TORCH)
        return ctx.code(plain)
    return reference(ctx, api, origin)


def _plain_type(ctx: Context, api: str, node: ast.AST) -> str | None:
    holder = ctx.facts.parent(node)
    while isinstance(holder, ast.Tuple | ast.List | ast.Subscript | ast.BinOp):
        node, holder = holder, ctx.facts.parent(holder)
    if node in (getattr(holder, "annotation", None), getattr(holder, "returns", None)):
        return _ANNOTATIONS.get(api) or catalog().stock_classes.get(api)
    if isinstance(holder, ast.Call) and holder.args[1:] == [node] and ctx.facts.is_builtin(holder.func, "isinstance"):
        return _TORCH_TYPES.get(api) or catalog().stock_classes.get(api)
    if isinstance(holder, ast.Compare) and api in ("Tensor", "Parameter"):  # `type(x) is Tensor`
        return _ANNOTATIONS[api]
    return None
