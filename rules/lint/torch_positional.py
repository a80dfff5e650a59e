from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ..interface.values import Kind
from ._cells import CONVOLUTIONS
from ._origins import argument

_POOLS = [f"nn.{kind}Pool{axes}d" for kind in ("Avg", "Max") for axes in (1, 2, 3)]
_PADDING = "as `pad_mode`, where torch has `padding`", 'Write `pad_mode="pad", padding=`.'
# Where a number cannot stand: the position, the keyword, what MindSpore makes of it, and the cure.
NO_NUMBER: dict[str, tuple[int, str, str, str]] = {
    **dict.fromkeys(CONVOLUTIONS, (4, "", *_PADDING)),
    **dict.fromkeys(_POOLS, (2, "", *_PADDING)),
    **dict.fromkeys(["ops.ones", "ops.zeros"], (1, "", "as `dtype`", "Give the shape as one tuple.")),
    "nn.Embedding": (2, "", "as `use_one_hot`, where torch has `padding_idx`", "Write `padding_idx=`."),
    "nn.LayerNorm": (0, "normalized_shape", "as a whole shape", "Give a tuple, as in `(width,)`."),
    "nn.ReLU": (0, "", "nowhere: it has no `inplace`", "Drop the argument."),
    "ops.transpose": (1, "", "as the order of all axes", "Give a tuple of all axes, or use `ops.swapaxes`."),
}


@lint("MST804", *NO_NUMBER)
def torch_positional(node: ast.Call, ctx: LintContext) -> Iterator[Violation]:
    """A number stands where torch takes one, and MindSpore takes something else.

    `nn.LayerNorm(8)`, `ops.zeros(2, 3)`, `nn.Conv2d(3, 8, 3, 1, 1)` and `ops.transpose(x, 0, 1)` raise `TypeError`.

    Bad:
        norm = nn.LayerNorm(8)

    Good:
        norm = nn.LayerNorm((8,))
    """
    api = str(ctx.called_api(node))
    position, keyword, meaning, cure = NO_NUMBER[api]
    given = argument(node, position, keyword)
    if given is None or ctx.facts.is_guarded(node):
        return
    # `use_one_hot` is a flag, which inference counts among the numbers.
    is_number = type(getattr(given, "value", None)) is int or (
        api != "nn.Embedding" and ctx.facts.values(given).are(Kind.NUMBER, or_none=False)
    )
    if is_number:
        yield Violation(given, f"`{api}` takes this number {meaning}", cure)
