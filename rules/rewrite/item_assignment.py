from __future__ import annotations

import ast
import re
from collections.abc import Iterator

import libcst as cst

from .. import syntax
from ..context import Context, Statements, rewrite
from ..findings import Code
from ..members import TENSOR_METHODS
from ..values import Kind

_VIEWS_SINCE = (2, 5)
_NEW = re.compile(r"(new_?)?(zeros|ones|full|fill|empty|eye|arange|tensor|clone|copy|concat|cat|stack)(_?like|v2)?")
_MAY_SHARE = re.compile(
    r".*(view|reshape|transpose|permute|swap|move|squeeze|expand|broadcast|flatten|ravel|split|chunk|unstack|unbind|slice|"
    r"narrow|select|diagonal|cast|type|contiguous|stop_?gradient|depend|identity|dropout|assign|cell).*|"
    r"t|to|float|half|double|int|long|bool|value|.*_"
)


@rewrite(cst.Assign)
def item_assignment(node: cst.Assign, origin: ast.Assign, ctx: Context) -> cst.BaseSmallStatement | Statements:
    """`y[k] = v` writes to a copy where torch's backward pass needs the old `y`, or MindSpore spares its aliases."""
    return after_copies(ctx, node, origin)


def after_copies(
    ctx: Context, node: cst.BaseSmallStatement, origin: ast.Assign | ast.AugAssign
) -> cst.BaseSmallStatement | Statements:
    if isinstance(node, cst.Assign | cst.AugAssign) and any(
        _overlaps(ctx, item, origin.value) for item in _written_items(origin)
    ):
        value = node.value
        is_tensor = ctx.facts.values(origin.value).are(Kind.TENSOR)
        method = cst.Call(cst.Attribute(value, cst.Name("clone")))
        node = node.with_changes(value=method if is_tensor else syntax.call(ctx.code("mst.unshared"), value))
    copies: dict[str, cst.BaseSmallStatement] = {}
    for item in _written_items(origin):
        variable = item.value
        if isinstance(variable, ast.Subscript) and ctx.in_graph(origin) and _picks_by_tensor(ctx, variable):
            message = (
                "this writes to a copy, as in PyNative mode; in graph mode MindSpore writes through both subscripts"
            )
            ctx.report(Code.DIALECT, message, origin)
        if not isinstance(variable, ast.Name) or not _needs_copy(ctx, variable, origin):
            continue
        name = cst.Name(variable.id)
        is_plain = is_computed(ctx, variable) or not ctx.in_graph(origin)
        copy = ctx.parse(f"{variable.id}.clone()") if is_plain else syntax.call(ctx.code("mst.unshared"), name)
        copies[variable.id] = cst.Assign([cst.AssignTarget(name)], copy)
    return Statements([*copies.values(), node]) if copies else node


def is_computed(ctx: Context, node: ast.expr) -> bool:
    """Whether a variable only holds what operations give. What `construct` is handed may be a list or a parameter."""
    places = ctx.facts.variable(node) if isinstance(node, ast.Name) else []
    holders = [ctx.facts.parent(each) for each in places if not isinstance(getattr(each, "ctx", None), ast.Load)]
    sources = [getattr(each, "value", None) for each in holders]
    return bool(sources) and all(isinstance(each, ast.BinOp) or _operation(ctx, each) for each in sources)


def _written_items(statement: ast.AST | None) -> list[ast.Subscript]:
    if not isinstance(statement, ast.Assign | ast.AugAssign):
        return []
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    return [each for target in targets for each in getattr(target, "elts", [target]) if isinstance(each, ast.Subscript)]


def _overlaps(ctx: Context, item: ast.Subscript, value: ast.expr) -> bool:
    """MindSpore reads the value before it writes. torch copies element by element, and smears a shifted view."""
    if not any(isinstance(part, ast.Slice) for part in getattr(item.slice, "elts", [item.slice])):
        return False
    shared = _bases(ctx, item.value) & _bases(ctx, value)
    return (
        bool(shared)
        and ctx.facts.values(item.value).may_be(Kind.TENSOR)
        and ctx.facts.values(value).may_be(Kind.TENSOR)
    )


def _bases(ctx: Context, node: ast.AST | None, depth: int = 3) -> set[str]:
    """The variables and attributes whose memory this value may share."""
    match node:
        case ast.Subscript() | ast.Attribute(attr="T"):
            return _bases(ctx, node.value, depth)
        case ast.Attribute():
            return {ast.unparse(node)}
        case ast.Name():
            places = [each for each in ctx.facts.variable(node) if isinstance(getattr(each, "ctx", None), ast.Store)]
            sources = [getattr(ctx.facts.parent(each), "value", None) for each in places if depth]
            return {node.id}.union(*(_bases(ctx, each, depth - 1) for each in sources))
        case ast.Call() if _MAY_SHARE.fullmatch(_operation(ctx, node) or ""):
            is_method = isinstance(node.func, ast.Attribute) and ctx.facts.values(node.func.value).are(Kind.TENSOR)
            return _bases(ctx, getattr(node.func, "value", None) if is_method else next(iter(node.args), None), depth)
    return set()


def _picks_by_tensor(ctx: Context, item: ast.Subscript) -> bool:
    parts = getattr(item.slice, "elts", [item.slice])
    return any(ctx.facts.values(each).are(Kind.TENSOR) for each in parts) and ctx.facts.values(item.value).are(
        Kind.TENSOR
    )


def _ancestors(ctx: Context, node: ast.AST | None) -> Iterator[ast.AST]:
    while node is not None:
        yield node
        node = ctx.facts.parent(node)


def _statement(ctx: Context, node: ast.AST) -> ast.stmt:
    return next(each for each in _ancestors(ctx, node) if isinstance(each, ast.stmt))


def _needs_copy(ctx: Context, variable: ast.Name, write: ast.stmt) -> bool:
    facts = ctx.facts
    values, function = facts.values(variable), facts.enclosing_function(variable)
    if not (values.are(Kind.TENSOR) and function) or "parameter" in values.details(Kind.TENSOR):
        return False
    places = sorted(facts.variable(variable), key=lambda place: getattr(place, "lineno", 0))
    if not all(isinstance(each, ast.arg) or facts.enclosing_function(each) is function for each in places):
        return False
    earlier = [place for place in places if _statement(ctx, place).lineno < write.lineno]
    bound = [place for place in earlier if not isinstance(getattr(place, "ctx", None), ast.Load)]
    if not bound or (isinstance(bound[-1], ast.arg) and _statement(ctx, bound[-1]) is not function):
        return False
    binding, around = _statement(ctx, bound[-1]), list(_ancestors(ctx, write))
    # A loop that does not bind the variable also runs its later lines before this write.
    loops = [each for each in around if isinstance(each, ast.For | ast.While) and each.lineno > binding.lineno]
    end = loops[-1].end_lineno or 0 if loops else write.lineno - 1
    uses = [each for each in places if binding.lineno < _statement(ctx, each).lineno <= end]
    writes = [each for each in uses if facts.parent(each) in _written_items(_statement(ctx, each))]
    reads = [each for each in uses if _reads_data(ctx, each) and not _written_items(_statement(ctx, each))]
    done = [line for each in writes if (line := _statement(ctx, each).lineno) < write.lineno]
    is_sure = any(
        facts.parent(_statement(ctx, each)) in around for each in writes if _statement(ctx, each).lineno in done
    )
    unsettled = [each for each in reads if not is_sure or _statement(ctx, each).lineno > max(done)]
    is_certain = isinstance(binding, ast.Assign) and binding.targets == bound[-1:] and facts.parent(binding) in around
    source = binding.value if is_certain and isinstance(binding, ast.Assign) else None
    if not unsettled and (is_sure or isinstance(source, ast.BinOp) or _NEW.fullmatch(_operation(ctx, source) or "")):
        return False
    if ctx.in_graph(write):
        return True
    if source is None or not _is_unshared(ctx, source) or any(_makes_alias(ctx, each) for each in reads):
        return False
    return facts.in_construct(write) or ctx.dialect.version < _VIEWS_SINCE


def _reads_data(ctx: Context, place: ast.AST) -> bool:
    return getattr(ctx.facts.parent(place), "attr", None) not in ("dtype", "ndim", "shape", "size")


def _operation(ctx: Context, node: ast.AST | None) -> str | None:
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


def _is_unshared(ctx: Context, node: ast.expr) -> bool:
    """Whether a write to this value can reach no other tensor in MindSpore's PyNative mode."""
    has_views = ctx.dialect.version >= _VIEWS_SINCE
    if isinstance(node, ast.Subscript):
        return ctx.facts.values(node.value).are(Kind.TENSOR) and (
            _is_unshared(ctx, node.value) or (not has_views and isinstance(node.slice, ast.Slice | ast.Tuple))
        )
    name = _operation(ctx, node)
    if name is None or not isinstance(node, ast.Call):
        return isinstance(node, ast.BinOp)
    if not _MAY_SHARE.fullmatch(name) or (not has_views and "cell" not in name):
        return True
    inputs = [getattr(node.func, "value", None), *node.args[:1]]
    return any(isinstance(each, ast.expr) and _is_unshared(ctx, each) for each in inputs)


def _makes_alias(ctx: Context, place: ast.AST) -> bool:
    """Whether this read may leave another name for the tensor, or for a part of it."""
    holder = ctx.facts.parent(place)
    if isinstance(holder, ast.BinOp | ast.Compare | ast.UnaryOp):
        return False
    if isinstance(holder, ast.Subscript):
        return holder.value is place and ctx.dialect.version >= _VIEWS_SINCE and _makes_alias(ctx, holder)
    call = (
        ctx.facts.parent(holder) if isinstance(holder, ast.Attribute | ast.Tuple | ast.List | ast.keyword) else holder
    )
    name = _operation(ctx, call)
    if name is None or call is None:
        return True
    return bool(_MAY_SHARE.fullmatch(name)) and ctx.dialect.version >= _VIEWS_SINCE and _makes_alias(ctx, call)
