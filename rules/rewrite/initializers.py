from __future__ import annotations

import ast

import libcst as cst

from ..interface.context import Context, rewrite
from ..interface.findings import Tier
from ..interface.sites import api_calls
from ..questions import syntax
from ..questions.fills import Fill, fill, new_fill
from ..questions.template import argument_nodes, keyword_argument

_MAKERS = {"zeros_": "torch.zeros", "ones_": "torch.ones"}


def _written(node: cst.Call, origin: ast.Call, calls: tuple[ast.expr, ...]) -> dict[ast.expr, cst.BaseExpression]:
    """The converted arguments of this call, and of those among `calls` inside it."""
    found = {}
    for old, new in zip(argument_nodes(origin), node.args, strict=True):
        found[old] = new.value
        if old in calls and isinstance(old, ast.Call) and isinstance(new.value, cst.Call):
            found |= _written(new.value, old, calls)
    return found


@rewrite(cst.Call, named=["set_data"], when=fill)
def initial_values(node: cst.Call, origin: ast.Call, ctx: Context) -> cst.BaseExpression:
    """While a cell is built, `w.set_data(initializer(init, w.shape))` is a function of `nn.init`."""
    found = fill(ctx, origin)
    assert found is not None and isinstance(node.func, cst.Attribute)
    ctx.count("Tensor.set_data", Tier.TORCH)
    return _filled(ctx, node.func.value, found, _written(node, origin, found.calls))


@rewrite(cst.Call, at=api_calls, when=new_fill)
def new_values(node: cst.Call, origin: ast.Call, ctx: Context) -> cst.BaseExpression:
    """A parameter's `initializer(init, shape)` is that function on an empty tensor."""
    found, shape = new_fill(ctx, origin) or (None, None)
    assert found is not None and shape is not None
    written = _written(node, origin, found.calls)
    new = syntax.call(ctx.code(_MAKERS.get(found.function, "torch.empty")), syntax.bare(written[shape]))
    filled = _filled(ctx, new, found, written)
    return new if found.function in _MAKERS else filled


def _filled(
    ctx: Context, tensor: cst.BaseExpression, found: Fill, written: dict[ast.expr, cst.BaseExpression]
) -> cst.Call:
    args = [cst.Arg(syntax.bare(tensor))]
    for keyword, argument, is_negated in found.keywords:
        value = written.get(argument) or ctx.parse(ast.unparse(argument))
        value = cst.UnaryOperation(cst.Minus(), syntax.fit(value, syntax.ATOM)) if is_negated else value
        args.append(keyword_argument(keyword, value) if keyword else cst.Arg(value))
    for api in found.apis:
        ctx.count(api, Tier.TORCH)
    return cst.Call(ctx.code(f"nn.init.{found.function}"), args)
