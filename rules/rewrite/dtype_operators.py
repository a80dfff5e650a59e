from __future__ import annotations

import ast
import re

import libcst as cst

from ..interface.context import Context, rewrite
from ..interface.findings import Tier
from ..interface.values import Kind
from ..questions import syntax
from ..questions.dtypes import differs, dtypes_of, shows_tensor, widens
from ..questions.guards import literal_of

OPERATORS = {
    ast.Add: ("+", "add"), ast.Sub: ("-", "sub"), ast.Mult: ("*", "mul"), ast.Div: ("/", "div"), ast.Pow: ("**", "pow"),
    ast.FloorDiv: ("//", "floor_divide"), ast.Mod: ("%", "remainder"), ast.MatMult: ("@", "matmul"),
    ast.Eq: ("==", "equal"), ast.NotEq: ("!=", "not_equal"), ast.Gt: (">", "greater"), ast.GtE: (">=", "greater_equal"),
    ast.Lt: ("<", "less"), ast.LtE: ("<=", "less_equal"),
}  # fmt: skip
_SIZED = re.compile(r"nn\.(Conv[123]d(Transpose)?|Dense|Embedding|GroupNorm)")
_WIDENED_BEFORE = (2, 5)
_ONCE_WIDENING: dict[type, str] = {ast.Mult: "multiply", ast.Div: "divide"}


def _differs(ctx: Context, origin: ast.BinOp) -> bool:
    return _runtime_name(ctx, origin.left, origin.op, origin.right) is not None and not _is_size(ctx, origin)


def _is_size(ctx: Context, node: ast.BinOp) -> bool:
    """MindSpore's layers take no tensor for a size, whatever the operands trace to."""
    call = ctx.facts.parent(node)
    is_first = isinstance(call, ast.Call) and node in call.args[:2]
    return is_first and _SIZED.fullmatch(ctx.facts.api(getattr(call, "func", node)) or "") is not None


@rewrite(cst.BinaryOperation, when=_differs)
def dtype_operator(node: cst.BinaryOperation, origin: ast.BinOp, ctx: Context) -> cst.BaseExpression:
    """An operator stays, unless its operands show dtypes for which torch's differs or has no kernel."""
    function = runtime_operator(ctx, origin.left, origin.op, origin.right)
    return syntax.call(function, syntax.bare(node.left), syntax.bare(node.right)) if function else node


def _compares_otherwise(ctx: Context, origin: ast.Compare) -> bool:
    return len(origin.ops) == 1 and _runtime_name(ctx, origin.left, origin.ops[0], origin.comparators[0]) is not None


@rewrite(cst.Comparison, when=_compares_otherwise)
def dtype_comparison(node: cst.Comparison, origin: ast.Compare, ctx: Context) -> cst.BaseExpression:
    """A comparison with a wider 0-D tensor is made in the wider dtype."""
    function = runtime_operator(ctx, origin.left, origin.ops[0], origin.comparators[0])
    sides = syntax.bare(node.left), syntax.bare(node.comparisons[0].comparator)
    return syntax.call(function, *sides) if function else node


def runtime_operator(ctx: Context, left: ast.expr, op: ast.AST, right: ast.expr) -> cst.BaseExpression | None:
    if (path := _runtime_name(ctx, left, op, right)) is None:
        return None
    ctx.count(f"ops.{path.partition('.')[2]}", Tier.RUNTIME)
    return ctx.code(f"mst.{path}")


def _runtime_name(ctx: Context, left: ast.expr, op: ast.AST, right: ast.expr) -> str | None:
    facts, kind = ctx.facts, type(op)
    if kind not in OPERATORS or not (facts.values(left).may_be(Kind.TENSOR) or facts.values(right).may_be(Kind.TENSOR)):
        return None
    if facts.values(left).are(Kind.NUMPY):
        return None
    symbol, name = OPERATORS[kind]
    is_old = kind in _ONCE_WIDENING and ctx.dialect.version < _WIDENED_BEFORE
    if is_old and (widens(facts, left, right) or widens(facts, right, left)):
        return f"legacy.{_ONCE_WIDENING[kind]}"
    if not (differs(facts, symbol, left, right) or (kind is ast.FloorDiv and _divides_floats(ctx, left, right))):
        return None
    sides = facts.values(left), facts.values(right)
    if any(each.include(Kind.STRING) for each in sides) or (facts.uses_torch and any(x.may_be() for x in sides)):
        return None
    is_sure = any(x.are(Kind.TENSOR) for x in sides) and all(x.are(Kind.TENSOR, Kind.NUMBER) for x in sides)
    return f"{'ops' if is_sure and kind not in _ONCE_WIDENING else 'operators'}.{name}"


def _divides_floats(ctx: Context, left: ast.expr, right: ast.expr) -> bool:
    """torch's `//` has no gradient, where MindSpore's is zero."""
    is_float = type(literal_of(right)) is float or any("float" in each for each in dtypes_of(ctx.facts, left))
    return is_float and shows_tensor(ctx.facts, left)
