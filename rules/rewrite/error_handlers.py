from __future__ import annotations

import ast

import libcst as cst

from ..interface.context import Context, rewrite
from ..interface.values import Kind
from ..questions import syntax
from ..questions.nodes import walk

_RAISED_OTHERWISE = ("ValueError", "TypeError")
_DEPTH = 3


def _misses_torchs_errors(ctx: Context, handler: ast.ExceptHandler) -> bool:
    kinds = getattr(handler.type, "elts", [handler.type])
    if not all(isinstance(kind, ast.Name | ast.Attribute) for kind in kinds):
        return False
    return any(ctx.facts.is_builtin(kind, name) for kind in kinds for name in _RAISED_OTHERWISE)


def _computes(ctx: Context, code: ast.AST, depth: int = _DEPTH) -> bool:
    """Whether this, or a function that it calls, applies an operator to a tensor."""
    for node in walk(code):
        if isinstance(node, ast.BinOp | ast.Call | ast.Subscript) and ctx.facts.values(node).include(Kind.TENSOR):
            return True
        if isinstance(node, ast.Call):
            given = [*node.args, *([node.func.value] if isinstance(node.func, ast.Attribute) else [])]
            functions = [
                each for each in ctx.facts.values(node.func).details(Kind.FUNCTION) if isinstance(each, ast.AST)
            ]
            if any(ctx.facts.values(each).include(Kind.TENSOR) for each in given):
                return True
            if depth and any(_computes(ctx, each, depth - 1) for each in functions):
                return True
    return False


def _guards_operators(ctx: Context, origin: ast.Try) -> bool:
    is_affected = any(_misses_torchs_errors(ctx, each) for each in origin.handlers)
    return is_affected and any(_computes(ctx, statement) for statement in origin.body)


@rewrite(cst.Try, when=_guards_operators)
def error_handlers(node: cst.Try, origin: ast.Try, ctx: Context) -> cst.Try:
    """`except ValueError` around an operator also catches the `RuntimeError` that torch raises for a wrong shape."""
    handlers = list(node.handlers)
    for index, handler in enumerate(handlers):
        if handler.type and _misses_torchs_errors(ctx, origin.handlers[index]):
            kinds = (
                [each.value for each in handler.type.elements]
                if isinstance(handler.type, cst.Tuple)
                else [handler.type]
            )
            catching = syntax.call(ctx.code("mst.catching"), *kinds)
            handlers[index] = handler.with_changes(type=catching, whitespace_after_except=cst.SimpleWhitespace(" "))
    return node.with_changes(handlers=handlers)
