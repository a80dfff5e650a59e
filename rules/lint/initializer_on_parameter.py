from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ..interface.values import Kind
from ._origins import shown

_FILLING = ("Constant", "One", "Zero")
_DRAWING = (
    "Dirac", "HeNormal", "HeUniform", "Identity", "Normal", "Orthogonal", "Sparse", "TruncatedNormal", "Uniform",
    "VarianceScaling", "XavierNormal", "XavierUniform",
)  # fmt: skip


@lint("MST807", *(f"common.initializer.{name}" for name in (*_FILLING, *_DRAWING)))
def initializer_on_parameter(node: ast.Call, ctx: LintContext) -> Iterator[Violation]:
    """An initializer is called on a tensor, as the functions of `torch.nn.init` are.

    It fills only NumPy arrays. `Constant`, `Zero` and `One` leave a tensor as it was, and the others raise `TypeError`.

    Bad:
        from mindspore import nn
        from mindspore.common.initializer import Zero

        dense = nn.Dense(4, 4)
        Zero()(dense.weight)

    Good:
        from mindspore import nn
        from mindspore.common.initializer import Zero, initializer

        dense = nn.Dense(4, 4)
        dense.weight.set_data(initializer(Zero(), dense.weight.shape))
    """
    for call in _calls_of(ctx, node):
        if len(call.args) == 1 and _is_tensor(ctx, call.args[0]):
            name, target = str(ctx.called_api(node)).rpartition(".")[2], shown(call.args[0])
            outcome = "leaves a tensor as it was" if name in _FILLING else "raises TypeError for a tensor"
            advice = f"Write `{target}.set_data(initializer({shown(call.func)}, {target}.shape, {target}.dtype))`."
            yield Violation(call, f"`{name}` fills only NumPy arrays, and {outcome}", advice)


def _calls_of(ctx: LintContext, made: ast.Call) -> list[ast.Call]:
    """The calls of this initializer, on the spot or through the variable that it is assigned to."""
    holder, callees = ctx.facts.parent(made), list[ast.expr]([made])
    if isinstance(holder, ast.Assign) and isinstance(variable := holder.targets[0], ast.Name):
        reads = (use for use in ctx.facts.uses(variable.id) if isinstance(use.ctx, ast.Load))
        callees = [use for use in reads if any(each.value is made for each in ctx.facts.assigned(use))]
    calls = ((ctx.facts.parent(callee), callee) for callee in callees)
    return [call for call, callee in calls if isinstance(call, ast.Call) and call.func is callee]


def _is_tensor(ctx: LintContext, node: ast.expr) -> bool:
    values = ctx.facts.values(node)
    is_weight = isinstance(node, ast.Attribute) and node.attr in ("weight", "bias", "gamma", "beta")
    return values.are(Kind.TENSOR) or (is_weight and values.may_be())
