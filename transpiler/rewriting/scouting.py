"""Find the nodes that a conversion changes, before libcst has parsed anything."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ...rules.discovery import all_rules
from ...rules.interface.context import Context, Rewrite


@dataclass
class Changes:
    rewrites: dict[ast.AST, list[Rewrite]] = field(default_factory=dict)  # the rules that apply
    wrappers: dict[ast.AST, list[Rewrite]] = field(default_factory=dict)
    removed: set[ast.AST] = field(default_factory=set)
    touched: set[ast.AST] = field(default_factory=set)  # those nodes, the commented ones, and all that holds them


def scout(ctx: Context, commented: Iterable[ast.AST]) -> Changes:
    changes, rules = Changes(), all_rules()
    for sites, removal in rules.removals:
        changes.removed.update(origin for origin in _noting(ctx, sites(ctx)) if removal(origin, ctx))
    for registered, chosen in ((rules.rewrites, changes.rewrites), (rules.wrappers, changes.wrappers)):
        for sites, applies, rewrite in registered:
            for origin in _noting(ctx, sites(ctx)):
                if applies is None or applies(ctx, origin):
                    chosen.setdefault(origin, []).append(rewrite)
    for node in (*changes.rewrites, *changes.wrappers, *changes.removed, *commented):
        holder: ast.AST | None = node
        while holder is not None and holder not in changes.touched:
            changes.touched.add(holder)
            holder = ctx.facts.parent(holder)
    return changes


def _noting(ctx: Context, origins: Iterable[Any]) -> Iterator[Any]:
    """So that a rule's failure has a line."""
    for origin in origins:
        ctx.origin = origin
        yield origin
