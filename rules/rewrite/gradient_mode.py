from __future__ import annotations

import ast

import libcst as cst

from ..interface.context import Context, rewrite
from ..interface.values import Kind
from ..questions.nodes import is_main_guard, walk
from ..questions.recording import computes_by_itself
from ..questions.steps import names_devices

_GUARD = '__name__ == "__main__"'
_THREADS = ("Thread", "ThreadPool", "ThreadPoolExecutor", "Timer", "run_in_executor", "to_thread")
_COMMENT = "# As in MindSpore, only gradient functions record a graph. Delete this to use `loss.backward()`."
_DEVICES_COMMENT = "# Faster steps. A tensor that is made in one needs its `device=`."


def _calls(ctx: Context, script: ast.Module) -> dict[str, str]:
    """What the script must call first, each with its comment."""
    if not ctx.facts.reaches_mindspore or ctx.facts.uses_torch:
        return {}
    calls = {}
    if ctx.memo(computes_by_itself, lambda: computes_by_itself(script, ctx.facts)):
        has_threads = any(map(ctx.facts.mentions, _THREADS))
        calls["mst.no_grad_in_any_thread()" if has_threads else "torch.set_grad_enabled(False)"] = _COMMENT
    return calls | ({"mst.explicit_devices()": _DEVICES_COMMENT} if names_devices(ctx.facts) else {})


def _switches(ctx: Context, script: ast.Module) -> list[cst.SimpleStatementLine]:
    return [
        cst.SimpleStatementLine([cst.Expr(ctx.code(call))], [cst.EmptyLine(comment=cst.Comment(comment))])
        for call, comment in _calls(ctx, script).items()
    ]


def _guards_script(ctx: Context, origin: ast.If) -> bool:
    script = ctx.facts.parent(origin)
    return isinstance(script, ast.Module) and is_main_guard(origin) and bool(_calls(ctx, script))


@rewrite(cst.If, when=_guards_script)
def main_guard(node: cst.If, origin: ast.If, ctx: Context) -> cst.If:
    """A script that runs cells itself turns gradient mode off, first thing under its `__main__` guard."""
    script = ctx.facts.parent(origin)
    assert isinstance(script, ast.Module)
    switches = _switches(ctx, script)
    if isinstance(node.body, cst.IndentedBlock):
        return node.with_changes(body=node.body.with_changes(body=[*switches, *node.body.body]))
    assert isinstance(node.body, cst.SimpleStatementSuite)
    line = cst.SimpleStatementLine(node.body.body, trailing_whitespace=node.body.trailing_whitespace)
    return node.with_changes(body=cst.IndentedBlock([*switches, line]))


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
    is_unguarded = ctx.facts.is_script and not any(map(is_main_guard, origin.body))
    return is_unguarded and any(_does_work(ctx, each) for each in origin.body) and bool(_calls(ctx, origin))


@rewrite(cst.Module, when=_lacks_guard)
def unguarded_script(node: cst.Module, origin: ast.Module, ctx: Context) -> cst.Module:
    """A script without a guard gets one after its imports."""
    body = list(node.body)
    index = max((i + 1 for i, statement in enumerate(body) if _is_preamble(statement)), default=0)
    body.insert(
        index, cst.If(ctx.parse(_GUARD), cst.IndentedBlock(_switches(ctx, origin)), leading_lines=[cst.EmptyLine()])
    )
    return node.with_changes(body=body)
