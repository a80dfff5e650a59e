"""Where a tensor may be handed to NumPy, which can read it only on the CPU."""

from __future__ import annotations

import ast

from ..interface.analysis import Analysis
from ..interface.values import Items, Kind
from .receivers import may_be_tensor
from .sharing import is_computed

_DEPTH = 3


def holds_tensors(ctx: Analysis, node: ast.expr, depth: int = _DEPTH) -> bool:
    """Whether the source shows a way for this to be a tensor, or a sequence of them."""
    if isinstance(node, ast.List | ast.Tuple):
        return any(holds_tensors(ctx, item, depth) for item in node.elts)
    # What `construct` is handed passes for a tensor, but NumPy is mostly given sizes there.
    if isinstance(node, ast.Starred | ast.Slice | ast.Constant) or (
        ctx.facts.in_construct(node) and not is_computed(ctx, node)
    ):
        return False
    values = ctx.facts.values(node)
    held = [value.detail.any for value in values if value.kind is not Kind.DICT and isinstance(value.detail, Items)]
    if any(each.include(Kind.TENSOR) for each in (values, *held)):
        return True
    return depth > 0 and values.may_be() and any(holds_tensors(ctx, each, depth - 1) for each in _sources(ctx, node))


def _sources(ctx: Analysis, node: ast.expr) -> list[ast.expr]:
    """What an untraced value was made from, as `x` is for `y` after `y = net(x)[0]`."""
    match node:
        case ast.Call():
            return node.args
        case ast.Subscript():
            return [node.value]
        case ast.BinOp():
            return [node.left, node.right]
        case ast.Name():
            bound = [each for each in ctx.facts.variable(node) if isinstance(getattr(each, "ctx", None), ast.Store)]
            return [value for each in bound if (value := _assigned(ctx, each))]
    return []


def _assigned(ctx: Analysis, target: ast.AST) -> ast.expr | None:
    """The right side of the assignment that has this target, alone or among others."""
    holder = ctx.facts.parent(target)
    if isinstance(holder, ast.Tuple | ast.List):
        return _assigned(ctx, holder)
    return holder.value if isinstance(holder, ast.Assign | ast.AugAssign | ast.AnnAssign) else None


def _is_array(ctx: Analysis, node: ast.expr) -> bool:
    return ctx.facts.values(node).include(Kind.NUMPY)


def meets_tensor(ctx: Analysis, item: ast.Subscript) -> bool:
    """Whether this may index an array by a tensor, or store a tensor in one."""
    if isinstance(item.ctx, ast.Del):
        return False
    value = _assigned(ctx, item) if isinstance(item.ctx, ast.Store) else None
    if not _is_array(ctx, item.value):
        is_region = isinstance(item.slice, ast.Slice | ast.Tuple)
        is_untraced = is_region and ctx.facts.values(item.value).may_be(Kind.FOREIGN)
        return value is not None and is_untraced and holds_tensors(ctx, value)
    # What is stored in an array is often what an untraced network gave.
    takes_any = not isinstance(ctx.facts.parent(item), ast.AugAssign)
    stores = value is not None and (holds_tensors(ctx, value) or (takes_any and may_be_tensor(ctx, value)))
    return stores or holds_tensors(ctx, item.slice)


def adds_tensor_to_array(ctx: Analysis, statement: ast.AugAssign) -> bool:
    """`array += tensor` changes the array in place, and so does `array[k] += tensor`."""
    return _is_array(ctx, statement.target) and holds_tensors(ctx, statement.value)
