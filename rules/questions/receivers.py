"""Questions about the object to the left of a dot."""

from __future__ import annotations

import ast
import re

from ..interface.analysis import Analysis
from ..interface.values import Kind
from .members import COMMON_NAMES

# Untraced objects with these names hold settings. Were one a layer after all, the line would fail rather than mislead.
_SETTINGS = re.compile(
    r"(.*_)?(args?|cfgs?|configs?|flags|hparams|hps?|options|opts?|settings)(_.*)?|conf", re.IGNORECASE
)
_REPORTERS = {"critical", "debug", "error", "info", "print", "warn", "warning", "write"}


def holds_settings(node: ast.expr) -> bool:
    while isinstance(node, ast.Attribute | ast.Subscript):
        if isinstance(node, ast.Subscript) and not isinstance(getattr(node.slice, "value", None), str):
            return False  # such as `args[0]`
        if isinstance(node, ast.Attribute) and _SETTINGS.fullmatch(node.attr):
            return True
        node = node.value
    return isinstance(node, ast.Name) and bool(_SETTINGS.fullmatch(node.id))


def is_tensor(ctx: Analysis, node: ast.expr) -> bool:
    return ctx.facts.values(node).are(Kind.TENSOR)


def may_be_tensor(ctx: Analysis, node: ast.expr) -> bool:
    return ctx.facts.values(node).may_be(Kind.TENSOR)


def built_in_cells(ctx: Analysis, node: ast.expr) -> list[str]:
    """The MindSpore layers that `node` is known to be one of. `nn.Cell` stands for any cell."""
    found = map(str, ctx.facts.values(node).details(Kind.OBJECT))
    return [api for api in found if api.startswith(("nn.", "mint.nn."))]


def own_classes(ctx: Analysis, node: ast.expr) -> list[ast.ClassDef]:
    values = ctx.facts.values(node)
    found = [*values.details(Kind.INSTANCE), *values.details(Kind.CLASS)]
    return [cls for cls in found if isinstance(cls, ast.ClassDef)]


def is_own_cell(ctx: Analysis, node: ast.expr) -> bool:
    """Whether `node` is certainly an instance of one of the project's cells, and so a runtime `Module`."""
    certain = ctx.facts.values(node).are(Kind.INSTANCE, Kind.CLASS)
    return certain and all(map(ctx.facts.is_cell, own_classes(ctx, node)))


def is_cell(ctx: Analysis, node: ast.expr) -> bool:
    values = ctx.facts.values(node)
    return (
        values.are(Kind.INSTANCE, Kind.OBJECT)
        and all(map(ctx.facts.is_cell, own_classes(ctx, node)))
        and len(built_in_cells(ctx, node)) == len(values.details(Kind.OBJECT))
    )


def may_be_any_cell(ctx: Analysis, node: ast.expr) -> bool:
    """Whether `node` may be a cell whose class the source does not show."""
    return "nn.Cell" in built_in_cells(ctx, node) or (ctx.facts.values(node).may_be() and not holds_settings(node))


def may_be_stock_layer(ctx: Analysis, node: ast.expr) -> bool:
    return bool(built_in_cells(ctx, node)) or may_be_any_cell(ctx, node)


def defines(ctx: Analysis, cls: ast.ClassDef, name: str) -> bool:
    return any(other in ctx.facts.relatives(cls) for other in ctx.facts.definers(name))


def is_assigned_anywhere(ctx: Analysis, name: str) -> bool:
    return any(isinstance(each.ctx, ast.Store) for each in ctx.facts.attributes(name))


def is_told_by_name(ctx: Analysis, member: ast.Attribute) -> bool:
    """Whether this reads a member of an untraced receiver, under a name that only MindSpore defines."""
    name, receiver = member.attr, member.value
    if name in COMMON_NAMES or not isinstance(member.ctx, ast.Load) or holds_settings(receiver):
        return False
    is_the_projects = ctx.facts.definers(name) or is_assigned_anywhere(ctx, name)
    return not is_the_projects and ctx.facts.api(member) is None and ctx.facts.values(receiver).may_be()


def is_called(ctx: Analysis, node: ast.AST) -> bool:
    parent = ctx.facts.parent(node)
    return isinstance(parent, ast.Call) and parent.func is node


def is_message(ctx: Analysis, node: ast.AST | None) -> bool:
    """Whether an expression only serves an error message, or a line that is printed or logged."""
    while node is not None and not isinstance(node, ast.stmt):
        node = ctx.facts.parent(node)
    callee = getattr(node.value, "func", None) if isinstance(node, ast.Expr) else None
    return isinstance(node, ast.Raise) or getattr(callee, "id", getattr(callee, "attr", "")) in _REPORTERS


def is_super(ctx: Analysis, node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and ctx.facts.is_builtin(node.func, "super")


def is_ambiguous(ctx: Analysis, attribute: ast.Attribute) -> bool:
    """Whether the receiver may be either framework's tensor. A type check could not tell them apart."""
    values = ctx.facts.values(attribute.value)
    return not values.are(Kind.TENSOR) and (values.include(Kind.TORCH) or (ctx.facts.uses_torch and values.may_be()))
