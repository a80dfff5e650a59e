from __future__ import annotations

import ast

import libcst as cst

from ..checks.cells import cell_of_body, clashing_cells, is_always_renamed, is_optimizer, is_reserved, renamed_classes
from ..interface.context import Context, rewrite
from ..interface.values import Kind
from ..questions import syntax
from ..questions.members import MODULE_ONLY_NAMES
from ..questions.receivers import built_in_cells, defines, is_cell, is_super, may_be_any_cell, own_classes

_TORCH_NAMES = {"construct": "forward", "_cells": "_modules", "_params": "_parameters"}
_RENAMED = ("construct", *MODULE_ONLY_NAMES)


def _is_read_before_bound(ctx: Context, name: ast.Name) -> bool:
    """Then a class body finds the outer meaning, such as the built-in `float`."""
    bound = (x for x in ctx.facts.variable(name) if not isinstance(getattr(x, "ctx", None), ast.Load))
    return isinstance(name.ctx, ast.Load) and not any(getattr(x, "end_lineno", 0) < name.lineno for x in bound)


def _member_name(ctx: Context, definition: ast.FunctionDef | ast.Name) -> str | None:
    name = definition.id if isinstance(definition, ast.Name) else definition.name
    if (cls := cell_of_body(ctx, definition)) is None:
        return None
    if isinstance(definition, ast.Name) and _is_read_before_bound(ctx, definition):
        return None
    if name == "construct":
        return "forward"
    return f"{name}_" if is_reserved(ctx, cls, name) and defines(ctx, cls, name) else None


@rewrite(cst.FunctionDef, named=_RENAMED, when=_member_name)
def cell_method(node: cst.FunctionDef, origin: ast.FunctionDef, ctx: Context) -> cst.FunctionDef:
    """A cell's `construct` becomes `forward`. A method that would hide one of `torch.nn.Module` gains an underscore."""
    return node.with_changes(name=cst.Name(str(_member_name(ctx, origin))))


@rewrite(cst.Name, named=_RENAMED, when=_member_name)
def cell_class_variable(node: cst.Name, origin: ast.Name, ctx: Context) -> cst.Name:
    """Names bound in a cell's body follow its methods, as in `construct = _run`."""
    return node.with_changes(value=_member_name(ctx, origin))


def _new_name(ctx: Context, origin: ast.Attribute) -> str | None:
    name = origin.attr
    if name == "_params" and isinstance(origin.ctx, ast.Load) and _may_be_layer(ctx, origin.value):
        return None
    if name in _TORCH_NAMES:
        return _TORCH_NAMES[name] if _means_cells(ctx, origin) else None
    if name == "_parameters" and any(is_optimizer(ctx.facts.outside_bases(x)) for x in own_classes(ctx, origin.value)):
        return "parameters"
    return f"{name}_" if _may_clash(ctx, origin) and is_always_renamed(ctx, origin) else None


def _may_be_layer(ctx: Context, receiver: ast.expr) -> bool:
    """A built-in layer has torch's names for its parameters."""
    return bool(built_in_cells(ctx, receiver)) and not ctx.facts.self_class(receiver)


def _skips_options(ctx: Context, origin: ast.Attribute) -> bool:
    """In PyNative mode a direct `construct` leaves out `bprop` and `to_float`, which wrap a cell's `forward`."""
    facts = ctx.facts
    if origin.attr != "construct" or not isinstance(origin.ctx, ast.Load) or ctx.in_graph(origin):
        return False
    if is_super(ctx, origin.value) or facts.values(origin.value).are(Kind.CLASS, Kind.API):
        return False
    return bool(facts.definers("bprop")) or facts.mentions("to_float")


def _may_clash(ctx: Context, origin: ast.Attribute) -> bool:
    name = origin.attr
    is_reserved_name = name in MODULE_ONLY_NAMES and name not in _TORCH_NAMES
    return is_reserved_name and bool(clashing_cells(ctx, name)) and not ctx.facts.api(origin)


def _differs(ctx: Context, origin: ast.Attribute) -> bool:
    if origin.attr == "_params" and _may_be_layer(ctx, origin.value):
        return True
    if _new_name(ctx, origin):
        return True
    return _may_clash(ctx, origin) and bool(renamed_classes(ctx, origin) or may_be_any_cell(ctx, origin.value))


@rewrite(cst.Attribute, named=(*_TORCH_NAMES, "_parameters", *MODULE_ONLY_NAMES), when=_differs)
def cell_member(node: cst.Attribute, origin: ast.Attribute, ctx: Context) -> cst.BaseExpression:
    """Uses follow the renamed definitions. An untraced receiver is looked at when the line runs."""
    if _skips_options(ctx, origin):
        return syntax.call(ctx.code("mst.construct_of"), node.value)
    if name := _new_name(ctx, origin):
        return node.with_changes(attr=cst.Name(name))
    return node.with_changes(value=syntax.call(ctx.code("mst.as_cell"), node.value))


def _means_cells(ctx: Context, origin: ast.Attribute) -> bool:
    receiver, facts = origin.value, ctx.facts
    if origin.attr != "construct":
        return not facts.definers(origin.attr) and (is_cell(ctx, receiver) or may_be_any_cell(ctx, receiver))
    if classes := own_classes(ctx, receiver):
        return any(map(facts.is_cell, classes))
    is_known = built_in_cells(ctx, receiver) or (facts.api(receiver) or "").startswith("nn.")
    return bool(is_known) or (facts.values(receiver).may_be() and all(map(facts.is_cell, facts.definers("construct"))))
