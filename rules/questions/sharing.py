"""Which tensors may share memory, as far as one function shows."""

from __future__ import annotations

import ast
import re

from ..interface.analysis import Analysis
from ..interface.values import Kind
from .members import TENSOR_METHODS

VIEWS_SINCE = (2, 5)
_NEW = re.compile(r"(new_?)?(zeros|ones|full|fill|empty|eye|arange|tensor|clone|copy|concat|cat|stack)(_?like|v2)?")
_FORGETS_INPUT = re.compile(r"add|sub|neg|exp|sigmoid|tanh|sqrt|softmax|relu|(reduce_?)?(sum|mean)|arg.*|floor|shape")
_MAY_SHARE = re.compile(
    r".*(view|reshape|transpose|permute|swap|move|squeeze|expand|broadcast|flatten|ravel|split|chunk|unstack|unbind|slice|"
    r"narrow|select|diagonal|cast|type|contiguous|stop_?gradient|depend|identity|dropout|assign|cell).*|"
    r"t|to|float|half|double|int|long|bool|value|.*_"
)


def operation(ctx: Analysis, node: ast.AST | None) -> str | None:
    """The name, in lower case, of the MindSpore function, primitive, layer or tensor method that `node` calls."""
    if not isinstance(node, ast.Call):
        return None
    callee = ctx.facts.values(node.func)
    api = ctx.facts.api(node.func) or (
        str(callee.details(Kind.OBJECT)[0]) if len(callee) == 1 and callee.are(Kind.OBJECT) else None
    )
    if api is None and isinstance(node.func, ast.Attribute) and node.func.attr in TENSOR_METHODS:
        api = node.func.attr if ctx.facts.values(node.func.value).are(Kind.TENSOR) else None
    return None if api is None else "clone" if api == "ops.Identity" else api.rpartition(".")[2].lower()


def is_computed(ctx: Analysis, node: ast.expr) -> bool:
    """Whether a variable only holds what operations give. What `construct` is handed may be a list or a parameter."""
    places = ctx.facts.variable(node) if isinstance(node, ast.Name) else []
    holders = [ctx.facts.parent(each) for each in places if not isinstance(getattr(each, "ctx", None), ast.Load)]
    sources = [getattr(each, "value", None) for each in holders]
    return bool(sources) and all(isinstance(each, ast.BinOp) or operation(ctx, each) for each in sources)


def bases(ctx: Analysis, node: ast.AST | None, depth: int = 3) -> set[str]:
    """The variables and attributes whose memory this value may share."""
    match node:
        case ast.Subscript() | ast.Attribute(attr="T"):
            return bases(ctx, node.value, depth)
        case ast.Attribute():
            return {ast.unparse(node)}
        case ast.Name():
            places = [each for each in ctx.facts.variable(node) if isinstance(getattr(each, "ctx", None), ast.Store)]
            sources = [getattr(ctx.facts.parent(each), "value", None) for each in places if depth]
            return {node.id}.union(*(bases(ctx, each, depth - 1) for each in sources))
        case ast.Call() if _MAY_SHARE.fullmatch(operation(ctx, node) or ""):
            is_method = isinstance(node.func, ast.Attribute) and ctx.facts.values(node.func.value).are(Kind.TENSOR)
            return bases(ctx, getattr(node.func, "value", None) if is_method else next(iter(node.args), None), depth)
    return set()


def is_unshared(ctx: Analysis, node: ast.expr) -> bool:
    """Whether a write to this value can reach no other tensor in MindSpore's PyNative mode."""
    has_views = ctx.dialect.version >= VIEWS_SINCE
    if isinstance(node, ast.Subscript):
        return ctx.facts.values(node.value).are(Kind.TENSOR) and (
            is_unshared(ctx, node.value) or (not has_views and isinstance(node.slice, ast.Slice | ast.Tuple))
        )
    name = operation(ctx, node)
    if name is None or not isinstance(node, ast.Call):
        return isinstance(node, ast.BinOp)
    if not _MAY_SHARE.fullmatch(name) or (not has_views and "cell" not in name):
        return True
    inputs = [getattr(node.func, "value", None), *node.args[:1]]
    return any(isinstance(each, ast.expr) and is_unshared(ctx, each) for each in inputs)


def makes_alias(ctx: Analysis, place: ast.AST) -> bool:
    """Whether this read may leave another name for the tensor, or for a part of it."""
    holder = ctx.facts.parent(place)
    if isinstance(holder, ast.BinOp | ast.Compare | ast.UnaryOp):
        return False
    if isinstance(holder, ast.Subscript):
        return holder.value is place and ctx.dialect.version >= VIEWS_SINCE and makes_alias(ctx, holder)
    call = (
        ctx.facts.parent(holder) if isinstance(holder, ast.Attribute | ast.Tuple | ast.List | ast.keyword) else holder
    )
    name = operation(ctx, call)
    if name is None or call is None:
        return True
    return bool(_MAY_SHARE.fullmatch(name)) and ctx.dialect.version >= VIEWS_SINCE and makes_alias(ctx, call)


def is_new(ctx: Analysis, node: ast.AST | None) -> bool:
    """Whether this makes a tensor that the backward pass does not keep."""
    return isinstance(node, ast.BinOp) or bool(_NEW.fullmatch(operation(ctx, node) or ""))


def keeps_input(ctx: Analysis, node: ast.AST | None) -> bool:
    """Whether this calls an operation whose backward pass may read its input."""
    name = operation(ctx, node)
    return name is not None and not any(each.fullmatch(name) for each in (_NEW, _MAY_SHARE, _FORGETS_INPUT))


def picks_by_array(ctx: Analysis, item: ast.Subscript, *, or_untraced: bool = False) -> bool:
    """Whether an index is a tensor or a list, so that torch gives a copy."""
    parts = item.slice.elts if isinstance(item.slice, ast.Tuple) else [item.slice]
    found = [ctx.facts.values(each) for each in parts]
    return any(each.include(Kind.TENSOR, Kind.LIST) or (or_untraced and each.may_be()) for each in found)


def reads_data(ctx: Analysis, place: ast.AST) -> bool:
    return getattr(ctx.facts.parent(place), "attr", None) not in ("dtype", "ndim", "shape", "size")
