from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint

_WHAT: dict[type[ast.AST], str] = {ast.Try: "`try`", ast.Yield: "`yield`", ast.Set: "a set literal"}


@lint("MST413", *_WHAT, default=False)
def uncompilable_syntax(node: ast.Try | ast.Yield | ast.Set, ctx: LintContext) -> Iterator[Violation]:
    """Compiled code uses `try`, `yield` or a set literal.

    Each works in PyNative mode, and raises `RuntimeError` when graph mode compiles it. The mode is only inferred, and
    a branch that is never taken is never compiled, so the rule is off by default.

    Bad:
        @ms.jit
        def halve(x):
            try:
                return x / 2
            except TypeError:
                return x

    Good:
        @ms.jit
        def halve(x):
            return x / 2
    """
    if ctx.in_graph(node):
        yield Violation(node, f"graph mode cannot compile {_WHAT[type(node)]}", "Move it out of the compiled code.")
