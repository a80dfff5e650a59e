from __future__ import annotations

import ast
from collections.abc import Iterable

import libcst as cst

from ..checks.tensor_attributes import (
    is_detached_data,
    is_unsupported_attribute,
    may_be_tensor_attribute,
    reads_tensor_attribute,
)
from ..interface.analysis import Analysis
from ..interface.context import Context, Statements, rewrite
from ..interface.findings import Tier
from ..interface.values import Kind
from ..questions import syntax
from ..questions.members import TENSOR_METHODS, UNSUPPORTED_TENSOR_ATTRIBUTES
from ..questions.receivers import holds_settings, is_ambiguous, is_called, is_tensor

_HELPERS = {"size": "mst.size_of", "name": "mst.name_of", "data": "mst.data_of"}


def _differs(ctx: Context, origin: ast.Attribute) -> bool:
    if not reads_tensor_attribute(ctx, origin) or (origin.attr != "name" and is_ambiguous(ctx, origin)):
        return False
    return not (origin.attr == "data" and is_detached_data(ctx, origin))


@rewrite(cst.Attribute, named=_HELPERS, when=_differs)
def tensor_attribute(node: cst.Attribute, origin: ast.Attribute, ctx: Context) -> cst.BaseExpression:
    """`size` is an element count and `name` a parameter's MindSpore name. Its `data` was once the parameter itself."""
    name, values = origin.attr, ctx.facts.values(origin.value)
    if name == "size" and values.are(Kind.TENSOR) and ctx.lower:
        ctx.count("Tensor.size", Tier.TORCH)
        return cst.Call(node.with_changes(attr=cst.Name("numel"), lpar=[], rpar=[]))
    if name == "data" and values.are(Kind.TENSOR) and set(values.details(Kind.TENSOR)) == {"parameter"}:
        return node.value
    ctx.count(f"Tensor.{name}", Tier.RUNTIME)
    return syntax.call(ctx.code(_HELPERS[name]), node.value)


def _holders_of_name(ctx: Analysis) -> Iterable[ast.AST | None]:
    return dict.fromkeys(map(ctx.facts.parent, ctx.facts.named(ast.Attribute, "name".__eq__)))


def _renames(ctx: Context, origin: ast.Assign) -> bool:
    target, *others = origin.targets
    if others or not (isinstance(target, ast.Attribute) and target.attr == "name"):
        return False
    return may_be_tensor_attribute(ctx, target)


@rewrite(cst.Assign, at=_holders_of_name, when=_renames)
def parameter_rename(node: cst.Assign, origin: ast.Assign, ctx: Context) -> cst.Assign | Statements:
    """torch reserves `name` on tensors, so a parameter is renamed through the runtime."""
    if not isinstance(written := node.targets[0].target, cst.Attribute):
        return node
    return Statements([cst.Expr(syntax.call(ctx.code("mst.set_name"), written.value, node.value))])


def _is_printed(ctx: Context, origin: ast.Attribute) -> bool:
    if not (_becomes_text(ctx, origin) and ctx.facts.values(origin.value).may_be(Kind.TENSOR)):
        return False
    return is_tensor(ctx, origin.value) or not (holds_settings(origin.value) or _in_error_message(ctx, origin))


@rewrite(cst.Attribute, named=["shape"], when=_is_printed)
def printed_shape(node: cst.Attribute, origin: ast.Attribute, ctx: Context) -> cst.BaseExpression:
    """A shape that becomes text stays a plain tuple, `(2, 3)` rather than `torch.Size([2, 3])`."""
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


def _is_missing_or_passed_on(ctx: Context, origin: ast.Attribute) -> bool:
    if is_unsupported_attribute(ctx, origin):
        return True
    if origin.attr not in TENSOR_METHODS or not isinstance(origin.ctx, ast.Load) or is_called(ctx, origin):
        return False
    is_argument = isinstance(origin.value, ast.Name) and ctx.facts.in_construct(origin)
    return is_tensor(ctx, origin.value) and not is_argument


@rewrite(cst.Attribute, named=(*UNSUPPORTED_TENSOR_ATTRIBUTES, *TENSOR_METHODS), when=_is_missing_or_passed_on)
def unsupported_tensor_attribute(node: cst.Attribute, origin: ast.Attribute, ctx: Context) -> cst.BaseExpression:
    """A tensor attribute with no counterpart raises. A method that is passed on keeps MindSpore's meaning."""
    if is_unsupported_attribute(ctx, origin):
        return node.with_changes(value=syntax.call(ctx.code("mst.refusing"), node.value))
    return syntax.call(ctx.code("mst.ops.partial"), ctx.code(f"mst.methods.{origin.attr}"), node.value)
