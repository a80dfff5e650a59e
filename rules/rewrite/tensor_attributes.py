from __future__ import annotations

import ast
from collections.abc import Iterable

import libcst as cst

from .. import syntax
from ..analysis import Analysis
from ..checks.tensor_attributes import (
    is_detached_data,
    is_unsupported_attribute,
    may_be_tensor_attribute,
    reads_tensor_attribute,
)
from ..context import Context, Statements, rewrite
from ..findings import Tier
from ..members import TENSOR_METHODS, UNSUPPORTED_TENSOR_ATTRIBUTES
from ..receivers import holds_settings, is_ambiguous, is_called, is_tensor
from ..values import Kind

_HELPERS = {"size": "mst.size_of", "name": "mst.name_of", "data": "mst.data_of"}


@rewrite(cst.Attribute, named=_HELPERS)
def tensor_attribute(node: cst.Attribute, origin: ast.Attribute, ctx: Context) -> cst.BaseExpression:
    """`size` is an element count and `name` a parameter's MindSpore name. Its `data` was once the parameter itself."""
    name = origin.attr
    if not reads_tensor_attribute(ctx, origin):
        return node
    if name != "name" and is_ambiguous(ctx, origin):
        return node
    values = ctx.facts.values(origin.value)
    if name == "data" and is_detached_data(ctx, origin):
        return node
    if name == "size" and values.are(Kind.TENSOR) and ctx.lower:
        ctx.count("Tensor.size", Tier.TORCH)
        return cst.Call(node.with_changes(attr=cst.Name("numel"), lpar=[], rpar=[]))
    if name == "data" and values.are(Kind.TENSOR) and set(values.details(Kind.TENSOR)) == {"parameter"}:
        return node.value
    ctx.count(f"Tensor.{name}", Tier.RUNTIME)
    return syntax.call(ctx.code(_HELPERS[name]), node.value)


def _holders_of_name(ctx: Analysis) -> Iterable[ast.AST | None]:
    return dict.fromkeys(map(ctx.facts.parent, ctx.facts.named(ast.Attribute, "name".__eq__)))


@rewrite(cst.Assign, at=_holders_of_name)
def parameter_rename(node: cst.Assign, origin: ast.Assign, ctx: Context) -> cst.Assign | Statements:
    """torch reserves `name` on tensors, so a parameter is renamed through the runtime."""
    target, *others = origin.targets
    if others or not (isinstance(target, ast.Attribute) and target.attr == "name"):
        return node
    if not (may_be_tensor_attribute(ctx, target) and isinstance(written := node.targets[0].target, cst.Attribute)):
        return node
    return Statements([cst.Expr(syntax.call(ctx.code("mst.set_name"), written.value, node.value))])


@rewrite(cst.Attribute, named=["shape"])
def printed_shape(node: cst.Attribute, origin: ast.Attribute, ctx: Context) -> cst.BaseExpression:
    """A shape that becomes text stays a plain tuple, `(2, 3)` rather than `torch.Size([2, 3])`."""
    if not (_becomes_text(ctx, origin) and ctx.facts.values(origin.value).may_be(Kind.TENSOR)):
        return node
    if not is_tensor(ctx, origin.value) and (holds_settings(origin.value) or _in_error_message(ctx, origin)):
        return node
    return syntax.call(cst.Name("tuple"), node.with_changes(lpar=[], rpar=[]))


def _becomes_text(ctx: Context, node: ast.expr) -> bool:
    holder = ctx.facts.parent(node)
    if isinstance(holder, ast.Call) and holder.func is not node:
        is_format = isinstance(holder.func, ast.Attribute) and holder.func.attr == "format"
        return is_format or any(ctx.facts.is_builtin(holder.func, name) for name in ("print", "repr", "str"))
    return isinstance(holder, ast.FormattedValue)


def _in_error_message(ctx: Context, node: ast.AST | None) -> bool:
    while node is not None and not isinstance(node, ast.stmt):
        node = ctx.facts.parent(node)
    return isinstance(node, ast.Raise | ast.Assert)


@rewrite(cst.Attribute, named=(*UNSUPPORTED_TENSOR_ATTRIBUTES, *TENSOR_METHODS))
def unsupported_tensor_attribute(node: cst.Attribute, origin: ast.Attribute, ctx: Context) -> cst.BaseExpression:
    """A tensor attribute with no counterpart raises. A method that is passed on keeps MindSpore's meaning."""
    name = origin.attr
    if is_unsupported_attribute(ctx, origin):
        return node.with_changes(value=syntax.call(ctx.code("mst.refusing"), node.value))
    if name in TENSOR_METHODS and isinstance(origin.ctx, ast.Load) and not is_called(ctx, origin):
        is_argument = isinstance(origin.value, ast.Name) and ctx.facts.in_construct(origin)
        if is_tensor(ctx, origin.value) and not is_argument:
            return syntax.call(ctx.code("mst.ops.partial"), ctx.code(f"mst.methods.{name}"), node.value)
    return node
