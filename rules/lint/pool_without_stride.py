from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ._origins import argument, constant, hides_arguments


@lint("MST806", *(f"nn.{kind}Pool{axes}d" for kind in ("Avg", "Max") for axes in (1, 2, 3)))
def pool_without_stride(node: ast.Call, ctx: LintContext) -> Iterator[Violation]:
    """A pool of size 2 has no `stride`.

    MindSpore's stride is 1 by default, and torch's the size of the window, so the pool does not halve its input. Larger
    windows are not flagged, since they often cover the whole input.

    Bad:
        pool = nn.MaxPool2d(2)

    Good:
        pool = nn.MaxPool2d(2, stride=2)
    """
    size = constant(ctx, argument(node, 0, "kernel_size"))
    is_set = argument(node, 1, "stride") or argument(node, 2, "pad_mode") or hides_arguments(node)
    if size in (2, (2, 2), (2, 2, 2)) and not is_set:
        message = "the stride of this pool is 1, where torch's would be 2"
        yield Violation(node, message, "Write `stride=2` to halve the input, or `stride=1`.")
