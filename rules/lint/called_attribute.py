from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ._habits import tensor_member
from ._origins import shown


@lint("MST801", ".size", ".shape", ".ndim")
def called_attribute(node: ast.Call, ctx: LintContext) -> Iterator[Violation]:
    """A tensor's `size`, `shape` or `ndim` is called.

    `size` is the number of elements, where torch's is a method that gives the shape. Calling it raises `TypeError`.

    Bad:
        width = ops.ones((2, 3)).size(1)

    Good:
        width = ops.ones((2, 3)).shape[1]
    """
    if name := tensor_member(ctx, node):
        index = "".join(f"[{shown(each)}]" for each in (*node.args, *(keyword.value for keyword in node.keywords)))
        meant = "ndim" if name == "ndim" else f"shape{index}"
        yield Violation(node, f"a tensor's `{name}` is no method in MindSpore", f"Write `.{meant}`.")
