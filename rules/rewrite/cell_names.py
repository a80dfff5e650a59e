from __future__ import annotations

import ast
from collections.abc import Collection

import libcst as cst

from .. import syntax
from ..context import Context, rewrite
from ..findings import Code
from ..members import MODULE_ONLY_NAMES, OPTIMIZERS
from ..receivers import built_in_cells, defines, is_cell, may_be_any_cell, own_classes
from ..values import Kind

_TORCH_NAMES = {"construct": "forward", "_cells": "_modules", "_params": "_parameters"}


def _is_optimizer(bases: Collection[str | None]) -> bool:
    return not OPTIMIZERS.isdisjoint(bases)


def _is_reserved(ctx: Context, cls: ast.ClassDef, name: str) -> bool:
    # An optimizer's `parameters` is MindSpore's own attribute, which the runtime keeps.
    is_inherited = name in ("parameters", "_parameters") and _is_optimizer(ctx.facts.outside_bases(cls))
    return name in MODULE_ONLY_NAMES and ctx.facts.is_cell(cls) and not is_inherited


def clashing_cells(ctx: Context, name: str) -> list[ast.ClassDef]:
    """The cells that define a member which torch also has."""
    return [cls for cls in ctx.facts.definers(name) if _is_reserved(ctx, cls, name)]


def _member_name(ctx: Context, name: str, definition: ast.stmt | ast.Name) -> str | None:
    cls = ctx.facts.enclosing_class(definition)
    if cls is None or not ctx.facts.is_cell(cls) or ctx.facts.enclosing_function(definition) is not (
        ctx.facts.enclosing_function(cls)
    ):  # fmt: skip
        return None
    if name == "construct":
        return "forward"
    return _free_name(ctx, cls, name, definition) if _is_reserved(ctx, cls, name) and defines(ctx, cls, name) else None


def _free_name(ctx: Context, cls: ast.ClassDef, name: str, site: ast.stmt | ast.expr) -> str:
    if defines(ctx, cls, f"{name}_"):
        ctx.report(Code.NAME_CLASH, f"torch.nn.Module has its own `{name}`, and `{name}_` is in use; rename one", site)
    return f"{name}_"


@rewrite(cst.FunctionDef)
def cell_method(node: cst.FunctionDef, origin: ast.FunctionDef, ctx: Context) -> cst.FunctionDef:
    """A cell's `construct` becomes `forward`. A method that would hide one of `torch.nn.Module` gains an underscore."""
    if origin.name != "construct" and origin.name not in MODULE_ONLY_NAMES:
        return node
    name = _member_name(ctx, origin.name, origin)
    return node.with_changes(name=cst.Name(name)) if name else node


@rewrite(cst.Name)
def cell_class_variable(node: cst.Name, origin: ast.Name, ctx: Context) -> cst.Name:
    """Names bound in a cell's body follow its methods, as in `construct = _run`."""
    if origin.id != "construct" and origin.id not in MODULE_ONLY_NAMES:
        return node
    name = _member_name(ctx, origin.id, origin)
    return node.with_changes(value=name) if name else node


@rewrite(cst.Attribute)
def cell_member(node: cst.Attribute, origin: ast.Attribute, ctx: Context) -> cst.Attribute:
    """Uses follow the renamed definitions. An untraced receiver is looked at when the line runs."""
    name, receiver = origin.attr, origin.value
    if name == "_params" and built_in_cells(ctx, receiver):
        message = "`_params` has torch's keys here, such as `weight` for `gamma`, and no moving statistics"
        ctx.report(Code.DIFFERENCE, message, origin)
    if name in _TORCH_NAMES:
        return node.with_changes(attr=cst.Name(_TORCH_NAMES[name])) if _means_cells(ctx, origin) else node
    if name == "_parameters" and any(
        map(_is_optimizer, (ctx.facts.outside_bases(cls) for cls in own_classes(ctx, receiver)))
    ):
        return node.with_changes(attr=cst.Name("parameters"))
    if name not in MODULE_ONLY_NAMES or not (clashing := clashing_cells(ctx, name)) or ctx.facts.api(origin):
        return node
    classes = own_classes(ctx, receiver)
    renamed = [cls for cls in classes if any(other in ctx.facts.relatives(cls) for other in clashing)]
    if renamed and len(renamed) == len(classes) and ctx.facts.values(receiver).are(Kind.INSTANCE, Kind.CLASS):
        is_stored = isinstance(origin.ctx, ast.Store)
        return node.with_changes(attr=cst.Name(_free_name(ctx, renamed[0], name, origin) if is_stored else f"{name}_"))
    if renamed or may_be_any_cell(ctx, receiver):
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
