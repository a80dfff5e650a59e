"""Quick walks over `ast` nodes. The standard ones spend most of their time on fields that hold no node."""

from __future__ import annotations

import ast
from collections.abc import Iterator

# Identifiers and flags, and the operator and context singletons.
_LEAF_FIELDS = frozenset(
    {"arg", "asname", "attr", "conversion", "ctx", "id", "is_async", "kind", "level", "module", "op", "ops", "simple"}
    | {"type_comment", "type_ignores"}
)


class _Fields(dict[type[ast.AST], tuple[str, ...]]):
    def __missing__(self, kind: type[ast.AST]) -> tuple[str, ...]:
        self[kind] = () if kind is ast.Constant else tuple(each for each in kind._fields if each not in _LEAF_FIELDS)
        return self[kind]


_fields = _Fields()


def children(node: ast.AST) -> list[ast.AST]:
    found: list[ast.AST] = []
    for field in _fields[type(node)]:
        value = getattr(node, field)
        if isinstance(value, ast.AST):
            found.append(value)
        elif value and type(value) is list:
            found += [item for item in value if isinstance(item, ast.AST)]
    return found


def walk(node: ast.AST) -> Iterator[ast.AST]:
    """The node and all below it, level by level."""
    found = [node]
    for each in found:
        yield each
        found += children(each)


def has_effects(node: ast.AST) -> bool:
    return any(
        isinstance(part, ast.Call | ast.NamedExpr | ast.Await | ast.Yield | ast.YieldFrom) for part in walk(node)
    )
