from __future__ import annotations

import ast

import libcst as cst

from .. import syntax
from ..catalog import catalog
from ..checks.cells import clashing_cells, reads_cell_member
from ..context import Context, rewrite
from ..findings import Tier
from ..lowering import choose
from ..members import MODULE_ONLY_NAMES, UNSUPPORTED_CELL_MEMBERS
from ..receivers import is_cell, is_own_cell, is_super, may_be_stock_layer
from ..template import instantiate

# A top-level function of MindSpore has this name already.
_FUNCTION_NAMES = {"recompute": "recompute_cell"}


@rewrite(cst.Call, named=lambda name: f"Cell.{name}" in catalog().supported)
def cell_method_call(node: cst.Call, origin: ast.Call, ctx: Context) -> cst.BaseExpression:
    """Cell methods become torch's. The rest stay on the project's own cells, and are functions for stock layers."""
    method = origin.func
    if not isinstance(method, ast.Attribute):
        return node
    api, receiver = f"Cell.{method.attr}", method.value
    is_own = is_own_cell(ctx, receiver)
    if ctx.facts.api(method) is not None or not (is_own or may_be_stock_layer(ctx, receiver)):
        return node
    choice = choose(ctx, api, origin, receiver=receiver)
    if choice and _is_plain(ctx, method):
        ctx.count(api, Tier.TORCH)
        return instantiate(ctx, choice, node, origin)
    ctx.count(api, Tier.RUNTIME)
    if ctx.dialect.mode == "graph" and _sets_precision(method.attr, origin) and not is_super(ctx, receiver):
        return syntax.call_with_receiver(node, ctx.code(f"mst.legacy.{method.attr}"))
    if is_own or method.attr == "shard":  # a layer that may be sharded is never a stock one
        return node
    return syntax.call_with_receiver(node, ctx.code(f"mst.{_FUNCTION_NAMES.get(method.attr, method.attr)}"))


def _sets_precision(name: str, call: ast.Call) -> bool:
    return name == "to_float" or any(keyword.arg in ("fp16", "fp32", "bf16") for keyword in call.keywords)


def _is_plain(ctx: Context, method: ast.Attribute) -> bool:
    """Whether no override and no renamed member stands between this method and torch's."""
    if ctx.facts.definers(method.attr):
        return False
    if method.attr == "set_train":
        return True
    has_renamed = ctx.memo("has renamed", lambda: any(clashing_cells(ctx, name) for name in MODULE_ONLY_NAMES))
    return not has_renamed and (method.attr != "cells" or is_cell(ctx, method.value))


@rewrite(cst.Attribute, named=UNSUPPORTED_CELL_MEMBERS)
def unsupported_cell_member(node: cst.Attribute, origin: ast.Attribute, ctx: Context) -> cst.BaseExpression:
    """A member of `Cell` that the runtime lacks raises when it is used."""
    if not reads_cell_member(ctx, origin):
        return node
    return node.with_changes(value=syntax.call(ctx.code("mst.refusing"), node.value))
