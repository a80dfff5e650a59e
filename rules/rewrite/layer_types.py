from __future__ import annotations

import ast

import libcst as cst

from ..interface.context import Context, rewrite
from ..interface.values import Items, Kind, Values
from ..questions import syntax
from ..questions.catalog import catalog
from ..questions.receivers import built_in_cells, is_message, may_be_stock_layer
from ..questions.twin_layers import is_told_from_twin


def _holds_layer_class(values: Values) -> bool:
    nested = [value.detail for value in values if isinstance(value.detail, Items)]
    return any(str(api).startswith("nn.") for api in values.details(Kind.API)) or any(
        _holds_layer_class(items.any) for items in nested
    )


def _is_spelled_out(ctx: Context, classes: ast.expr) -> bool:
    if isinstance(classes, ast.BinOp):
        return _is_spelled_out(ctx, classes.left) and _is_spelled_out(ctx, classes.right)
    if isinstance(classes, ast.Tuple):
        return all(_is_spelled_out(ctx, item) for item in classes.elts)
    values = ctx.facts.values(classes)
    if any(is_told_from_twin(ctx, catalog().canonical(str(api))) for api in values.details(Kind.API)):
        return False
    if (api := ctx.facts.api(classes)) is not None:
        return catalog().canonical(api) != "nn.LossBase"  # the stock losses have no such base
    return not (values.may_be() or _holds_layer_class(values))


def _decides_by_type(ctx: Context, instance: ast.expr, use: ast.expr) -> bool:
    """Whether the class of a possible stock layer is used for more than a message."""
    if not may_be_stock_layer(ctx, instance):
        return False
    holder = ctx.facts.parent(use)
    if isinstance(holder, ast.Compare):
        others = [ctx.facts.values(side) for side in (holder.left, *holder.comparators) if side is not use]
        return bool(built_in_cells(ctx, instance)) or any(map(_holds_layer_class, others))
    if isinstance(holder, ast.Attribute) and holder.attr == "__name__":
        is_tested = isinstance(ctx.facts.parent(holder), ast.Assign | ast.Compare | ast.Attribute | ast.Subscript)
        return bool(built_in_cells(ctx, instance)) or (is_tested and not is_message(ctx, holder))
    is_key = isinstance(holder, ast.Subscript) or getattr(getattr(holder, "func", None), "attr", None) == "get"
    return bool(built_in_cells(ctx, instance)) or is_key


def _tests_layer(ctx: Context, origin: ast.Call) -> bool:
    if len(origin.args) == 2 and ctx.facts.is_builtin(origin.func, "isinstance"):
        instance, classes = origin.args
        return may_be_stock_layer(ctx, instance) and not _is_spelled_out(ctx, classes)
    is_type = len(origin.args) == 1 and ctx.facts.is_builtin(origin.func, "type")
    return is_type and _decides_by_type(ctx, origin.args[0], origin)


@rewrite(cst.Call, named=("isinstance", "type"), when=_tests_layer)
def layer_type_test(node: cst.Call, origin: ast.Call, ctx: Context) -> cst.Call:
    """A layer may have become a stock one, so a class that is held in a variable is compared by the runtime."""
    return node.with_changes(func=ctx.code("mst.is_instance" if len(origin.args) == 2 else "mst.cell_type"))


def _reads_layer_class(ctx: Context, origin: ast.Attribute) -> bool:
    return isinstance(origin.ctx, ast.Load) and _decides_by_type(ctx, origin.value, origin)


@rewrite(cst.Attribute, named=["__class__"], when=_reads_layer_class)
def layer_class(node: cst.Attribute, origin: ast.Attribute, ctx: Context) -> cst.BaseExpression:
    """`cell.__class__.__name__` still says "Dense" for a layer that became `nn.Linear`."""
    return syntax.call(ctx.code("mst.cell_type"), node.value)
