from __future__ import annotations

import ast

import libcst as cst

from ..interface.context import Context, rewrite
from ..interface.sites import if_mentioned
from ..interface.values import Kind
from ..questions import syntax


def _containers(ctx: Context, origin: ast.Call) -> list[int]:
    """The positions of the containers that compiled code hands to a gradient function."""
    values = ctx.facts.values
    if not ctx.in_graph(origin) or "gradient" not in values(origin.func).details(Kind.OBJECT):
        return []
    given = [(index, each) for index, each in enumerate(origin.args) if not isinstance(each, ast.Starred)]
    made = [index for index, each in given if values(each).are(Kind.TUPLE, Kind.LIST, Kind.DICT)]
    takes_sens = ctx.facts.mentions("GradOperation") and len(origin.args) > 1
    return [index for index in made if not (takes_sens and index == len(origin.args) - 1)]


@rewrite(
    cst.Call, at=if_mentioned([ast.Call], "grad", "value_and_grad", "GradOperation"), when=_containers, around=True
)
def graph_container(node: cst.Call, origin: ast.Call, ctx: Context) -> cst.Call:
    """A container has a gradient if compiled code made it, which is marked with `mutable`."""
    wanted, mutable = _containers(ctx, origin), ctx.code("mst.mutable")
    args = [x.with_changes(value=syntax.call(mutable, x.value)) if i in wanted else x for i, x in enumerate(node.args)]
    return node.with_changes(args=args)
