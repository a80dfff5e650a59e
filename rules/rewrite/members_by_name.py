from __future__ import annotations

import ast

import libcst as cst

from ..interface.context import Context, rewrite
from ..interface.values import Kind
from ..questions.members import TENSOR_METHODS, words
from ..questions.nodes import callee_name
from ..questions.receivers import is_called, may_be_tensor

_IN_PLACE = words("iadd iand ifloordiv imatmul imod imul ior ipow isub itruediv ixor")
# What each would look up with torch's meaning, and without an error.
_LOOKS_UP = {"methodcaller": TENSOR_METHODS, "attrgetter": TENSOR_METHODS | {"data", "name", "size"}}


def _is_from_operator(ctx: Context, node: ast.expr, name: str) -> bool:
    return ctx.facts.reaches_mindspore and ctx.facts.values(node).details(Kind.EXTERNAL) == [f"operator.{name}"]


def _name(node: ast.Name | ast.Attribute) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr


def _may_update_tensor(ctx: Context, origin: ast.Name | ast.Attribute) -> bool:
    call = ctx.facts.parent(origin)
    operands = call.args[:1] if isinstance(call, ast.Call) and is_called(ctx, origin) else []
    return _is_from_operator(ctx, origin, _name(origin)) and all(may_be_tensor(ctx, each) for each in operands)


@rewrite(cst.Name, cst.Attribute, named=_IN_PLACE, when=_may_update_tensor)
def in_place_function(node: cst.BaseExpression, origin: ast.Name | ast.Attribute, ctx: Context) -> cst.BaseExpression:
    """`operator.iadd` makes a new tensor, as `+=` does."""
    return ctx.code(f"mst.operators.{_name(origin)}")


def _may_name_tensors_member(ctx: Context, origin: ast.Call) -> bool:
    name = callee_name(origin)
    given = origin.args[:1] if name == "methodcaller" else origin.args
    texts = [each.value if isinstance(each, ast.Constant) else None for each in given]
    may_differ = any(text is None or not _LOOKS_UP[name].isdisjoint(str(text).split(".")) for text in texts)
    return may_differ and _is_from_operator(ctx, origin.func, name)


@rewrite(cst.Call, named=_LOOKS_UP, when=_may_name_tensors_member)
def member_by_name(node: cst.Call, origin: ast.Call, ctx: Context) -> cst.Call:
    """`methodcaller` and `attrgetter` find MindSpore's members on a tensor."""
    return node.with_changes(func=ctx.code(f"mst.operators.{callee_name(origin)}"))
