"""Forms whose gradient or precision is not MindSpore's."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from ..interface.analysis import Analysis
from ..interface.checking import check, finding
from ..interface.findings import Code, Finding
from ..interface.sites import api_calls
from ..interface.values import Kind
from ..questions.bindings import sources
from ..questions.guards import literal_of
from ..questions.nodes import walk
from ..questions.receivers import defines, is_called, is_super, own_classes
from ..questions.sharing import reads_data

_GRADIENT_FUNCTIONS = {"grad", "value_and_grad", "ops.grad", "ops.value_and_grad"}


@check(ast.Attribute, named=["construct"])
def direct_construct(node: ast.Attribute, ctx: Analysis) -> Iterator[Finding]:
    if not is_called(ctx, node) or is_super(ctx, node.value) or ctx.in_graph(node):
        return
    is_instance = ctx.facts.values(node.value).include(Kind.INSTANCE)
    if is_instance and any(defines(ctx, cls, "bprop") for cls in own_classes(ctx, node.value)):
        yield finding(Code.DIFFERENCE, "the cell's `bprop` applies here; MindSpore skips it in a direct call", node)
    elif any(getattr(getattr(each, "func", None), "attr", "") == "to_float" for each in sources(ctx.facts, node.value)):
        yield finding(Code.DIFFERENCE, "the cell's `to_float` applies here; MindSpore skips it in a direct call", node)


def _calls_beside_gradient_functions(ctx: Analysis) -> Sequence[ast.Call]:
    makes_one = any(ctx.facts.api(call.func) in _GRADIENT_FUNCTIONS for call in api_calls(ctx))
    return ctx.facts.nodes(ast.Call) if makes_one and ctx.dialect.mode != "graph" else ()


@check(ast.Call, at=_calls_beside_gradient_functions)
def input_read_from_closure(node: ast.Call, ctx: Analysis) -> Iterator[Finding]:
    facts = ctx.facts
    for maker in (node.func, *sources(facts, node.func)):
        if not (isinstance(maker, ast.Call) and maker.args and facts.api(maker.func) in _GRADIENT_FUNCTIONS):
            continue
        if facts.values(node.func).details(Kind.OBJECT) != ["gradient"]:
            continue
        functions = ctx.facts.values(maker.args[0]).details(Kind.FUNCTION)
        inside = {part for function in functions if isinstance(function, ast.AST) for part in walk(function)}
        for arg in _differentiated(maker, node):
            if any(place in inside and reads_data(ctx, place) for place in ctx.facts.variable(arg)):
                message = f"the function also reads `{arg.id}` directly; MindSpore adds that path to its gradient"
                yield finding(Code.DIFFERENCE, message, node)


def _differentiated(maker: ast.Call, call: ast.Call) -> list[ast.Name]:
    given = [*maker.args[1:2], *(keyword.value for keyword in maker.keywords if keyword.arg == "grad_position")]
    found = literal_of(given[0]) if given else 0
    positions = found if isinstance(found, tuple) else (found,)
    return [arg for position, arg in enumerate(call.args) if position in positions and isinstance(arg, ast.Name)]
