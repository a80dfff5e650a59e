from __future__ import annotations

import ast

import libcst as cst

from ..interface.context import Context, rewrite
from ..interface.values import Kind
from ..questions import syntax
from ..questions.receivers import is_tensor


def _helper(ctx: Context, origin: ast.Call) -> str | None:
    name = getattr(origin.func, "attr", getattr(origin.func, "id", None))
    if len(origin.args) != 1 or isinstance(origin.args[0], ast.Starred):
        return None
    if ctx.facts.values(origin.func).details(Kind.EXTERNAL) != [f"copy.{name}"]:
        return None
    if not is_tensor(ctx, origin.args[0]):
        is_data = not ctx.facts.values(origin.args[0]).are(Kind.NUMBER, Kind.STRING, Kind.NUMPY, Kind.FOREIGN)
        return "deep_copy" if name == "deepcopy" and is_data and ctx.facts.in_construct(origin) else None
    is_parameter = "parameter" in ctx.facts.values(origin.args[0]).details(Kind.TENSOR)
    if name == "deepcopy" and (is_parameter or not ctx.facts.in_construct(origin)):
        return None
    return "methods.copy" if is_parameter else "unshared"


@rewrite(cst.Call, named=("copy", "deepcopy"), when=_helper)
def tensor_copy(node: cst.Call, origin: ast.Call, ctx: Context) -> cst.Call:
    """`copy.copy(x)` would share a torch tensor's memory, and `copy.deepcopy(x)` fails while gradients are recorded."""
    return syntax.call(ctx.code(f"mst.{_helper(ctx, origin)}"), node.args[0].value)
