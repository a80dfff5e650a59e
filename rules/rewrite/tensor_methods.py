from __future__ import annotations

import ast

import libcst as cst

from ..checks.tensor_methods import Treatment, is_method_name, method_call
from ..interface.context import Context, rewrite
from ..interface.findings import Tier
from ..questions import syntax
from ..questions.catalog import catalog
from ..questions.fills import fill
from ..questions.keywords import with_present_keywords
from ..questions.lowering import variant_for
from ..questions.template import instantiate


def _differs(ctx: Context, origin: ast.Call) -> bool:
    found = None if fill(ctx, origin) else method_call(ctx, origin)
    if found and found.treatment is Treatment.UNCHANGED and found.is_certain:
        ctx.count(found.api, Tier.TORCH)
    return found is not None and found.treatment not in (Treatment.AMBIGUOUS, Treatment.UNCHANGED)


@rewrite(cst.Call, named=is_method_name, when=_differs)
def tensor_method(node: cst.Call, origin: ast.Call, ctx: Context) -> cst.BaseExpression:
    """A tensor's method becomes torch's. Where the receiver or the meaning is in doubt, a runtime helper decides."""
    found = method_call(ctx, origin)
    assert found is not None
    if found.treatment is Treatment.LOWERED and found.choice:
        ctx.count(found.api, Tier.RUNTIME if str(found.choice.lowering.template).startswith("mst.") else Tier.TORCH)
        return instantiate(ctx, found.choice, node, origin)
    canonical = catalog().canonical(found.api)
    if canonical in catalog().supported:
        ctx.count(found.api, Tier.RUNTIME)
    variant = variant_for(ctx, canonical, origin)
    function = "set_data" if found.name == "set_data" else variant.target if variant else f"methods.{found.name}"
    node = with_present_keywords(found.api, node) if found.is_certain else node
    return syntax.call_with_receiver(node, ctx.code(f"mst.{function}"))
