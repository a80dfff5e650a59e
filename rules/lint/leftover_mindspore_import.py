from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ._paths import bound_name, imported_path
from .leftover_construct import is_torch_module


@lint("MST102", ast.Import, ast.ImportFrom)
def leftover_mindspore_import(node: ast.Import | ast.ImportFrom, ctx: LintContext) -> Iterator[Violation]:
    """Converted code still imports MindSpore.

    It cannot run without MindSpore, and the two frameworks do not take each other's tensors. A file counts as
    converted if it imports `mstorch.runtime`, or if it imports torch and uses the MindSpore name in a torch module or
    nowhere. Scripts that move weights between the frameworks are not flagged.

    Bad:
        import mindspore
        import mstorch.runtime as mst

    Good:
        import mstorch.runtime as mst
    """
    facts = ctx.facts
    aliases = [alias for alias in node.names if facts.uses_torch and imported_path(node, alias)[0] == "mindspore"]
    if not aliases:
        return
    uses = [use for alias in aliases for use in facts.uses(bound_name(alias))]
    is_in_module = any(cls and is_torch_module(ctx, cls) for cls in map(facts.enclosing_class, uses))
    is_unused = not uses and aliases[0].name != "*" and not ctx.memo("uses MindSpore", lambda: _uses_mindspore(ctx))
    if is_in_module or is_unused or _imports_runtime(ctx):
        yield Violation(node, "converted code still imports MindSpore", "Remove the import, and convert what uses it.")


def _uses_mindspore(ctx: LintContext) -> bool:
    return any(ctx.facts.api(name) is not None for name in ctx.facts.nodes(ast.Name))


def _imports_runtime(ctx: LintContext) -> bool:
    statements: list[ast.Import | ast.ImportFrom] = [*ctx.facts.nodes(ast.Import), *ctx.facts.nodes(ast.ImportFrom)]
    return any(imported_path(each, alias)[:2] == ["mstorch", "runtime"] for each in statements for alias in each.names)
