from __future__ import annotations

import ast

import libcst as cst

from ..interface.context import Context, rewrite
from ..interface.findings import Tier
from ..interface.values import Kind
from ..questions import syntax
from ..questions.dtypes import dtypes_of, is_integer, widens
from ..questions.guards import literal_of

_WIDENING = {ast.Add: "add", ast.Sub: "sub", ast.Pow: "pow", ast.FloorDiv: "floor_divide", ast.Mod: "remainder"}
_WIDENED_BEFORE = (2, 5)
_ONCE_WIDENING = {ast.Mult: "multiply", ast.Div: "divide"}


def _differs(ctx: Context, origin: ast.BinOp) -> bool:
    return _runtime_name(ctx, origin.left, origin.op, origin.right) is not None


@rewrite(cst.BinaryOperation, when=_differs)
def dtype_operator(node: cst.BinaryOperation, origin: ast.BinOp, ctx: Context) -> cst.BaseExpression:
    """An operator stays, unless its operands show dtypes for which torch's differs or has no kernel."""
    function = runtime_operator(ctx, origin.left, origin.op, origin.right)
    return syntax.call(function, syntax.bare(node.left), syntax.bare(node.right)) if function else node


def runtime_operator(ctx: Context, left: ast.expr, op: ast.operator, right: ast.expr) -> cst.BaseExpression | None:
    if (path := _runtime_name(ctx, left, op, right)) is None:
        return None
    ctx.count(f"ops.{path.partition('.')[2]}", Tier.RUNTIME)
    return ctx.code(f"mst.{path}")


def _runtime_name(ctx: Context, left: ast.expr, op: ast.operator, right: ast.expr) -> str | None:
    facts, kind = ctx.facts, type(op)
    if kind is ast.MatMult and (is_integer(facts, left) or is_integer(facts, right)):
        namespace, name = "ops", "matmul"
    elif kind is ast.Sub and "bool" in dtypes_of(facts, left) | dtypes_of(facts, right):
        namespace, name = "ops", "sub"
    elif kind is ast.FloorDiv and _divides_floats(ctx, left, right):
        namespace, name = "ops", "floor_divide"
    else:
        is_old = kind in _ONCE_WIDENING and ctx.dialect.version < _WIDENED_BEFORE
        namespace, name = ("legacy", _ONCE_WIDENING[kind]) if is_old else ("ops", _WIDENING.get(kind, ""))
        if not name or not (widens(facts, left, right) or widens(facts, right, left)):
            return None
    return f"{namespace}.{name}"


def _divides_floats(ctx: Context, left: ast.expr, right: ast.expr) -> bool:
    """torch's `//` has no gradient, where MindSpore's is zero."""
    is_float = type(literal_of(right)) is float or any("float" in each for each in dtypes_of(ctx.facts, left))
    return is_float and ctx.facts.values(left).are(Kind.TENSOR)
