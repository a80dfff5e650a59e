from __future__ import annotations

import ast

import libcst as cst

from ..checks.cells import clashing_cells
from ..interface.context import Context, rewrite
from ..interface.values import Kind
from ..questions import syntax
from ..questions.catalog import catalog
from ..questions.dtypes import shows_tensor
from ..questions.members import MINDSPORE_ONLY_METHODS, MODULE_ONLY_NAMES, RENAMED_LAYER_ATTRIBUTES, TENSOR_METHODS
from ..questions.receivers import built_in_cells, holds_settings, may_be_any_cell, may_be_stock_layer, own_classes
from .layer_attributes import may_be_lost


def _differs(ctx: Context, origin: ast.Call) -> bool:
    if not ctx.facts.is_builtin(origin.func, getattr(origin.func, "id", "")) or len(origin.args) < 2:
        return False
    receiver, name = origin.args[:2]
    if isinstance(name, ast.Constant) and isinstance(name.value, str):
        return _differs_on_tensors(ctx, receiver, name.value) or _differs_on_cells(ctx, receiver, name.value)
    return not isinstance(name, ast.JoinedStr) and _has_other_names(ctx, receiver)


@rewrite(cst.Call, named=("getattr", "hasattr", "setattr"), when=_differs)
def reflection(node: cst.Call, origin: ast.Call, ctx: Context) -> cst.Call:
    """`hasattr(cell, "weight")`, `hasattr(x, "asnumpy")` and their kin look through a view with MindSpore's names."""
    first, *others = node.args
    view = syntax.call(ctx.code("mst.reflected"), first.value)
    return node.with_changes(args=[first.with_changes(value=view), *others])


def _differs_on_tensors(ctx: Context, receiver: ast.expr, name: str) -> bool:
    values = ctx.facts.values(receiver)
    if name in MINDSPORE_ONLY_METHODS - {"copy"} or name == "set_data":
        return True
    is_reached = values.include(Kind.TENSOR) or (values.may_be() and not ctx.facts.uses_torch)
    return is_reached and (name in TENSOR_METHODS or name in ("name", "size")) and not holds_settings(receiver)


def _differs_on_cells(ctx: Context, receiver: ast.expr, name: str) -> bool:
    own = [cls for cls in own_classes(ctx, receiver) if ctx.facts.is_cell(cls)]
    if name == "construct" or f"Cell.{name}" in catalog().supported:
        return bool(own) or may_be_stock_layer(ctx, receiver)
    # Beside torch code, an untraced module may be torch's own.
    is_any = may_be_any_cell(ctx, receiver) and not ctx.facts.uses_torch
    if name in MODULE_ONLY_NAMES:
        return bool(own or built_in_cells(ctx, receiver)) or is_any
    hiding = [api for api, names in RENAMED_LAYER_ATTRIBUTES.items() if name in names.values()]
    is_hidden = any(
        api in built_in_cells(ctx, receiver) or (is_any and ctx.facts.mentions(api.removeprefix("nn.")))
        for api in hiding
    )
    return is_hidden or may_be_lost(ctx, receiver, name)


def _has_other_names(ctx: Context, receiver: ast.expr) -> bool:
    """Whether the receiver is known to be something whose attributes conversion changes."""
    if shows_tensor(ctx.facts, receiver):
        return True
    if any(
        api in RENAMED_LAYER_ATTRIBUTES or api in ("nn.Cell", "nn.SequentialCell")
        for api in built_in_cells(ctx, receiver)
    ):
        return True
    relatives = {other for cls in own_classes(ctx, receiver) for other in ctx.facts.relatives(cls)}
    return bool(relatives) and any(not relatives.isdisjoint(clashing_cells(ctx, name)) for name in MODULE_ONLY_NAMES)
