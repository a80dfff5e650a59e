from __future__ import annotations

import ast

import libcst as cst

from ..interface.context import Context, rewrite
from ..interface.values import Kind
from ..questions import syntax
from ..questions.arrays import holds_tensors
from ..questions.members import words

# These read their arguments through NumPy.
_LIBRARIES = ("numpy.", "scipy.", "sklearn.metrics.", "matplotlib.pyplot.")
_ARRAY_METHODS = words("choose clip compress dot fill put repeat searchsorted take")
_WRITES_TO_A_LIST = "numpy.random.shuffle"


def _tensor_arguments(ctx: Context, origin: ast.Call) -> set[int | str]:
    """By position or by name."""
    if not (origin.args or origin.keywords) or not _reads_arrays(ctx, origin.func):
        return set()
    positions = [position for position, given in enumerate(origin.args) if holds_tensors(ctx, given)]
    return {*positions, *(each.arg for each in origin.keywords if each.arg and holds_tensors(ctx, each.value))}


@rewrite(cst.Call, when=_tensor_arguments)
def numpy_call(node: cst.Call, origin: ast.Call, ctx: Context) -> cst.Call:
    """NumPy is handed arrays. It cannot read a CUDA tensor, and its functions give a torch tensor back."""
    wanted = _tensor_arguments(ctx, origin)
    args = [
        arg.with_changes(value=syntax.call(ctx.code("mst.as_arrays"), arg.value))
        if (arg.keyword.value if arg.keyword else position) in wanted
        else arg
        for position, arg in enumerate(node.args)
    ]
    return node.with_changes(args=args)


def _reads_arrays(ctx: Context, function: ast.expr) -> bool:
    is_method = isinstance(function, ast.Attribute) and function.attr in _ARRAY_METHODS
    if is_method and ctx.facts.values(getattr(function, "value", function)).are(Kind.NUMPY):
        return True
    paths = map(str, ctx.facts.values(function).details(Kind.EXTERNAL))
    return any(path.startswith(_LIBRARIES) and path != _WRITES_TO_A_LIST for path in paths)
