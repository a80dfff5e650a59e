from __future__ import annotations

import ast
import re

import libcst as cst

from ..interface.context import Context, removal, rewrite
from ..interface.findings import Tier
from ..interface.sites import api_calls
from ..interface.values import Items, Kind
from ..questions import syntax
from ..questions.catalog import catalog
from ..questions.fills import is_part_of_fill, level_of
from ..questions.holding import is_held
from ..questions.keywords import with_present_keywords
from ..questions.lowering import choose
from ..questions.members import RENAMED_LAYER_ATTRIBUTES
from ..questions.nodes import has_effects
from ..questions.primitives import inlined, is_dead, primitive_api
from ..questions.receivers import is_called
from ..questions.references import reference
from ..questions.template import cell_device, instantiate, keyword_argument

# These take sizes and numbers, so an untraced argument of theirs is no tensor.
_CREATES = re.compile(
    r"\.(zeros|ones|fill|full|eye|a?range|linspace|rand(n|int)?|standard.*|uniform.*|tuple_?to_?array|scalar_?to_?tensor)$",
    re.I,
)
_BARE_SUPER = re.compile(r"super\((\w+, self)?\)\.__init__\(\)")
_CONSTRUCTORS = {"Tensor": "mst.tensor", "tensor": "mst.tensor", "Parameter": "mst.parameter"}


def _calls_api(ctx: Context, origin: ast.Call) -> bool:
    """Not a primitive that is made only to be called, which `primitive_call` inlines."""
    parent = ctx.facts.parent(origin)
    is_inlined = isinstance(parent, ast.Call) and is_called(ctx, origin) and inlined(ctx, parent)
    has_own_rule = is_part_of_fill(ctx, origin) or level_of(ctx, origin)
    return ctx.facts.api(origin.func) is not None and not is_inlined and not has_own_rule


@rewrite(cst.Call, at=api_calls, when=_calls_api)
def api_call(node: cst.Call, origin: ast.Call, ctx: Context) -> cst.BaseExpression:
    """A call of a MindSpore API becomes plain torch if a table entry is exact here, and a runtime call otherwise."""
    api = ctx.facts.api(origin.func)
    assert api is not None
    choice = choose(ctx, api, origin)
    if choice and not _needs_runtime_layer(ctx, catalog().canonical(api), origin):
        ctx.count(api, _tier(choice.lowering.template))
        return instantiate(ctx, choice, node, origin)
    if api in _CONSTRUCTORS:
        ctx.count(api, Tier.RUNTIME)
        return _on_cell_device(ctx, node.with_changes(func=ctx.code(_CONSTRUCTORS[api])), origin)
    node = with_present_keywords(api, node)
    return _moved_if_new(ctx, node.with_changes(func=reference(ctx, api, origin)), origin)


def _is_inlined_or_moved(ctx: Context, origin: ast.Call) -> bool:
    return inlined(ctx, origin) is not None or (ctx.facts.api(origin.func) is None and _makes_new(ctx, origin))


@rewrite(cst.Call, when=_is_inlined_or_moved)
def primitive_call(node: cst.Call, origin: ast.Call, ctx: Context) -> cst.BaseExpression:
    """A call of a primitive is inlined, unless the project does more with that primitive than call it."""
    found = inlined(ctx, origin)
    if found is None:
        return _moved_if_new(ctx, node, origin)
    api, choice = found
    ctx.count(api, _tier(choice.lowering.template))
    return instantiate(ctx, choice, node, origin)


@removal(cst.Assign)
def dead_primitive(origin: ast.Assign, ctx: Context) -> bool:
    """The assignment of a primitive goes once all its calls are inlined."""
    return len(origin.targets) == 1 and bool(primitive_api(ctx, origin.value)) and is_dead(ctx, origin.targets[0])


@removal(cst.If)
def emptied_branch(origin: ast.stmt, ctx: Context) -> bool:
    """So does an `if` that made nothing but such primitives."""
    if not isinstance(origin, ast.If):
        return isinstance(origin, ast.Assign) and dead_primitive(origin, ctx)
    is_first = getattr(ctx.facts.parent(origin), "orelse", None) != [origin]  # an `elif` is no statement in libcst
    is_empty = is_first and all(emptied_branch(each, ctx) for each in (*origin.body, *origin.orelse))
    return is_empty and not has_effects(origin.test)


@removal(cst.FunctionDef, at=lambda ctx: ctx.facts.named(ast.FunctionDef, "__init__".__eq__))
def emptied_constructor(origin: ast.FunctionDef, ctx: Context) -> bool:
    """A cell's `__init__` goes too, if it takes nothing and made nothing but such primitives."""
    cls, (first, *others) = ctx.facts.parent(origin), origin.body
    is_plain = isinstance(cls, ast.ClassDef) and [*map(ctx.facts.api, cls.bases)] == ["nn.Cell"]
    if not (is_plain and others and all(isinstance(x, ast.Assign) and dead_primitive(x, ctx) for x in others)):
        return False
    is_bare = ast.unparse(origin.args) == "self" and not origin.decorator_list
    return is_bare and _BARE_SUPER.fullmatch(ast.unparse(first)) is not None


def _tier(template: str | None) -> Tier:
    return Tier.RUNTIME if template and template.startswith("mst.") else Tier.TORCH


def _on_cell_device(ctx: Context, node: cst.Call, origin: ast.Call) -> cst.Call:
    hidden = any(keyword.arg in (None, "device") for keyword in origin.keywords)
    device = None if hidden or not node.args else cell_device(ctx, origin)
    if device is None:
        return node
    *others, last = node.args
    last = last.with_changes(value=syntax.fit(last.value, syntax.TERNARY))
    return node.with_changes(args=[*others, last, keyword_argument("device", device)])


def _makes_new(ctx: Context, origin: ast.Call) -> bool:
    """An operator that is given no tensor makes one on the default device, which need not be the cell's."""
    facts = ctx.facts
    if not facts.in_construct(origin) or any(keyword.arg == "retstep" for keyword in origin.keywords):  # gives a pair
        return False
    callee = facts.values(origin.func)
    apis = [str(api) for api in (*callee.details(Kind.API), *callee.details(Kind.OBJECT))]
    if not (apis and all(api.startswith(("ops.", "numpy.", "mint.")) and catalog().knows(api) for api in apis)):
        return False
    given = [facts.values(arg) for arg in (*origin.args, *(keyword.value for keyword in origin.keywords))]
    given += [value.detail.any for values in given for value in values if isinstance(value.detail, Items)]
    is_new = facts.values(origin).are(Kind.TENSOR) and not any(values.include(Kind.TENSOR) for values in given)
    return is_new and (not any(values.may_be() for values in given) or all(map(_CREATES.search, apis)))


def _moved_if_new(ctx: Context, node: cst.Call, origin: ast.Call) -> cst.Call:
    device = cell_device(ctx, origin) if _makes_new(ctx, origin) else None
    return syntax.call(cst.Attribute(node.with_changes(lpar=[], rpar=[]), cst.Name("to")), device) if device else node


def _needs_runtime_layer(ctx: Context, api: str, call: ast.Call) -> bool:
    """A stock layer has no parameter names until a cell holds it, and lacks MindSpore's inner attributes."""
    if api not in catalog().stock_classes:
        return False
    facts = ctx.facts
    parent = facts.parent(call)
    if isinstance(parent, ast.Attribute):
        return True
    target = parent.targets[0] if isinstance(parent, ast.Assign) else None
    places: list[ast.AST] = []
    if isinstance(target, ast.Attribute):
        places += facts.attributes(target.attr)
    elif isinstance(target, ast.Name):
        cls = facts.enclosing_class(call)
        if api in RENAMED_LAYER_ATTRIBUTES and not (cls and facts.is_cell(cls)) and not is_held(call, facts):
            return True
        places += facts.variable(target)
    read = {holder.attr for holder in map(facts.parent, places) if isinstance(holder, ast.Attribute)}
    return not read.isdisjoint(_INNER_ATTRIBUTES)


_INNER_ATTRIBUTES = frozenset(
    {"activation", "activation_flag", "bias_add", "conv2d", "gather", "layer_norm", "matmul", "padding", "training"}
)
