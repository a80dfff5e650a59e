from __future__ import annotations

import ast

import libcst as cst

from .. import syntax
from ..api.control import is_depend
from ..context import Context, Statements, removal, rewrite
from ..lowering import choose
from ..primitives import inlined


@rewrite(cst.Assign, cst.Return, cst.Expr)
def depend_statement(
    node: cst.Assign | cst.Return | cst.Expr, origin: ast.Assign | ast.Return | ast.Expr, ctx: Context
) -> cst.BaseSmallStatement | Statements:
    """`return depend(loss, optimizer(grads))` becomes two statements, in the order that it evaluates them."""
    if not (isinstance(origin.value, ast.Call) and is_depend(origin.value, ctx.facts)):
        return node
    if isinstance(node, cst.Assign) and isinstance(node.value, cst.Name) and len(node.targets) == 1:
        return Statements() if node.targets[0].target.deep_equals(node.value) else node
    pair = node.value.value if isinstance(node.value, cst.Subscript) else None
    if not isinstance(pair, cst.Tuple):
        return node
    value, effect = (syntax.unbracketed(element.value) for element in pair.elements)
    if not isinstance(value, cst.Name):
        return Statements([node.with_changes(value=value), cst.Expr(effect)])
    is_idle = isinstance(node, cst.Expr) or (isinstance(node, cst.Assign) and node.targets[0].target.deep_equals(value))
    return Statements([cst.Expr(effect)] if is_idle else [cst.Expr(effect), node.with_changes(value=value)])


@removal(cst.Assign)
def depend_token(origin: ast.Assign, ctx: Context) -> bool:
    """A constant that is only passed from one `depend` to the next goes with them."""
    facts, target, value = ctx.facts, origin.targets[0], origin.value
    if not (isinstance(target, ast.Name) and isinstance(value, ast.Call) and facts.api(value.func) == "Tensor"):
        return False
    if len(origin.targets) > 1 or not facts.enclosing_function(origin) or any(map(syntax.has_effects, value.args)):
        return False
    reads = [each for each in facts.variable(target) if isinstance(getattr(each, "ctx", None), ast.Load)]
    return bool(reads) and all(_only_passes_on(ctx, each, target.id) for each in reads)


def _only_passes_on(ctx: Context, read: ast.AST, name: str) -> bool:
    call = ctx.facts.parent(read)
    if not (isinstance(call, ast.Call) and call.args[:1] == [read] and is_depend(call, ctx.facts)):
        return False
    statement = ctx.facts.parent(call)
    is_idle = isinstance(statement, ast.Assign) and [getattr(each, "id", None) for each in statement.targets] == [name]
    return is_idle and bool(choose(ctx, "ops.depend", call) if ctx.facts.api(call.func) else inlined(ctx, call))
