from __future__ import annotations

import ast

import libcst as cst

from ..interface.context import Context, rewrite
from ..interface.values import Kind
from ..questions.nodes import is_main_guard, walk

_GUARD = '__name__ == "__main__"'
_THREADS = ("Thread", "ThreadPool", "ThreadPoolExecutor", "Timer", "run_in_executor", "to_thread")
_COMMENT = "# As in MindSpore: only gradient functions record a graph."


def _switch(ctx: Context) -> cst.SimpleStatementLine:
    trailing = cst.TrailingWhitespace(cst.SimpleWhitespace("  "), cst.Comment(_COMMENT))
    has_threads = any(map(ctx.facts.mentions, _THREADS))
    call = ctx.code("mst.no_grad_in_any_thread()" if has_threads else "torch.set_grad_enabled(False)")
    return cst.SimpleStatementLine([cst.Expr(call)], trailing_whitespace=trailing)


def _applies(ctx: Context) -> bool:
    return ctx.facts.reaches_mindspore and not ctx.facts.uses_torch


def _guards_script(ctx: Context, origin: ast.If) -> bool:
    return isinstance(ctx.facts.parent(origin), ast.Module) and is_main_guard(origin) and _applies(ctx)


@rewrite(cst.If, when=_guards_script)
def main_guard(node: cst.If, origin: ast.If, ctx: Context) -> cst.If:
    """A script turns gradient mode off for itself, first thing under its `__main__` guard."""
    if isinstance(node.body, cst.IndentedBlock):
        return node.with_changes(body=node.body.with_changes(body=[_switch(ctx), *node.body.body]))
    assert isinstance(node.body, cst.SimpleStatementSuite)
    line = cst.SimpleStatementLine(node.body.body, trailing_whitespace=node.body.trailing_whitespace)
    return node.with_changes(body=cst.IndentedBlock([_switch(ctx), line]))


def _does_work(ctx: Context, statement: ast.stmt) -> bool:
    """Whether it loops, prints, or runs the project's own functions, methods or cells."""
    if isinstance(statement, ast.For | ast.While | ast.With):
        return True
    if isinstance(statement, ast.Expr) and isinstance(getattr(statement.value, "func", None), ast.Name):
        return True
    if not isinstance(statement, ast.Expr | ast.Assign | ast.If | ast.Try):
        return False
    callees = [each.func for each in walk(statement) if isinstance(each, ast.Call)]
    receivers = [each.value if isinstance(each, ast.Attribute) else each for each in callees]
    return any(ctx.facts.values(each).include(Kind.INSTANCE) for each in receivers) or any(
        ctx.facts.values(each).include(Kind.FUNCTION) for each in callees
    )


def _is_preamble(statement: cst.BaseStatement) -> bool:
    first = statement.body[0] if isinstance(statement, cst.SimpleStatementLine) else None
    is_docstring = isinstance(first, cst.Expr) and isinstance(first.value, cst.BaseString)
    return is_docstring or isinstance(first, cst.Import | cst.ImportFrom)


def _lacks_guard(ctx: Context, origin: ast.Module) -> bool:
    is_script = ctx.facts.is_script and _applies(ctx)
    return is_script and not any(map(is_main_guard, origin.body)) and any(_does_work(ctx, each) for each in origin.body)


@rewrite(cst.Module, when=_lacks_guard)
def unguarded_script(node: cst.Module, origin: ast.Module, ctx: Context) -> cst.Module:
    """A script without a guard gets one after its imports."""
    body = list(node.body)
    index = max((i + 1 for i, statement in enumerate(body) if _is_preamble(statement)), default=0)
    body.insert(index, cst.If(ctx.parse(_GUARD), cst.IndentedBlock([_switch(ctx)]), leading_lines=[cst.EmptyLine()]))
    return node.with_changes(body=body)
