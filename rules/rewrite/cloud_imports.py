from __future__ import annotations

import ast

import libcst as cst

from ..interface.context import Context, Statements, rewrite

_CLOUD_ONLY = "moxing"


def _assignment(ctx: Context, target: str, module: str, member: str = "") -> cst.Assign:
    value = ctx.code(f'mst.import_if_present("{module}")')
    return cst.Assign([cst.AssignTarget(cst.Name(target))], cst.Attribute(value, cst.Name(member)) if member else value)


def _is_cloud_only(ctx: Context, origin: ast.Import | ast.ImportFrom) -> bool:
    if not isinstance(ctx.facts.parent(origin), ast.Module):
        return False
    first = origin.names[0]
    if isinstance(origin, ast.Import):
        return len(origin.names) == 1 and first.name == _CLOUD_ONLY
    return not origin.level and (origin.module or "").partition(".")[0] == _CLOUD_ONLY and first.name != "*"


@rewrite(cst.Import, cst.ImportFrom, when=_is_cloud_only)
def cloud_import(
    node: cst.Import | cst.ImportFrom, origin: ast.Import | ast.ImportFrom, ctx: Context
) -> cst.CSTNode | Statements:
    """An unconditional import of `moxing`, which exists only on Huawei's cloud, no longer stops a file elsewhere."""
    if isinstance(origin, ast.Import):
        return Statements([_assignment(ctx, origin.names[0].asname or _CLOUD_ONLY, _CLOUD_ONLY)])
    module = origin.module or ""
    return Statements([_assignment(ctx, each.asname or each.name, module, each.name) for each in origin.names])
