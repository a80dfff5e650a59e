"""Guess a project's main network, for the `verify` command that a conversion ends with."""

from __future__ import annotations

import ast
from pathlib import PurePosixPath
from typing import NamedTuple

from ...rules.interface.analysis import Analysis
from ...rules.questions.nodes import callee_name

_WRAPPING = ("cell", "loss", "step", "wrap", "eval", "train", "optim")


class Network(NamedTuple):
    """The greatest is the likeliest."""

    is_outermost: bool
    size: int
    expression: str


def networks_in(ctx: Analysis, path: PurePosixPath) -> list[Network]:
    """The cells at the top of a file. One that no other class of the file builds is likelier, and so is a long one."""
    facts, parts = ctx.facts, path.with_suffix("").parts
    if path.suffix != ".py" or not all(part.isidentifier() for part in parts):
        return []
    classes = [each for each in facts.nodes(ast.ClassDef) if isinstance(facts.parent(each), ast.Module)]
    cells = {each.name: each for each in classes if set(facts.outside_bases(each)) == {"nn.Cell"}}
    inner = {callee_name(each) for each in facts.named(ast.Call, cells.__contains__) if facts.enclosing_class(each)}
    module = ".".join(parts).removesuffix(".__init__")
    size = sum((each.end_lineno or 0) - each.lineno for each in cells.values())
    return [
        Network(name not in inner, size + (cls.end_lineno or 0) - cls.lineno, f"{module}:{name}({_required(cls)})")
        for name, cls in cells.items()
        if not any(word in name.lower() for word in _WRAPPING)
    ]


def _required(cls: ast.ClassDef) -> str:
    init = next((each for each in cls.body if isinstance(each, ast.FunctionDef) and each.name == "__init__"), None)
    given = [*init.args.posonlyargs, *init.args.args] if init else []
    return ", ".join(each.arg.upper() for each in given[1 : len(given) - len(init.args.defaults if init else ())])
