from __future__ import annotations

import ast
from typing import Any

import libcst as cst

from ..checks.writes import NEVER_WITH_TENSORS, can_repeat, is_in_place_anyway, updates_other_names
from ..interface.context import Context, Statements, rewrite
from ..interface.values import Kind
from ..questions import syntax
from ..questions.arrays import adds_tensor_to_array
from ..questions.receivers import holds_settings
from .dtype_operators import runtime_operator
from .item_assignment import after_copies, needs_copies

_MUTABLE = (Kind.LIST, Kind.DICT, Kind.NUMPY, Kind.FOREIGN, Kind.TORCH, Kind.INSTANCE)


def _differs(ctx: Context, origin: ast.AugAssign) -> bool:
    return _adds_to_array(ctx, origin) or _rebinds(ctx, origin) or needs_copies(ctx, origin)


@rewrite(cst.AugAssign, when=_differs)
def augmented_assignment(
    node: cst.AugAssign, origin: ast.AugAssign, ctx: Context
) -> cst.BaseSmallStatement | Statements:
    """`x += y` makes a new tensor in MindSpore, so it becomes `x = x + y`. Arrays and lists still change in place."""
    return after_copies(ctx, _rebinding(node, origin, ctx), origin)


def _augmented(node: cst.AugAssign, ctx: Context, function: str = "mst.augmented") -> cst.Call:
    symbol = cst.Module([]).code_for_node(type(node.operator)()).strip()
    return syntax.call(ctx.code(function), node.target, ctx.parse(f'"{symbol}"'), node.value)


def _adds_to_array(ctx: Context, origin: ast.AugAssign) -> bool:
    return adds_tensor_to_array(ctx, origin) and can_repeat(origin.target)


def _rebinds(ctx: Context, origin: ast.AugAssign) -> bool:
    facts = ctx.facts
    target, value = facts.values(origin.target), facts.values(origin.value)
    if is_in_place_anyway(ctx, origin):
        return False
    may_be_tensor = target.may_be(Kind.TENSOR) or (
        target.include(Kind.NUMBER, Kind.FOREIGN) and value.include(Kind.TENSOR)
    )
    if not may_be_tensor or value.are(*NEVER_WITH_TENSORS):
        return False
    is_count = target.include(Kind.NUMBER) and not value.may_be(Kind.TENSOR)
    is_setting = holds_settings(getattr(origin.target, "value", origin.target)) and not value.include(Kind.TENSOR)
    if not target.include(Kind.TENSOR) and (is_count or is_setting):
        return False
    return target.include(Kind.TENSOR) or (can_repeat(origin.target) and not facts.uses_torch)


def _rebinding(node: cst.AugAssign, origin: ast.AugAssign, ctx: Context) -> cst.BaseSmallStatement:
    if _adds_to_array(ctx, origin):
        return cst.Assign([cst.AssignTarget(node.target)], _augmented(node, ctx), semicolon=node.semicolon)
    if not _rebinds(ctx, origin):
        return node
    if isinstance(node.target, cst.Attribute | cst.Subscript) and not can_repeat(origin.target):
        holder = syntax.call(ctx.code("mst.rebinding"), node.target.value)
        return node.with_changes(target=node.target.with_changes(value=holder))
    facts = ctx.facts
    target, value = facts.values(origin.target), facts.values(origin.value)
    cls = facts.enclosing_class(origin)
    is_model_code = value.are(Kind.TENSOR) or target.include(Kind.NUMBER) or (cls is not None and facts.is_cell(cls))
    operator: Any = getattr(cst, type(node.operator).__name__.removesuffix("Assign"))()
    result: cst.BaseExpression
    if updates_other_names(ctx, origin):
        result = _augmented(node, ctx, "mst.augmented_in_place")
    elif target.include(*_MUTABLE) or (target.may_be() and not is_model_code):
        result = _augmented(node, ctx)
    elif function := runtime_operator(ctx, origin.target, origin.op, origin.value):
        result = syntax.call(function, node.target, node.value)
    else:
        result = cst.BinaryOperation(
            node.target, operator, syntax.fit(node.value, syntax.operand_level(operator, False))
        )
    return cst.Assign([cst.AssignTarget(node.target)], result, semicolon=node.semicolon)
