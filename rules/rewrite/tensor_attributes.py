from __future__ import annotations

import ast
from collections.abc import Iterable

import libcst as cst

from ..checks.tensor_attributes import (
    UNSUPPORTED_ATTRIBUTES,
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
from ..questions.members import PARAMETER_SETTINGS, TENSOR_METHODS
from ..questions.receivers import is_ambiguous, is_called, is_tensor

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


def _is_parameter_setting(ctx: Context, origin: ast.Attribute) -> bool:
    is_seen = isinstance(origin.ctx, ast.Load) or origin.attr == "param_info"
    is_own = bool(ctx.facts.definers(origin.attr)) and not ctx.facts.values(origin.value).include(Kind.TENSOR)
    return is_seen and not is_own and not is_called(ctx, origin) and may_be_tensor_attribute(ctx, origin)


@rewrite(cst.Attribute, named=PARAMETER_SETTINGS, when=_is_parameter_setting)
def parameter_setting(node: cst.Attribute, origin: ast.Attribute, ctx: Context) -> cst.Attribute:
    """The runtime keeps what MindSpore knows about a parameter, such as `param_info` and `sliced`."""
    return node.with_changes(value=syntax.call(ctx.code("mst.reflected"), node.value))


def _is_missing_or_passed_on(ctx: Context, origin: ast.Attribute) -> bool:
    if is_unsupported_attribute(ctx, origin):
        return True
    if origin.attr not in TENSOR_METHODS or not isinstance(origin.ctx, ast.Load) or is_called(ctx, origin):
        return False
    is_argument = isinstance(origin.value, ast.Name) and ctx.facts.in_construct(origin)
    return is_tensor(ctx, origin.value) and not is_argument


@rewrite(cst.Attribute, named=(*UNSUPPORTED_ATTRIBUTES, *TENSOR_METHODS), when=_is_missing_or_passed_on)
def unsupported_tensor_attribute(node: cst.Attribute, origin: ast.Attribute, ctx: Context) -> cst.BaseExpression:
    """A tensor attribute with no counterpart raises. A method that is passed on keeps MindSpore's meaning."""
    if is_unsupported_attribute(ctx, origin):
        return node.with_changes(value=syntax.call(ctx.code("mst.refusing"), node.value))
    return syntax.call(ctx.code("mst.ops.partial"), ctx.code(f"mst.methods.{origin.attr}"), node.value)
