from __future__ import annotations

import ast

import libcst as cst

from .. import syntax
from ..api.control import is_depend
from ..context import Context, Statements, rewrite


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
