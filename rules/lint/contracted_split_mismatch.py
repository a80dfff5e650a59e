from __future__ import annotations

import ast
import math
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ._origins import constant, shown, sole_origin
from ._strategies import PRODUCTS, device_counts, input_splits, marked_primitive, transposes


@lint("MST503", ".shard")
def contracted_split_mismatch(node: ast.Call, ctx: LintContext) -> Iterator[Violation]:
    """A matrix product splits its contracted dimension differently in its two inputs.

    Compiling for several devices fails. `transpose_a` and `transpose_b` are taken into account. MindSpore allows one
    exception: the same strategy for two matrices, if it covers all devices.

    Bad:
        matmul = ops.MatMul().shard(((2, 4), (2, 1)))

    Good:
        matmul = ops.MatMul().shard(((2, 4), (4, 1)))

    Source:
        `MatMul::CheckInputStrategy` in MindSpore's `frontend/parallel/ops_info/matmul_info.cc`.
    """
    found, splits = marked_primitive(ctx, node), input_splits(ctx, node)
    flags = transposes(ctx, found[1]) if found and found[0] in PRODUCTS else None
    if not (flags and splits and len(splits) == 2 and min(map(len, splits)) >= 2):
        return
    left, right = splits[0][-2 if flags[0] else -1], splits[1][-1 if flags[1] else -2]
    if _differ(ctx, left, right) and (any(flags) or not _may_cover_all_devices(ctx, node, splits)):
        yield Violation(
            node,
            f"the contracted dimension is split by `{shown(left)}` in one input, but `{shown(right)}` in the other",
            f"Split the {'last' if flags[1] else 'second last'} dimension of the second input by `{shown(left)}`.",
        )


def _differ(ctx: LintContext, left: ast.expr, right: ast.expr) -> bool:
    """Two variables may be equal. A variable beside a constant is wrong for all its values but one."""
    values = [each for each in (constant(ctx, left), constant(ctx, right)) if isinstance(each, int)]
    return values[0] != values[1] if len(values) == 2 else values == [1]


def _may_cover_all_devices(ctx: LintContext, node: ast.Call, splits: list[list[ast.expr]]) -> bool:
    first, second = ([ast.dump(sole_origin(ctx, each)) for each in entry] for entry in splits)
    if first != second or len(first) != 2:
        return False
    values, counts = [constant(ctx, each) for each in splits[0]], device_counts(ctx, node)
    return not counts or not all(isinstance(each, int) for each in values) or math.prod(values) in counts
