"""Read a `.shard(...)` call: its primitive and its strategy."""

from __future__ import annotations

import ast

from ..interface.linting import LintContext
from ..questions import names
from ..questions.members import words
from ._origins import argument, constant, origins, sole_origin

PRODUCTS = ("ops.MatMul", "ops.BatchMatMul")
BROADCASTING = frozenset(
    f"ops.{name}"
    for name in words("""
        Add Div Equal FloorDiv Greater GreaterEqual Less LessEqual LogicalAnd LogicalOr Maximum Minimum Mod Mul NotEqual
        Pow RealDiv Sub
    """)
)
_BY_TENSOR_INPUTS = {
    1: """
        Abs Argmax Cast Cos Dropout Exp ExpandDims FastGeLU GeLU Log LogSoftmax LogicalNot Neg OnesLike ReLU ReLU6
        Reciprocal ReduceMax ReduceMean ReduceMin ReduceSum Rsqrt Sigmoid Sin Softmax Softplus Split Sqrt Square Squeeze
        StridedSlice Tanh Tile Transpose ZerosLike""",
    2: "BatchMatMul BiasAdd Conv2D Gather MatMul SoftmaxCrossEntropyWithLogits",
    3: "LayerNorm Select",
}
TENSOR_INPUTS = {
    **{f"ops.{name}": count for count, text in _BY_TENSOR_INPUTS.items() for name in words(text)},
    **dict.fromkeys(BROADCASTING, 2),
}


def is_primitive(ctx: LintContext, node: ast.expr) -> bool:
    apis = [ctx.called_api(each) if isinstance(each, ast.Call) else None for each in origins(ctx, node)]
    return all(api and api.startswith("ops.") and names.is_class(api) for api in apis)


def marked_primitive(ctx: LintContext, mark: ast.Call) -> tuple[str, ast.Call] | None:
    """The primitive before the dot and the call that built it, if it is always built the same way."""
    if not (isinstance(mark.func, ast.Attribute) and is_primitive(ctx, mark.func.value)):
        return None
    calls = [each for each in origins(ctx, mark.func.value) if isinstance(each, ast.Call)]
    is_one = len(calls) == 1 or len(set(map(ast.dump, calls))) == 1
    return (str(ctx.called_api(calls[0])), calls[0]) if is_one else None


def entries(ctx: LintContext, node: ast.expr | None) -> list[ast.expr] | None:
    """The items of a tuple that is written out, here or where its name is bound."""
    found = sole_origin(ctx, node) if node else None
    if not isinstance(found, ast.Tuple) or any(isinstance(item, ast.Starred) for item in found.elts):
        return None
    return found.elts


def input_splits(ctx: LintContext, shard: ast.Call) -> list[list[ast.expr]] | None:
    """For each input, how each of its dimensions is split."""
    inputs = [entries(ctx, each) for each in entries(ctx, argument(shard, 0, "in_strategy")) or ()]
    return [each for each in inputs if each is not None] if inputs and None not in inputs else None


def transposes(ctx: LintContext, constructor: ast.Call) -> tuple[bool, bool] | None:
    given = [argument(constructor, position, name) for position, name in enumerate(("transpose_a", "transpose_b"))]
    first, second = (constant(ctx, each) if each else False for each in given)
    return (first, second) if isinstance(first, bool) and isinstance(second, bool) else None


def device_counts(ctx: LintContext, site: ast.AST) -> set[int]:
    """The `device_num` values that are set in the same function, else the file, else the project. Empty if in doubt."""
    facts = ctx.facts
    calls = [call for call in facts.calls("set_auto_parallel_context") if facts.api(call.func)]
    given = [each.value for call in calls for each in call.keywords if each.arg in ("device_num", None)]
    in_file = [each for each in given if facts.is_in_file(each)]
    beside = [each for each in in_file if facts.enclosing_function(each) is facts.enclosing_function(site)]
    counts = [constant(ctx, each) for each in beside or in_file or given]
    return set(counts) if all(type(each) is int and each > 0 for each in counts) else set()
