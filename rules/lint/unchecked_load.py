from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint


@lint("MST412", "load_param_into_net", "train.load_param_into_net", default=False)
def unchecked_load(node: ast.Call, ctx: LintContext) -> Iterator[Violation]:
    """The result of `load_param_into_net` is ignored.

    A parameter that the checkpoint lacks keeps its initial value, and only the result and a log line say so. Most
    code ignores it, so the rule is off by default.

    Bad:
        def load(net, weights):
            ms.load_param_into_net(net, weights)

    Good:
        def load(net, weights):
            missing, _ = ms.load_param_into_net(net, weights)
            if missing:
                raise KeyError(missing)
    """
    if isinstance(ctx.facts.parent(node), ast.Expr):
        yield Violation(node, "parameters that fail to load go unnoticed", "Check the names that it returns.")
