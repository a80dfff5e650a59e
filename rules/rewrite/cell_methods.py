from __future__ import annotations

import ast

import libcst as cst

from ..checks.cells import clashing_cells, reads_cell_member, reads_unsupported_member
from ..interface.context import Context, rewrite
from ..interface.findings import Tier
from ..questions import syntax
from ..questions.catalog import catalog
from ..questions.lowering import Choice, choose
from ..questions.members import MODULE_ONLY_NAMES, UNSUPPORTED_CELL_MEMBERS
from ..questions.receivers import holds_settings, is_cell, is_own_cell, is_super, may_be_stock_layer
from ..questions.template import instantiate

# MindSpore or Python has a function of this name already.
_FUNCTION_NAMES = {
    "compile": "compile_cell",
    "recompute": "recompute_cell",
    "register_saved_tensors_hooks": "register_cell_saved_tensors_hooks",
}


def _lowering(ctx: Context, method: ast.Attribute, call: ast.Call) -> Choice | None:
    choice = choose(ctx, f"Cell.{method.attr}", call, receiver=method.value)
    return choice if choice and _is_plain(ctx, method) else None


def _function(ctx: Context, method: ast.Attribute, call: ast.Call) -> str | None:
    """The runtime's function for a method that is not lowered, unless it stays a method."""
    if ctx.dialect.mode == "graph" and _sets_precision(method.attr, call) and not is_super(ctx, method.value):
        return f"legacy.{method.attr}"
    if method.attr == "compile":  # torch's method has another meaning
        return _FUNCTION_NAMES["compile"]
    # A layer is never a stock one if it may be sharded, or if its constructor's result is asked for a method.
    stays = is_own_cell(ctx, method.value) or method.attr == "shard" or _is_new_layer(ctx, method.value)
    return None if stays else _FUNCTION_NAMES.get(method.attr, method.attr)


def _is_new_layer(ctx: Context, node: ast.expr) -> bool:
    api = ctx.facts.api(node.func) if isinstance(node, ast.Call) else None
    return api is not None and catalog().canonical(api) in catalog().stock_classes


def _differs(ctx: Context, origin: ast.Call) -> bool:
    method = origin.func
    if not isinstance(method, ast.Attribute) or ctx.facts.api(method) is not None:
        return False
    if not (is_own_cell(ctx, method.value) or may_be_stock_layer(ctx, method.value)):
        return False
    if method.attr == "compile" and not reads_cell_member(ctx, method):
        return False
    if _lowering(ctx, method, origin) or _function(ctx, method, origin):
        return True
    ctx.count(f"Cell.{method.attr}", Tier.RUNTIME)
    return False


@rewrite(cst.Call, named=lambda name: f"Cell.{name}" in catalog().supported, when=_differs)
def cell_method_call(node: cst.Call, origin: ast.Call, ctx: Context) -> cst.BaseExpression:
    """Cell methods become torch's. The rest stay on the project's own cells, and are functions for stock layers."""
    method = origin.func
    assert isinstance(method, ast.Attribute)
    choice = _lowering(ctx, method, origin)
    ctx.count(f"Cell.{method.attr}", Tier.TORCH if choice else Tier.RUNTIME)
    if choice:
        return instantiate(ctx, choice, node, origin)
    return syntax.call_with_receiver(node, ctx.code(f"mst.{_function(ctx, method, origin)}"))


def _ignores_names(ctx: Context, method: ast.Attribute) -> bool:
    """As `for _, cell in net.cells_and_names()` does."""
    match ctx.facts.parent(ctx.facts.parent(method) or method):
        case ast.For(target=ast.Tuple([ast.Name() as name, _])) if method.attr == "cells_and_names":
            return all(isinstance(getattr(each, "ctx", None), ast.Store) for each in ctx.facts.variable(name))
    return False


def _sets_precision(name: str, call: ast.Call) -> bool:
    return name == "to_float" or any(keyword.arg in ("fp16", "fp32", "bf16") for keyword in call.keywords)


def _is_phase(ctx: Context, node: ast.Attribute) -> bool:
    cls = ctx.facts.self_class(node.value)
    return isinstance(node.ctx, ast.Load) and (ctx.facts.is_cell(cls) if cls else not holds_settings(node.value))


def _is_plain(ctx: Context, method: ast.Attribute) -> bool:
    """Whether no override and no renamed member stands between this method and torch's."""
    if ctx.facts.definers(method.attr):
        return False
    if method.attr == "set_train":  # which also sets `phase`
        return not ctx.memo("reads phase", lambda: any(_is_phase(ctx, each) for each in ctx.facts.attributes("phase")))
    if _ignores_names(ctx, method):
        return True
    has_renamed = ctx.memo("has renamed", lambda: any(clashing_cells(ctx, name) for name in MODULE_ONLY_NAMES))
    return not has_renamed and (method.attr != "cells" or is_cell(ctx, method.value))


@rewrite(cst.Attribute, named=UNSUPPORTED_CELL_MEMBERS, when=reads_unsupported_member)
def unsupported_cell_member(node: cst.Attribute, origin: ast.Attribute, ctx: Context) -> cst.BaseExpression:
    """A member of `Cell` that the runtime lacks raises when it is used."""
    return node.with_changes(value=syntax.call(ctx.code("mst.refusing"), node.value))


@rewrite(cst.Attribute, named=["cell_type"], when=reads_cell_member)
def unset_cell_member(node: cst.Attribute, origin: ast.Attribute, ctx: Context) -> cst.BaseExpression:
    """Every cell has a `cell_type`, and a module only once it is set."""
    return syntax.call(cst.Name("getattr"), node.value, cst.SimpleString(f'"{origin.attr}"'), cst.Name("None"))


def _is_inherited_cast(ctx: Context, node: ast.Attribute) -> bool:
    facts = ctx.facts
    cls = facts.self_class(node.value)
    if cls is None or getattr(facts.parent(node), "func", None) is not node or facts.is_reflected(node.attr):
        return False
    is_defined = not set(facts.definers(node.attr)).isdisjoint(facts.relatives(cls))
    if is_defined or set(facts.outside_bases(cls)) != {"nn.Cell"}:
        return False
    return all(isinstance(each.ctx, ast.Load) or facts.self_class(each.value) for each in facts.attributes(node.attr))


@rewrite(cst.Attribute, named=["cast"], when=_is_inherited_cast)
def inherited_cast(node: cst.Attribute, origin: ast.Attribute, ctx: Context) -> cst.BaseExpression:
    """Older versions give every cell a `Cast` primitive, which programs call without making their own."""
    return ctx.code("mst.ops.cast")
