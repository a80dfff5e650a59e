from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ._cells import called_classes, is_lazy_inline, lazy_inline_marks, parts


@lint("MST612", ast.FunctionDef)
def nested_lazy_inline(node: ast.FunctionDef, ctx: LintContext) -> Iterator[Violation]:
    """A `lazy_inline` cell builds another.

    Only the outermost becomes a shared graph. The inner one is inlined as if it had no mark.

    Bad:
        class Inner(nn.Cell):
            @ms.lazy_inline
            def __init__(self):
                super().__init__()

        class Outer(nn.Cell):
            @ms.lazy_inline
            def __init__(self):
                super().__init__()
                self.inner = Inner()

    Good:
        class Inner(nn.Cell):
            def __init__(self):
                super().__init__()

        class Outer(nn.Cell):
            @ms.lazy_inline
            def __init__(self):
                super().__init__()
                self.inner = Inner()

    Source:
        "Graph Mode - Programming Techniques" in MindSpore's tutorials, the second of the limitations of `lazy_inline`.
    """
    if node.name != "__init__" or not lazy_inline_marks(ctx, node):
        return
    reported = set()
    for call in sorted(ctx.facts.calls_in(node), key=lambda call: (-call.lineno, -call.col_offset)):  # inner ones first
        built = [cls for part in parts(ctx, call) for cls in called_classes(ctx, part) if cls not in reported]
        if inner := next((cls for cls in built if is_lazy_inline(ctx, cls)), None):
            reported.add(inner)
            message = f"`lazy_inline` on `{inner.name}` has no effect inside another `lazy_inline` cell"
            yield Violation(call, message, "Keep the mark on one level only.")
