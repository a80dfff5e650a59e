from __future__ import annotations

import ast

import libcst as cst

from .. import syntax
from ..context import Context, rewrite
from ..receivers import is_tensor
from ..values import Kind


@rewrite(cst.Call, named=("copy", "deepcopy"))
def tensor_copy(node: cst.Call, origin: ast.Call, ctx: Context) -> cst.Call:
    """`copy.copy(x)` would share a torch tensor's memory, and `copy.deepcopy(x)` fails while gradients are recorded."""
    name = getattr(origin.func, "attr", getattr(origin.func, "id", None))
    if len(origin.args) != 1 or isinstance(origin.args[0], ast.Starred):
        return node
    if ctx.facts.values(origin.func).details(Kind.EXTERNAL) != [f"copy.{name}"] or not is_tensor(ctx, origin.args[0]):
        return node
    is_parameter = "parameter" in ctx.facts.values(origin.args[0]).details(Kind.TENSOR)
    if name == "deepcopy" and (is_parameter or not ctx.facts.in_construct(origin)):
        return node
    return syntax.call(ctx.code("mst.methods.copy" if is_parameter else "mst.unshared"), node.args[0].value)
