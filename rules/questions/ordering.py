"""Where the order of statements can say what a `depend` says."""

from __future__ import annotations

import ast

from ..interface.facts import Facts
from ..interface.values import Kind


def is_depend(node: ast.AST | None, facts: Facts) -> bool:
    if not isinstance(node, ast.Call):
        return False
    if facts.api(node.func) == "ops.depend":
        return True
    return facts.mentions("Depend") and facts.values(node.func).details(Kind.OBJECT) == ["ops.Depend"]


def is_stable(node: ast.expr, facts: Facts) -> bool:
    """Whether `node` is the same object before and after an effect. An assignment changes a parameter in place."""
    match node:
        case ast.Name() | ast.Constant():
            return True
        case ast.Tuple():
            return all(is_stable(each, facts) for each in node.elts)
        case ast.Attribute():
            values = facts.values(node)
            return values.are(Kind.TENSOR) and values.details(Kind.TENSOR) == ["parameter"]
        case ast.Call(args=[value, _]) if facts.api(node.func) == "ops.depend":
            return is_stable(value, facts)
    return False


def can_be_statements(site: ast.Call, facts: Facts) -> bool:
    """Whether the effect can become a statement of its own without changing the order of anything."""
    if len(site.args) != 2 or any(isinstance(each, ast.Starred) for each in site.args):
        return False
    if isinstance(facts.parent(site), ast.Assign | ast.Return | ast.Expr):
        return True
    return is_stable(site.args[0], facts) and _runs_first(site, facts)


def _runs_first(node: ast.AST, facts: Facts) -> bool:
    parent = facts.parent(node)
    if isinstance(parent, ast.Tuple):
        earlier = parent.elts[: list(map(id, parent.elts)).index(id(node))]
        return all(is_stable(each, facts) for each in earlier) and _runs_first(parent, facts)
    if isinstance(parent, ast.Call) and facts.api(parent.func) == "ops.depend":
        return parent.args[:1] == [node] and can_be_statements(parent, facts)
    return isinstance(parent, ast.Assign | ast.Return | ast.Expr) and parent.value is node
