from __future__ import annotations

import ast

import libcst as cst

from ..checks.import_probes import failure_of
from ..interface.context import Context, Statements, removal, rewrite
from ..questions.references import reference


def _imports_api(ctx: Context, origin: ast.Import | ast.ImportFrom) -> bool:
    return any(map(ctx.facts.imported_api, origin.names))


@rewrite(cst.Import, cst.ImportFrom, when=_imports_api)
def mindspore_import(
    node: cst.Import | cst.ImportFrom, origin: ast.Import | ast.ImportFrom, ctx: Context
) -> cst.CSTNode | Statements:
    """Imports of MindSpore names go, re-exports included. A name that other code needs is assigned instead.

    One that fails in MindSpore, in a program that goes on from that, raises the same error.
    """
    found = [ctx.facts.imported_api(alias) for alias in origin.names]
    failure = failure_of(ctx, origin)
    reached = origin.names.index(failure.alias) if failure else len(found)
    statements: list[cst.BaseSmallStatement] = []
    if not all(found[:reached]) and not isinstance(node.names, cst.ImportStar):
        kept = [alias for alias, imported in zip(node.names, found[:reached], strict=False) if not imported]
        kept[-1] = kept[-1].with_changes(comma=node.names[-1].comma)
        statements.append(node.with_changes(names=kept))
    for alias, imported in zip(origin.names, found[:reached], strict=False):
        if imported and imported.keep_name:
            target = cst.AssignTarget(cst.Name(alias.asname or alias.name.partition(".")[0]))
            statements.append(cst.Assign([target], reference(ctx, imported.api, alias)))
    if failure:
        statements.append(cst.Raise(ctx.parse(f'{failure.error}("{failure.message}")')))
    return Statements(statements)


@removal(cst.Try)
def guarded_import(origin: ast.Try, ctx: Context) -> bool:
    """A `try` that only chooses between MindSpore imports goes as a whole."""

    def vanishes(statement: ast.stmt) -> bool:
        if not isinstance(statement, ast.Import | ast.ImportFrom):
            return False
        return all(imported and not imported.keep_name for imported in map(ctx.facts.imported_api, statement.names))

    def is_inert(statement: ast.stmt) -> bool:
        return vanishes(statement) or isinstance(statement, ast.Pass | ast.Raise)

    fallbacks = [statement for handler in origin.handlers for statement in handler.body]
    return all(map(vanishes, origin.body)) and all(map(is_inert, fallbacks)) and not (origin.orelse or origin.finalbody)
