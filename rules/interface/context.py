"""The interface that rewrites are written to."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import libcst as cst

from ..questions import syntax
from .analysis import Analysis
from .findings import Tier
from .sites import Names, Sites, sites

# For each name that templates use: what it stands for, and the statement that binds it.
LIBRARIES = {
    "torch": ("torch", "import torch"),
    "F": ("torch.nn.functional", "import torch.nn.functional as F"),
    "nn": ("torch.nn", "from torch import nn"),
    "math": ("math", "import math"),
    "mst": ("mstorch.runtime", "import mstorch.runtime as mst"),
}
# Namespaces too deep to spell out at every use. Each is imported by its last name, where the file leaves that free.
SHORTENED = ("vision", "transforms")


@dataclass
class Context(Analysis):
    """One file's conversion. `facts` describes the source; the rest gathers what the output needs."""

    quote: str = '"'
    uses: Counter[tuple[str, Tier]] = field(default_factory=Counter)
    imports: dict[str, str] = field(default_factory=dict)
    quoted_names: set[str] = field(default_factory=set)  # those of `imports` that quoted annotations use
    origin: Any = None  # the `ast` node being rewritten
    set_up_file: str | None = None  # the way from this file's folder to `parallelize.py`

    def library(self, name: str) -> cst.BaseExpression:
        """An expression for one of `LIBRARIES` that clashes with none of the file's own names."""
        return self.memo(("library", name), lambda: self._bind_library(name))

    def _bind_library(self, name: str) -> cst.BaseExpression:
        path, statement = LIBRARIES[name]
        bound = name
        if self.facts.is_taken(name, unless_imported_as=path):
            if path.startswith("torch."):
                return self.code(path)
            while self.facts.is_taken(bound, unless_imported_as=path):
                bound += "_"
            statement = f"import {path} as {bound}"
        if not self.facts.is_imported(bound):
            self.imports[bound] = statement
        return cst.Name(bound)

    def shortened(self, source: str) -> cst.BaseExpression:
        """Like `code`, for a dotted path that may lie in one of `SHORTENED`."""
        name, _, rest = source.removeprefix("mst.dataset.").partition(".")
        path = f"mstorch.runtime.dataset.{name}"
        if name not in SHORTENED or not rest or self.facts.is_taken(name, unless_imported_as=path):
            return self.code(source)
        if not self.facts.is_imported(name):
            self.imports[name] = f"from mstorch.runtime.dataset import {name}"
        return self.parse(f"{name}.{rest}")

    def parse(self, source: str) -> cst.BaseExpression:
        return syntax.expression(source.replace('"', self.quote))

    def code(self, source: str) -> cst.BaseExpression:
        """An expression written with the names in `LIBRARIES`."""

        def resolve(node: Any) -> Any:
            if isinstance(node, cst.Name):
                return self.library(node.value) if node.value in LIBRARIES else node
            return syntax.map_children(node, resolve)

        result: cst.BaseExpression = self.memo(("code", source, self.quote), lambda: resolve(self.parse(source)))
        return result

    def count(self, api: str, tier: Tier) -> None:
        self.uses[api, tier] += 1


@dataclass(frozen=True)
class Statements:
    """What a rewrite returns to replace one statement with none or several."""

    items: Sequence[cst.BaseSmallStatement] = ()


Rewrite = Callable[[Any, Any, Context], Any]
Predicate = Callable[[Context, Any], object]
Removal = Callable[[Any, Context], bool]
_Rule = TypeVar("_Rule", bound=Callable[..., Any])


@dataclass
class Rules:
    rewrites: list[tuple[Sites, Predicate | None, Rewrite]] = field(default_factory=list)
    wrappers: list[tuple[Sites, Predicate | None, Rewrite]] = field(default_factory=list)
    removals: list[tuple[Sites, Removal]] = field(default_factory=list)


registered = Rules()


def _sites(node_types: Sequence[type], named: Names | None, at: Sites | None) -> Sites:
    pairs = {**syntax.PAIRS, ast.Constant: cst.SimpleString}
    return sites([kind for kind, paired in pairs.items() if paired in node_types], named, at)


def rewrite(
    *node_types: type[cst.CSTNode],
    named: Names | None = None,
    at: Sites | None = None,
    when: Predicate | None = None,
    around: bool = False,
) -> Callable[[_Rule], _Rule]:
    """Register `rule(node, origin, ctx)`, which returns what the node becomes.

    `node` has its children rewritten already, and `origin` is the `ast` node that it came from. The first rule to
    change a node is the last to see it, so rules for one node type must not overlap. Only a rule `around` an expression
    gets what the others made of it. A TODO or a warning is not a rewrite's to give: it comes from a check
    (`checking.py`), which `lint` runs too.

    `named` or `at` finds candidates quickly; see `sites.py`. The rule gets those for which `when(ctx, origin)` is
    true, and only their statements are parsed with libcst. `when` counts a use of an API that it leaves unchanged.
    """

    def register(rule: _Rule) -> _Rule:
        (registered.wrappers if around else registered.rewrites).append((_sites(node_types, named, at), when, rule))
        return rule

    return register


def removal(*node_types: type[cst.CSTNode], at: Sites | None = None) -> Callable[[_Rule], _Rule]:
    """Register `rule(origin, ctx)`, which says whether to drop a statement unvisited. Its comments stay."""

    def register(rule: _Rule) -> _Rule:
        registered.removals.append((_sites(node_types, None, at), rule))
        return rule

    return register
