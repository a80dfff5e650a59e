"""Where `torch.Size`, or the three axes of a 1-D kernel, would show."""

from __future__ import annotations

import ast
from collections.abc import Iterator

import libcst as cst

from ..interface.context import Context, rewrite
from ..interface.values import Kind
from ..questions import syntax
from ..questions.receivers import built_in_cells, holds_settings, is_tensor

_ONE_AXIS = ("Conv1d", "Conv1dTranspose")


def _uses(ctx: Context, shape: ast.expr, depth: int = 3, converters: tuple[str, ...] = ()) -> Iterator[ast.expr]:
    """The shape, and what is still a `torch.Size`: its slices, sums and variables."""
    yield shape
    holder = ctx.facts.parent(shape)
    is_sliced = isinstance(holder, ast.Subscript) and holder.value is shape and isinstance(holder.slice, ast.Slice)
    is_converted = isinstance(holder, ast.Call) and getattr(holder.func, "id", None) in converters
    if isinstance(holder, ast.expr) and (is_sliced or is_converted or isinstance(getattr(holder, "op", None), ast.Add)):
        yield from _uses(ctx, holder, depth, converters)
    elif depth and isinstance(holder, ast.Assign) and isinstance(target := holder.targets[0], ast.Name):
        for place in ctx.facts.variable(target):
            if isinstance(place, ast.Name) and isinstance(place.ctx, ast.Load):
                yield from _uses(ctx, place, depth - 1, converters)


def _becomes_text(ctx: Context, node: ast.expr) -> bool:
    holder = ctx.facts.parent(node)
    if isinstance(holder, ast.Call) and holder.func is not node:
        is_format = isinstance(holder.func, ast.Attribute) and holder.func.attr == "format"
        return is_format or any(ctx.facts.is_builtin(holder.func, name) for name in ("print", "repr", "str"))
    return isinstance(holder, ast.FormattedValue)


def _needs_tuple(ctx: Context, node: ast.expr) -> bool:
    """`torch.Size` is another type, and holds only integers."""
    holder = ctx.facts.parent(node)
    if isinstance(holder, ast.BinOp):
        items = [item for side in (holder.left, holder.right) for item in getattr(side, "elts", ())]
        return any(isinstance(item, ast.Constant) and not isinstance(item.value, int) for item in items)
    return isinstance(holder, ast.Call) and ctx.facts.is_builtin(holder.func, "type")


def _in_error_message(ctx: Context, node: ast.AST | None) -> bool:
    while node is not None and not isinstance(node, ast.stmt):
        node = ctx.facts.parent(node)
    return isinstance(node, ast.Raise | ast.Assert)


def _shows_its_type(ctx: Context, origin: ast.Attribute) -> bool:
    if not isinstance(origin.ctx, ast.Load) or not ctx.facts.values(origin.value).may_be(Kind.TENSOR):
        return False
    is_sure = is_tensor(ctx, origin.value)
    if holds_settings(origin.value) and not is_sure:
        return False
    return not _counts_kernel_axes(ctx, origin) and any(
        _needs_tuple(ctx, use)
        or (_becomes_text(ctx, use) and ((is_sure and use is origin) or not _in_error_message(ctx, use)))
        for use in _uses(ctx, origin)
    )


@rewrite(cst.Attribute, named=["shape"], when=_shows_its_type)
def plain_shape(node: cst.Attribute, origin: ast.Attribute, ctx: Context) -> cst.BaseExpression:
    """A shape stays a plain tuple where that shows: `(2, 3)` rather than `torch.Size([2, 3])`."""
    return syntax.call(cst.Name("tuple"), node.with_changes(lpar=[], rpar=[]))


def _may_be_1d_kernel(ctx: Context, node: ast.expr) -> bool:
    if not any(map(ctx.facts.mentions, _ONE_AXIS)):
        return False
    if isinstance(node, ast.Attribute):
        layers = [api.removeprefix("nn.") for api in built_in_cells(ctx, node.value)]
        is_any = "Cell" in layers or ctx.facts.values(node.value).may_be()
        return node.attr == "weight" and (is_any or any(name in _ONE_AXIS for name in layers))
    return "parameter" in ctx.facts.values(node).details(Kind.TENSOR)


def _counts_kernel_axes(ctx: Context, origin: ast.Attribute) -> bool:
    if not isinstance(origin.ctx, ast.Load) or not _may_be_1d_kernel(ctx, origin.value):
        return False
    is_same_in_both = getattr(getattr(ctx.facts.parent(origin), "slice", None), "value", None) in (0, 1)
    return not is_same_in_both and not any(
        _must_fit_storage(ctx, use) for use in _uses(ctx, origin, converters=("list", "tuple"))
    )


def _must_fit_storage(ctx: Context, use: ast.expr) -> bool:
    """A shape that makes a tensor or an array, or that is compared with another's, is that which torch stores."""
    holder = ctx.facts.parent(use)
    holder = ctx.facts.parent(holder) if isinstance(holder, ast.Starred | ast.keyword) else holder
    if isinstance(holder, ast.Call):
        is_own = ctx.facts.values(holder.func).are(Kind.FUNCTION)
        return not is_own and ctx.facts.values(holder).include(Kind.TENSOR, Kind.NUMPY)
    sides = [holder.left, *holder.comparators] if isinstance(holder, ast.Compare) else []
    return any(getattr(x, "attr", None) in ("shape", "ndim") and x is not use for x in sides)


@rewrite(cst.Attribute, named=("ndim", "shape"), when=_counts_kernel_axes)
def kernel_shape(node: cst.Attribute, origin: ast.Attribute, ctx: Context) -> cst.BaseExpression:
    """A 1-D convolution's weight has four axes for code that picks by rank, or works out a fan."""
    shape = syntax.call(ctx.code("mst.shape_of"), node.value)
    return syntax.call(cst.Name("len"), shape) if origin.attr == "ndim" else shape


def _counts_by_method(ctx: Context, origin: ast.Call) -> bool:
    return isinstance(origin.func, ast.Attribute) and not origin.args and _may_be_1d_kernel(ctx, origin.func.value)


@rewrite(cst.Call, named=("dim", "ndimension"), when=_counts_by_method, around=True)
def kernel_rank(node: cst.Call, origin: ast.Call, ctx: Context) -> cst.BaseExpression:
    """So it has for `dim()`."""
    weight = node.args[0].value if node.args else cst.ensure_type(node.func, cst.Attribute).value
    return syntax.call(cst.Name("len"), syntax.call(ctx.code("mst.shape_of"), weight))
