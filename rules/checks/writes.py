"""Assignments whose effect on other names for the same tensor is not imitated."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.analysis import Analysis
from ..interface.checking import check, finding
from ..interface.findings import Code, Finding
from ..interface.values import Kind
from ..questions.members import words
from ..questions.nodes import has_effects, walk
from ..questions.receivers import is_tensor
from ..questions.sharing import VIEWS_SINCE, is_computed, picks_by_array

NEVER_WITH_TENSORS = (Kind.LIST, Kind.TUPLE, Kind.STRING, Kind.DICT)
_PURE = words("format int item len lower str strip upper")


def written_items(statement: ast.AST | None) -> list[ast.Subscript]:
    if not isinstance(statement, ast.Assign | ast.AugAssign):
        return []
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    return [each for target in targets for each in getattr(target, "elts", [target]) if isinstance(each, ast.Subscript)]


def item_writes(ctx: Analysis) -> list[ast.AST]:
    """The statements that have `written_items`."""
    holders = [ctx.facts.parent(item) for item in ctx.facts.nodes(ast.Subscript) if isinstance(item.ctx, ast.Store)]
    statements = [ctx.facts.parent(each) if isinstance(each, ast.Tuple | ast.List) else each for each in holders]
    return [each for each in dict.fromkeys(statements) if isinstance(each, ast.Assign | ast.AugAssign)]


def is_in_place_anyway(ctx: Analysis, statement: ast.AugAssign) -> bool:
    """Both frameworks write a part of a tensor in place, but not a tensor that a list or a dict holds."""
    item, value = statement.target, statement.value
    if not isinstance(item, ast.Subscript):
        return False
    holder = ctx.facts.values(item.value)
    is_region = isinstance(item.slice, ast.Slice | ast.Tuple | ast.Compare)
    if holder.include(Kind.DICT) or (holder.include(Kind.LIST) and not is_region):
        return False
    is_count = isinstance(value, ast.Constant) and isinstance(value.value, int) and not holder.include(Kind.TENSOR)
    # In `construct`, a list of tensors passes for a tensor.
    is_assumed = holder.include(Kind.TENSOR) and ctx.facts.in_construct(item) and not is_computed(ctx, item.value)
    return is_count or is_region or not (holder.may_be() or is_assumed)


def can_repeat(target: ast.expr) -> bool:
    calls = [part.func for part in walk(target) if isinstance(part, ast.Call)]
    is_pure = bool(calls) and all(getattr(each, "id", getattr(each, "attr", None)) in _PURE for each in calls)
    return is_pure or not has_effects(target)


def _has_other_names(ctx: Analysis, variable: ast.Name) -> bool:
    return any(
        isinstance(place, ast.arg)
        or (isinstance(holder := ctx.facts.parent(place), ast.Assign) and holder.value is place)
        for place in ctx.facts.variable(variable)
    )


@check(ast.AugAssign)
def augmented_assignment(node: ast.AugAssign, ctx: Analysis) -> Iterator[Finding]:
    target, values = node.target, ctx.facts.values
    if isinstance(target, ast.Name):
        is_shared = ctx.dialect.version >= VIEWS_SINCE and _has_other_names(ctx, target) and ctx.in_graph(node)
        if is_shared and is_tensor(ctx, target) and not values(node.value).are(*NEVER_WITH_TENSORS):
            effect = "in graph mode, MindSpore 2.10 also changes the other names for this tensor"
            yield finding(Code.DIALECT, f"converted as a new tensor; {effect}", node)
        return
    if can_repeat(target) or is_in_place_anyway(ctx, node):
        return
    if values(target).include(Kind.TENSOR) and not values(node.value).are(*NEVER_WITH_TENSORS):
        yield finding(Code.DIFFERENCE, "this updates the tensor in place, where MindSpore makes a new one", node)


def _holds_picked_part(ctx: Analysis, node: ast.expr) -> bool:
    places = ctx.facts.variable(node) if isinstance(node, ast.Name) else []
    bindings = [ctx.facts.parent(each) for each in places if isinstance(getattr(each, "ctx", None), ast.Store)]
    picks = [each.value for each in bindings if isinstance(each, ast.Assign) and isinstance(each.value, ast.Subscript)]
    # After `x = x[keep]`, nothing else names the whole.
    others = [each for each in picks if getattr(each.value, "id", None) != getattr(node, "id", None)]
    return any(is_tensor(ctx, each.value) and picks_by_array(ctx, each) for each in others)


@check(ast.Assign, ast.AugAssign, at=item_writes)
def write_to_picked_part(node: ast.Assign | ast.AugAssign, ctx: Analysis) -> Iterator[Finding]:
    if any(_holds_picked_part(ctx, item.value) for item in written_items(node)) and not ctx.in_graph(node):
        message = "this writes to a copy; MindSpore also changes the tensor that the rows were picked from"
        yield finding(Code.DIFFERENCE, message, node)
