"""Layers of `nn` and `mint.nn` that become the same torch class, though MindSpore's type tests tell them apart."""

from __future__ import annotations

import ast
import functools

from ..interface.analysis import Analysis
from .catalog import catalog

# In MindSpore, each of these is its namesake's class.
_SHARED = {"nn.AdaptiveMaxPool2d", "nn.HShrink", "nn.HSigmoid", "nn.HSwish", "nn.Identity", "nn.ReLU"}


@functools.cache
def _twins() -> dict[str, set[str]]:
    twins: dict[str, set[str]] = {}
    for api, stock in catalog().stock_classes.items():
        if api.startswith("nn.") and api not in _SHARED and catalog().knows(other := f"mint.{stock}"):
            twins.setdefault(api, set()).add(other)
            twins.setdefault(other, set()).add(api)
    return twins


def is_told_from_twin(ctx: Analysis, api: str) -> bool:
    """Then the `mint` layer stays a runtime class, and tests for either name the runtime's."""

    def only_builds(use: ast.AST) -> bool:
        holder = ctx.facts.parent(use)
        places = (getattr(holder, field, None) for field in ("func", "annotation", "returns"))
        return isinstance(holder, ast.ClassDef) or use in places

    def decide() -> bool:
        own, others = ctx.facts.api_uses(api), [use for twin in _twins()[api] for use in ctx.facts.api_uses(twin)]
        return bool(own and others) and not all(map(only_builds, [*own, *others]))

    return api in _twins() and ctx.memo(("told from twin", api), decide)
