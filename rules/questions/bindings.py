"""Where a name got its value."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.facts import Facts


def sources(facts: Facts, node: ast.expr) -> list[ast.expr]:
    """What a variable, or an attribute of `self`, was assigned. For a local variable, the last assignment above."""
    if isinstance(node, ast.Name):
        places = [each for each in facts.variable(node) if isinstance(getattr(each, "ctx", None), ast.Store)]
        if all(facts.enclosing_function(each) is facts.enclosing_function(node) for each in places):
            places = [each for each in places if _end(facts.parent(each)) <= (node.lineno, node.col_offset)][-1:]
    elif isinstance(node, ast.Attribute) and (cls := facts.self_class(node.value)):
        places = [each for other in facts.relatives(cls) for each in facts.own_attributes(other, node.attr)]
    else:
        return []
    holders = [(place, facts.parent(place)) for place in places]
    return [holder.value for place, holder in holders if isinstance(holder, ast.Assign) and place in holder.targets]


def ancestors(facts: Facts, node: ast.AST | None) -> Iterator[ast.AST]:
    """The node, and all that it stands in."""
    while node is not None:
        yield node
        node = facts.parent(node)


def _end(node: ast.AST | None) -> tuple[int, int]:
    return getattr(node, "end_lineno", 0), getattr(node, "end_col_offset", 0)
