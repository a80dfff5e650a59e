"""The interface that checks are written to. Every TODO and warning of a conversion comes from one."""

from __future__ import annotations

import ast
import functools
import importlib
import pkgutil
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from .. import checks as checks_package
from ..questions import names
from .analysis import Analysis
from .findings import Code, Finding
from .sites import Names, Sites, sites

Site = ast.expr | ast.stmt | ast.alias
Check = Callable[[Any, Analysis], Iterator[Finding]]
_Check = TypeVar("_Check", bound=Check)
_checks: list[tuple[Sites, Check]] = []


def check(*kinds: type[ast.AST], named: Names | None = None, at: Sites | None = None) -> Callable[[_Check], _Check]:
    """Register `rule(node, ctx)`, which yields findings. It should look at names before it asks for `values`.

    `named` or `at` narrows the nodes that it gets; see `sites.py`.
    """

    def register(rule: _Check) -> _Check:
        _checks.append((sites(kinds, named, at), rule))
        return rule

    return register


def finding(code: Code, message: str, site: Site, api: str | None = None) -> Finding:
    line = site.end_lineno or site.lineno if isinstance(site, ast.Attribute) else site.lineno
    end = (site.end_col_offset or 0) + 1 if site.end_lineno == site.lineno else None
    return Finding(line, site.col_offset + 1, code, message, api, end)


def unsupported(api: str, site: Site, code: Code = Code.UNSUPPORTED_API) -> Finding:
    return finding(code, f"{names.public_name(api)} is not supported", site, api)


@functools.cache
def _all_checks() -> list[tuple[Sites, Check]]:
    for module in pkgutil.iter_modules(checks_package.__path__):
        importlib.import_module(f"{checks_package.__name__}.{module.name}")
    return _checks


def run_checks(ctx: Analysis) -> dict[ast.AST, list[Finding]]:
    """The findings of one file, by the node that was checked."""
    found: dict[ast.AST, list[Finding]] = {}
    for wanted, rule in _all_checks():
        for node in wanted(ctx):
            for each in rule(node, ctx):
                found.setdefault(node, []).append(each)
    return found
