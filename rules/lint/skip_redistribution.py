from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ._origins import argument, constant


@lint("MST505", ".add_prim_attr")
def skip_redistribution(node: ast.Call, ctx: LintContext) -> Iterator[Violation]:
    """A primitive is marked `skip_redistribution`.

    On several devices, MindSpore then hands each device's block on as it is, without the communication that would
    put the values in their places. Nothing checks that the layouts agree, and where they do not, the result differs
    from that of one device and of the converted code.

    Bad:
        reshape = ops.Reshape().add_prim_attr("skip_redistribution", True)

    Good:
        reshape = ops.Reshape()

    Source:
        `ReshapeInfo::ComputeReplaceOp` in MindSpore's `frontend/parallel/ops_info/reshape_info.cc`.
    """
    is_named = constant(ctx, argument(node, 0, "name")) == "skip_redistribution"
    if is_named and ctx.facts.reaches_mindspore and constant(ctx, argument(node, 1, "value")) is not False:
        yield Violation(
            node,
            "with `skip_redistribution`, nothing checks that several devices give the result of one",
            "Remove the attribute, or compare the result with one device's on random data.",
        )
