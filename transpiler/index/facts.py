"""The index's answers to the questions that rules ask about one file."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from ...rules.interface.values import Kind, Value, Values
from ..sources.layout import Layout, module_key
from .call_sites import CallIndex
from .classes import Classes
from .dtypes import Dtypes
from .inference import Inference
from .origins import Origins
from .project import Module, Project, has_decorator, positional_parameters
from .scopes import Binding, Bound
from .symbols import Symbols

_Node = TypeVar("_Node", bound=ast.AST)


class Index:
    def __init__(self, modules: Iterable[Module], layout: Layout) -> None:
        self.project = Project(modules, layout)
        self.symbols = Symbols(self.project)
        self.classes = Classes(self.project, self.symbols)
        calls = CallIndex(self.project, self.symbols, self.classes)
        self.inference = Inference(self.project, self.symbols, self.classes, calls)
        self.origins = Origins(self.inference)
        self.dtypes = Dtypes(self.inference, self.origins)

    def release(self) -> None:
        """Free the syntax trees now. The index is full of cycles, and finding those takes the collector longer."""
        for part in (
            self.project.binder,
            self.project,
            self.symbols,
            self.classes,
            self.inference.variables.calls,
            self.inference.variables,
            self.inference,
            self.origins,
            self.dtypes,
        ):
            vars(part).clear()


class FileFacts:
    """Implements `rules.facts.Facts`."""

    def __init__(self, index: Index, module: Module) -> None:
        project, symbols, classes = index.project, index.symbols, index.classes
        self._project, self._symbols, self._classes, self._module = project, symbols, classes, module
        self._inference, self._origins, self.shown = index.inference, index.origins, index.dtypes.of
        self.uses_torch = module.uses_torch
        self.project_uses_torch = project.uses_torch
        self.project_imports_unseen = project.imports_unseen
        self.reaches_mindspore = module.reaches_mindspore
        self.is_script = not module.is_imported and module.source.path.stem != "__init__"
        self.api_names = symbols.api_names[module]
        # The commonest questions go straight to their tables, without a Python call.
        self.api: Callable[[ast.AST], str | None] = symbols.apis.get
        self.parent: Callable[[ast.AST], ast.AST | None] = project.parents.get
        self.enclosing_function, self.enclosing_class = project.enclosing_function, project.enclosing_class
        self.self_class, self.imported_api = project.self_class, symbols.imported_api
        self.is_cell, self.outside_bases = classes.is_cell, classes.outside_bases
        self.relatives, self.hierarchy, self.definers = classes.relatives, classes.hierarchy, classes.definers

    def nodes(self, kind: type[_Node]) -> Sequence[_Node]:
        return self._module.nodes.get(kind, ())

    def named(self, kind: type[_Node], is_wanted: Callable[[str], bool]) -> Sequence[_Node]:
        table = self._module.by_name(kind)
        return [node for name in filter(is_wanted, table) for node in table[name]]

    def api_uses(self, api: str) -> Sequence[ast.AST]:
        return self._symbols.api_uses.get(api, ())

    def values(self, node: ast.expr) -> Values:
        return self._inference.of(node) or self._inference.untraced(node)

    def _surviving(self, bindings: Iterable[Binding | Value]) -> list[Binding]:
        found = [each for each in bindings if isinstance(each, Binding)]
        imported = {each: self.imported_api(each.node) for each in found if each.how is Bound.IMPORT}
        return [each for each in found if (api := imported.get(each)) is None or api.keep_name]

    def is_taken(self, name: str, *, unless_imported_as: str) -> bool:
        if (*module_key(self._module.source.path), name) in self._project.layout.keys:
            return True  # importing a submodule binds its name in the package
        bindings = self._surviving(
            [*self._module.bindings.get(name, ()), *self._symbols.global_variable(self._module, name)]
        )
        same = Values.of(Kind.EXTERNAL, unless_imported_as)
        return any(each.how is not Bound.IMPORT or self._symbols.bound(each) != same for each in bindings)

    def is_imported(self, name: str) -> bool:
        bindings = self._surviving(self._module.scope.bindings.get(name, ()))
        return any(each.how is Bound.IMPORT and self.parent(each.source) is self._module.tree for each in bindings)

    def is_builtin(self, node: ast.AST, name: str) -> bool:
        return isinstance(node, ast.Name) and node.id == name and not self._project.all_bindings(node)

    def has_comment(self, node: ast.expr) -> bool:
        if node.end_lineno == node.lineno:
            return False
        lines = self._project.module_of(node).lines
        return any("#" in line for line in lines[node.lineno - 1 : (node.end_lineno or 0) - 1])

    def in_construct(self, node: ast.AST) -> bool:
        return self._inference.in_construct(node)

    def in_jit(self, node: ast.AST) -> bool:
        return self._project.is_within(node, self._classes.jit_functions)

    def self_name(self, node: ast.AST) -> str | None:
        function = self.enclosing_function(node)
        while function and not self._project.method_class(function):
            function = self.enclosing_function(function)
        if function is None or has_decorator(function, "classmethod"):
            return None
        return next((parameter.arg for parameter in positional_parameters(function)), None)

    def attributes(self, name: str) -> Sequence[ast.Attribute]:
        return self._project.attributes.get(name, ())

    def own_attributes(self, cls: ast.ClassDef, name: str) -> Sequence[ast.Attribute]:
        return self._classes.attributes_on_self(name).get(cls, ())

    def mentions(self, name: str) -> bool:
        project = self._project
        return name in project.attributes or name in project.names or name in project.renamed_imports

    def defines(self, name: str) -> bool:
        return name in self._project.defined

    def mentions_like(self, pattern: re.Pattern[str]) -> bool:
        return self._project.mentions_like(pattern)

    def is_reflected(self, name: str) -> bool:
        return name in self._project.reflected

    def variable(self, node: ast.Name) -> Sequence[ast.AST]:
        return self._project.variable(node)

    def references(self, function: ast.FunctionDef) -> Sequence[ast.expr] | None:
        is_bare = len(function.decorator_list) == has_decorator(function, "staticmethod")
        if not is_bare or self.is_reflected(function.name):
            return None
        cls = self.parent(function)
        if not isinstance(cls, ast.ClassDef):
            return self._inference.variables.calls.references(function)
        owners = {node: self.self_class(node.value) for node in self.attributes(function.name)}
        return [node for node, owner in owners.items() if owner is None or owner in self.relatives(cls)]

    def origins(self, node: ast.expr) -> Sequence[ast.AST]:
        return self._origins.all_of([node])

    def is_written(self, node: ast.expr) -> bool:
        return node in self._origins.written
