"""Find primitives that are only ever called, so that their calls can be inlined and their names dropped."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from ..interface.analysis import Analysis
from . import names
from .catalog import catalog
from .guards import NOT_LITERAL, literal_of
from .lowering import Choice, choose
from .members import TENSOR_ATTRIBUTES, TENSOR_METHODS
from .receivers import is_called, may_be_any_cell, own_classes
from .reflected_marks import marks_by_reflection

_MARKS = {"add_prim_attr", "recompute", "set_device", "shard"}


@dataclass(frozen=True)
class Held:
    """A name that holds one primitive with constant arguments, and the places that call it."""

    api: str
    constructor: ast.Call
    calls: tuple[ast.Call, ...]
    needed_elsewhere: bool


def primitive_api(ctx: Analysis, node: ast.AST) -> str | None:
    """The primitive that `node` constructs."""
    api = ctx.facts.api(node.func) if isinstance(node, ast.Call) else None
    return api if api and api.startswith("ops.") and names.is_class(api) else None


def inlined(ctx: Analysis, call: ast.Call) -> tuple[str, Choice] | None:
    """How to write a call of a primitive, whether it is built on the spot or held in a name."""

    def decide() -> tuple[str, Choice] | None:
        found = held(ctx, call.func)
        constructor = found.constructor if found else call.func
        api = primitive_api(ctx, constructor)
        if not (api and isinstance(constructor, ast.Call)) or (not found and not _is_plain(ctx, constructor)):
            return None
        choice = choose(ctx, api, constructor, call)
        return (api, choice) if choice else None

    return ctx.memo(("inlined", call), decide)


def is_dead(ctx: Analysis, target: ast.expr) -> bool:
    found = held(ctx, target)
    if not (ctx.lower and found and catalog().knows(found.api)) or found.needed_elsewhere:
        return False
    return all(inlined(ctx, call) for call in found.calls)


def held(ctx: Analysis, node: ast.expr) -> Held | None:
    if isinstance(node, ast.Attribute) and (cls := ctx.facts.self_class(node.value)):
        return ctx.memo(("held", cls, node.attr), lambda: _held_attribute(ctx, cls, node.attr))
    if isinstance(node, ast.Name) and ctx.facts.enclosing_function(node):
        places = list(ctx.facts.variable(node))
        is_local = all(ctx.facts.enclosing_function(place) for place in places)
        return ctx.memo(("held", places[0]), lambda: _held_in(ctx, places, False)) if places and is_local else None
    return None


def _arguments(constructor: ast.Call) -> list[ast.expr]:
    return [*constructor.args, *(keyword.value for keyword in constructor.keywords)]


def _is_constant(ctx: Analysis, node: ast.expr) -> bool:
    return literal_of(node) is not NOT_LITERAL or ctx.facts.api(node) in catalog().values


def _is_plain(ctx: Analysis, constructor: ast.Call) -> bool:
    """Whether the arguments can be written again from their `ast`, with nothing in them to convert."""

    def is_plain(node: ast.expr) -> bool:
        is_own = isinstance(node, ast.Attribute) and ctx.facts.self_class(node.value)
        return _is_constant(ctx, node) or ((isinstance(node, ast.Name) or bool(is_own)) and ctx.facts.api(node) is None)

    return all(map(is_plain, _arguments(constructor)))


def _held_in(ctx: Analysis, places: list[ast.AST], needed_elsewhere: bool) -> Held | None:
    constructors, calls = [], []
    for place in places:
        parent = ctx.facts.parent(place)
        if isinstance(parent, ast.Assign) and parent.targets == [place] and isinstance(parent.value, ast.Call):
            constructors.append(parent.value)
        elif isinstance(parent, ast.Call) and parent.func is place:
            calls.append(parent)
        else:
            return None
    api = primitive_api(ctx, constructors[0]) if constructors else None
    if api is None or not all(_is_constant(ctx, node) for node in _arguments(constructors[0])):
        return None
    if len({(primitive_api(ctx, each), *map(ast.dump, [*each.args, *each.keywords])) for each in constructors}) > 1:
        return None
    return Held(api, constructors[0], tuple(calls), needed_elsewhere)


def _held_attribute(ctx: Analysis, cls: ast.ClassDef, name: str) -> Held | None:
    facts = ctx.facts
    relatives = facts.hierarchy(cls)  # so that each of its classes reaches the same decision
    own: list[ast.AST] = [node for each in relatives for node in facts.own_attributes(each, name)]
    found = _held_in(ctx, own, needed_elsewhere=False)
    if found is None or facts.is_reflected(name) or any(_binds_in_body(other, name) for other in relatives):
        return None
    if marks_by_reflection(ctx) or any(_reflects(ctx, other, "setattr") for other in relatives):
        return None
    bases = {base for other in relatives for base in facts.outside_bases(other)}
    # A built-in or unseen base class may call the attribute itself.
    needed = not bases <= {"nn.Cell"} or any(_reflects(ctx, other, "getattr") for other in relatives)
    for node in facts.attributes(name):
        if facts.self_class(node.value) or facts.api(node):
            continue
        parent = facts.parent(node)
        is_marked = isinstance(parent, ast.Attribute) and parent.attr in _MARKS
        is_tensor_member = name in TENSOR_METHODS | TENSOR_ATTRIBUTES and isinstance(node.ctx, ast.Load)
        may_reach = may_be_any_cell(ctx, node.value) and (is_marked or not is_tensor_member)
        if may_reach or any(other in relatives for other in own_classes(ctx, node.value)):
            if not is_called(ctx, node):
                return None
            needed = True
    return Held(found.api, found.constructor, found.calls, needed)


def _reflects(ctx: Analysis, cls: ast.ClassDef, function: str) -> bool:
    """Whether the class gives `getattr` or `setattr` itself and a variable, which could name any attribute."""

    def is_open(node: ast.AST) -> bool:
        if not (isinstance(node, ast.Call) and ctx.facts.is_builtin(node.func, function) and len(node.args) > 1):
            return False
        return bool(ctx.facts.self_class(node.args[0])) and isinstance(node.args[1], ast.Name | ast.Attribute)

    return ctx.memo((function, cls), lambda: ctx.facts.mentions(function) and any(map(is_open, ast.walk(cls))))


def _binds_in_body(cls: ast.ClassDef, name: str) -> bool:
    return any(isinstance(statement, ast.FunctionDef) and statement.name == name for statement in cls.body)
