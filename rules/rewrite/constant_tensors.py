from __future__ import annotations

import ast

import libcst as cst

from ..interface.context import Context, rewrite
from ..interface.findings import Tier
from ..interface.sites import api_calls
from ..questions import syntax
from ..questions.fills import level_of
from ..questions.template import cell_device, keyword_argument


@rewrite(cst.Call, at=api_calls, when=level_of)
def constant_tensor(node: cst.Call, origin: ast.Call, ctx: Context) -> cst.BaseExpression:
    """`Tensor(np.zeros(shape), dtype)` needs no array."""
    array, dtype = (arg.value for arg in node.args)
    assert isinstance(array, cst.Call)
    ctx.count("Tensor", Tier.TORCH)
    args = [cst.Arg(syntax.bare(array.args[0].value)), keyword_argument("dtype", dtype)]
    args += [keyword_argument("device", device)] if (device := cell_device(ctx, origin)) else []
    return cst.Call(ctx.code(f"torch.{level_of(ctx, origin)}"), args)
