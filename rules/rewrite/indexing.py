from __future__ import annotations

import ast

import libcst as cst

from ..interface.context import Context, rewrite
from ..interface.values import Kind, Values
from ..questions import syntax
from ..questions.arrays import meets_tensor
from ..questions.guards import NOT_LITERAL, literal_of
from ..questions.receivers import may_be_tensor
from ..questions.sharing import picks_by_array
from .item_assignment import is_overwritten_input


def _helper(ctx: Context, origin: ast.Subscript) -> str | None:
    parts = origin.slice.elts if isinstance(origin.slice, ast.Tuple) else [origin.slice]
    is_write = isinstance(origin.ctx, ast.Store)
    if _is_written_through(ctx, origin):
        return "through"
    if isinstance(origin.value, ast.Subscript) and _is_written_through(ctx, origin.value):
        return None
    differs = any(_may_step_backwards(ctx, part) for part in parts) or _may_reorder_axes(ctx, parts)
    if not (is_write or differs) and is_overwritten_input(ctx, origin):
        return "clone"
    is_refused = (is_write or differs) and may_be_tensor(ctx, origin.value)
    is_needed = (is_refused and (differs or not _is_plain_write(ctx, origin, parts))) or meets_tensor(ctx, origin)
    return "indexed" if is_needed else None


@rewrite(cst.Subscript, when=_helper)
def tensor_index(node: cst.Subscript, origin: ast.Subscript, ctx: Context) -> cst.BaseExpression:
    """Negative steps, mixed indices, and writes that torch would refuse, go through `mst.indexed`.

    So does an array's subscript that is given a tensor, since NumPy cannot read one from a device.
    """
    if (helper := _helper(ctx, origin)) == "clone":
        return cst.Call(cst.Attribute(node.with_changes(lpar=[], rpar=[]), cst.Name("clone")))
    return node.with_changes(value=syntax.call(ctx.code(f"mst.{helper}"), node.value))


def _is_written_through(ctx: Context, item: ast.Subscript) -> bool:
    """`x[rows][:, 0] = v` changes `x` in MindSpore, and a temporary copy in torch."""
    outer = ctx.facts.parent(item)
    if not (isinstance(outer, ast.Subscript) and outer.value is item and isinstance(outer.ctx, ast.Store)):
        return False
    whole = ctx.facts.values(item.value)
    return whole.may_be(Kind.TENSOR) and picks_by_array(ctx, item, or_untraced=whole.include(Kind.TENSOR))


def _may_reorder_axes(ctx: Context, parts: list[ast.expr]) -> bool:
    """In `x[0, :, index]` the indexed axis comes first in MindSpore, as in NumPy, but stays last in torch."""
    picks = [
        i
        for i, part in enumerate(parts)
        if not isinstance(part, ast.Slice) and getattr(part, "value", 0) not in (None, ...)
    ]
    if len(picks) < 2 or picks[-1] - picks[0] == len(picks) - 1:
        return False
    values = [ctx.facts.values(parts[i]) for i in picks]
    has_array = any(each.may_be(Kind.TENSOR, Kind.NUMPY, Kind.LIST) for each in values)
    return has_array and any(each.may_be(Kind.NUMBER) for each in values)


def _may_step_backwards(ctx: Context, part: ast.expr) -> bool:
    if isinstance(part, ast.Slice):
        step = 1 if part.step is None else literal_of(part.step)
        return step is NOT_LITERAL or (isinstance(step, int) and step < 0)
    # Tracing every index would be slow, and slice objects are rare.
    may_hold_slice = isinstance(part, ast.Name | ast.Attribute | ast.Call) and ctx.facts.mentions("slice")
    return may_hold_slice and "slice" in ctx.facts.values(part).details(Kind.FOREIGN)


def _is_callers_activation(ctx: Context, node: ast.expr) -> bool:
    """The caller's backward pass may need the old values."""
    if not isinstance(node, ast.Name) or not ctx.facts.in_construct(node):
        return False
    bindings = [each for each in ctx.facts.variable(node) if not isinstance(getattr(each, "ctx", None), ast.Load)]
    return bool(bindings) and all(isinstance(each, ast.arg) for each in bindings)


def _is_plain_write(ctx: Context, target: ast.Subscript, parts: list[ast.expr]) -> bool:
    """Whether torch takes the write as it is: no parameter is written to, and the value needs no conversion."""
    facts = ctx.facts
    receiver = facts.values(target.value)
    if any(facts.values(part).are(Kind.STRING) for part in parts):
        return True
    if not receiver.include(Kind.TENSOR):
        return True
    if "parameter" in receiver.details(Kind.TENSOR) or _is_callers_activation(ctx, target.value):
        return False
    statement = facts.parent(target)
    value = facts.values(statement.value) if isinstance(statement, ast.Assign | ast.AugAssign) else Values()
    is_basic = all(isinstance(part, ast.Slice | ast.Constant) or facts.values(part).are(Kind.NUMBER) for part in parts)
    needs_no_conversion = isinstance(statement, ast.AugAssign) or value.are(Kind.NUMBER, Kind.TENSOR)
    return value.are(Kind.NUMBER) or (is_basic and needs_no_conversion)
