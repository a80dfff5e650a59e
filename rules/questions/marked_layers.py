"""Which built-in layers must stay runtime classes, because the project shards them or marks their primitives."""

from __future__ import annotations

import ast

from ..interface.analysis import Analysis
from .members import INNER_PRIMITIVES
from .receivers import built_in_cells, may_be_any_cell

_MARKS = ("add_prim_attr", "recompute", "set_device", "shard")
_INNER_NAMES = frozenset().union(*INNER_PRIMITIVES.values())


def is_marked(ctx: Analysis, api: str) -> bool:
    def may_be_it(node: ast.expr) -> bool:
        return api in built_in_cells(ctx, node) or may_be_any_cell(ctx, node)

    def reaches(mark: ast.Attribute) -> bool:
        target = mark.value
        if isinstance(target, ast.Attribute) and target.attr in _INNER_NAMES and not ctx.facts.self_class(target.value):
            return target.attr in INNER_PRIMITIVES.get(api, ()) and may_be_it(target.value)
        # Such as `getattr(layer, name).shard(...)`, or the layer itself.
        return mark.attr == "shard" and ctx.facts.api(mark) is None and may_be_it(target)

    return api.startswith("nn.") and ctx.memo(
        ("marked layer", api), lambda: any(reaches(mark) for name in _MARKS for mark in ctx.facts.attributes(name))
    )
