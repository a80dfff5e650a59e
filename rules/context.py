"""The interface that rewrites are written to."""

from __future__ import annotations

import ast
import functools
import importlib
import pkgutil
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import libcst as cst

from . import names, syntax
from . import rewrite as rewrite_package
from .dialect import Dialect
from .facts import Facts
from .findings import Code, Finding, Tier

# For each name that templates use: what it stands for, and the statement that binds it.
LIBRARIES = {
    "torch": ("torch", "import torch"),
    "F": ("torch.nn.functional", "import torch.nn.functional as F"),
    "nn": ("torch.nn", "from torch import nn"),
    "math": ("math", "import math"),
    "mst": ("mstorch.runtime", "import mstorch.runtime as mst"),
}

_T = TypeVar("_T")


@dataclass
class Context:
    """One file's conversion. `facts` describes the source; the rest gathers what the output needs."""

    facts: Facts
    dialect: Dialect
    lower: bool = True  # False keeps every call in the runtime, so that tests can check that tier alone
    quote: str = '"'
    findings: list[Finding] = field(default_factory=list)
    uses: Counter[tuple[str, Tier]] = field(default_factory=Counter)
    imports: dict[str, str] = field(default_factory=dict)
    origin: Any = None  # the `ast` node being rewritten
    _memo: dict[Hashable, Any] = field(default_factory=dict)

    def memo(self, key: Hashable, compute: Callable[[], _T]) -> _T:
        if key not in self._memo:
            self._memo[key] = compute()
        result: _T = self._memo[key]
        return result

    def library(self, name: str) -> cst.BaseExpression:
        """An expression for one of `LIBRARIES` that clashes with none of the file's own names."""
        path, statement = LIBRARIES[name]
        bound = name
        if self.memo(("taken", name), lambda: self.facts.is_taken(name, unless_imported_as=path)):
            if path.startswith("torch."):
                return self.code(path)
            while self.facts.is_taken(bound, unless_imported_as=path):
                bound += "_"
            statement = f"import {path} as {bound}"
        if not self.facts.is_imported(bound):
            self.imports[bound] = statement
        return cst.Name(bound)

    def parse(self, source: str) -> cst.BaseExpression:
        return syntax.expression(source.replace('"', self.quote))

    def code(self, source: str) -> cst.BaseExpression:
        """An expression written with the names in `LIBRARIES`."""

        def resolve(node: Any) -> Any:
            if isinstance(node, cst.Name):
                return self.library(node.value) if node.value in LIBRARIES else node
            return syntax.map_children(node, resolve)

        result: cst.BaseExpression = resolve(self.parse(source))
        return result

    def count(self, api: str, tier: Tier) -> None:
        self.uses[api, tier] += 1

    def report(self, code: Code, message: str, node: ast.expr | ast.stmt | ast.alias, api: str | None = None) -> None:
        line = node.end_lineno or node.lineno if isinstance(node, ast.Attribute) else node.lineno
        self.findings.append(Finding(line, node.col_offset + 1, code, message, api))

    def report_unsupported(self, api: str, node: ast.expr | ast.alias, code: Code = Code.UNSUPPORTED_API) -> None:
        self.count(api, Tier.UNSUPPORTED)
        self.report(code, f"{names.public_name(api)} is not supported", node, api)

    def in_graph(self, node: ast.AST) -> bool:
        """Whether MindSpore would compile this node rather than run it eagerly."""
        return self.facts.in_jit(node) or (self.dialect.mode == "graph" and self.facts.in_construct(node))


@dataclass(frozen=True)
class Statements:
    """What a rewrite returns to replace one statement with none or several."""

    items: Sequence[cst.BaseSmallStatement] = ()


Rewrite = Callable[[Any, Any, Context], Any]
Removal = Callable[[Any, Context], bool]
_Rule = TypeVar("_Rule", bound=Callable[..., Any])


@dataclass
class Rules:
    rewrites: defaultdict[type, list[Rewrite]] = field(default_factory=lambda: defaultdict(list))
    removals: defaultdict[type, list[Removal]] = field(default_factory=lambda: defaultdict(list))


_rules = Rules()


def _registering(table: defaultdict[type, list[Any]], node_types: Sequence[type]) -> Callable[[_Rule], _Rule]:
    def register(rule: _Rule) -> _Rule:
        for node_type in node_types:
            table[node_type].append(rule)
        return rule

    return register


def rewrite(*node_types: type[cst.CSTNode]) -> Callable[[_Rule], _Rule]:
    """Register `rule(node, origin, ctx)`, which returns `node` itself when it has nothing to change.

    `node` has its children rewritten already, and `origin` is the `ast` node that it came from. The first rule to
    change a node is the last to see it, so rules for one node type must not overlap.
    """
    return _registering(_rules.rewrites, node_types)


def removal(*node_types: type[cst.CSTNode]) -> Callable[[_Rule], _Rule]:
    """Register `rule(origin, ctx)`, which says whether to drop a statement unvisited. Its comments stay."""
    return _registering(_rules.removals, node_types)


@functools.cache
def all_rules() -> Rules:
    for module in pkgutil.iter_modules(rewrite_package.__path__):
        importlib.import_module(f"{rewrite_package.__name__}.{module.name}")
    return _rules
