from __future__ import annotations

import ast
import re

import libcst as cst

from ..interface.context import Context, rewrite
from ..interface.values import Kind
from ..questions import syntax
from ..questions.bindings import ancestors
from ..questions.dtypes import operands
from ..questions.sharing import VIEWS_SINCE, operation

# MindSpore copies, where torch may give a view or the input itself.
_COPIES = re.compile(r"flatten|dropout(\dd)?|gather(v2)?")
_ONCE_COPIES = re.compile(r"reshape|view|flatten|ravel|transpose|permute|swapaxes|squeeze|unsqueeze|expand_?dims")


def _copies_in_mindspore(ctx: Context, origin: ast.Call) -> bool:
    name = operation(ctx, origin) or ""
    if ctx.dialect.version < VIEWS_SINCE and _ONCE_COPIES.fullmatch(name):
        return True
    is_method = isinstance(origin.func, ast.Attribute) and ctx.facts.values(origin.func.value).are(Kind.TENSOR)
    return bool(_COPIES.fullmatch(name)) and not (is_method and name == "flatten")


def _would_share_writes(ctx: Context, origin: ast.Call) -> bool:
    facts = ctx.facts
    if not _copies_in_mindspore(ctx, origin) or ctx.in_graph(origin):
        return False
    if isinstance(facts.parent(origin), ast.BinOp | ast.Compare):
        return False
    return facts.is_written(origin) or any(_is_written_later(ctx, each) for each in operands(origin, facts)[:1])


def _is_written_later(ctx: Context, source: ast.expr) -> bool:
    """The writes that made a tensor are over when it is read, unless a loop comes back to them."""
    places = ctx.facts.variable(source) if isinstance(source, ast.Name) else []
    written = [each for each in places if isinstance(each, ast.Name) and ctx.facts.is_written(each)]
    return any(each.lineno > source.lineno or _share_loop(ctx, each, source) for each in written)


def _share_loop(ctx: Context, first: ast.AST, second: ast.AST) -> bool:
    around = set(ancestors(ctx.facts, first))
    return any(isinstance(each, ast.For | ast.While) and each in around for each in ancestors(ctx.facts, second))


@rewrite(cst.Call, when=_would_share_writes, around=True)
def unshared_result(node: cst.BaseExpression, origin: ast.Call, ctx: Context) -> cst.BaseExpression:
    """What MindSpore copies and torch only views is cloned, if the project writes to the result or to its source."""
    is_pair = ctx.facts.values(origin.func).details(Kind.OBJECT) == ["ops.Dropout"]
    if is_pair or not ctx.facts.values(origin).are(Kind.TENSOR):
        return syntax.call(ctx.code("mst.unshared"), syntax.bare(node))
    return cst.Call(cst.Attribute(syntax.fit(node, syntax.ATOM), cst.Name("clone")))
