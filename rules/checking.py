"""The interface that checks are written to. Every TODO and warning of a conversion comes from one."""

from __future__ import annotations

import ast
import functools
import importlib
import pkgutil
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from . import checks as checks_package
from . import names
from .analysis import Analysis
from .findings import Code, Finding

Site = ast.expr | ast.stmt | ast.alias
Check = Callable[[Any, Analysis], Iterator[Finding]]
_Check = TypeVar("_Check", bound=Check)
_checks: defaultdict[type[ast.AST], list[Check]] = defaultdict(list)


def check(*node_types: type[ast.AST]) -> Callable[[_Check], _Check]:
    """Register `rule(node, ctx)`, which yields findings. It should look at names before it asks for `values`."""

    def register(rule: _Check) -> _Check:
        for node_type in node_types:
            _checks[node_type].append(rule)
        return rule

    return register


def finding(code: Code, message: str, site: Site, api: str | None = None) -> Finding:
    line = site.end_lineno or site.lineno if isinstance(site, ast.Attribute) else site.lineno
    end = (site.end_col_offset or 0) + 1 if site.end_lineno == site.lineno else None
    return Finding(line, site.col_offset + 1, code, message, api, end)


def unsupported(api: str, site: Site, code: Code = Code.UNSUPPORTED_API) -> Finding:
    return finding(code, f"{names.public_name(api)} is not supported", site, api)


@functools.cache
def _all_checks() -> dict[type[ast.AST], list[Check]]:
    for module in pkgutil.iter_modules(checks_package.__path__):
        importlib.import_module(f"{checks_package.__name__}.{module.name}")
    return _checks


def run_checks(ctx: Analysis) -> dict[ast.AST, list[Finding]]:
    """The findings of one file, by the node that was checked."""
    found: dict[ast.AST, list[Finding]] = {}
    for node_type, rules in _all_checks().items():
        for node in ctx.facts.nodes(node_type):
            for rule in rules:
                for each in rule(node, ctx):
                    found.setdefault(node, []).append(each)
    return found
