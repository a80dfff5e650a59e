"""The interface that lint rules are written to."""

from __future__ import annotations

import ast
import functools
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

from ..questions.catalog import catalog
from .analysis import Analysis
from .facts import Facts, Function
from .sites import Sites
from .values import Kind, Values

FAMILIES = {
    "MST0": "Files",
    "MST1": "Converted code",
    "MST2": "Portability: what convert leaves as a TODO",
    "MST3": "Portability: what convert warns about",
    "MST4": "Model bugs",
    "MST5": "shard",
    "MST6": "recompute, lazy_inline and Depend",
    "MST7": "Removed and private APIs",
    "MST8": "PyTorch habits in MindSpore source",
}
# What an example may use without importing it.
EXAMPLE_IMPORTS = "import numpy as np\nimport mindspore as ms\nfrom mindspore import nn, ops\n"


class Comment(NamedTuple):
    lineno: int
    col_offset: int  # in UTF-8 bytes, as in `ast`
    text: str


class Insertion(NamedTuple):
    lineno: int
    col_offset: int
    text: str


class Violation(NamedTuple):
    """A `fix` never changes what working code does."""

    site: ast.expr | ast.stmt | ast.alias | ast.keyword | Comment
    message: str
    help: str
    fix: Sequence[Insertion] = ()


class Assigned(NamedTuple):
    """A variable got `value`, or the part of it that `path` leads to: a position, or a string for any item."""

    value: ast.expr | None  # None for a parameter, a definition and whatever else is no plain assignment
    path: tuple[int | str, ...] = ()


class LintFacts(Facts, Protocol):
    @property
    def text(self) -> str: ...

    @property
    def lines(self) -> Sequence[str]: ...

    @property
    def comments(self) -> Sequence[Comment]: ...

    def text_between(self, first: ast.expr, second: ast.expr) -> str: ...

    def symbol(self, node: ast.expr) -> Values:
        """What a name or dotted name is, through imports and plain aliases. Much cheaper than `values`."""

    def may_be_alias(self, name: str) -> bool:
        """False if no variable of this name in the file can stand for an API."""

    def assigned(self, node: ast.Name) -> Sequence[Assigned]:
        """The bindings that can reach this use, in whichever file."""

    def sole_import(self, node: ast.Name) -> ast.alias | None:
        """The import that binds this variable, if nothing binds it to anything else."""

    def uses(self, name: str) -> Sequence[ast.Name]:
        """Every variable of this name in the file."""

    def calls(self, name: str) -> Sequence[ast.Call]:
        """Every call of `name` or `x.name` in the project."""

    def is_in_file(self, node: ast.AST) -> bool: ...

    def lineage(self, cls: ast.ClassDef) -> Sequence[ast.ClassDef]:
        """The class and its bases in the project, nearest first."""

    def calls_in(self, function: Function) -> Sequence[ast.Call]:
        """Without those of nested functions."""

    def is_guarded(self, node: ast.AST) -> bool:
        """Whether the node is under a `try` or a test of the version."""


@dataclass
class LintContext(Analysis):
    facts: LintFacts
    is_declared_eager: bool = False  # the settings or the source choose PyNative mode, which is otherwise only assumed

    def called_api(self, call: ast.Call) -> str | None:
        """The API that is called, also through an alias such as `Norm = nn.BatchNorm2d`."""
        api = self.facts.api(call.func)
        if api is None and isinstance(call.func, ast.Name):
            found = self.facts.symbol(call.func)
            api = str(found.details(Kind.API)[0]) if len(found) == 1 and found.include(Kind.API) else None
        return api and catalog().canonical(api)

    def external(self, node: ast.expr) -> str:
        """The dotted path of a name from another library, or an empty string."""
        found = self.facts.symbol(node)
        return str(found.details(Kind.EXTERNAL)[0]) if len(found) == 1 and found.include(Kind.EXTERNAL) else ""


Trigger = type[ast.AST] | str | Sites
Finder = Callable[[Any, LintContext], Iterator[Violation]]
_Finder = TypeVar("_Finder", bound=Finder)


@dataclass(frozen=True)
class Rule:
    code: str
    name: str
    doc: str
    triggers: tuple[Trigger, ...] = ()
    find: Finder | None = None  # None for a code that the engine or a conversion check gives
    is_default: bool = True

    @functools.cached_property
    def sections(self) -> dict[str, str]:
        """The docstring's `Bad`, `Good`, `Fix` and `Source`, after its `Summary` and `Details`."""
        head, *parts = re.split(r"^(Bad|Good|Fix|Source):\n", inspect.cleandoc(self.doc), flags=re.MULTILINE)
        summary, _, details = head.strip().partition("\n\n")
        bodies = (textwrap.dedent(body).strip() for body in parts[1::2])
        return {"Summary": summary, "Details": details, **dict(zip(parts[::2], bodies, strict=True))}

    def example(self, section: str) -> str:
        """`Bad` or `Good` as a whole file."""
        text = self.sections[section] + "\n"
        return text if re.search(r"^(import|from) ", text, re.MULTILINE) else EXAMPLE_IMPORTS + text


registered: dict[str, Rule] = {}


def register(rule: Rule) -> None:
    if registered.setdefault(rule.code, rule) is not rule:
        raise ValueError(f"{rule.code} is given to both {registered[rule.code].name} and {rule.name}")


def lint(code: str, *triggers: Trigger, default: bool = True) -> Callable[[_Finder], _Finder]:
    """Register `rule(node, ctx)`, whose docstring is its documentation and whose examples are tests.

    A trigger is a type of `ast` node, an API whose calls the rule gets (`"nn.Dropout"`), a name after a dot
    (`".shard"`) for the calls of any method or function so named, or a function from `sites.py`.
    """

    def decorate(find: _Finder) -> _Finder:
        register(Rule(code, find.__name__.replace("_", "-"), find.__doc__ or "", triggers, find, default))
        return find

    return decorate
