"""Match libcst nodes with the `ast` nodes that the index knows, without libcst's slow position metadata.

Both trees are walked in the same order, so the n-th call in one is the n-th call in the other.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from typing import Any

import libcst as cst

from ...rules.questions.nodes import children
from ...rules.questions.syntax import PAIRS

PAIRED = frozenset(PAIRS.values())
_REORDERED = {ast.Call, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.arguments, ast.MatchMapping, ast.Dict}
_FORMATTED = {ast.JoinedStr, getattr(ast, "TemplateStr", ast.JoinedStr)}


def _by_position(nodes: Iterable[Any]) -> list[Any]:
    return sorted(nodes, key=lambda node: (node.lineno, node.col_offset))


def _children(node: ast.AST) -> Iterable[ast.AST | None]:
    """The children in source order, where `ast` lists them otherwise."""
    match node:
        case ast.Call():
            return [node.func, *(_by_position([*node.args, *node.keywords]) if node.keywords else node.args)]
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return [*node.decorator_list, *getattr(node, "type_params", ()), node.args, node.returns, *node.body]
        case ast.ClassDef():
            bases = _by_position([*node.bases, *node.keywords])
            return [*node.decorator_list, *getattr(node, "type_params", ()), *bases, *node.body]
        case ast.arguments() | ast.MatchMapping():
            return _by_position(ast.iter_child_nodes(node))
        case ast.Dict():
            return [part for pair in zip(node.keys, node.values, strict=True) for part in pair]
    return children(node)


def in_walk_order(tree: ast.AST, entered: Container[ast.AST], folded: Container[ast.AST]) -> dict[type, Iterator[Any]]:
    """For each paired libcst type, its `ast` counterparts in the order that the walk meets them.

    The walk goes inside a paired node only if it is `entered`, and never meets a statement that is `folded`.
    """
    found: defaultdict[type, list[ast.AST]] = defaultdict(list)
    pending = [tree]
    while pending:
        node = pending.pop()
        if node in folded:
            continue
        if kind := PAIRS.get(type(node)):
            found[kind].append(node)
            if node not in entered:
                continue
        elif type(node) is ast.Constant and isinstance(node.value, str | bytes):
            found[cst.SimpleString].append(node)
        if type(node) in _FORMATTED:
            pending += (each for each in reversed(children(node)) if type(each) is not ast.Constant)
        elif type(node) in _REORDERED:
            pending += filter(None, reversed(list(_children(node))))
        else:
            pending += reversed(children(node))
    return {kind: iter(found[kind]) for kind in (*PAIRED, cst.SimpleString)}
