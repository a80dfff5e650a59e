from __future__ import annotations

import ast
import math
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ._origins import constant
from ._strategies import PRODUCTS, device_counts, input_splits, marked_primitive, transposes


@lint("MST504", ".shard")
def indivisible_device_count(node: ast.Call, ctx: LintContext) -> Iterator[Violation]:
    """A strategy needs a number of devices that does not divide `device_num`.

    Compiling for several devices fails. A matrix product needs the splits of its first input times the split of its
    columns. `device_num` counts as known where it is a constant in the same function, else the file, else the project.

    Bad:
        ms.set_auto_parallel_context(device_num=4)
        matmul = ops.MatMul().shard(((4, 1), (1, 2)))

    Good:
        ms.set_auto_parallel_context(device_num=8)
        matmul = ops.MatMul().shard(((4, 1), (1, 2)))

    Source:
        `OperatorInfo::InferRepeatedCalcInfo` in MindSpore's `frontend/parallel/ops_info/operator_info.cc`.
    """
    found, written = marked_primitive(ctx, node), input_splits(ctx, node)
    if not (found and written and (counts := device_counts(ctx, node))):
        return
    splits = [[constant(ctx, each) for each in entry] for entry in written]
    if not all(isinstance(each, int) and each > 0 for entry in splits for each in entry):
        return
    needs = [math.prod(entry) for entry in splits]
    flags = transposes(ctx, found[1]) if found[0] in PRODUCTS else None
    if flags and len(splits) == 2 and min(map(len, splits)) >= 2:
        inner, columns = splits[1][:-3:-1] if flags[1] else splits[1][-2:]
        needs += [needs[0] * columns] if inner == splits[0][-2 if flags[0] else -1] else []
    if unmet := [need for need in needs if all(count % need for count in counts)]:
        yield Violation(
            node,
            f"the strategy needs {max(unmet)} devices, which does not divide `device_num={max(counts)}`",
            "Choose splits whose product divides the number of devices.",
        )
