"""The interface that checks are written to. Every TODO and warning of a conversion comes from one."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from ..questions import names
from .analysis import Analysis
from .findings import Code, Finding
from .sites import Names, Sites, sites

Site = ast.expr | ast.stmt | ast.alias
Check = Callable[[Any, Analysis], Iterator[Finding]]
_Check = TypeVar("_Check", bound=Check)
registered: list[tuple[Sites, Check]] = []


def check(*kinds: type[ast.AST], named: Names | None = None, at: Sites | None = None) -> Callable[[_Check], _Check]:
    """Register `rule(node, ctx)`, which yields findings. It should look at names before it asks for `values`.

    `named` or `at` narrows the nodes that it gets; see `sites.py`.
    """

    def register(rule: _Check) -> _Check:
        registered.append((sites(kinds, named, at), rule))
        return rule

    return register


def finding(code: Code, message: str, site: Site, api: str | None = None) -> Finding:
    line = site.end_lineno or site.lineno if isinstance(site, ast.Attribute) else site.lineno
    end = (site.end_col_offset or 0) + 1 if site.end_lineno == site.lineno else None
    return Finding(line, site.col_offset + 1, code, message, api, end)


def unsupported(api: str, site: Site, code: Code = Code.UNSUPPORTED_API) -> Finding:
    return finding(code, f"{names.public_name(api)} is not supported", site, api)
