"""What a mention of a MindSpore API becomes when no lowering applies."""

from __future__ import annotations

import ast

import libcst as cst

from ..interface.context import Context
from ..interface.findings import Tier
from . import names
from .catalog import catalog
from .lowering import variant_for


def reference(ctx: Context, api: str, site: ast.expr | ast.alias) -> cst.BaseExpression:
    """The expression for `api`. `site` is the call if there is one, since the dialect may depend on its arguments."""
    if not catalog().knows(api):
        in_function = isinstance(site, ast.Call) and _in_function_body(ctx, site)
        return ctx.code(f'mst.unsupported("{names.public_name(api)}"{", at_import=False" if in_function else ""})')
    canonical = catalog().canonical(api)
    variant = variant_for(ctx, canonical, site) if isinstance(site, ast.expr) else None
    usual = catalog().values.get(canonical) or names.runtime_path(canonical)
    source = f"mst.{variant.target}" if variant else usual
    ctx.count(api, Tier.RUNTIME if source.startswith("mst") else Tier.TORCH)
    return ctx.shortened(source.replace("{version}", ctx.dialect.version_text))


def _in_function_body(ctx: Context, node: ast.AST) -> bool:
    """Decorators and default values run with the definition."""
    while (holder := ctx.facts.parent(node)) is not None:
        if isinstance(holder, ast.Lambda) and node is holder.body:
            return True
        if isinstance(holder, ast.FunctionDef | ast.AsyncFunctionDef) and node in holder.body:
            return True
        node = holder
    return False
