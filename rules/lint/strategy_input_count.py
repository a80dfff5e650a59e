from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ..interface.values import Kind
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
        is_short = len(splits) < expected and not (api in BROADCASTING and _is_given(ctx, calls, Kind.NUMBER))
        is_wrong = tensors > expected or is_short
    else:  # an argument that is no tensor has no tuple, so the calls only give an upper bound
        expected = max((len(call.args) + len(call.keywords) for call in calls), default=0)
        is_wrong = 1 < expected < tensors and not any(map(hides_arguments, calls))
        is_wrong = is_wrong and not _is_given(ctx, calls, Kind.LIST, Kind.TUPLE, Kind.UNKNOWN)
    if is_wrong:
        yield Violation(
            node,
            f"`{api}` has {expected} tensor input{'s' * (expected > 1)}, but the strategy is for {len(splits)}",
            "Give one tuple for each tensor input.",
        )


def _is_given(ctx: LintContext, calls: list[ast.Call], *kinds: Kind) -> bool:
    return any(ctx.facts.values(arg).include(*kinds) for call in calls for arg in call.args)


def _calls(ctx: LintContext, shard: ast.Call) -> list[ast.Call]:
    statement = ctx.facts.parent(shard)
    holder = statement.targets[0] if isinstance(statement, ast.Assign) else getattr(shard.func, "value", shard)
    uses = [(each, ctx.facts.parent(each)) for each in (shard, *places(ctx, holder))]
    return [call for each, call in uses if isinstance(call, ast.Call) and call.func is each]
