from __future__ import annotations

import ast
from typing import Any

import libcst as cst

from .. import syntax
from ..context import Context, rewrite
from ..findings import Code
from ..receivers import holds_settings
from ..values import Kind

_NEVER_WITH_TENSORS = (Kind.LIST, Kind.TUPLE, Kind.STRING, Kind.DICT)
_MUTABLE = (Kind.LIST, Kind.DICT, Kind.NUMPY, Kind.FOREIGN, Kind.TORCH, Kind.INSTANCE)


@rewrite(cst.AugAssign)
def augmented_assignment(node: cst.AugAssign, origin: ast.AugAssign, ctx: Context) -> cst.BaseSmallStatement:
    """`x += y` makes a new tensor in MindSpore, so it becomes `x = x + y`. Arrays and lists still change in place."""
    facts = ctx.facts
    target, value = facts.values(origin.target), facts.values(origin.value)
    is_element = isinstance(origin.target, ast.Subscript)
    if isinstance(origin.target, ast.Subscript) and not facts.values(origin.target.value).include(Kind.LIST, Kind.DICT):
        return node  # a slice of a tensor is written in place by both
    may_be_tensor = target.may_be(Kind.TENSOR) or (target.include(Kind.NUMBER) and value.include(Kind.TENSOR))
    if not may_be_tensor or value.are(*_NEVER_WITH_TENSORS) or holds_settings(origin.target):
        return node
    if not target.include(Kind.TENSOR) and (target.include(Kind.NUMBER) and not value.may_be(Kind.TENSOR)):
        return node
    if syntax.has_effects(origin.target):
        if target.include(Kind.TENSOR) and not is_element:
            ctx.report(Code.DIFFERENCE, "this updates the tensor in place, where MindSpore makes a new one", origin)
        return node
    if facts.uses_torch and not target.include(Kind.TENSOR):
        return node
    _warn_of_graph_mode(ctx, origin)
    cls = facts.enclosing_class(origin)
    is_model_code = value.are(Kind.TENSOR) or target.include(Kind.NUMBER) or (cls is not None and facts.is_cell(cls))
    operator: Any = getattr(cst, type(node.operator).__name__.removesuffix("Assign"))()
    result: cst.BaseExpression
    if target.include(*_MUTABLE) or (target.may_be() and not is_model_code):
        symbol = cst.Module([]).code_for_node(type(node.operator)()).strip()
        result = syntax.call(ctx.code("mst.augmented"), node.target, ctx.parse(f'"{symbol}"'), node.value)
    else:
        result = cst.BinaryOperation(
            node.target, operator, syntax.fit(node.value, syntax.operand_level(operator, False))
        )
    return cst.Assign([cst.AssignTarget(node.target)], result, semicolon=node.semicolon)


def _warn_of_graph_mode(ctx: Context, origin: ast.AugAssign) -> None:
    if not (isinstance(origin.target, ast.Name) and ctx.in_graph(origin) and ctx.dialect.version >= (2, 5)):
        return
    places = ctx.facts.variable(origin.target)
    is_shared = any(
        isinstance(place, ast.arg)
        or (isinstance(holder := ctx.facts.parent(place), ast.Assign) and holder.value is place)
        for place in places
    )
    if is_shared and ctx.facts.values(origin.target).are(Kind.TENSOR):
        message = (
            "converted as a new tensor; in graph mode, MindSpore 2.10 also changes the other names for this tensor"
        )
        ctx.report(Code.DIALECT, message, origin)
