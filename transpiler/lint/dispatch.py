"""Hand a file's nodes to the rules that asked for them."""

from __future__ import annotations

import ast
import functools
from collections import defaultdict
from collections.abc import Collection, Container, Iterator, Sequence

from ...rules.discovery import lint_rules
from ...rules.interface.linting import Finder, LintContext, Trigger
from ...rules.interface.sites import api_calls
from ...rules.questions.nodes import callee_name
from .diagnostics import Hit


@functools.cache
def _by_trigger(codes: frozenset[str]) -> dict[Trigger, list[tuple[str, Finder]]]:
    found: defaultdict[Trigger, list[tuple[str, Finder]]] = defaultdict(list)
    for code, rule in lint_rules().items():
        if rule.find and code in codes:
            for trigger in rule.triggers:
                found[trigger].append((code, rule.find))
    return dict(found)


def _calls(ctx: LintContext, triggers: Container[Trigger]) -> Iterator[tuple[Trigger, ast.Call]]:
    facts = ctx.facts
    for call in facts.named(ast.Call, lambda name: f".{name}" in triggers):
        yield f".{callee_name(call)}", call
    through_aliases = (call for call in facts.named(ast.Call, facts.may_be_alias) if facts.api(call.func) is None)
    for call in (*api_calls(ctx), *through_aliases):
        if api := ctx.called_api(call):
            yield api, call


def _triggered(ctx: LintContext, triggers: Collection[Trigger]) -> Iterator[tuple[Trigger, Sequence[ast.AST]]]:
    for each in triggers:
        if not isinstance(each, str):
            yield each, ctx.facts.nodes(each) if isinstance(each, type) else list(each(ctx))
    for trigger, call in _calls(ctx, triggers) if ctx.facts.reaches_mindspore else ():
        yield trigger, [call]


def run_rules(ctx: LintContext, codes: frozenset[str]) -> Iterator[Hit]:
    rules = _by_trigger(codes)
    for trigger, nodes in _triggered(ctx, rules):
        for code, find in rules.get(trigger, ()):
            for node in nodes:
                for violation in find(node, ctx):
                    yield Hit.of_violation(code, violation)
