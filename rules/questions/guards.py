"""Conditions on an argument, which say when a lowering is exact."""

from __future__ import annotations

import ast
import enum
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..interface.values import Kind, Values


class _Missing(enum.Enum):
    NOT_LITERAL = "not literal"


NOT_LITERAL = _Missing.NOT_LITERAL


def literal_of(node: ast.expr) -> Any:
    """The value of an expression that is written out, or `NOT_LITERAL`."""
    if type(node) is ast.Constant:
        return node.value
    if type(node) in (ast.Name, ast.Attribute):  # without the cost of an exception
        return NOT_LITERAL
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        return NOT_LITERAL


@dataclass(frozen=True)
class Argument:
    """One argument of a call, or its default. A `*args` parameter is one argument: a tuple."""

    node: ast.expr
    trace: Callable[[ast.expr], Values]  # most guards never need it
    given: bool = True

    @property
    def values(self) -> Values:
        return self.trace(self.node)

    @property
    def literal(self) -> Any:
        return literal_of(self.node)

    @property
    def length(self) -> int | None:
        """The number of items of a tuple or list that is written out."""
        written = isinstance(self.node, ast.Tuple | ast.List)
        items: list[ast.expr] = getattr(self.node, "elts", [])
        return len(items) if written and not any(isinstance(item, ast.Starred) for item in items) else None


Guard = Callable[[Argument], bool]


def literal(test: Callable[[Any], bool] = lambda _: True) -> Guard:
    """The argument is a literal whose value passes `test`."""
    return lambda argument: argument.literal is not NOT_LITERAL and bool(test(argument.literal))


def equals(*options: object) -> Guard:
    return literal(lambda found: any(found == option and type(found) is type(option) for option in options))


def either(*guards: Guard) -> Guard:
    return lambda argument: any(guard(argument) for guard in guards)


def length(*counts: int) -> Guard:
    return lambda argument: argument.length in counts


def _kind(*kinds: Kind) -> Guard:
    return lambda argument: argument.values.are(*kinds, or_none=False)


ANY: Guard = lambda argument: True  # noqa: E731
GIVEN: Guard = lambda argument: argument.given and argument.literal is not None  # noqa: E731
INT_LITERAL = literal(lambda found: type(found) is int)
# What the argument traces to, which need not be a literal.
TENSOR = _kind(Kind.TENSOR)
NUMBER = _kind(Kind.NUMBER)
SEQUENCE = _kind(Kind.LIST, Kind.TUPLE)
DTYPE = _kind(Kind.DTYPE)
