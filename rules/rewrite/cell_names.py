from __future__ import annotations

import ast

import libcst as cst

from .. import syntax
from ..checks.cells import cell_of_body, clashing_cells, is_always_renamed, is_optimizer, is_reserved, renamed_classes
from ..context import Context, rewrite
from ..members import MODULE_ONLY_NAMES
from ..receivers import built_in_cells, defines, is_cell, may_be_any_cell, own_classes

_TORCH_NAMES = {"construct": "forward", "_cells": "_modules", "_params": "_parameters"}
_RENAMED = ("construct", *MODULE_ONLY_NAMES)


def _member_name(ctx: Context, name: str, definition: ast.stmt | ast.Name) -> str | None:
    if (cls := cell_of_body(ctx, definition)) is None:
        return None
    if name == "construct":
        return "forward"
    return f"{name}_" if is_reserved(ctx, cls, name) and defines(ctx, cls, name) else None


@rewrite(cst.FunctionDef, named=_RENAMED)
def cell_method(node: cst.FunctionDef, origin: ast.FunctionDef, ctx: Context) -> cst.FunctionDef:
    """A cell's `construct` becomes `forward`. A method that would hide one of `torch.nn.Module` gains an underscore."""
    name = _member_name(ctx, origin.name, origin)
    return node.with_changes(name=cst.Name(name)) if name else node


@rewrite(cst.Name, named=_RENAMED)
def cell_class_variable(node: cst.Name, origin: ast.Name, ctx: Context) -> cst.Name:
    """Names bound in a cell's body follow its methods, as in `construct = _run`."""
    name = _member_name(ctx, origin.id, origin)
    return node.with_changes(value=name) if name else node


@rewrite(cst.Attribute, named=(*_TORCH_NAMES, "_parameters", *MODULE_ONLY_NAMES))
def cell_member(node: cst.Attribute, origin: ast.Attribute, ctx: Context) -> cst.Attribute:
    """Uses follow the renamed definitions. An untraced receiver is looked at when the line runs."""
    name, receiver = origin.attr, origin.value
    if name in _TORCH_NAMES:
        return node.with_changes(attr=cst.Name(_TORCH_NAMES[name])) if _means_cells(ctx, origin) else node
    if name == "_parameters" and any(
        map(is_optimizer, (ctx.facts.outside_bases(cls) for cls in own_classes(ctx, receiver)))
    ):
        return node.with_changes(attr=cst.Name("parameters"))
    if name not in MODULE_ONLY_NAMES or not clashing_cells(ctx, name) or ctx.facts.api(origin):
        return node
    if is_always_renamed(ctx, origin):
        return node.with_changes(attr=cst.Name(f"{name}_"))
    if renamed_classes(ctx, origin) or may_be_any_cell(ctx, receiver):
        return node.with_changes(value=syntax.call(ctx.code("mst.as_cell"), node.value))
    return node


def _means_cells(ctx: Context, origin: ast.Attribute) -> bool:
    receiver, facts = origin.value, ctx.facts
    if origin.attr != "construct":
        return not facts.definers(origin.attr) and (is_cell(ctx, receiver) or may_be_any_cell(ctx, receiver))
    if classes := own_classes(ctx, receiver):
        return any(map(facts.is_cell, classes))
    is_known = built_in_cells(ctx, receiver) or (facts.api(receiver) or "").startswith("nn.")
    return bool(is_known) or (facts.values(receiver).may_be() and all(map(facts.is_cell, facts.definers("construct"))))
