"""Find the nodes that a conversion changes, before libcst has parsed anything.

Each rewrite is called with a stand-in for its libcst node. One that hands the stand-in back, without having looked at
it or built anything, has declined.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NoReturn

from ..rules.context import Context, Rewrite, all_rules
from ..rules.findings import Tier


class _NeedsNodeError(Exception):
    pass


class _StandIn:
    def __getattribute__(self, name: str) -> NoReturn:  # `isinstance` comes here too
        raise _NeedsNodeError


class _Scout(Context):
    counted: list[tuple[str, Tier]]

    def library(self, name: str) -> NoReturn:
        raise _NeedsNodeError

    parse = code = shortened = library  # type: ignore[assignment]

    def count(self, api: str, tier: Tier) -> None:
        self.counted.append((api, tier))


@dataclass
class Changes:
    rewrites: dict[ast.AST, list[Rewrite]] = field(default_factory=dict)  # the rules that did not decline
    removed: set[ast.AST] = field(default_factory=set)
    touched: set[ast.AST] = field(default_factory=set)  # those nodes, the commented ones, and all that holds them


def scout(ctx: Context, commented: Iterable[ast.AST]) -> Changes:
    """The uses that need no change are counted here."""
    changes, rules, stand_in = Changes(), all_rules(), _StandIn()
    blind = _Scout(**vars(ctx))
    counted: defaultdict[ast.AST, list[tuple[str, Tier]]] = defaultdict(list)
    origin: Any = None
    try:
        for sites, removal in rules.removals:
            for origin in sites(blind):
                if removal(origin, blind):
                    changes.removed.add(origin)
        for sites, rewrite in rules.rewrites:
            blind.counted = []
            for origin in sites(blind):
                try:
                    declines = rewrite(stand_in, origin, blind) is stand_in
                except _NeedsNodeError:
                    declines = False
                if not declines or (blind.counted and origin in changes.rewrites):
                    changes.rewrites.setdefault(origin, []).append(rewrite)
                elif blind.counted:
                    counted[origin] += blind.counted
                blind.counted.clear()
    finally:
        ctx.origin = origin  # where a rule failed
    ctx.uses.update(use for uses in counted.values() for use in uses)
    for node in (*changes.rewrites, *changes.removed, *commented):
        holder: ast.AST | None = node
        while holder is not None and holder not in changes.touched:
            changes.touched.add(holder)
            holder = ctx.facts.parent(holder)
    return changes
