from __future__ import annotations

import ast
from typing import NamedTuple

import libcst as cst

from ..checks.writes import item_writes, written_items
from ..interface.context import Context, Statements, rewrite
from ..interface.values import Kind
from ..questions import syntax
from ..questions.bindings import ancestors
from ..questions.receivers import is_tensor, may_be_stock_layer, own_classes
from ..questions.sharing import (
    VIEWS_SINCE,
    bases,
    is_computed,
    is_new,
    is_unshared,
    keeps_input,
    makes_alias,
    reads_data,
)


def needs_copies(ctx: Context, origin: ast.Assign | ast.AugAssign) -> bool:
    return any(
        _overlaps(ctx, item, origin.value)
        or _held_in_container(ctx, item)
        or (isinstance(item.value, ast.Name) and _needs_copy(ctx, item.value, origin))
        for item in written_items(origin)
    )


@rewrite(cst.Assign, at=item_writes, when=needs_copies)
def item_assignment(node: cst.Assign, origin: ast.Assign, ctx: Context) -> cst.BaseSmallStatement | Statements:
    """`y[k] = v` writes to a copy where torch's backward pass needs the old `y`, or MindSpore spares its aliases."""
    return after_copies(ctx, node, origin)


def after_copies(
    ctx: Context, node: cst.BaseSmallStatement, origin: ast.Assign | ast.AugAssign
) -> cst.BaseSmallStatement | Statements:
    overlaps = any(_overlaps(ctx, item, origin.value) for item in written_items(origin))
    if overlaps and isinstance(node, cst.Assign | cst.AugAssign):
        value = node.value
        is_tensor = ctx.facts.values(origin.value).are(Kind.TENSOR)
        method = cst.Call(cst.Attribute(value, cst.Name("clone")))
        node = node.with_changes(value=method if is_tensor else syntax.call(ctx.code("mst.unshared"), value))
    copies: dict[str, cst.BaseSmallStatement] = {}
    for item in written_items(origin):
        variable = item.value
        if _held_in_container(ctx, item):
            entry = ctx.parse(ast.unparse(variable))
            assert isinstance(entry, cst.Subscript)
            copies[ast.unparse(variable)] = cst.Assign(
                [cst.AssignTarget(entry)], syntax.call(ctx.code("mst.unshared"), entry)
            )
        if not isinstance(variable, ast.Name) or not _needs_copy(ctx, variable, origin):
            continue
        name = cst.Name(variable.id)
        is_plain = is_computed(ctx, variable) or not ctx.in_graph(origin)
        copy = ctx.parse(f"{variable.id}.clone()") if is_plain else syntax.call(ctx.code("mst.unshared"), name)
        copies[variable.id] = cst.Assign([cst.AssignTarget(name)], copy)
    return Statements([*copies.values(), node]) if copies else node


def is_overwritten_input(ctx: Context, item: ast.Subscript) -> bool:
    """In `y[:, i] = layer(y[:, i])` the backward pass needs the part of `y` that the statement replaces."""
    if not isinstance(item.value, ast.Name) or not _is_kept_for_backward(ctx, item):
        return False
    written = [getattr(each.value, "id", None) for each in written_items(_statement(ctx, item))]
    if item.value.id not in written or not (ctx.facts.in_construct(item) and is_tensor(ctx, item.value)):
        return False
    return isinstance(item.slice, ast.Tuple) or is_computed(ctx, item.value)


def _is_kept_for_backward(ctx: Context, item: ast.Subscript) -> bool:
    match holder := ctx.facts.parent(item):
        case ast.BinOp(op=ast.Pow()):
            return True
        case ast.BinOp(op=ast.Mult() | ast.Div() | ast.MatMult()):
            other = holder.right if holder.left is item else holder.left
            is_divisor = isinstance(holder.op, ast.Div) and holder.right is item
            return is_divisor or ctx.facts.values(other).may_be(Kind.TENSOR)
        case ast.Attribute():
            return keeps_input(ctx, ctx.facts.parent(holder))
        case ast.Call() if item in holder.args:
            is_layer = may_be_stock_layer(ctx, holder.func) or bool(own_classes(ctx, holder.func))
            return is_layer or keeps_input(ctx, holder)
    return False


def _overlaps(ctx: Context, item: ast.Subscript, value: ast.expr) -> bool:
    """MindSpore reads the value before it writes. torch copies element by element, and smears a shifted view."""
    if not any(isinstance(part, ast.Slice) for part in getattr(item.slice, "elts", [item.slice])):
        return False
    shared = bases(ctx, item.value) & bases(ctx, value)
    return (
        bool(shared)
        and ctx.facts.values(item.value).may_be(Kind.TENSOR)
        and ctx.facts.values(value).may_be(Kind.TENSOR)
    )


def _statement(ctx: Context, node: ast.AST) -> ast.stmt:
    return next(each for each in ancestors(ctx.facts, node) if isinstance(each, ast.stmt))


class _History(NamedTuple):
    """What happened to a local variable between its last binding and a write."""

    source: ast.expr | None  # what it was bound to, if only one binding reaches the write
    reads: list[ast.AST]
    is_untouched: bool  # nothing has read it since it was bound or written to
    was_written: bool


def _history(ctx: Context, variable: ast.Name, write: ast.stmt) -> _History | None:
    facts, function = ctx.facts, ctx.facts.enclosing_function(variable)
    statements = {place: _statement(ctx, place) for place in facts.variable(variable)}
    if function is None or any(function not in (facts.enclosing_function(each), at) for each, at in statements.items()):
        return None
    starts, here = {place: _start(statement) for place, statement in statements.items()}, _start(write)
    bound = [each for each in starts if starts[each] < here and not isinstance(getattr(each, "ctx", None), ast.Load)]
    if not bound:
        return None
    target, around = max(bound, key=starts.__getitem__), list(ancestors(ctx.facts, write))
    binding = statements[target]
    # A loop that does not bind the variable also runs its later statements before this write.
    loops = [each for each in around if isinstance(each, ast.For | ast.While) and _start(each) > _start(binding)]
    end = (loops[-1].end_lineno or 0, loops[-1].end_col_offset or 0) if loops else here
    uses = [each for each in starts if _start(binding) < starts[each] < end]
    reads = [each for each in uses if reads_data(ctx, each) and not written_items(statements[each])]
    writes = [each for each in uses if facts.parent(each) in written_items(statements[each])]
    certain = [starts[each] for each in writes if starts[each] < here and facts.parent(statements[each]) in around]
    is_sole = isinstance(binding, ast.Assign) and binding.targets == [target] and facts.parent(binding) in around
    is_untouched = all(starts[each] < max(certain, default=(0, 0)) for each in reads)
    return _History(getattr(binding, "value", None) if is_sole else None, reads, is_untouched, bool(certain))


def _start(statement: ast.stmt) -> tuple[int, int]:
    return statement.lineno, statement.col_offset


def _held_in_container(ctx: Context, item: ast.Subscript) -> bool:
    """In a graph, `levels[0][k] = v` changes what the list holds, and no other name for that tensor."""
    entry = item.value
    if not (isinstance(entry, ast.Subscript) and isinstance(entry.value, ast.Name) and ctx.in_graph(item)):
        return False
    is_plain = isinstance(entry.slice, ast.Constant | ast.Name)
    return is_plain and ctx.facts.values(entry.value).are(Kind.LIST, Kind.DICT) and is_tensor(ctx, entry)


def _needs_copy(ctx: Context, variable: ast.Name, write: ast.stmt) -> bool:
    values = ctx.facts.values(variable)
    is_plain_tensor = values.are(Kind.TENSOR) and "parameter" not in values.details(Kind.TENSOR)
    history = _history(ctx, variable, write) if is_plain_tensor else None
    if history is None:
        return False
    source = history.source
    if history.is_untouched and (history.was_written or is_new(ctx, source)):
        return False
    if ctx.in_graph(write):
        return True
    if source is None or not is_unshared(ctx, source) or any(makes_alias(ctx, each) for each in history.reads):
        return False
    return ctx.facts.in_construct(write) or ctx.dialect.version < VIEWS_SINCE
