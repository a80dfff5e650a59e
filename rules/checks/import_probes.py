"""Imports by which a program asks what MindSpore has. One that fails there must fail after conversion too."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from ..interface.analysis import Analysis
from ..interface.checking import check, finding
from ..interface.findings import Code, Finding
from ..questions.nodes import callee_name
from ._recorded import RECORDED_VERSION, is_missing_member, is_missing_module

Import = ast.Import | ast.ImportFrom
Guard = ast.Try | ast.With
_CATCH_ANY = {"BaseException", "Exception", "ImportError"}


class Failure(NamedTuple):
    statement: Import
    alias: ast.alias  # the first that is not found
    error: str
    message: str


def _failures(statement: Import) -> Iterator[Failure]:
    for alias in statement.names:
        module = (
            "." * statement.level + (statement.module or "") if isinstance(statement, ast.ImportFrom) else alias.name
        )
        if module.partition(".")[0] != "mindspore":
            continue
        if is_missing_module(module):
            yield Failure(statement, alias, "ModuleNotFoundError", f"MindSpore 2.10 has no {module}")
        elif isinstance(statement, ast.ImportFrom) and is_missing_member(module, alias.name):
            yield Failure(statement, alias, "ImportError", f"MindSpore 2.10 has no {module}.{alias.name}")


def _imports(body: list[ast.stmt]) -> Iterator[Import]:
    """Those that run as part of a block, and not under a `try` of their own."""
    for statement in body:
        if isinstance(statement, Import):
            yield statement
        elif isinstance(statement, ast.If):
            yield from _imports([*statement.body, *statement.orelse])


def _goes_on_after(guard: Guard, error: str) -> bool:
    """A handler that only raises shows that the source is meant for a MindSpore that has the name."""

    def catches(*types: ast.expr) -> bool:
        listed = [each for kind in types for each in getattr(kind, "elts", [kind])]
        return any(getattr(each, "id", None) in (*_CATCH_ANY, error) for each in listed)

    if isinstance(guard, ast.With):
        calls = (item.context_expr for item in guard.items)
        return any(isinstance(x, ast.Call) and callee_name(x) == "suppress" and catches(*x.args) for x in calls)
    handler = next((each for each in guard.handlers if each.type is None or catches(each.type)), None)
    return handler is not None and not isinstance(handler.body[-1], ast.Raise)


def caught_failures(guard: Guard) -> list[Failure]:
    """The statements under the guard that fail in MindSpore 2.10, where the program goes on from that."""
    firsts = (next(_failures(statement), None) for statement in _imports(guard.body))
    return [failure for failure in firsts if failure and _goes_on_after(guard, failure.error)]


def _aliases(body: list[ast.stmt]) -> list[ast.alias]:
    return [alias for statement in _imports(body) for alias in statement.names]


def _bound(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def never_imported(guard: Guard) -> Iterator[ast.alias]:
    """The names that fail. If that is certain, also those that follow, and those that a handler imports anew."""
    anew = {_bound(each) for handler in getattr(guard, "handlers", ()) for each in _aliases(handler.body)}
    for statement, alias, *_ in caught_failures(guard):
        yield from statement.names[statement.names.index(alias) :]
        if statement in guard.body:
            yield from _aliases(guard.body[guard.body.index(statement) + 1 :])
            yield from (each for each in _aliases(guard.body) if _bound(each) in anew)


def failures(ctx: Analysis) -> dict[ast.AST, Failure]:
    def find() -> dict[ast.AST, Failure]:
        guards: list[Guard] = [*ctx.facts.nodes(ast.Try), *ctx.facts.nodes(ast.With)]
        return {failure.statement: failure for guard in guards for failure in caught_failures(guard)}

    return ctx.memo("failing imports", find)


def failure_of(ctx: Analysis, statement: ast.AST) -> Failure | None:
    return failures(ctx).get(statement) if ctx.dialect.version >= RECORDED_VERSION else None


def is_unreached(ctx: Analysis, statement: Import, alias: ast.alias) -> bool:
    failure = failure_of(ctx, statement)
    return failure is not None and alias in statement.names[statement.names.index(failure.alias) :]


@check(ast.Import, ast.ImportFrom, at=failures)
def import_probe(node: Import, ctx: Analysis) -> Iterator[Finding]:
    guard = ctx.facts.parent(node)
    # Where both branches do nothing but import, they are two paths to one API.
    branches = [guard.body, *(each.body for each in guard.handlers), guard.orelse] if isinstance(guard, ast.Try) else []
    statements = [each for branch in branches for each in branch]
    only_imports = bool(statements) and all(isinstance(each, Import) for each in statements)
    if ctx.dialect.version < RECORDED_VERSION and not only_imports:
        message = f"{failures(ctx)[node].message}; converted for {ctx.dialect}, as an import that succeeds"
        yield finding(Code.DIALECT, message, node)
