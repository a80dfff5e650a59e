from __future__ import annotations

import ast

import libcst as cst

from ..interface.analysis import Analysis
from ..interface.context import Context, rewrite
from ..interface.values import Kind
from ..questions import syntax
from ..questions.overwrites import stale_reads


def _returned(ctx: Analysis) -> list[ast.expr]:
    values = [each.value for each in ctx.facts.nodes(ast.Return) if each.value and ctx.in_graph(each)]
    return [item for value in values for item in getattr(value, "elts", [value])]


def _is_parameter(ctx: Context, origin: ast.Attribute) -> bool:
    is_entry = getattr(ctx.facts.enclosing_function(origin), "name", "") == "construct"
    is_own = is_entry and ctx.facts.self_class(origin.value) and origin not in stale_reads(ctx)
    return bool(is_own) and "parameter" in ctx.facts.values(origin).details(Kind.TENSOR)


@rewrite(cst.Attribute, at=_returned, when=_is_parameter)
def returned_parameter(node: cst.Attribute, origin: ast.Attribute, ctx: Context) -> cst.BaseExpression:
    """A graph gives the value that a parameter has then, which later calls do not change."""
    return syntax.call(ctx.code("mst.snapshot"), node.with_changes(lpar=[], rpar=[]))
