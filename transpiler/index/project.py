"""The syntax trees of files that import one another, with the tables that look-ups need."""

from __future__ import annotations

import ast
import functools
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import PurePosixPath
from typing import Any, TypeVar

from ...rules.interface.facts import Function
from ...rules.questions.nodes import callee_name, children, walk
from ..sources.layout import Layout
from ..sources.source import Source, split_lines
from .scopes import Binder, Binding, Scope

_Node = TypeVar("_Node", bound=ast.AST)
_NOT_ENTERED = {ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef, ast.Name, ast.Constant}
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_REFLECTION = {"getattr", "hasattr", "setattr", "delattr"}
_NAME_OF: dict[type, Callable[[Any], str]] = {
    ast.Attribute: attrgetter("attr"),
    ast.FunctionDef: attrgetter("name"),
    ast.AsyncFunctionDef: attrgetter("name"),
    ast.Call: callee_name,
}


@dataclass(eq=False)
class Module:
    source: Source
    tree: ast.Module
    uses_torch: bool = False
    reaches_mindspore: bool = True
    is_imported: bool = False
    failed_imports: Collection[ast.alias] = ()  # those that MindSpore itself would not get through
    imports_unseen: bool = False
    names: defaultdict[str, list[ast.Name]] = field(default_factory=lambda: defaultdict(list))
    nodes: defaultdict[type, list[Any]] = field(default_factory=lambda: defaultdict(list))
    scope: Scope = field(init=False)
    bindings: dict[str, list[Binding]] = field(init=False)  # of every scope
    _by_name: dict[type, dict[str, list[Any]]] = field(default_factory=dict)

    def by_name(self, kind: type) -> dict[str, list[Any]]:
        if kind is ast.Name:
            return self.names
        if kind not in self._by_name:
            table = self._by_name[kind] = defaultdict(list)
            nodes = self.nodes.get(kind, ())
            for node, name in zip(nodes, map(_NAME_OF[kind], nodes), strict=True):
                table[name].append(node)
        return self._by_name[kind]

    @functools.cached_property
    def lines(self) -> list[str]:
        return split_lines(self.source.text)


class Project:
    def __init__(self, modules: Iterable[Module], layout: Layout) -> None:
        self.layout = layout
        self.modules: dict[PurePosixPath, Module] = {module.source.path: module for module in modules}
        self.uses_torch = any(module.uses_torch for module in self.modules.values())
        self.imports_unseen = any(module.imports_unseen for module in self.modules.values())
        self.failed_imports = {alias for module in self.modules.values() for alias in module.failed_imports}
        self.binder = Binder()
        self.parents: dict[ast.AST, ast.AST] = {}
        self.attributes: defaultdict[str, list[ast.Attribute]] = defaultdict(list)
        self.names: defaultdict[str, list[ast.Name]] = defaultdict(list)
        self.renamed_imports: defaultdict[str, set[str]] = defaultdict(set)
        self.reflected: set[object] = set()
        self.classes: list[ast.ClassDef] = []
        self.functions: list[ast.FunctionDef | ast.AsyncFunctionDef] = []
        self._by_tree: dict[ast.AST, Module] = {module.tree: module for module in self.modules.values()}
        for module in self.modules.values():
            module.scope, module.bindings = self.binder.bind_module(module.tree)
            self._gather(module)
        self.defined = {each.name for each in self.classes} | {each.name for each in self.functions}
        self.defined.update(*self.renamed_imports.values())
        self.is_named_by_mindspore_code = functools.cache(self._is_named_by_mindspore_code)
        self.owner = functools.cache(self._owner)
        self.enclosing_function = functools.cache(self._enclosing_function)
        self.method_class = functools.cache(self._method_class)
        self.enclosing_class = functools.cache(self._enclosing_class)
        self.self_class = functools.cache(self._self_class)
        self.mentions_like = functools.cache(self._mentions_like)
        self._variables: dict[tuple[Scope, str], Sequence[ast.AST]] = {}
        self._bodies: dict[Function, defaultdict[type, list[Any]]] = {}
        # A file that calls this method handles MindSpore's tensors, whatever it imports.
        self.handle_tensors = {self.module_of(node) for node in self.attributes.get("asnumpy", ())}

    def _gather(self, module: Module) -> None:
        nodes, parents = module.nodes, self.parents
        pending: list[Any] = [module.tree]
        while pending:
            node = pending.pop()
            nodes[kind := type(node)].append(node)
            if kind is ast.Attribute:
                parents[node.value] = node
                pending.append(node.value)
            elif kind is not ast.Name and kind is not ast.Constant:
                below = [node.func, *node.args, *node.keywords] if kind is ast.Call else children(node)
                pending += below
                for child in below:
                    parents[child] = node
        for name in nodes[ast.Name]:
            module.names[name.id].append(name)
        for spelling, uses in module.names.items():
            self.names[spelling] += uses
        for spelling, attributes in module.by_name(ast.Attribute).items():
            self.attributes[spelling] += attributes
        for function in (use for each in _REFLECTION for use in module.names.get(each, ())):
            match parents[function]:
                case ast.Call(args=[_, ast.Constant(value=reflected), *_]) as call if call.func is function:
                    self.reflected.add(reflected)
        for alias in nodes[ast.alias]:
            if alias.asname:
                self.renamed_imports[alias.name].add(alias.asname)
        self.classes += nodes[ast.ClassDef]
        self.functions += [*nodes[ast.FunctionDef], *nodes[ast.AsyncFunctionDef]]

    def ancestors(self, node: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
        """Each enclosing node, with its child on the way down to `node`."""
        while (parent := self.parents.get(node)) is not None:
            yield parent, node
            node = parent

    def _mentions_like(self, pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.fullmatch, (*self.attributes, *self.names, *self.renamed_imports)))

    def is_within(self, node: ast.AST, holders: Collection[ast.AST]) -> bool:
        while holders and (parent := self.parents.get(node)) is not None:
            if parent in holders:
                return True
            node = parent
        return False

    def module_of(self, node: ast.AST) -> Module:
        while (parent := self.parents.get(node)) is not None:
            node = parent
        return self._by_tree[node]

    def top_statement(self, node: ast.AST) -> ast.AST:
        return next((child for parent, child in self.ancestors(node) if isinstance(parent, ast.Module)), node)

    def _is_named_by_mindspore_code(self, statement: ast.AST) -> bool:
        """Whether a file that reaches MindSpore mentions what this top-level statement defines."""
        name = getattr(getattr(statement, "targets", [statement])[0], "id", None) or getattr(statement, "name", "")
        mentions = [node for each in (name, *self.renamed_imports.get(name, ())) for node in self.names.get(each, ())]
        return any(self.module_of(node).reaches_mindspore for node in (*mentions, *self.attributes.get(name, ())))

    def _enclosing_function(self, node: ast.AST) -> Function | None:
        """The function whose body holds `node`. Defaults, annotations and decorators belong to the code around it."""
        while (parent := self.parents.get(node)) is not None:
            if isinstance(parent, _DEFINITIONS) and isinstance(node, ast.stmt):
                return parent
            if type(parent) is ast.Lambda and node is parent.body:
                return parent
            node = parent
        return None

    def _enclosing_class(self, node: ast.AST) -> ast.ClassDef | None:
        classes = (
            p for p, child in self.ancestors(node) if isinstance(p, ast.ClassDef) and isinstance(child, ast.stmt)
        )
        return next(classes, None)

    def _method_class(self, function: Function) -> ast.ClassDef | None:
        """The class, if `function` is a method that takes `self` or `cls`."""
        cls = self.enclosing_class(function)
        if cls is None or isinstance(function, ast.Lambda) or has_decorator(function, "staticmethod"):
            return None
        return cls if self.enclosing_function(function) is self.enclosing_function(cls) else None

    def _owner(self, node: ast.Name) -> Scope:
        return self.binder.scope_of[node].owner(node.id)

    def all_bindings(self, node: ast.Name) -> list[Binding]:
        return self.owner(node).bindings.get(node.id, [])

    def bindings(self, node: ast.Name) -> Iterable[Binding]:
        """The bindings that can reach this use."""
        owner = self.owner(node)
        if node.id not in owner.shared and (reaching := self.binder.reaching.get(node)):
            return reaching
        if isinstance(owner.node, ast.ClassDef) and owner.parent:  # `x = x` in a class body reads the outer one
            owner = owner.parent.owner(node.id)
        return owner.bindings.get(node.id, [])

    def variable(self, node: ast.Name) -> Sequence[ast.AST]:
        owner = self.owner(node)
        if (owner, node.id) not in self._variables:
            uses = [use for use in self.module_of(node).names[node.id] if self.owner(use) is owner]
            bound = (binding.node for binding in self.all_bindings(node))
            self._variables[owner, node.id] = tuple(dict.fromkeys([*bound, *uses]))
        return self._variables[owner, node.id]

    def _self_class(self, node: ast.AST) -> ast.ClassDef | None:
        if not isinstance(node, ast.Name) or not (bindings := self.all_bindings(node)):
            return None
        function = bindings[0].source
        is_first = isinstance(bindings[0].node, ast.arg) and positional_parameters(function)[:1] == [bindings[0].node]
        return self.method_class(function) if is_first else None

    def body_nodes(self, function: Function, kind: type[_Node]) -> list[_Node]:
        """The nodes of one kind in a function, without those of nested functions and classes."""
        if function not in self._bodies:
            found = self._bodies[function] = defaultdict(list)
            pending: list[ast.AST] = [*function.body] if isinstance(function.body, list) else [function.body]
            while pending:
                node = pending.pop()
                found[each := type(node)].append(node)
                if each not in _NOT_ENTERED:
                    pending += children(node)
        return self._bodies[function][kind]

    def nested_calls(self, function: Function) -> list[ast.Call]:
        """The calls in a function's body, and in whatever that defines."""
        kinds = ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef
        nested = [part for kind in kinds for each in self.body_nodes(function, kind) for part in walk(each)]
        return [*self.body_nodes(function, ast.Call), *(each for each in nested if isinstance(each, ast.Call))]


def positional_parameters(function: Function) -> list[ast.arg]:
    return [*function.args.posonlyargs, *function.args.args]


def has_decorator(function: Function, *names: str) -> bool:
    decorators = [getattr(each, "func", each) for each in getattr(function, "decorator_list", ())]
    return any(getattr(each, "id", None) in names or getattr(each, "attr", None) in names for each in decorators)
