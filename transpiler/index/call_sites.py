"""Find where the project calls a function, to learn what its parameters receive."""

from __future__ import annotations

import ast
import functools
from dataclasses import dataclass, field

from ...rules.interface.facts import Function
from ...rules.interface.values import Kind
from ...rules.questions.members import words
from .classes import Classes
from .project import Module, Project, positional_parameters
from .symbols import Symbols

# A function given to one of these dataset methods receives NumPy arrays.
_DATASET_METHODS = words("map batch filter flat_map bucket_batch_by_length GeneratorDataset")
_HARMLESS_DECORATORS = words("""
    abstractmethod cache classmethod constexpr contextmanager jit lru_cache ms_function njit
    property setter staticmethod
""")


@dataclass
class CallSites:
    """`receivers` are the calls that count only if their receiver turns out to be an instance of the class."""

    calls: list[tuple[ast.Call, int]] = field(default_factory=list)  # with the number of implicit arguments
    receivers: list[ast.Call] = field(default_factory=list)
    escapes: list[ast.AST] = field(default_factory=list)
    in_dataset: bool = False


class CallIndex:
    def __init__(self, project: Project, symbols: Symbols, classes: Classes) -> None:
        self.project, self.symbols, self.classes = project, symbols, classes
        self.sites = functools.cache(self._sites)
        self._calls_from_subclasses = functools.cache(self._find_calls_from_subclasses)

    @functools.cached_property
    def searched_modules(self) -> set[Module | None]:
        """The modules in which code that reaches MindSpore looks functions up with `getattr`."""
        calls = [call for node in self.project.names.get("getattr", ()) if (call := self._call_of(node)) and call.args]
        subjects = [call.args[0] for call in calls if self.project.module_of(call).reaches_mindspore]
        keys = [key for node in subjects for key in self.symbols.of(node).details(Kind.MODULE)]
        return {self.symbols.module(key) for key in keys if isinstance(key, tuple)}

    def _mentions(self, name: str) -> list[ast.expr]:
        spellings = [name, *sorted(self.project.renamed_imports.get(name, ()))]
        found: list[ast.expr] = [node for each in spellings for node in self.project.names.get(each, ())]
        return [
            node
            for node in (*found, *self.project.attributes.get(name, ()))
            if isinstance(getattr(node, "ctx", None), ast.Load)
        ]

    def references(self, definition: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> list[ast.expr]:
        kind = Kind.CLASS if isinstance(definition, ast.ClassDef) else Kind.FUNCTION
        return [node for node in self._mentions(definition.name) if definition in self.symbols.of(node).details(kind)]

    def _call_of(self, node: ast.AST) -> ast.Call | None:
        parent = self.project.parents[node]
        return parent if isinstance(parent, ast.Call) and parent.func is node else None

    def _sites(self, function: Function) -> CallSites:
        sites = CallSites()
        cls = self.project.method_class(function)
        if isinstance(function, ast.Lambda):
            self.follow(function, sites, 0)
            return sites
        for decorator in function.decorator_list:
            named = getattr(decorator, "func", decorator)
            if getattr(named, "id", getattr(named, "attr", "")) not in _HARMLESS_DECORATORS:
                sites.escapes.append(decorator)
        if cls and function.name in ("__init__", "__call__", "construct"):
            self._special_method(cls, function.name, sites)
        elif isinstance(self.project.parents[function], ast.ClassDef):
            for node in self.project.attributes.get(function.name, ()):
                if call := self._call_of(node):
                    sites.receivers.append(call)
                elif self.project.self_class(node.value):
                    self.follow(node, sites, 1 if cls else 0)
        else:
            for reference in self.references(function):
                self.follow(reference, sites, 0)
        return sites

    def _special_method(self, cls: ast.ClassDef, name: str, sites: CallSites) -> None:
        for each in self.classes.descendants(cls):
            heir = next(
                base for base in self.classes.lineage(each) if name in self.project.binder.class_scope(base).bindings
            )
            for reference in self.references(each) if heir is cls else ():
                call = self._call_of(reference)
                if name != "__init__":
                    self.follow(call or reference, sites, 1)
                elif call:
                    sites.calls.append((call, 1))
                elif not self._is_type_only(reference):
                    sites.escapes.append(reference)
        for call, receiver in self._calls_from_subclasses(name).get(cls, ()):
            sites.calls.append((call, 1 if isinstance(receiver, ast.Call) else 0))

    def _find_calls_from_subclasses(self, name: str) -> dict[ast.ClassDef, list[tuple[ast.Call, ast.expr]]]:
        """Calls such as `super().name()` with their receivers, under each base of the class that makes them."""
        found: dict[ast.ClassDef, list[tuple[ast.Call, ast.expr]]] = {}
        for node in self.project.attributes.get(name, ()):
            if (call := self._call_of(node)) and (caller := self.project.enclosing_class(node)):
                for base in self.classes.lineage(caller):
                    if base is not caller:
                        found.setdefault(base, []).append((call, node.value))
        return found

    def _is_type_only(self, reference: ast.expr) -> bool:
        parent = self.project.parents[reference]
        function = getattr(getattr(parent, "func", None), "id", None)
        return isinstance(parent, ast.ClassDef | ast.arg | ast.Attribute) or function in ("super", "isinstance")

    def follow(self, node: ast.expr, sites: CallSites, implicit: int, depth: int = 0) -> None:
        """Follow a callable from the expression that holds it to its calls."""
        parent = self.project.parents[node]
        target = parent.targets[0] if isinstance(parent, ast.Assign) and depth < 3 else None
        if call := self._call_of(node):
            sites.calls.append((call, implicit))
        elif isinstance(target, ast.Name):
            for use in self.project.variable(target):
                if isinstance(use, ast.Name) and isinstance(use.ctx, ast.Load):
                    self.follow(use, sites, implicit, depth + 1)
        elif isinstance(target, ast.Attribute) and (cls := self.project.self_class(target.value)):
            for read in self.project.attributes[target.attr]:
                if isinstance(read.ctx, ast.Load) and self.project.self_class(read.value) in self.classes.relatives(
                    cls
                ):
                    self.follow(read, sites, implicit, depth + 1)
        elif self._feeds_dataset(node):
            sites.in_dataset = True
        elif isinstance(parent, ast.List | ast.Tuple):
            inner = CallSites()
            self.follow(parent, inner, implicit, depth + 1)
            sites.in_dataset |= inner.in_dataset
            sites.escapes += [] if inner.in_dataset else [node]
        elif not self._is_type_only(node):
            sites.escapes.append(node)

    def _feeds_dataset(self, node: ast.AST) -> bool:
        holder = self.project.parents[node]
        holder = self.project.parents[holder] if isinstance(holder, ast.keyword) else holder
        method = getattr(holder, "func", None)
        is_own = isinstance(method, ast.Attribute) and self.project.self_class(method.value)
        return getattr(method, "attr", None) in _DATASET_METHODS and not is_own


def passed(call: ast.Call, implicit: int, function: Function, parameter: ast.arg) -> ast.expr | None:
    """The expression that a call gives for `parameter`; the `*args` or `**kwargs` if it may hide in one."""
    positional = positional_parameters(function)[implicit:]
    if parameter in positional:
        args = call.args[: positional.index(parameter) + 1]
        if starred := next((arg for arg in args if isinstance(arg, ast.Starred)), None):
            return starred
        if len(args) > positional.index(parameter):
            return args[-1]
    keywords = {keyword.arg: keyword.value for keyword in call.keywords}
    return keywords.get(parameter.arg) or (ast.Starred(keywords[None], ast.Load()) if None in keywords else None)


def default_of(function: Function, parameter: ast.arg) -> ast.expr | None:
    spec = function.args
    defaults = dict(zip(reversed(positional_parameters(function)), reversed(spec.defaults), strict=False))
    return defaults.get(parameter) or dict(zip(spec.kwonlyargs, spec.kw_defaults, strict=True)).get(parameter)
