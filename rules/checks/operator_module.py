"""Members and in-place operators that are reached through `operator`, where no rewrite can see them."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.analysis import Analysis
from ..interface.checking import check, finding
from ..interface.findings import Code, Finding
from ..interface.values import Kind
from ..questions.members import TENSOR_METHODS, words
from ..questions.nodes import callee_name
from ..questions.receivers import is_called, may_be_tensor

_IN_PLACE = words("iadd iand ifloordiv imatmul imod imul ior ipow isub itruediv ixor")
# What each would look up with torch's meaning, and without an error.
_LOOKS_UP = {"methodcaller": TENSOR_METHODS, "attrgetter": TENSOR_METHODS | {"data", "name", "size"}}


def _is_from_operator(ctx: Analysis, node: ast.expr, name: str) -> bool:
    return ctx.facts.reaches_mindspore and ctx.facts.values(node).details(Kind.EXTERNAL) == [f"operator.{name}"]


@check(ast.Name, ast.Attribute, named=_IN_PLACE)
def in_place_function(node: ast.Name | ast.Attribute, ctx: Analysis) -> Iterator[Finding]:
    name, call = node.id if isinstance(node, ast.Name) else node.attr, ctx.facts.parent(node)
    operands = call.args[:1] if isinstance(call, ast.Call) and is_called(ctx, node) else []
    if _is_from_operator(ctx, node, name) and all(may_be_tensor(ctx, each) for each in operands):
        yield finding(Code.DIFFERENCE, f"`{name}` updates a tensor in place, where MindSpore makes a new one", node)


@check(ast.Call, named=_LOOKS_UP)
def member_by_name(node: ast.Call, ctx: Analysis) -> Iterator[Finding]:
    name = callee_name(node)
    given = [getattr(each, "value", None) for each in (node.args[:1] if name == "methodcaller" else node.args)]
    members = [part for each in given if isinstance(each, str) for part in each.split(".") if part in _LOOKS_UP[name]]
    if members and _is_from_operator(ctx, node.func, name):
        message = f"on a tensor, `{members[0]}` keeps torch's meaning here; use a lambda, which is converted"
        yield finding(Code.DIFFERENCE, message, node)
