from __future__ import annotations

import ast

import libcst as cst

from ..interface.context import Context, rewrite
from ..interface.findings import Tier
from ..interface.values import Kind
from ..questions import syntax
from ..questions.members import RENAMED_LAYER_ATTRIBUTES
from ..questions.nodes import callee_name
from ..questions.receivers import built_in_cells

_TRUE_DIVISION_SINCE = (2, 5)
_GIVE_FLOATS = {"exp", "log", "mean", "norm", "rsqrt", "sigmoid", "softmax", "sqrt", "std", "var"}


def _may_truncate(ctx: Context, origin: ast.BinOp) -> bool:
    if ctx.dialect.version >= _TRUE_DIVISION_SINCE or not isinstance(origin.op, ast.Div):
        return False
    operands = [origin.left, origin.right]
    has_tensor = any(ctx.facts.values(each).include(Kind.TENSOR) for each in operands)
    return has_tensor and not any(_is_float(ctx, each) for each in operands)


@rewrite(cst.BinaryOperation, when=_may_truncate)
def integer_division(node: cst.BinaryOperation, origin: ast.BinOp, ctx: Context) -> cst.BaseExpression:
    """In older versions, `/` truncates integer tensors. It stays only where an operand shows that it is a float."""
    ctx.count("Tensor.div", Tier.RUNTIME)
    return syntax.call(ctx.code("mst.legacy.divide"), syntax.bare(node.left), syntax.bare(node.right))


def _is_float(ctx: Context, node: ast.expr, depth: int = 3) -> bool:
    facts = ctx.facts
    match node:
        case ast.Constant():
            return isinstance(node.value, float)
        case ast.BinOp():
            return _is_float(ctx, node.left, depth) or _is_float(ctx, node.right, depth)
        case ast.UnaryOp(operand=inner) | ast.Subscript(value=inner):
            return _is_float(ctx, inner, depth)
        case ast.Call():
            name = callee_name(node)
            is_cast = any((facts.api(arg) or "").startswith("float") for arg in node.args)
            is_layer = any(api in RENAMED_LAYER_ATTRIBUTES for api in built_in_cells(ctx, node.func))
            return is_cast or is_layer or name.lower() in _GIVE_FLOATS or name == "float"
        case ast.Name() if depth:
            bound = [place for place in facts.variable(node) if not isinstance(getattr(place, "ctx", None), ast.Load)]
            holders = list(map(facts.parent, bound))
            return bool(bound) and all(
                isinstance(each, ast.Assign) and _is_float(ctx, each.value, depth - 1) for each in holders
            )
    return False
