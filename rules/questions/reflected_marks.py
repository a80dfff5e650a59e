"""Whether a project marks primitives that it finds by reflection, so that any of them may be meant."""

from __future__ import annotations

import ast

from ..interface.analysis import Analysis
from .nodes import walk
from .receivers import is_called

_MARKS = ("recompute", "shard")
_LISTINGS = {"__dict__", "_primitives", "attrgetter", "getmembers"}


def marks_by_reflection(ctx: Analysis) -> bool:
    def decide() -> bool:
        marks = [each for name in _MARKS for each in ctx.facts.attributes(name) if is_called(ctx, each)]
        return any(_is_looked_up(ctx, mark.value) for mark in marks)

    return ctx.memo("marks by reflection", decide)


def _is_looked_up(ctx: Analysis, node: ast.expr, depth: int = 3) -> bool:
    """Whether `node` is an attribute whose name the source does not spell."""
    match node:
        case ast.Call(args=[_, name, *_]) if ctx.facts.is_builtin(node.func, "getattr"):
            return not isinstance(name, ast.Constant)
        case ast.Name():
            return depth > 0 and any(_is_looked_up(ctx, each, depth - 1) for each in _sources(ctx, node))
        case ast.ListComp() | ast.GeneratorExp():
            return _is_looked_up(ctx, node.elt, depth)
        case ast.Call() | ast.Subscript() | ast.Attribute(attr="__dict__" | "_primitives"):
            return any(_lists_members(ctx, part) for part in walk(node))
    return False


def _lists_members(ctx: Analysis, node: ast.AST) -> bool:
    return getattr(node, "attr", getattr(node, "id", None)) in _LISTINGS or ctx.facts.is_builtin(node, "vars")


def _sources(ctx: Analysis, name: ast.Name) -> list[ast.expr]:
    """What the variable is assigned, or runs through."""
    found = []
    for place in ctx.facts.variable(name):
        holder = ctx.facts.parent(place) if isinstance(getattr(place, "ctx", None), ast.Store) else None
        holder = ctx.facts.parent(holder) if isinstance(holder, ast.Tuple) else holder
        if isinstance(holder, ast.Assign | ast.NamedExpr):
            found.append(holder.value)
        elif isinstance(holder, ast.For | ast.comprehension):
            found.append(holder.iter)
    return found
