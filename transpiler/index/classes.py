"""Class hierarchies across files, and the functions that run as part of a `construct`."""

from __future__ import annotations

import ast
import functools
from collections import defaultdict
from collections.abc import Iterator

from ...rules.interface.facts import Function
from ...rules.interface.values import Kind
from ...rules.questions.catalog import catalog
from ..sources.layout import FOREIGN_LIBRARIES, TORCH_LIBRARIES
from .project import Project, has_decorator
from .scopes import Binding
from .symbols import Symbols


class Classes:
    def __init__(self, project: Project, symbols: Symbols) -> None:
        self.project, self.symbols = project, symbols
        self._parents: defaultdict[ast.ClassDef, list[ast.ClassDef]] = defaultdict(list)
        self._children: defaultdict[ast.ClassDef, list[ast.ClassDef]] = defaultdict(list)
        self._outside: defaultdict[ast.ClassDef, set[str | None]] = defaultdict(set)
        self._members: defaultdict[str, dict[ast.ClassDef, int]] = defaultdict(dict)  # with their order
        for place, cls in enumerate(project.classes):
            for base in cls.bases:
                self._add_base(cls, base.value if isinstance(base, ast.Subscript) else base)
            for name in project.binder.class_scope(cls).bindings:
                self._members[name][cls] = place
        self._hierarchies: dict[ast.ClassDef, dict[ast.ClassDef, None]] = {}
        self.relatives = functools.cache(self._relatives)
        self.members = functools.cache(self._find_members)
        self.outside_bases = functools.cache(self._outside_bases)
        self.is_cell = functools.cache(self._is_cell)
        self.attributes_on_self = functools.cache(self._attributes_on_self)
        self.stores = functools.cache(self._stores)
        self.definers = functools.cache(self._definers)

    def _add_base(self, cls: ast.ClassDef, base: ast.expr) -> None:
        for kind, detail in self.symbols.of(base):
            if isinstance(detail, ast.ClassDef) and detail is not cls:
                self._parents[cls].append(detail)
                self._children[detail].append(cls)
            elif kind is Kind.API:
                self._outside[cls].add(catalog().canonical(str(detail)))
            elif kind is not Kind.EXTERNAL or str(detail).partition(".")[0] not in FOREIGN_LIBRARIES | TORCH_LIBRARIES:
                self._outside[cls].update([] if detail is cls else [None])

    @staticmethod
    def _closure(cls: ast.ClassDef, edges: dict[ast.ClassDef, list[ast.ClassDef]]) -> list[ast.ClassDef]:
        found = [cls]
        for each in found:
            found += [other for other in edges.get(each, ()) if other not in found]
        return found

    def lineage(self, cls: ast.ClassDef) -> list[ast.ClassDef]:
        return self._closure(cls, self._parents)

    def descendants(self, cls: ast.ClassDef) -> list[ast.ClassDef]:
        return self._closure(cls, self._children)

    def _relatives(self, cls: ast.ClassDef) -> dict[ast.ClassDef, None]:
        return dict.fromkeys(base for child in self.descendants(cls) for base in self.lineage(child))

    def hierarchy(self, cls: ast.ClassDef) -> dict[ast.ClassDef, None]:
        if cls not in self._hierarchies:
            found, pending = {cls: None}, [cls]
            for each in pending:
                near = (*self._parents.get(each, ()), *self._children.get(each, ()))
                fresh = {other: None for other in near if other not in found}
                found |= fresh
                pending += fresh
            self._hierarchies |= dict.fromkeys(found, found)
        return self._hierarchies[cls]

    def _outside_bases(self, cls: ast.ClassDef) -> set[str | None]:
        return {base for relative in self.relatives(cls) for base in self._outside.get(relative, ())}

    def _is_cell(self, cls: ast.ClassDef) -> bool:
        bases = self.outside_bases(cls)
        if any(base and base.startswith(("nn.", "mint.nn.", "boost.")) and not _is_metric(base) for base in bases):
            return True
        # Its base is MindSpore's or is out of sight, and `construct` says the rest.
        if not (bases and self.members(cls, "construct")):
            return False
        return self.project.module_of(cls).reaches_mindspore or self._has_given_base(cls)

    def _has_given_base(self, cls: ast.ClassDef) -> bool:
        """Whether its base is a parameter of the function around it, which any caller may choose."""
        names = [base for base in cls.bases if isinstance(base, ast.Name)]
        return any(isinstance(place, ast.arg) for name in names for place in self.project.variable(name))

    def _find_members(self, cls: ast.ClassDef, name: str) -> list[Binding]:
        """The methods and class variables of this name that an instance of `cls` or a subclass may have."""
        definers, relatives = self._members.get(name, {}), self.relatives(cls)
        found = sorted(definers.keys() & relatives.keys(), key=definers.__getitem__)
        return [binding for each in found for binding in self.project.binder.class_scope(each).bindings[name]]

    def _stores(self, name: str) -> list[tuple[ast.ClassDef | None, ast.Attribute]]:
        """Each assignment to `x.name`, with the class if `x` is `self`."""
        stored = [node for node in self.project.attributes.get(name, ()) if isinstance(node.ctx, ast.Store)]
        return [(self.project.self_class(node.value), node) for node in stored]

    def _attributes_on_self(self, name: str) -> dict[ast.ClassDef | None, list[ast.Attribute]]:
        """Each `x.name`, by the class whose `self` is `x`."""
        found: dict[ast.ClassDef | None, list[ast.Attribute]] = {}
        for node in self.project.attributes.get(name, ()):
            found.setdefault(self.project.self_class(node.value), []).append(node)
        return found

    def _definers(self, name: str) -> list[ast.ClassDef]:
        return list(dict.fromkeys([*self._members.get(name, ()), *(cls for cls, _ in self.stores(name) if cls)]))

    def is_jit(self, function: Function) -> bool:
        decorators = [getattr(each, "func", each) for each in getattr(function, "decorator_list", ())]
        apis = [api for each in decorators for api in self.symbols.of(each).details(Kind.API)]
        return any(catalog().canonical(str(api)) == "jit" for api in apis)

    def is_construct(self, function: Function) -> bool:
        cls = self.project.method_class(function)
        return getattr(function, "name", "") in ("construct", "bprop") and cls is not None and self.is_cell(cls)

    @functools.cached_property
    def jit_functions(self) -> set[Function]:
        return self._called_from([function for function in self.project.functions if self.is_jit(function)])

    @functools.cached_property
    def computing_functions(self) -> set[Function]:
        roots = [*filter(self.is_construct, self.project.functions), *self._overloads(), *self._differentiated()]
        return self.jit_functions | self._called_from(roots)

    def _overloads(self) -> Iterator[Function]:
        """The functions that are registered with a `MultitypeFuncGraph`."""
        for function in self.project.functions:
            for decorator in function.decorator_list:
                match decorator:
                    case ast.Call(func=ast.Attribute(attr="register", value=ast.Name() as table)):
                        sources = [getattr(each, "source", None) for each in self.symbols.name_bindings(table)]
                        makers = [self.symbols.api(each.func) for each in sources if isinstance(each, ast.Call)]
                        if "ops.MultitypeFuncGraph" in makers:
                            yield function

    def _differentiated(self) -> Iterator[Function]:
        for name in ("grad", "value_and_grad"):
            for node in (*self.project.names.get(name, ()), *self.project.attributes.get(name, ())):
                call = self.project.parents[node]
                if isinstance(call, ast.Call) and call.args and self.symbols.api(call.func):
                    yield from self._callees(call.args[0])

    def _called_from(self, roots: list[Function]) -> set[Function]:
        found, pending = set(roots), list(roots)
        while pending:
            for call in self.project.nested_calls(pending.pop()):
                fresh = set(self._callees(call.func)) - found
                fresh = {function for function in fresh if not has_decorator(function, "constexpr")}
                found |= fresh
                pending += fresh
        return found

    def _callees(self, callee: ast.expr) -> list[Function]:
        if isinstance(callee, ast.Attribute) and (cls := self.project.self_class(callee.value)):
            candidates = [binding.node for binding in self.members(cls, callee.attr)]
        else:
            candidates = self.symbols.of(callee).details(Kind.FUNCTION)
        return [node for node in candidates if isinstance(node, ast.FunctionDef)]


def _is_metric(api: str) -> bool:
    return any(word in api for word in ("Accuracy", "Metric"))
