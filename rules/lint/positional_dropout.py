from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import Insertion, LintContext, Violation, lint
from ._origins import constant, shown


@lint("MST401", "nn.Dropout")
def positional_dropout(node: ast.Call, ctx: LintContext) -> Iterator[Violation]:
    """`nn.Dropout` is given a positional argument.

    The first parameter is `keep_prob`, the share of values to keep, where PyTorch's is the share to drop. So
    `nn.Dropout(0.1)` drops 90%.

    Bad:
        dropout = nn.Dropout(0.1)

    Good:
        dropout = nn.Dropout(p=0.1)

    Fix:
        Writes `keep_prob=` before the argument. A constant below 0.5 is most likely a mistake, and is left for you.
    """
    if len(node.args) != 1 or isinstance(given := node.args[0], ast.Starred):
        return
    value = constant(ctx, given)
    is_number = isinstance(value, int | float)
    effect = f"drops {1 - value:.0%} of the values" if is_number else f"keeps the share `{shown(given)}`"
    is_bare = ctx.facts.text_between(node.func, given).strip() == "("
    can_fix = is_bare and not (is_number and value < 0.5) and all(each.arg == "dtype" for each in node.keywords)
    yield Violation(
        node,
        f"the positional argument of `Dropout` is `keep_prob`, so this {effect}",
        "Write `p=` for the share to drop, or `keep_prob=` for the share to keep.",
        [Insertion(given.lineno, given.col_offset, "keep_prob=")] if can_fix else (),
    )
