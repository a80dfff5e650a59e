from __future__ import annotations

import ast

import libcst as cst

from .. import syntax
from ..api.control import is_depend
from ..context import Context, Statements, removal, rewrite
from ..lowering import choose
from ..nodes import has_effects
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
    value = origin.value
    is_constant = isinstance(value, ast.Call) and ctx.facts.api(value.func) == "Tensor"
    return is_constant and not any(map(has_effects, ast.iter_child_nodes(value))) and _only_orders(ctx, origin)


@rewrite(cst.Assign)
def ordered_effect(node: cst.Assign, origin: ast.Assign, ctx: Context) -> cst.Assign | Statements:
    """`done = optimizer(grads)` loses its name when only a `depend` read it."""
    is_effect = isinstance(origin.value, ast.Call) and not is_depend(origin.value, ctx.facts)
    return Statements([cst.Expr(node.value)]) if is_effect and _only_orders(ctx, origin) else node


def _only_orders(ctx: Context, assignment: ast.Assign) -> bool:
    """Whether this assigns a local variable whose every read vanishes with a `depend`."""
    facts, (target, *others) = ctx.facts, assignment.targets
    if others or not isinstance(target, ast.Name) or not (facts.mentions("depend") or facts.mentions("Depend")):
        return False
    places = facts.variable(target)
    reads = [each for each in places if isinstance(getattr(each, "ctx", None), ast.Load)]
    is_local = all(
        facts.enclosing_function(each) and not isinstance(facts.parent(each), ast.AugAssign) for each in places
    )
    return is_local and bool(reads) and all(_vanishes(ctx, each, target.id) for each in reads)


def _vanishes(ctx: Context, read: ast.AST, name: str) -> bool:
    call = ctx.facts.parent(read)
    if not (isinstance(call, ast.Call) and read in call.args and is_depend(call, ctx.facts)):
        return False
    statement = ctx.facts.parent(call)
    is_idle = isinstance(statement, ast.Assign) and [getattr(each, "id", None) for each in statement.targets] == [name]
    is_lowered = choose(ctx, "ops.depend", call) if ctx.facts.api(call.func) else inlined(ctx, call)
    return (is_idle or read is not call.args[0]) and bool(is_lowered)
