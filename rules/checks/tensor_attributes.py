"""Attributes of tensors that torch lacks, or that have meant different things."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.analysis import Analysis
from ..interface.checking import check, finding, unsupported
from ..interface.findings import Code, Finding
from ..interface.values import Kind
from ..questions.members import TENSOR_ATTRIBUTES, UNSUPPORTED_PARAMETER_MEMBERS, UNSUPPORTED_TENSOR_ATTRIBUTES
from ..questions.receivers import holds_settings, is_ambiguous, is_called, is_tensor, is_told_by_name, may_be_tensor
from ..questions.sharing import keeps_input, operation

UNSUPPORTED_ATTRIBUTES = UNSUPPORTED_TENSOR_ATTRIBUTES | UNSUPPORTED_PARAMETER_MEMBERS
_DETACHED_DATA_SINCE = (2, 5)
_WRITING = ("apply", "scatter", "set_data")
_OF_PARAMETERS = ("name", "requires_grad", "set_data")


def ambiguity(member: ast.Attribute) -> Finding:
    message = f"`.{member.attr}` differs between MindSpore and torch, and this value could come from either"
    return finding(Code.AMBIGUOUS_RECEIVER, message, member, f"Tensor.{member.attr}")


def may_be_tensor_attribute(ctx: Analysis, node: ast.Attribute) -> bool:
    if ctx.facts.api(node) is not None or not may_be_tensor(ctx, node.value):
        return False
    return is_tensor(ctx, node.value) or not holds_settings(node.value)


def reads_tensor_attribute(ctx: Analysis, node: ast.Attribute) -> bool:
    return isinstance(node.ctx, ast.Load) and not is_called(ctx, node) and may_be_tensor_attribute(ctx, node)


def is_detached_data(ctx: Analysis, node: ast.Attribute) -> bool:
    """Whether `data` is torch's, as in 2.10. Code that uses it as a parameter was written for an older version."""
    holder = ctx.facts.parent(node)
    is_appended = getattr(getattr(holder, "func", None), "attr", None) == "append"
    is_kept = isinstance(holder, ast.Assign | ast.DictComp | ast.ListComp) or is_appended
    call = ctx.facts.parent(holder) if isinstance(holder, ast.Attribute) and is_called(ctx, holder) else holder
    computes = keeps_input(ctx, call) and not (operation(ctx, call) or "").startswith(_WRITING)
    is_read = is_kept or computes or isinstance(holder, ast.BinOp | ast.UnaryOp) or ctx.facts.in_construct(node)
    is_new = ctx.dialect.version >= _DETACHED_DATA_SINCE and not ctx.in_graph(node)
    return is_new and is_read and getattr(holder, "attr", None) not in _OF_PARAMETERS


def is_unsupported_attribute(ctx: Analysis, node: ast.Attribute) -> bool:
    if node.attr in UNSUPPORTED_PARAMETER_MEMBERS and isinstance(node.ctx, ast.Load):
        return is_tensor(ctx, node.value) and set(ctx.facts.values(node.value).details(Kind.TENSOR)) == {"parameter"}
    if node.attr not in UNSUPPORTED_TENSOR_ATTRIBUTES or is_called(ctx, node):
        return False
    is_used = not isinstance(node.ctx, ast.Store) or node.attr == "default_input"
    return is_used and (is_tensor(ctx, node.value) or is_told_by_name(ctx, node))


def _stops_gradient(ctx: Analysis, node: ast.Attribute) -> bool:
    is_computed = is_detached_data(ctx, node) and ctx.facts.in_construct(node)
    if not is_computed or getattr(ctx.facts.parent(node), "attr", None) in TENSOR_ATTRIBUTES:
        return False
    return reads_tensor_attribute(ctx, node) and "parameter" in ctx.facts.values(node.value).details(Kind.TENSOR)


@check(ast.Attribute, named=(*UNSUPPORTED_ATTRIBUTES, "size", "data"))
def tensor_attribute(node: ast.Attribute, ctx: Analysis) -> Iterator[Finding]:
    may_be_torch = node.attr in ("size", "data") and ctx.facts.project_uses_torch
    if may_be_torch and reads_tensor_attribute(ctx, node) and is_ambiguous(ctx, node):
        yield ambiguity(node)
    elif node.attr == "data" and _stops_gradient(ctx, node):
        message = f"no gradient flows through `.data`, though it did in older versions; converted for {ctx.dialect}"
        yield finding(Code.DIALECT, message, node, "Tensor.data")
    elif is_unsupported_attribute(ctx, node):
        yield unsupported(f"Tensor.{node.attr}", node, Code.UNSUPPORTED_MEMBER)
