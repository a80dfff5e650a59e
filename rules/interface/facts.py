"""What a rule may ask about the source. The answers come from the index of the whole project."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, Protocol, TypeVar

from .values import Shown, Values

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_Node = TypeVar("_Node", bound=ast.AST)


class ImportedApi(NamedTuple):
    api: str
    keep_name: bool  # other code needs the name, so it must stay bound


class Facts(Protocol):
    """Facts for the file being converted. Nodes may come from any file of its project."""

    @property
    def uses_torch(self) -> bool: ...

    @property
    def project_uses_torch(self) -> bool: ...

    @property
    def project_imports_unseen(self) -> bool:
        """Whether it imports code from outside the tree that may make tensors, torch included."""

    @property
    def reaches_mindspore(self) -> bool:
        """Whether the file imports MindSpore, itself or through other files."""

    @property
    def is_script(self) -> bool:
        """Whether no other file imports this one."""

    def nodes(self, kind: type[_Node]) -> Sequence[_Node]:
        """The file's nodes of one type, in no particular order."""

    def named(self, kind: type[_Node], is_wanted: Callable[[str], bool]) -> Sequence[_Node]:
        """The file's variables, attributes or functions with a wanted name, or its calls of anything so named."""

    @property
    def api_names(self) -> Sequence[ast.Name | ast.Attribute]:
        """The file's nodes that have an `api`."""

    def values(self, node: ast.expr) -> Values: ...

    def api(self, node: ast.AST, /) -> str | None:
        """The MindSpore API that this name or dotted name stands for, however it was imported."""

    def api_uses(self, api: str, /) -> Sequence[ast.AST]:
        """Wherever the project names an API, given by its canonical name."""

    def imported_api(self, alias: ast.alias, /) -> ImportedApi | None: ...

    def is_taken(self, name: str, *, unless_imported_as: str) -> bool:
        """Whether the converted file binds `name` to anything other than the given dotted path."""

    def is_imported(self, name: str) -> bool:
        """Whether the file's own leading imports bind `name`."""

    def is_builtin(self, node: ast.AST, name: str) -> bool: ...

    def has_comment(self, node: ast.expr) -> bool: ...

    def parent(self, node: ast.AST, /) -> ast.AST | None: ...

    def enclosing_function(self, node: ast.AST, /) -> Function | None: ...

    def enclosing_class(self, node: ast.AST, /) -> ast.ClassDef | None: ...

    def in_construct(self, node: ast.AST) -> bool:
        """Whether the node is in a `construct`, in a method that one calls, or in a `jit` function."""

    def in_jit(self, node: ast.AST) -> bool: ...

    def self_class(self, node: ast.AST, /) -> ast.ClassDef | None:
        """The class, if the node is a method's `self`."""

    def self_name(self, node: ast.AST) -> str | None:
        """What `self` is called where the node stands."""

    def is_cell(self, cls: ast.ClassDef, /) -> bool:
        """Whether instances are cells, or the class is mixed into one."""

    def outside_bases(self, cls: ast.ClassDef, /) -> Collection[str | None]:
        """The MindSpore classes that `cls` and its relatives derive from. None is a base that was not found."""

    def hierarchy(self, cls: ast.ClassDef, /) -> Collection[ast.ClassDef]:
        """Its relatives, and theirs in turn."""

    def relatives(self, cls: ast.ClassDef, /) -> Collection[ast.ClassDef]:
        """The classes that can share an instance with `cls`."""

    def definers(self, name: str, /) -> Collection[ast.ClassDef]:
        """The classes that define a member of this name, in their bodies or on `self`."""

    def attributes(self, name: str) -> Sequence[ast.Attribute]:
        """Every `x.name` in the project."""

    def own_attributes(self, cls: ast.ClassDef, name: str) -> Sequence[ast.Attribute]:
        """Every `self.name` in the methods of the class itself."""

    def mentions(self, name: str) -> bool:
        """Whether the project has this name or attribute anywhere."""

    def defines(self, name: str) -> bool:
        """Whether a function or a class of the project has this name, or an import gives it."""

    def mentions_like(self, pattern: re.Pattern[str]) -> bool:
        """Whether the pattern matches the whole of any name or attribute in the project."""

    def is_reflected(self, name: str) -> bool:
        """Whether `getattr` or its kin are given this name anywhere."""

    def variable(self, node: ast.Name) -> Sequence[ast.AST]:
        """Every place that binds or reads this variable."""

    def references(self, function: ast.FunctionDef, /) -> Sequence[ast.expr] | None:
        """Every name or attribute that may mean this function. None if a decorator or `getattr` may get it too."""

    def shown(self, node: ast.expr) -> Sequence[Shown]:
        """The dtypes that the value, or what it holds, may have, and whether it may be 0-D."""

    def origins(self, node: ast.expr) -> Sequence[ast.AST]:
        """Every expression whose value may arrive here unchanged, or inside a container."""

    def is_written(self, node: ast.expr) -> bool:
        """Whether an item assignment anywhere may write to this value, or to a part of it."""
