from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.analysis import Analysis
from ..interface.checking import check, finding
from ..interface.findings import Code, Finding
from ..questions.overwrites import stale_reads


@check(ast.Module)
def read_then_assigned(module: ast.Module, ctx: Analysis) -> Iterator[Finding]:
    """PyNative mode differentiates with the value that was assigned later, which gives a wrong gradient."""
    for node in (each for each in stale_reads(ctx) if isinstance(each, ast.expr) and not ctx.in_graph(each)):
        message = (
            f"`{ast.unparse(node)}` is assigned after this read; gradients use the value that was read, "
            "as in graph mode, where PyNative mode uses the new one"
        )
        yield finding(Code.DIALECT, message, node)
