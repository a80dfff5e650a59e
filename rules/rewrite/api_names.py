from __future__ import annotations

import ast

import libcst as cst

from ..checks.apis import mentioned_api, plain_type
from ..interface.context import Context, rewrite
from ..interface.findings import Tier
from ..interface.sites import api_names
from ..questions.references import reference


@rewrite(cst.Name, cst.Attribute, at=api_names, when=lambda ctx, node: mentioned_api(ctx, node) is not None)
def api_name(node: cst.BaseExpression, origin: ast.Name | ast.Attribute, ctx: Context) -> cst.BaseExpression:
    """A MindSpore name that is not being called becomes torch's or the runtime's."""
    api = mentioned_api(ctx, origin)
    assert api is not None
    if plain := plain_type(ctx, api, origin):
        ctx.count(api, Tier.TORCH)
        return ctx.code(plain)
    return reference(ctx, api, origin)
