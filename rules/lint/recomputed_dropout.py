from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ._cells import drops_values
from ._origins import shown
from ._recompute import recomputed, replayed_calls


@lint("MST605", ".recompute", "recompute")
def recomputed_dropout(node: ast.Call, ctx: LintContext) -> Iterator[Violation]:
    """A recomputed cell holds a dropout.

    MindSpore's CPU build draws a new mask when it runs the cell again, so the gradient does not belong to the output.
    Other devices were not measured. Converted code keeps the mask.

    Bad:
        block = nn.SequentialCell([nn.Tanh(), nn.Dropout(p=0.5)])
        block.recompute()

    Good:
        block = nn.SequentialCell([nn.Tanh(), nn.Dropout(p=0.5)])
        block[0].recompute()
    """
    cell = recomputed(ctx, node)
    if cell and any(drops_values(ctx, call) for call in replayed_calls(ctx, cell)):
        yield Violation(
            node,
            f"`{shown(cell)}` is recomputed, so its dropout can draw another mask for the gradient",
            "Leave the dropout out of the recomputed cell.",
        )
