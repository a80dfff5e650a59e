from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint

MARK = "TODO(mstorch)"


@lint("MST103", ast.Module)
def leftover_todo(node: ast.Module, ctx: LintContext) -> Iterator[Violation]:
    """A `TODO(mstorch)` comment is still there.

    `mstorch convert` leaves one above each statement that it could not convert.

    Bad:
        import mstorch.runtime as mst

        # TODO(mstorch): MST201 mindspore.rewrite.SymbolTree is not supported
        tree = mst.unsupported("mindspore.rewrite.SymbolTree")

    Good:
        import torch

        tree = torch.fx.symbolic_trace
    """
    for comment in ctx.facts.comments if MARK in ctx.facts.text else ():
        if found := re.search(rf"#\s*{re.escape(MARK)}:?([^#]*)", comment.text):
            reason = re.sub(r"^\s*MST\d+", "", found[1]).strip()
            message = f"conversion left a TODO{f': {reason}' if reason else ''}"
            yield Violation(comment, message, "Port the statement by hand, then delete the comment.")
