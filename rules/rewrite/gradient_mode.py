from __future__ import annotations

import ast

import libcst as cst

from ..interface.context import Context, rewrite

_GUARD = '__name__ == "__main__"'
_COMMENT = "# As in MindSpore: only gradient functions record a graph."


def _is_main_guard(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and ast.unparse(statement.test).replace("'", '"') == _GUARD


def _switch(ctx: Context) -> cst.SimpleStatementLine:
    trailing = cst.TrailingWhitespace(cst.SimpleWhitespace("  "), cst.Comment(_COMMENT))
    return cst.SimpleStatementLine([cst.Expr(ctx.code("torch.set_grad_enabled(False)"))], trailing_whitespace=trailing)


def _applies(ctx: Context) -> bool:
    return ctx.facts.reaches_mindspore and not ctx.facts.uses_torch


def _guards_script(ctx: Context, origin: ast.If) -> bool:
    return isinstance(ctx.facts.parent(origin), ast.Module) and _is_main_guard(origin) and _applies(ctx)


@rewrite(cst.If, when=_guards_script)
def main_guard(node: cst.If, origin: ast.If, ctx: Context) -> cst.If:
    """A script turns gradient mode off for itself, first thing under its `__main__` guard."""
    if isinstance(node.body, cst.IndentedBlock):
        return node.with_changes(body=node.body.with_changes(body=[_switch(ctx), *node.body.body]))
    assert isinstance(node.body, cst.SimpleStatementSuite)
    line = cst.SimpleStatementLine(node.body.body, trailing_whitespace=node.body.trailing_whitespace)
    return node.with_changes(body=cst.IndentedBlock([_switch(ctx), line]))


def _does_work(statement: ast.stmt) -> bool:
    is_call = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)
    is_output = is_call and getattr(getattr(getattr(statement, "value", None), "func", None), "id", None) is not None
    return is_output or isinstance(statement, ast.For | ast.While | ast.With)


def _is_preamble(statement: cst.BaseStatement) -> bool:
    first = statement.body[0] if isinstance(statement, cst.SimpleStatementLine) else None
    is_docstring = isinstance(first, cst.Expr) and isinstance(first.value, cst.BaseString)
    return is_docstring or isinstance(first, cst.Import | cst.ImportFrom)


def _lacks_guard(ctx: Context, origin: ast.Module) -> bool:
    is_script = ctx.facts.is_script and _applies(ctx)
    return is_script and not any(map(_is_main_guard, origin.body)) and any(map(_does_work, origin.body))


@rewrite(cst.Module, when=_lacks_guard)
def unguarded_script(node: cst.Module, origin: ast.Module, ctx: Context) -> cst.Module:
    """A script without a guard gets one after its imports."""
    body = list(node.body)
    index = max((i + 1 for i, statement in enumerate(body) if _is_preamble(statement)), default=0)
    body.insert(index, cst.If(ctx.parse(_GUARD), cst.IndentedBlock([_switch(ctx)]), leading_lines=[cst.EmptyLine()]))
    return node.with_changes(body=body)
