from __future__ import annotations

import ast
from collections.abc import Iterator

from ..linting import LintContext, Violation, lint
from ..values import Kind
from ._origins import hides_arguments, places
from ._strategies import BROADCASTING, TENSOR_INPUTS, input_splits, marked_primitive


@lint("MST502", ".shard")
def strategy_input_count(node: ast.Call, ctx: LintContext) -> Iterator[Violation]:
    """A strategy does not have one tuple for each tensor input.

    This passes on one device, and fails when the network is compiled for several.

    Bad:
        matmul = ops.MatMul().shard(((2, 1),))

    Good:
        matmul = ops.MatMul().shard(((2, 1), (1, 1)))

    Source:
        `OperatorInfo::CheckStrategyByVector` in MindSpore's `frontend/parallel/ops_info/operator_info.cc`.
    """
    found, splits = marked_primitive(ctx, node), input_splits(ctx, node)
    if not (found and splits):
        return
    api, calls = found[0], _calls(ctx, node)
    tensors = sum(map(bool, splits))  # `()` stands for a scalar
    if expected := TENSOR_INPUTS.get(api):
        takes_scalar = api in BROADCASTING and any(
            ctx.facts.values(arg).include(Kind.NUMBER) for call in calls for arg in call.args
        )
        is_wrong = tensors > expected or len(splits) < expected - takes_scalar
    else:  # an argument that is no tensor has no tuple, so the calls only give an upper bound
        given = [ctx.facts.values(arg) for call in calls for arg in call.args]
        is_plain = all(each.are(Kind.TENSOR, Kind.NUMBER) for each in given) and not any(map(hides_arguments, calls))
        expected = max((len(call.args) + len(call.keywords) for call in calls), default=0)
        is_wrong = is_plain and 1 < expected < tensors
    if is_wrong:
        yield Violation(
            node,
            f"`{api}` has {expected} tensor input{'s' * (expected > 1)}, but the strategy is for {len(splits)}",
            "Give one tuple for each tensor input.",
        )


def _calls(ctx: LintContext, shard: ast.Call) -> list[ast.Call]:
    statement = ctx.facts.parent(shard)
    holder = statement.targets[0] if isinstance(statement, ast.Assign) else getattr(shard.func, "value", shard)
    uses = [(each, ctx.facts.parent(each)) for each in (shard, *places(ctx, holder))]
    return [call for each, call in uses if isinstance(call, ast.Call) and call.func is each]
