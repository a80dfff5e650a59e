from __future__ import annotations

import ast

import libcst as cst

from ..interface.context import Context, rewrite
from ..interface.values import Kind
from ..questions import syntax

_GIVE_BOOLEANS = ("equal", "greater", "is", "less", "logical", "not_equal", "notequal", "bool")


def _may_invert_numbers(ctx: Context, origin: ast.UnaryOp) -> bool:
    if not isinstance(origin.op, ast.Invert) or _is_boolean(ctx, origin.operand):
        return False
    values = ctx.facts.values(origin.operand)
    return values.include(Kind.TENSOR) or (values.may_be() and not ctx.facts.uses_torch)


@rewrite(cst.UnaryOperation, when=_may_invert_numbers)
def inversion(node: cst.UnaryOperation, origin: ast.UnaryOp, ctx: Context) -> cst.BaseExpression:
    """`~mask` is the logical negation whatever the dtype. It stays only where the operand shows that it is boolean."""
    function = "torch.logical_not" if ctx.facts.values(origin.operand).are(Kind.TENSOR) else "mst.inverted"
    return syntax.call(ctx.code(function), syntax.bare(node.expression))


def _is_boolean(ctx: Context, node: ast.expr, depth: int = 3) -> bool:
    match node:
        case ast.Compare() | ast.UnaryOp(op=ast.Invert()):
            return True
        case ast.BinOp(op=ast.BitAnd() | ast.BitOr() | ast.BitXor()):
            return _is_boolean(ctx, node.left, depth) and _is_boolean(ctx, node.right, depth)
        case ast.Subscript():
            return _is_boolean(ctx, node.value, depth)
        case ast.Call():
            is_cast = any(ctx.facts.api(arg) in ("bool", "bool_") for arg in node.args)
            return is_cast or getattr(node.func, "attr", "").lower().startswith(_GIVE_BOOLEANS)
        case ast.Name() if depth:
            places = [each for each in ctx.facts.variable(node) if not isinstance(getattr(each, "ctx", None), ast.Load)]
            holders = list(map(ctx.facts.parent, places))
            return bool(holders) and all(
                isinstance(each, ast.Assign) and _is_boolean(ctx, each.value, depth - 1) for each in holders
            )
    return False
