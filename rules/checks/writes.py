"""Assignments, and their effect on other names for the same tensor."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.analysis import Analysis
from ..interface.checking import check, finding
from ..interface.findings import Code, Finding
from ..interface.values import Kind
from ..questions.bindings import ancestors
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
    is_foreign_table = holder.include(Kind.FOREIGN) and not is_region and is_tensor(ctx, value)
    if is_foreign_table or holder.include(Kind.DICT) or (holder.include(Kind.LIST) and not is_region):
        return False
    is_count = isinstance(value, ast.Constant) and isinstance(value.value, int) and not holder.include(Kind.TENSOR)
    # In `construct`, a list of tensors passes for a tensor.
    is_assumed = holder.include(Kind.TENSOR) and ctx.facts.in_construct(item) and not is_computed(ctx, item.value)
    return is_count or is_region or not (holder.may_be() or is_assumed)


def can_repeat(target: ast.expr) -> bool:
    calls = [part.func for part in walk(target) if isinstance(part, ast.Call)]
    is_pure = bool(calls) and all(getattr(each, "id", getattr(each, "attr", None)) in _PURE for each in calls)
    return is_pure or not has_effects(target)


def _is_read_after(ctx: Analysis, name: ast.Name, place: ast.AST) -> bool:
    """Whether the variable may be read after that place, before it gets another value."""
    around = list(ancestors(ctx.facts, place))
    statement = next(each for each in around if isinstance(each, ast.stmt))
    uses = [each for each in ctx.facts.variable(name) if isinstance(each, ast.Name) and each is not place]
    later = sorted(
        (x for x in uses if x.lineno >= statement.lineno), key=lambda x: (x.lineno, type(x.ctx) is ast.Store)
    )
    if later:
        return isinstance(later[0].ctx, ast.Load)
    loop = next((each for each in around if isinstance(each, ast.For | ast.While)), None)
    return loop is not None and not any(isinstance(x.ctx, ast.Store) and x.lineno >= loop.lineno for x in uses)


def updates_other_names(ctx: Analysis, statement: ast.AugAssign) -> bool:
    """In MindSpore 2.10's graph mode `x += y` writes in place. Whether another name for the tensor may show that."""
    facts, target = ctx.facts, statement.target
    if not (isinstance(target, ast.Name) and ctx.dialect.version >= VIEWS_SINCE and ctx.in_graph(statement)):
        return False
    if not is_tensor(ctx, target) or facts.values(statement.value).are(*NEVER_WITH_TENSORS):
        return False
    own, function = facts.variable(target), facts.enclosing_function(statement)
    origins = facts.origins(target)
    names = [each for each in origins if isinstance(each, ast.Name) and each not in own]
    for place in own:  # the names that were given its value
        holder = facts.parent(place)
        if isinstance(holder, ast.Assign) and holder.value is place and holder.lineno < statement.lineno:
            is_same = isinstance(place, ast.Name) and not set(facts.origins(place)[1:]).isdisjoint(origins)
            is_given = any(isinstance(each, ast.arg) for each in own) and all(
                not isinstance(getattr(each, "ctx", None), ast.Store) or getattr(each, "lineno", 0) >= statement.lineno
                for each in own
            )
            names += [each for each in holder.targets if isinstance(each, ast.Name) and (is_same or is_given)]
    return any(_is_read_after(ctx, x, target if facts.enclosing_function(x) is function else x) for x in names)


@check(ast.AugAssign)
def augmented_assignment(node: ast.AugAssign, ctx: Analysis) -> Iterator[Finding]:
    if updates_other_names(ctx, node):
        message = "this also changes the other names for the tensor, as in MindSpore 2.10's graph mode but not in 2.0's"
        yield finding(Code.DIALECT, message, node)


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
