from __future__ import annotations

import ast

import libcst as cst

from ..context import Context, Statements, rewrite

_CLOUD_ONLY = "moxing"


def _assignment(ctx: Context, target: str, module: str, member: str = "") -> cst.Assign:
    value = ctx.code(f'mst.import_if_present("{module}")')
    return cst.Assign([cst.AssignTarget(cst.Name(target))], cst.Attribute(value, cst.Name(member)) if member else value)


@rewrite(cst.Import, cst.ImportFrom)
def cloud_import(
    node: cst.Import | cst.ImportFrom, origin: ast.Import | ast.ImportFrom, ctx: Context
) -> cst.CSTNode | Statements:
    """An unconditional import of `moxing`, which exists only on Huawei's cloud, no longer stops a file elsewhere."""
    if not isinstance(ctx.facts.parent(origin), ast.Module):
        return node
    first = origin.names[0]
    if isinstance(origin, ast.Import):
        if len(origin.names) > 1 or first.name != _CLOUD_ONLY:
            return node
        return Statements([_assignment(ctx, first.asname or first.name, first.name)])
    module = origin.module or ""
    if origin.level or module.partition(".")[0] != _CLOUD_ONLY or first.name == "*":
        return node
    return Statements([_assignment(ctx, each.asname or each.name, module, each.name) for each in origin.names])
