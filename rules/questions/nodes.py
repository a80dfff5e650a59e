"""Quick walks over `ast` nodes. The standard ones spend most of their time on fields that hold no node."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from .members import words

# Identifiers and flags, and the operator and context singletons.
_LEAF_FIELDS = words("""
    arg asname attr conversion ctx id is_async kind kwd_attrs level module name op ops rest simple str tag type_comment
    type_ignores
""")
# `{**a}` has a None among its keys, and so has a keyword-only parameter without a default.
_HOLD_OTHERS = frozenset({ast.Dict, ast.arguments, ast.Global, ast.Nonlocal, ast.MatchSingleton})


class _Fields(dict[type[ast.AST], tuple[str, ...]]):
    def __missing__(self, kind: type[ast.AST]) -> tuple[str, ...]:
        is_alias = kind.__name__ == "TypeAlias"  # whose `name` is a node
        fields = tuple(each for each in kind._fields if is_alias or each not in _LEAF_FIELDS)
        self[kind] = () if kind is ast.Constant else fields
        return self[kind]


_fields = _Fields()


def children(node: ast.AST) -> list[ast.AST]:
    found: list[ast.AST] = []
    for field in _fields[type(node)]:
        value = getattr(node, field)
        if type(value) is list:
            found += value
        elif value is not None:
            found.append(value)
    return found if type(node) not in _HOLD_OTHERS else [each for each in found if isinstance(each, ast.AST)]


def walk(node: ast.AST) -> Iterator[ast.AST]:
    """The node and all below it, level by level."""
    found = [node]
    for each in found:
        yield each
        found += children(each)


def callee_name(call: ast.Call) -> str:
    """The last name of what is called, or an empty string."""
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def has_effects(node: ast.AST) -> bool:
    return any(
        isinstance(part, ast.Call | ast.NamedExpr | ast.Await | ast.Yield | ast.YieldFrom) for part in walk(node)
    )


def is_main_guard(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == "__name__ == '__main__'"
