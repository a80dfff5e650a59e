from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import Insertion, LintContext, Violation, lint
from ._cells import CONVOLUTIONS
from ._origins import argument, constant, hides_arguments, shown

# The position of `pad_mode`, and the name of the padding that follows it.
_SIGNATURES = {
    **dict.fromkeys(CONVOLUTIONS, (4, "padding")),
    **{f"nn.{kind}Pool{axes}d": (2, "padding") for kind in ("Avg", "Max") for axes in (1, 2, 3)},
    "ops.Conv2D": (3, "pad"),
    "ops.conv2d": (4, "padding"),
}


@lint("MST403", *_SIGNATURES)
def padding_without_pad_mode(node: ast.Call, ctx: LintContext) -> Iterator[Violation]:
    """A convolution or a pool has `padding` without `pad_mode="pad"`.

    In any other mode, a padding other than zero raises `ValueError`.

    Bad:
        conv = nn.Conv2d(3, 8, 3, padding=1)

    Good:
        conv = nn.Conv2d(3, 8, 3, pad_mode="pad", padding=1)

    Fix:
        Adds `pad_mode="pad"` where the padding is a constant and no mode is given.
    """
    position, name = _SIGNATURES[str(ctx.called_api(node))]
    mode, padding = argument(node, position, "pad_mode"), argument(node, position + 1, name)
    if padding is None or (mode is None and hides_arguments(node)):
        return
    if mode and str(constant(ctx, mode)).lower() not in ("same", "valid"):
        return
    amount = constant(ctx, padding)
    is_positive = any(amount) if isinstance(amount, tuple | list) else isinstance(amount, int) and amount > 0
    if is_positive or (mode is None and isinstance(padding, ast.BinOp) and isinstance(padding.op, ast.FloorDiv)):
        keywords = [each for each in node.keywords if each.arg == name and is_positive and mode is None]
        yield Violation(
            node,
            f'`{name}={shown(padding)}` needs `pad_mode="pad"`; MindSpore raises ValueError unless it is zero',
            f'Pass `pad_mode="pad"`, or leave `{name}` out.',
            [Insertion(each.lineno, each.col_offset, 'pad_mode="pad", ') for each in keywords],
        )
