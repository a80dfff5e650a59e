from __future__ import annotations

import ast

import libcst as cst

from ..checks.cells import reads_cell_member
from ..interface.context import Context, rewrite
from ..interface.values import Kind
from ..questions import syntax
from ..questions.catalog import catalog
from ..questions.members import DERIVED_LAYER_ATTRIBUTES, LAYER_SETTINGS, OPTIMIZERS, RENAMED_LAYER_ATTRIBUTES
from ..questions.receivers import built_in_cells, is_super, may_be_any_cell, may_be_stock_layer

_STATE = ("state_dict", "load_state_dict")
_ONE_AXIS = ("nn.Conv1d", "nn.Conv1dTranspose")
_OF_AN_AXIS = ("dilation", "kernel_size", "padding", "stride")
_OWNERS: dict[str, set[str]] = {}
for _table in (RENAMED_LAYER_ATTRIBUTES, DERIVED_LAYER_ATTRIBUTES):
    for _api, _attributes in _table.items():
        for _attribute in _attributes:
            _OWNERS.setdefault(_attribute, set()).add(_api)


def may_be_lost(ctx: Context, receiver: ast.expr, name: str) -> bool:
    """Whether the receiver may have become a stock layer that lacks this attribute."""
    owners = [api for api in _OWNERS.get(name, ()) if api == "nn.Cell" or catalog().lowerings.get(api)]
    known = built_in_cells(ctx, receiver)
    if any(api in known or (api == "nn.Cell" and known) for api in owners):
        return True
    is_reached = "nn.Cell" in known or (may_be_any_cell(ctx, receiver) and name != "padding")  # too common a word
    return is_reached and any(ctx.facts.mentions(api.removeprefix("nn.")) for api in owners)


def _as_cell(ctx: Context, receiver: cst.BaseExpression) -> cst.Call:
    return syntax.call(ctx.code("mst.as_cell"), receiver)


def _torch_name(ctx: Context, origin: ast.Attribute) -> str | None:
    """If the receiver is certain to be a layer that has another name for the attribute."""
    targets = {RENAMED_LAYER_ATTRIBUTES.get(api, {}).get(origin.attr) for api in built_in_cells(ctx, origin.value)}
    return targets.pop() if ctx.facts.values(origin.value).are(Kind.OBJECT) and len(targets) == 1 else None


def _differs(ctx: Context, origin: ast.Attribute) -> bool:
    if ctx.facts.api(origin) is not None:
        return False
    if _needs_view(ctx, origin):
        return True
    return origin.attr in _OWNERS and bool(_torch_name(ctx, origin) or may_be_lost(ctx, origin.value, origin.attr))


@rewrite(cst.Attribute, named=(*_OWNERS, *LAYER_SETTINGS, *_STATE, "weight", "bias"), when=_differs)
def layer_attribute(node: cst.Attribute, origin: ast.Attribute, ctx: Context) -> cst.Attribute:
    """`norm.gamma` becomes `norm.weight`. A layer of unknown class is read through a view with MindSpore's names."""
    if not _needs_view(ctx, origin) and (name := _torch_name(ctx, origin)):
        return node.with_changes(attr=cst.Name(name))
    return node.with_changes(value=_as_cell(ctx, node.value))


def _needs_view(ctx: Context, origin: ast.Attribute) -> bool:
    """Whether the attribute has the same name in torch, but another meaning."""
    name = origin.attr
    if name in _STATE:
        is_untraced = may_be_any_cell(ctx, origin.value) and not ctx.facts.project_uses_torch
        return (reads_cell_member(ctx, origin) and not is_super(ctx, origin.value)) or (
            is_untraced and isinstance(origin.ctx, ast.Load)
        )
    if name not in LAYER_SETTINGS or not (layers := _layers(ctx, origin)):
        return _assigns_data(ctx, origin)
    is_of_an_axis = name in _OF_AN_AXIS and any(
        ctx.facts.mentions(each[3:]) for each in _ONE_AXIS if each in layers or "nn.Cell" in layers
    )
    return is_of_an_axis or any(
        isinstance(each.ctx, ast.Store) and _layers(ctx, each) for each in ctx.facts.attributes(name)
    )


def _layers(ctx: Context, attribute: ast.Attribute) -> set[str]:
    """The built-in layers that the receiver may be, unless it is `self`, whose class has its own code."""
    return set() if ctx.facts.self_class(attribute.value) else set(built_in_cells(ctx, attribute.value)) - OPTIMIZERS


def _assigns_data(ctx: Context, target: ast.Attribute) -> bool:
    """Assigning a tensor to a layer's parameter updates it in MindSpore, and is an error on a stock layer."""
    statement = ctx.facts.parent(target)
    if not (isinstance(target.ctx, ast.Store) and may_be_stock_layer(ctx, target.value)):
        return False
    if not isinstance(statement, ast.Assign):
        return True
    values = ctx.facts.values(statement.value)
    return values.may_be() or any(detail != "parameter" for detail in values.details(Kind.TENSOR))
