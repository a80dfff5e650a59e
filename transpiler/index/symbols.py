"""Resolve names to MindSpore APIs and to the project's modules, classes and functions, through any import."""

from __future__ import annotations

import ast
import builtins
import functools
import itertools
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from ...rules.interface.facts import ImportedApi
from ...rules.interface.values import Kind, Value, Values
from ...rules.questions import names
from ...rules.questions.catalog import catalog
from ..sources.layout import Parts
from .project import Module, Project
from .scopes import Binding, Bound, Scope

UNKNOWN = Values.of(Kind.UNKNOWN)
_READ_NAMES_AT_RUN_TIME = ("eval", "exec", "globals")


def member_api(base: str, name: str) -> str | None:
    """The API that `base.name` is, unless it is just an attribute of the class or function `base`."""
    api = names.member(base, name)
    is_module = names.is_namespace(base) or not (catalog().knows(base) or names.is_class(base))
    return api if is_module or (base != "Tensor" and catalog().knows(api)) else None


class Symbols:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._active: set[Any] = set()
        self.api = functools.cache(self._api)
        self.imported_api = functools.cache(self._imported_by)
        self.symbol = functools.cache(self.of)  # for questions from outside, which start no cycle
        self.import_target = functools.cache(self._import_target)
        self._variable_api = functools.cache(self._api_of_variable)
        self._is_opaque = functools.cache(self._holds_no_symbol)
        self.apis: dict[ast.AST, str] = {}
        self.leading_names = {module: self._find_leading_names(module) for module in project.modules.values()}
        self.api_names = {module: self._find_api_names(module) for module in project.modules.values()}

    def _find_leading_names(self, module: Module) -> Collection[str]:
        """The few spellings that can start an API's name. The others are never looked up."""
        bound = (name for name, bindings in module.bindings.items() for each in bindings if self._may_hold_api(each))
        return module.names if module.scope.stars else dict.fromkeys(bound)

    @functools.cached_property
    def api_uses(self) -> dict[str, list[ast.AST]]:
        uses: dict[str, list[ast.AST]] = {}
        for node in itertools.chain.from_iterable(self.api_names.values()):
            if (api := self.apis.get(node)) and not isinstance(self.project.parents[node], ast.Attribute):
                uses.setdefault(catalog().canonical(api), []).append(node)
        return uses

    def _find_api_names(self, module: Module) -> list[ast.Name | ast.Attribute]:
        parents, found = self.project.parents, []
        for spelling in self.leading_names[module]:
            for use in module.names.get(spelling, ()):
                node: ast.Name | ast.Attribute = use
                while True:
                    if (api := self.api(node)) is not None:
                        self.apis[node] = api
                        found.append(node)
                    if not isinstance(parent := parents[node], ast.Attribute):
                        break
                    node = parent
        return found

    def _may_hold_api(self, binding: Binding) -> bool:
        if binding.how is not Bound.IMPORT:
            return _may_be_symbol(binding)
        is_from = isinstance(binding.source, ast.ImportFrom)
        path = binding.source.module or "" if is_from else binding.node.name
        paths = [path] if is_from or binding.node.asname else {path, path.partition(".")[0]}
        return any(self.import_target(binding.source, each).kind is not Kind.EXTERNAL for each in paths)

    def module(self, key: Parts) -> Module | None:
        return self.project.modules.get(self.project.layout.files.get(key))  # type: ignore[arg-type]

    def _import_target(self, statement: ast.Import | ast.ImportFrom, path: str) -> Value:
        """What the module part of an import statement names."""
        level = getattr(statement, "level", 0)
        key = self.project.layout.find(self.project.module_of(statement).source.path, path, level)
        if key is not None:
            return Value(Kind.MODULE, key)
        api = None if level else names.module(path)
        return Value(Kind.EXTERNAL, "." * level + path) if api is None else Value(Kind.API, api)

    def imported(self, binding: Binding) -> Values:
        alias, statement = binding.node, binding.source
        if isinstance(statement, ast.ImportFrom):
            return self.attribute(self.import_target(statement, statement.module or ""), alias.name)
        if alias.asname and alias.name in names.HIDDEN_MODULES:
            return Values([Value(Kind.API, alias.name.rpartition(".")[2])])
        target = self.import_target(statement, alias.name)
        if alias.asname or "." not in alias.name:
            return Values([target])
        if isinstance(target.detail, tuple):
            return Values.of(Kind.MODULE, target.detail[: -alias.name.count(".")])
        return Values([self.import_target(statement, alias.name.partition(".")[0])])

    def module_variable(self, key: Parts, name: str) -> list[Binding | Value]:
        """What a module's global `name` is bound by: its own bindings, or those that a star import brings."""
        module = self.module(key)
        return self.global_variable(module, name) if module else []

    def global_variable(self, module: Module, name: str) -> list[Binding | Value]:
        if name in module.scope.bindings:
            return list(module.scope.bindings[name])
        if name.startswith("_") or (module, name) in self._active:
            return []
        self._active.add((module, name))
        try:
            return self._through_stars(module, name)
        finally:
            self._active.remove((module, name))

    def _through_stars(self, module: Module, name: str) -> list[Binding | Value]:
        targets = [self.import_target(star, star.module or "") for star in reversed(module.scope.stars)]
        for kind, detail in targets:
            if kind is Kind.API and catalog().knows(api := names.member(str(detail), name)) and api != detail:
                if name not in ("float", "int", "bool"):  # dtypes that `mindspore.__all__` leaves out
                    return [Value(Kind.API, api)]
            elif isinstance(detail, tuple) and (other := self.module(detail)):
                listed = _listed_names(other)
                if (listed is None or name in listed) and (found := self.global_variable(other, name)):
                    return found
        return []

    def star_guess(self, module: Module, name: str) -> str | None:
        """A name that nothing else explains comes from a MindSpore star import, and is unsupported."""
        targets = [self.import_target(star, star.module or "") for star in module.scope.stars]
        apis = [str(detail) for kind, detail in targets if kind is Kind.API]
        if not apis or hasattr(builtins, name) or name.startswith("_") or Kind.EXTERNAL in dict(targets):
            return None
        return names.member(apis[-1], name)

    def attribute(self, base: Value, name: str) -> Values:
        if base.kind is Kind.API:
            api = member_api(str(base.detail), name)
            return UNKNOWN if api is None else Values.of(Kind.API, api)
        if base.kind is Kind.EXTERNAL:
            return Values.of(Kind.EXTERNAL, f"{base.detail}.{name}")
        if base.kind is Kind.MODULE and isinstance(base.detail, tuple):
            if found := self._resolved(self.module_variable(base.detail, name)):
                return found
            if (*base.detail, name) in self.project.layout.keys:
                return Values.of(Kind.MODULE, (*base.detail, name))
        if isinstance(base.detail, ast.ClassDef):
            return self._resolved(self.project.binder.class_scope(base.detail).bindings.get(name, ())) or UNKNOWN
        return UNKNOWN

    def _resolved(self, bindings: Iterable[Binding | Value]) -> Values:
        return Values.join([each] if isinstance(each, Value) else self.bound(each) for each in bindings)

    def bound(self, binding: Binding) -> Values:
        if binding.how is Bound.DEFINITION:
            return Values.of(Kind.CLASS if isinstance(binding.node, ast.ClassDef) else Kind.FUNCTION, binding.node)
        if binding in self._active:
            return Values()
        self._active.add(binding)
        try:
            if binding.how is Bound.IMPORT:
                return self.imported(binding)
            return self.of(binding.source) if binding.how is Bound.VALUE and not binding.path else UNKNOWN
        finally:
            self._active.remove(binding)

    def name_bindings(self, node: ast.Name) -> Sequence[Binding | Value]:
        return list(self.project.bindings(node)) or self.global_variable(self.project.module_of(node), node.id)

    def of(self, node: ast.expr) -> Values:
        """What a name or dotted name is, following imports and plain aliases only."""
        match node:
            case ast.Name():
                if (api := self.api(node)) is not None:
                    return Values.of(Kind.API, api)
                bindings = self.name_bindings(node)
                return self._resolved(bindings) if bindings else Values.of(Kind.EXTERNAL, f"builtins.{node.id}")
            case ast.Attribute():
                bases = [base for base in self.of(node.value) if base.kind is not Kind.NONE]
                return Values.join(self.attribute(base, node.attr) for base in bases)
            case ast.IfExp():
                return Values.join([self.of(node.body), self.of(node.orelse)])
            case ast.Constant(value=None):
                return Values.of(Kind.NONE)
        return UNKNOWN

    def _api(self, node: ast.AST) -> str | None:
        if isinstance(node, ast.Name):
            return self._variable_api(self.project.owner(node), node.id)
        if not (isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name | ast.Attribute)):
            return None
        root: ast.expr = node.value
        while isinstance(root, ast.Attribute):
            root = root.value
        if not isinstance(root, ast.Name) or self._is_opaque(self.project.owner(root), root.id):
            return None
        if (base := self.api(node.value)) is not None:
            return member_api(base, node.attr)
        bases = [value for value in self.of(node.value) if value.kind is not Kind.NONE]
        if len(bases) != 1:
            return None
        kind, detail = bases[0]
        if kind is Kind.API and names.is_namespace(str(detail)):
            return member_api(str(detail), node.attr)
        is_module = kind is Kind.MODULE and isinstance(detail, tuple)
        return self._imported_api(self.module_variable(detail, node.attr)) if is_module else None  # type: ignore[arg-type]

    def _api_of_variable(self, scope: Scope, name: str) -> str | None:
        if own := scope.bindings.get(name):
            return self._imported_api(own) if own[0].how is Bound.IMPORT else None
        module = self.project.module_of(scope.node)
        if not module.scope.stars:
            return None
        brought = self.global_variable(module, name)
        return self._imported_api(brought) if brought else self.star_guess(module, name)

    def _holds_no_symbol(self, scope: Scope, name: str) -> bool:
        """Whether a variable is only ever a parameter or a computed value, as most are."""
        bindings = scope.bindings.get(name, ())
        return bool(bindings) and not isinstance(scope.node, ast.ClassDef) and not any(map(_may_be_symbol, bindings))

    def _own_api(self, binding: Binding | Value) -> str | None:
        """The API that one binding imports, directly or from a module that does nothing but import it."""
        if isinstance(binding, Value):
            return str(binding.detail)
        if binding.how is not Bound.IMPORT or ("api", binding) in self._active:
            return None
        statement = binding.source
        if isinstance(statement, ast.ImportFrom):
            key = self.import_target(statement, statement.module or "").detail
            if isinstance(key, tuple):
                self._active.add(("api", binding))
                try:
                    return self._imported_api(self.module_variable(key, binding.node.name))
                finally:
                    self._active.remove(("api", binding))
            if not statement.level and (base := names.module(statement.module or "")) is not None:
                return names.member(base, binding.node.name)
            return None
        found = self.imported(binding).details(Kind.API)
        return str(found[0]) if found else None

    def _imported_api(self, bindings: Sequence[Binding | Value]) -> str | None:
        """The one API that a variable holds, if imports are all that bind it."""
        apis = [api for api in map(self._own_api, bindings) if api is not None]
        if not apis or len(apis) < len(bindings):
            return None
        failed = [getattr(each, "node", None) in self.project.failed_imports for each in bindings]
        apis = [api for api, has_failed in zip(apis, failed, strict=True) if not has_failed] or apis
        if len(set(map(catalog().canonical, apis))) == 1:
            return apis[0]
        is_fallback = all(isinstance(each, Binding) and self._is_in_try(each.source) for each in bindings)
        return next(filter(catalog().knows, apis), apis[0]) if is_fallback else None

    def _is_in_try(self, statement: ast.stmt) -> bool:
        return isinstance(self.project.parents[statement], ast.Try | ast.ExceptHandler)

    def _imported_by(self, alias: ast.alias) -> ImportedApi | None:
        module, statement = self.project.module_of(alias), self.project.parents[alias]
        if alias.name == "*" and isinstance(statement, ast.ImportFrom):
            kind, detail = self.import_target(statement, statement.module or "")
            return ImportedApi(str(detail), keep_name=False) if kind is Kind.API else None
        name = alias.asname or alias.name.partition(".")[0]
        scope = self.project.binder.scope_of[alias].owner(name)
        bindings = scope.bindings[name]
        own = self._own_api(next(each for each in bindings if each.node is alias))
        if own is None:
            return None
        shared = self._imported_api(bindings)
        is_exported = scope is module.scope and (
            name in (_listed_names(module) or ())
            or (module.source.path.stem == "__init__" and name not in module.names)
        )
        is_looked_up = isinstance(scope.node, ast.ClassDef) or any(map(module.names.get, _READ_NAMES_AT_RUN_TIME))
        is_deleted = any(isinstance(use.ctx, ast.Del) for use in module.names.get(name, ()))
        return ImportedApi(
            own if shared is None else shared, shared is None or is_exported or is_looked_up or is_deleted
        )


def _may_be_symbol(binding: Binding) -> bool:
    is_alias = binding.how is Bound.VALUE and isinstance(binding.source, ast.Name | ast.Attribute | ast.IfExp)
    return binding.how in (Bound.IMPORT, Bound.DEFINITION) or (is_alias and not binding.path)


def _listed_names(module: Module) -> list[str] | None:
    """`__all__`, if it is written out once and never extended."""
    bindings = module.scope.bindings.get("__all__", ())
    if (
        len(bindings) != 1
        or len(module.names["__all__"]) != 1
        or not isinstance(bindings[0].source, ast.List | ast.Tuple)
    ):
        return None
    return [str(getattr(item, "value", "")) for item in bindings[0].source.elts]
