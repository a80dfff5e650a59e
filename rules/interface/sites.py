"""Say which nodes of a file a check or a rewrite wants, so that it is not called for the many others."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from .analysis import Analysis

# Of a variable, an attribute or a function, and for a call, the last name of what is called.
Names = Collection[str] | Callable[[str], bool]
Sites = Callable[[Analysis], Iterable[Any]]


def sites(kinds: Sequence[type[ast.AST]], named: Names | None, at: Sites | None) -> Sites:
    """The nodes of these kinds: all of them, those with one of the names, or those that `at` finds."""
    if at is not None:
        return lambda ctx: [node for node in at(ctx) if type(node) in kinds]
    if named is None:
        return lambda ctx: [node for kind in kinds for node in ctx.facts.nodes(kind)]
    is_wanted = functools.cache(named) if callable(named) else frozenset(named).__contains__
    return lambda ctx: [node for kind in kinds for node in ctx.facts.named(kind, is_wanted)]


def api_names(ctx: Analysis) -> Sequence[ast.Name | ast.Attribute]:
    return ctx.facts.api_names


def api_calls(ctx: Analysis) -> list[ast.Call]:
    def find() -> list[ast.Call]:
        pairs = ((ctx.facts.parent(name), name) for name in ctx.facts.api_names)
        return [call for call, name in pairs if isinstance(call, ast.Call) and call.func is name]

    return ctx.memo("api calls", find)


def if_mentioned(kinds: Sequence[type[ast.AST]], *names: str) -> Sites:
    """All nodes of these kinds, in a project that has one of the names anywhere."""
    everywhere = sites(kinds, None, None)
    return lambda ctx: everywhere(ctx) if any(map(ctx.facts.mentions, names)) else ()
