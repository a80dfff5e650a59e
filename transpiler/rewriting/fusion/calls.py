"""The call that takes the place of a pattern."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass

from .trail import Term

_ATOMS = (ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.Constant)


class Argument:
    """`form` has `{}` for each term. A term that is only a part of the argument gets brackets where it needs them."""

    def __init__(self, form: str, *terms: Term) -> None:
        self.form, self.terms = form, terms

    def text(self, source_of: Callable[[ast.expr], str]) -> str:
        def part(term: Term, before: str, after: str) -> str:
            is_alone = before.endswith(("=", "(", ", ")) or not before
            is_alone = is_alone and (after.startswith((",", ")")) or not after) and not isinstance(term.node, ast.Tuple)
            is_compared = isinstance(term.node, ast.Compare) and before.endswith(" if ")
            text = source_of(term.node)
            return text if is_alone or is_compared or isinstance(term.node, _ATOMS) else f"({text})"

        gaps = self.form.split("{}")
        parts = (part(term, *gaps[index : index + 2]) + gaps[index + 1] for index, term in enumerate(self.terms))
        return gaps[0] + "".join(parts)


@dataclass
class Call:
    function: str  # in the runtime's `fused`
    arguments: list[Argument]

    @property
    def terms(self) -> list[Term]:
        return [term for argument in self.arguments for term in argument.terms]
