from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ._cells import BATCH_NORMS
from ._origins import argument, constant

_HIGHEST_TORCH_STYLE = 0.1


@lint("MST402", *BATCH_NORMS, ".partial")
def torch_style_momentum(node: ast.Call, ctx: LintContext) -> Iterator[Violation]:
    """A BatchNorm layer has a momentum of 0.1 or less.

    MindSpore's `momentum` is the share of the old moving statistics that stays, and PyTorch's the share that is
    replaced. With 0.1, evaluation uses little more than the last batch. `mint.nn` follows PyTorch, and is not flagged.

    Bad:
        norm = nn.BatchNorm2d(1, momentum=0.1)

    Good:
        norm = nn.BatchNorm2d(1, momentum=0.9)
    """
    is_layer = ctx.called_api(node) in BATCH_NORMS
    if not (is_layer or (node.args and ctx.facts.api(node.args[0]) in BATCH_NORMS)):
        return
    momentum = constant(ctx, argument(node, 2 if is_layer else None, "momentum"))
    if isinstance(momentum, float) and 0 < momentum <= _HIGHEST_TORCH_STYLE:
        yield Violation(
            node,
            f"`momentum={momentum:g}` replaces {100 * (1 - momentum):g}% of the moving statistics in every step",
            f"PyTorch's {momentum:g} is MindSpore's {1 - momentum:g}.",
        )
