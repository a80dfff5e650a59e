"""Operators on arrays, where torch's tensors or NumPy 2 would give another result than MindSpore's and NumPy 1."""

from __future__ import annotations

import ast

import libcst as cst

from ..interface.context import Context, rewrite
from ..interface.values import Kind
from ..questions import syntax
from ..questions.arrays import holds_tensors
from ..questions.bindings import sources
from ..questions.dtypes import shows_tensor
from ..questions.members import words
from ..questions.nodes import walk
from .dtype_operators import OPERATORS

# Of a number, these give a 64-bit NumPy scalar.
_OF_NUMBERS = words("abs ceil cos exp floor log log10 log2 max mean min power prod sin sqrt square std sum")
_SCALAR_TYPES = words("float32 float64 int32 int64")


def _is_scalar(ctx: Context, node: ast.expr, depth: int = 3) -> bool:
    if isinstance(node, ast.Call):
        paths = map(str, ctx.facts.values(node.func).details(Kind.EXTERNAL))
        name = next((path.removeprefix("numpy.") for path in paths if path.startswith("numpy.")), "")
        may_be_array = any(ctx.facts.values(x).include(Kind.NUMPY) and not _is_number(ctx, x, depth) for x in node.args)
        is_sliced = any(isinstance(each, ast.Slice) for each in walk(node))
        return name in _OF_NUMBERS | _SCALAR_TYPES and not (may_be_array or is_sliced)
    if isinstance(node, ast.BinOp):
        sides = (node.left, node.right)
        return any(_is_scalar(ctx, x, depth) for x in sides) and all(_is_number(ctx, x, depth) for x in sides)
    return depth > 0 and any(_is_scalar(ctx, each, depth - 1) for each in sources(ctx.facts, node))


def _is_number(ctx: Context, node: ast.expr, depth: int = 3) -> bool:
    is_size = isinstance(node, ast.Subscript) and getattr(node.value, "attr", None) == "shape"
    return is_size or ctx.facts.values(node).are(Kind.NUMBER) or _is_scalar(ctx, node, depth)


def _is_array(ctx: Context, node: ast.expr) -> bool:
    return ctx.facts.values(node).include(Kind.NUMPY) and not _is_number(ctx, node)


def _sides(origin: ast.BinOp | ast.Compare) -> tuple[ast.expr, ast.AST, ast.expr]:
    if isinstance(origin, ast.BinOp):
        return origin.left, origin.op, origin.right
    return origin.left, origin.ops[0] if len(origin.ops) == 1 else origin, origin.comparators[0]


def _takes_tensor(ctx: Context, origin: ast.BinOp | ast.Compare) -> bool:
    """A graph takes a NumPy scalar for a number, and a `construct` may be one."""
    left, op, right = _sides(origin)
    if type(op) not in OPERATORS or not ctx.facts.values(left).are(Kind.NUMPY) or ctx.in_graph(origin):
        return False
    if _is_number(ctx, left) and ctx.facts.in_construct(origin):
        return False
    is_traced = ctx.facts.values(right).include(Kind.TENSOR)
    return holds_tensors(ctx, right) if is_traced else shows_tensor(ctx.facts, right)


@rewrite(cst.BinaryOperation, cst.Comparison, when=_takes_tensor)
def array_with_tensor(
    node: cst.BinaryOperation | cst.Comparison, origin: ast.BinOp | ast.Compare, ctx: Context
) -> cst.Call:
    """NumPy on the left reads a tensor as an array, and gives one. torch would refuse, or give a tensor."""
    right = node.right if isinstance(node, cst.BinaryOperation) else node.comparisons[0].comparator
    function = ctx.code(f"mst.operators.{OPERATORS[type(_sides(origin)[1])][1]}")
    return syntax.call(function, syntax.bare(node.left), syntax.bare(right))


def _would_widen(ctx: Context, origin: ast.BinOp) -> bool:
    if type(origin.op) not in OPERATORS or not ctx.facts.reaches_mindspore:
        return False
    pairs = ((origin.left, origin.right), (origin.right, origin.left))
    return any(_is_array(ctx, array) and _is_scalar(ctx, scalar) for array, scalar in pairs)


@rewrite(cst.BinaryOperation, when=_would_widen)
def array_with_scalar(node: cst.BinaryOperation, origin: ast.BinOp, ctx: Context) -> cst.Call:
    """In NumPy 1, which MindSpore needs, `float32_array / np.sqrt(n)` is float32. In NumPy 2 it is float64."""
    symbol = ctx.parse(f'"{OPERATORS[type(origin.op)][0]}"')
    return syntax.call(ctx.code("mst.as_in_numpy_1"), syntax.bare(node.left), symbol, syntax.bare(node.right))
