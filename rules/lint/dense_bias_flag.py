from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ._origins import argument, constant


@lint("MST805", "nn.Dense")
def dense_bias_flag(node: ast.Call, ctx: LintContext) -> Iterator[Violation]:
    """`nn.Dense` is given `True` or `False` as its third argument.

    That is `weight_init`, where torch's `Linear` has `bias`. Every weight starts at 1 or 0, and the bias stays.

    Bad:
        dense = nn.Dense(4, 4, False)

    Good:
        dense = nn.Dense(4, 4, has_bias=False)
    """
    given = argument(node, 2, "")
    if given and isinstance(flag := constant(ctx, given), bool):
        message = f"the third argument of `Dense` is `weight_init`, so every weight starts at {flag:d}"
        yield Violation(given, message, f"Write `has_bias={flag}`.")
