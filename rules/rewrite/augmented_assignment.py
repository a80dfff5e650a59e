from __future__ import annotations

import ast
from typing import Any

import libcst as cst

from .. import syntax
from ..context import Context, Statements, rewrite
from ..findings import Code
from ..members import words
from ..receivers import holds_settings
from ..sharing import is_computed
from ..values import Kind
from .item_assignment import after_copies

_NEVER_WITH_TENSORS = (Kind.LIST, Kind.TUPLE, Kind.STRING, Kind.DICT)
_PURE = words("format int item len lower str strip upper")
_MUTABLE = (Kind.LIST, Kind.DICT, Kind.NUMPY, Kind.FOREIGN, Kind.TORCH, Kind.INSTANCE)


@rewrite(cst.AugAssign)
def augmented_assignment(
    node: cst.AugAssign, origin: ast.AugAssign, ctx: Context
) -> cst.BaseSmallStatement | Statements:
    """`x += y` makes a new tensor in MindSpore, so it becomes `x = x + y`. Arrays and lists still change in place."""
    return after_copies(ctx, _rebinding(node, origin, ctx), origin)


def _is_in_place_anyway(ctx: Context, item: ast.Subscript, value: ast.expr) -> bool:
    """Both frameworks write a part of a tensor in place, but not a tensor that a list or a dict holds."""
    holder = ctx.facts.values(item.value)
    is_region = isinstance(item.slice, ast.Slice | ast.Tuple | ast.Compare)
    if holder.include(Kind.DICT) or (holder.include(Kind.LIST) and not is_region):
        return False
    is_count = isinstance(value, ast.Constant) and isinstance(value.value, int) and not holder.include(Kind.TENSOR)
    # In `construct`, a list of tensors passes for a tensor.
    is_assumed = holder.include(Kind.TENSOR) and ctx.facts.in_construct(item) and not is_computed(ctx, item.value)
    return is_count or is_region or not (holder.may_be() or is_assumed)


def _can_repeat(target: ast.expr) -> bool:
    calls = [part.func for part in ast.walk(target) if isinstance(part, ast.Call)]
    is_pure = bool(calls) and all(getattr(each, "id", getattr(each, "attr", None)) in _PURE for each in calls)
    return is_pure or not syntax.has_effects(target)


def _rebinding(node: cst.AugAssign, origin: ast.AugAssign, ctx: Context) -> cst.BaseSmallStatement:
    facts = ctx.facts
    target, value = facts.values(origin.target), facts.values(origin.value)
    if isinstance(origin.target, ast.Subscript) and _is_in_place_anyway(ctx, origin.target, origin.value):
        return node
    may_be_tensor = target.may_be(Kind.TENSOR) or (target.include(Kind.NUMBER) and value.include(Kind.TENSOR))
    if not may_be_tensor or value.are(*_NEVER_WITH_TENSORS):
        return node
    is_count = target.include(Kind.NUMBER) and not value.may_be(Kind.TENSOR)
    is_setting = holds_settings(getattr(origin.target, "value", origin.target)) and not value.include(Kind.TENSOR)
    if not target.include(Kind.TENSOR) and (is_count or is_setting):
        return node
    if not _can_repeat(origin.target):
        if target.include(Kind.TENSOR):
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
