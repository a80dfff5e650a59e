"""Hand a file's nodes to the rules that asked for them."""

from __future__ import annotations

import ast
import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ...rules.linting import Finder, LintContext, Trigger, lint_rules
from .diagnostics import Hit


@functools.cache
def _by_trigger(codes: frozenset[str]) -> dict[Trigger, list[tuple[str, Finder]]]:
    found: defaultdict[Trigger, list[tuple[str, Finder]]] = defaultdict(list)
    for code, rule in lint_rules().items():
        if rule.find and code in codes:
            for trigger in rule.triggers:
                found[trigger].append((code, rule.find))
    return dict(found)


def _triggered(ctx: LintContext, triggers: Sequence[Trigger]) -> Iterator[tuple[Trigger, ast.AST]]:
    for kind in (each for each in triggers if not isinstance(each, str)):
        for node in ctx.facts.nodes(kind):
            yield kind, node
    for call in ctx.facts.nodes(ast.Call) if ctx.facts.reaches_mindspore else ():
        yield f".{getattr(call.func, 'attr', None) or getattr(call.func, 'id', '')}", call
        if api := ctx.called_api(call):
            yield api, call


def run_rules(ctx: LintContext, codes: frozenset[str]) -> Iterator[Hit]:
    rules = _by_trigger(codes)
    for trigger, node in _triggered(ctx, list(rules)):
        for code, find in rules.get(trigger, ()):
            for violation in find(node, ctx):
                yield Hit.of_violation(code, violation)
