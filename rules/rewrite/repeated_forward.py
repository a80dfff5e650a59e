from __future__ import annotations

import ast

import libcst as cst

from ..interface.context import Context, rewrite
from ..interface.sites import if_mentioned
from ..interface.values import Kind
from ..questions import syntax


def _is_repeated(ctx: Context, origin: ast.Call) -> bool:
    facts, callee = ctx.facts, origin.func
    if not (isinstance(callee, ast.Attribute) and facts.self_class(callee.value)):
        return False
    cls, function = facts.enclosing_class(origin), facts.enclosing_function(origin)
    if not ctx.in_graph(origin) or any(_announces(ctx, each, callee, cls) for each in facts.attributes("set_grad")):
        return False
    for use in facts.attributes(callee.attr):
        holder = facts.parent(use)
        is_first_argument = isinstance(holder, ast.Call) and holder.args[:1] == [use]
        if is_first_argument and isinstance(holder, ast.Call) and facts.enclosing_function(use) is function:
            differentiates = "ops.GradOperation" in facts.values(holder.func).details(Kind.OBJECT)
            if differentiates and use.lineno >= origin.lineno:
                return True
    return False


@rewrite(cst.Call, at=if_mentioned([ast.Call], "GradOperation"), when=_is_repeated)
def repeated_forward(node: cst.Call, origin: ast.Call, ctx: Context) -> cst.Call:
    """Graph mode runs `net(x)` and `grad(net)(x)` as one pass. PyNative needs `set_grad` for that, and so do we."""
    return node.with_changes(func=syntax.call(ctx.code("mst.set_grad"), node.func))


def _announces(ctx: Context, method: ast.Attribute, cell: ast.Attribute, cls: ast.ClassDef | None) -> bool:
    """Whether this is an unconditional `self.cell.set_grad()` of the same class."""
    call = ctx.facts.parent(method)
    if not isinstance(call, ast.Call) or call.args or call.keywords or ctx.facts.enclosing_class(method) is not cls:
        return False
    statement = ctx.facts.parent(call)
    is_sure = statement is not None and isinstance(ctx.facts.parent(statement), ast.FunctionDef)
    return is_sure and getattr(method.value, "attr", getattr(method.value, "id", None)) == cell.attr
