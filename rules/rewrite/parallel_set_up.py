from __future__ import annotations

import ast

import libcst as cst

from ..interface.analysis import Analysis
from ..interface.context import Context, Statements, rewrite
from ..questions.splitting import SETTER, may_ask_to_split


def _settings(ctx: Analysis) -> list[ast.AST | None]:
    calls = ctx.facts.named(ast.Call, SETTER.__eq__)
    return [ctx.facts.parent(call) for call in calls if ctx.facts.api(call.func)]


def _names_set_up(ctx: Context, origin: ast.Expr) -> bool:
    return ctx.set_up_file is not None and may_ask_to_split(origin)


@rewrite(cst.Expr, at=_settings, when=_names_set_up)
def parallel_set_up(node: cst.Expr, origin: ast.Expr, ctx: Context) -> cst.Expr | Statements:
    """A program that can ask for split weights names the file that splits them."""
    call = ctx.code(f'mst.parallelize_with("{ctx.set_up_file}", relative_to=__file__)')
    return Statements([cst.Expr(call), node])
