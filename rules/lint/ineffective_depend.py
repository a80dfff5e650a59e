from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ..interface.sites import if_mentioned
from ..interface.values import Kind
from ..questions.members import OPTIMIZERS
from ..questions.nodes import walk
from ._origins import origins, shown

_MAY_WRITE = re.compile(
    r"assign|scatter|apply|inplace|print|summary|status|map|partial|depend|send|receive|all|_$", re.I
)


@lint("MST621", if_mentioned([ast.Call], "depend", "Depend"))
def ineffective_depend(node: ast.Call, ctx: LintContext) -> Iterator[Violation]:
    """A `depend` orders nothing.

    Only what reads its result waits for the second argument. So it does nothing if the result is thrown away, or if
    the second argument is a constant or the first one again. A discarded `depend` around an assignment or another
    side effect is not flagged, since MindSpore keeps those in order by itself.

    Bad:
        def step(x):
            early, late = ops.relu(x), ops.tanh(x)
            ops.depend(late, early)
            return early + late

    Good:
        def step(x):
            early, late = ops.relu(x), ops.tanh(x)
            late = ops.depend(late, early)
            return early + late

    Source:
        `ops.depend` in MindSpore's API reference.
    """
    if len(node.args) != 2:
        return
    value, after = node.args
    is_idle = isinstance(after, ast.Constant) or (isinstance(after, ast.Name) and getattr(value, "id", "") == after.id)
    if not (is_idle or isinstance(ctx.facts.parent(node), ast.Expr)) or not _is_depend(ctx, node):
        return
    if is_idle:
        yield Violation(
            node,
            f"there is nothing to wait for in `{shown(after)}`",
            "Pass the result of the operation that must run first.",
        )
    elif all(_is_pure(ctx, each) for each in node.args):
        yield Violation(
            node,
            "the result of `depend` is thrown away, so it orders nothing",
            f"Use the result in place of `{shown(value)}`.",
        )


def _is_depend(ctx: LintContext, call: ast.Call) -> bool:
    if not ctx.facts.mentions("Depend") or ctx.facts.api(call.func):
        return ctx.facts.api(call.func) == "ops.depend"
    return all(isinstance(each, ast.Call) and ctx.called_api(each) == "ops.Depend" for each in origins(ctx, call.func))


def _is_pure(ctx: LintContext, node: ast.expr) -> bool:
    calls = [part for origin in origins(ctx, node) for part in walk(origin) if isinstance(part, ast.Call)]
    for callee in (ctx.facts.values(call.func) for call in calls):
        apis = [str(api) for api in (*callee.details(Kind.API), *callee.details(Kind.OBJECT))]
        if len(apis) < len(callee) or any(
            api in OPTIMIZERS or api == "nn.Cell" or _MAY_WRITE.search(api) for api in apis
        ):
            return False
    return True
