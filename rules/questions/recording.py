"""Whether a script may run a cell or a gradient function itself, where gradient mode decides what torch keeps."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ..interface.facts import Facts
from ..interface.values import Kind
from .nodes import children, walk

_GRADIENTS = re.compile(r"(ops\.)?(GradOperation|grad|jvp|value_and_grad|vjp)|nn\.TrainOneStep.*Cell")
# A call of an attribute with such a name runs a network, or walks its weights.
_NETWORK = re.compile(r"net(work)?$|^(construct|get_parameters|parameters_and_names|parameters_dict)$")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def computes_by_itself(script: ast.Module, facts: Facts) -> bool:
    """`Model` sets the mode for what it runs, and so does `export`."""
    pending: list[ast.AST] = [script]
    seen = set(pending)
    read: set[ast.AST] = set()
    while pending:
        for node in _run_by(pending.pop()):
            if (isinstance(node, ast.Call) and _may_compute(node, facts)) or _is_gradient(node, facts):
                return True
            for definition in (each for each in _meant_by(node, facts) if each not in read):
                read.add(definition)
                if any(_is_gradient(each, facts) for each in walk(definition)):
                    return True
                fresh = [each for each in _functions(definition, facts) if each not in seen]
                seen.update(fresh)
                pending += fresh
    return False


def _is_gradient(node: ast.AST, facts: Facts) -> bool:
    return isinstance(node, ast.Name | ast.Attribute) and bool(_GRADIENTS.fullmatch(facts.api(node) or ""))


def _functions(definition: ast.AST, facts: Facts) -> list[ast.AST]:
    if not isinstance(definition, ast.ClassDef):
        return [definition]
    return [x for x in definition.body if isinstance(x, ast.FunctionDef) and not facts.in_construct(x.body[-1])]


def _run_by(holder: ast.AST) -> Iterator[ast.AST]:
    for child in children(holder):
        if not isinstance(child, _DEFINITIONS):
            yield child
            yield from _run_by(child)


def _meant_by(node: ast.AST, facts: Facts) -> list[ast.AST]:
    if not (isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load)):
        return []
    is_called = getattr(facts.parent(node), "func", None) is node
    if not (is_called or facts.defines(node.id if isinstance(node, ast.Name) else node.attr)):
        return []  # tracing every variable costs too much
    values = facts.values(node)
    functions = [each for each in values.details(Kind.FUNCTION) if isinstance(each, ast.AST)]
    classes = [each for each in values.details(Kind.CLASS) if isinstance(each, ast.ClassDef)]
    return [*functions, *(relative for each in classes for relative in facts.relatives(each))]


def _may_compute(call: ast.Call, facts: Facts) -> bool:
    callee = call.func
    values = facts.values(callee)
    if any(isinstance(each, ast.ClassDef) and facts.is_cell(each) for each in values.details(Kind.INSTANCE)):
        return True
    if any(str(each).startswith(("nn.", "mint.nn.")) for each in values.details(Kind.OBJECT)):
        return True
    if not isinstance(callee, ast.Attribute):
        is_untraced = values.may_be() and not facts.is_builtin(callee, getattr(callee, "id", ""))
        is_forwarded = ast.unparse(call).endswith("(*args, **kwargs)")  # by a decorator, to a function that is read too
        return is_untraced and not (is_forwarded or _is_in_cell(call, facts))
    if _is_in_cell(call, facts) or not facts.values(callee.value).may_be(Kind.INSTANCE, Kind.OBJECT):
        return False
    is_held = (values.may_be() and facts.self_class(callee.value)) or _NETWORK.search(callee.attr)
    return bool(is_held) or (not callee.attr.startswith("__") and any(map(facts.is_cell, facts.definers(callee.attr))))


def _is_in_cell(node: ast.AST, facts: Facts) -> bool:
    """Its constructor calls classes that it is given."""
    cls = facts.enclosing_class(node)
    return cls is not None and facts.is_cell(cls)
