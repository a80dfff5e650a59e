from __future__ import annotations

import ast

import libcst as cst

from .. import syntax
from ..catalog import catalog
from ..context import Context, rewrite
from ..findings import Code, Tier
from ..lowering import choose, variant_for
from ..members import MINDSPORE_ONLY_METHODS, TENSOR_METHODS, words
from ..receivers import holds_settings, is_ambiguous, is_tensor, may_be_tensor
from ..references import warn_of_dialect
from ..template import instantiate
from ..values import Kind

_IN_PLACE = words("assign_value init_data itemset set_data set_dtype")
_TAKE_STRINGS = words("astype clone flatten move_to norm ravel to type")


@rewrite(cst.Call)
def tensor_method(node: cst.Call, origin: ast.Call, ctx: Context) -> cst.BaseExpression:
    """A tensor's method becomes torch's. Where the receiver or the meaning is in doubt, a runtime helper decides."""
    method = origin.func
    if not isinstance(method, ast.Attribute) or ctx.facts.api(method) is not None:
        return node
    name, receiver = method.attr, method.value
    api = f"Tensor.{name}"
    if not (name in TENSOR_METHODS or catalog().knows(api)):
        return node
    if not may_be_tensor(ctx, receiver) and (name != "asnumpy" or ctx.facts.definers(name)):
        return node
    certain = is_tensor(ctx, receiver)
    if _cannot_be_tensor_call(ctx, name, origin, certain) or (
        name == "copy" and not certain and holds_settings(receiver)
    ):
        return node
    canonical = catalog().canonical(api)
    choice = choose(ctx, api, origin, receiver=receiver)
    if choice and choice.lowering.template is None and canonical == api:
        if certain:
            ctx.count(api, Tier.TORCH)
            warn_of_dialect(ctx, api, origin)
        return node
    if name not in MINDSPORE_ONLY_METHODS and name != "set_data" and is_ambiguous(ctx, method):
        return node
    if ctx.facts.values(receiver).include(Kind.TENSOR) or _is_tensor_like(origin):
        warn_of_dialect(ctx, api, origin)
    is_evident = certain or _takes_mindspore_dtype(ctx, origin)
    if choice and choice.lowering.template and (is_evident or choice.lowering.template.startswith("mst.set_data")):
        ctx.count(api, Tier.RUNTIME if choice.lowering.template.startswith("mst.") else Tier.TORCH)
        return instantiate(ctx, choice, node, origin)
    if canonical in catalog().supported:
        ctx.count(api, Tier.RUNTIME)
    elif certain:
        ctx.report_unsupported(api, method, Code.UNSUPPORTED_MEMBER)
    variant = variant_for(ctx, canonical, origin)
    function = "set_data" if name == "set_data" else variant.target if variant else f"methods.{name}"
    return syntax.call_with_receiver(node, ctx.code(f"mst.{function}"))


def _cannot_be_tensor_call(ctx: Context, name: str, call: ast.Call, certain: bool) -> bool:
    """`line.split(",")` and `seen.add(x)` show by their form that the receiver is no tensor."""
    if name not in _TAKE_STRINGS and call.args and ctx.facts.values(call.args[0]).are(Kind.STRING):
        return True
    if (name == "split" and not call.args and not call.keywords) or any(k.arg == "key" for k in call.keywords):
        return True
    is_discarded = isinstance(ctx.facts.parent(call), ast.Expr)
    has_effect = name in _IN_PLACE or name.endswith("_") or name in MINDSPORE_ONLY_METHODS
    return is_discarded and not has_effect and (not certain or name in ("add", "reverse", "sort"))


def _takes_mindspore_dtype(ctx: Context, call: ast.Call) -> bool:
    return (
        bool(call.args) and ctx.facts.api(call.args[0]) is not None and ctx.facts.values(call.args[0]).are(Kind.DTYPE)
    )


def _is_tensor_like(call: ast.Call) -> bool:
    """An untraced receiver is most often NumPy's, so only forms with positional arguments are worth a warning."""
    return bool(call.args)
