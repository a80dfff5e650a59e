"""What checks, rewrites and lint rules all know of a file. Nothing here needs libcst, which is slow to import."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from .dialect import Dialect
from .facts import Facts

_T = TypeVar("_T")


@dataclass
class Analysis:
    facts: Facts
    dialect: Dialect
    lower: bool = True  # False keeps every call in the runtime, so that tests can check that tier alone
    missing_libraries: frozenset[str] = frozenset()  # those on MindSpore that the file imports from outside the tree
    _memo: dict[Hashable, Any] = field(default_factory=dict)

    def memo(self, key: Hashable, compute: Callable[[], _T]) -> _T:
        if key not in self._memo:
            self._memo[key] = compute()
        result: _T = self._memo[key]
        return result

    def in_graph(self, node: ast.AST) -> bool:
        """Whether MindSpore would compile this node rather than run it eagerly."""
        return self.facts.in_jit(node) or (self.dialect.mode == "graph" and self.facts.in_construct(node))
