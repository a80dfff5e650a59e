from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ..questions.members import words
from ._recompute import marked_cell

_KEYWORDS = words("""
    context_fn early_stop mp_comm_recompute output_recompute parallel_optimizer_comm_recompute
    recompute_slice_activation use_reentrant
""")


@lint("MST603", ".recompute")
def cell_recompute_argument(node: ast.Call, ctx: LintContext) -> Iterator[Violation]:
    """A cell's `recompute` is given a positional argument or an unknown keyword.

    Only a primitive's takes a `mode`. For a cell, MindSpore raises `TypeError` for a positional argument.

    Bad:
        block = nn.Dense(4, 4)
        block.recompute(True)

    Good:
        block = nn.Dense(4, 4)
        block.recompute()

    Source:
        `Cell.recompute` in MindSpore's `nn/cell.py`, for the keywords.
    """
    unknown = [f"keyword `{each.arg}`" for each in node.keywords if each.arg and each.arg not in _KEYWORDS]
    positional = ["positional argument" for each in node.args if not isinstance(each, ast.Starred)]
    if (faults := positional + unknown) and marked_cell(ctx, node):
        yield Violation(
            node,
            f"`Cell.recompute` takes no {faults[0]}",
            "Call `recompute()` on the cells to recompute, and not on the others.",
        )
