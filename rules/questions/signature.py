"""Parse the signatures in API tables, and bind a call's arguments to them."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Signature:
    positional: tuple[str, ...]
    keywords: frozenset[str]
    rest: str | None
    defaults: dict[str, ast.expr]

    def bind(self, args: Sequence[ast.expr], keywords: Sequence[ast.keyword]) -> dict[str, ast.expr] | None:
        """The given arguments by parameter, or None if the call does not fit or hides its arguments."""
        bound = dict(zip(self.positional, args, strict=False))
        extra = list(args[len(self.positional) :])
        if any(isinstance(arg, ast.Starred) for arg in bound.values()) or (extra and not self.rest):
            return None
        if self.rest:
            bound[self.rest] = ast.Tuple(extra, ast.Load())
        for keyword in keywords:
            if keyword.arg is None or keyword.arg not in self.keywords or keyword.arg in bound:
                return None
            bound[keyword.arg] = keyword.value
        required = {*self.positional, *self.keywords} - self.defaults.keys()
        return bound if required <= bound.keys() else None


def _parse(parameters: str) -> Signature:
    function = ast.parse(f"def f({parameters}): pass").body[0]
    assert isinstance(function, ast.FunctionDef)
    spec = function.args
    positional = [arg.arg for arg in (*spec.posonlyargs, *spec.args)]
    defaults = dict(zip(reversed(positional), reversed(spec.defaults), strict=False))
    defaults |= {arg.arg: default for arg, default in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if default}
    keywords = frozenset(arg.arg for arg in (*spec.args, *spec.kwonlyargs))
    return Signature(tuple(positional), keywords, spec.vararg.arg if spec.vararg else None, defaults)


def parse_signatures(text: str) -> tuple[str, tuple[Signature, ...]]:
    """Split `ops.Concat(axis=0)(input_x)` into the API's name and a signature for each pair of brackets."""
    match = re.fullmatch(r"([\w.]+)\((.*)\)", text, re.DOTALL)
    if match is None:
        raise ValueError(f"Not a signature: {text!r}")
    return match[1], tuple(_parse(part) for part in match[2].split(")("))
