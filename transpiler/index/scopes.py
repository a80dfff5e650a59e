"""Scopes, and the bindings that can reach each use of a name."""

from __future__ import annotations

import ast
import enum
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from ...rules.interface.facts import Function
from ...rules.questions.nodes import children

EACH = "each"  # a step into any item of an iterable; an int is a step into that position
REST = "rest"  # the list that `*name` collects
Step = int | str


class Bound(enum.Enum):
    IMPORT = enum.auto()
    DEFINITION = enum.auto()
    PARAMETER = enum.auto()
    VALUE = enum.auto()  # `source`, taken apart by `path`
    AUGMENTED = enum.auto()
    NARROWED = enum.auto()  # `source` is the `isinstance` call that held
    OTHER = enum.auto()


@dataclass(eq=False, slots=True)
class Binding:
    how: Bound
    node: Any
    source: Any = None
    path: tuple[Step, ...] = ()


@dataclass(eq=False)
class Scope:
    node: ast.AST
    parent: Scope | None
    bindings: defaultdict[str, list[Binding]] = field(default_factory=lambda: defaultdict(list))
    declared: dict[str, bool] = field(default_factory=dict)  # True for `global`, False for `nonlocal`
    shared: set[str] = field(default_factory=set)  # names that an inner scope binds too
    stars: list[ast.ImportFrom] = field(default_factory=list)

    def top(self) -> Scope:
        return self.parent.top() if self.parent else self

    def owner(self, name: str) -> Scope:
        """The scope whose variable `name` is; the module's if no scope binds it."""
        if self.declared.get(name):
            return self.top()
        if name in self.bindings or self.parent is None:
            return self
        outer = self.parent
        while isinstance(outer.node, ast.ClassDef) and outer.parent:
            outer = outer.parent
        return outer.owner(name)


Environment = dict[str, tuple[Binding, ...]]
_MAX_REPEATED_LOOPS = 6


def _merged(environments: Iterable[Environment]) -> Environment:
    first, *others = environments
    result = dict(first)
    for environment in others:
        for name, bindings in environment.items():
            if (known := result.get(name)) is not bindings:
                result[name] = bindings if known is None else tuple(dict.fromkeys(known + bindings))
    return result


def _leaves_block(body: list[ast.stmt]) -> bool:
    return bool(body) and isinstance(body[-1], ast.Return | ast.Raise | ast.Continue | ast.Break)


class Binder:
    """Follows control flow through the modules of a project."""

    def __init__(self) -> None:
        self.scope_of: dict[ast.AST, Scope] = {}  # for each name and import alias
        self.reaching: dict[ast.Name, tuple[Binding, ...]] = {}
        self._scopes: dict[ast.AST, Scope] = {}
        self._bindings: dict[ast.AST, Binding] = {}
        self._functions: list[Scope] = []
        self._loops: list[list[Environment]] = []
        self._environment: Environment = {}
        self._by_name: dict[str, list[Binding]] = {}
        self._visitors: dict[object, Callable[[Any], None]] = defaultdict(lambda: self._visit_children)
        for name in dir(Binder):
            if name.startswith("visit_"):
                self._visitors[getattr(ast, name.removeprefix("visit_"), None)] = getattr(self, name)

    def bind_module(self, tree: ast.Module) -> tuple[Scope, dict[str, list[Binding]]]:
        """The module's scope, and the bindings of all its scopes by name."""
        module = self._scope = Scope(tree, None)
        self._environment, self._by_name = {}, defaultdict(list)
        self._block(tree.body)
        # A function runs later than the code around it, so its free names may have any of their bindings.
        while self._functions:
            self._scope, self._environment = self._functions.pop(), {}
            function: Any = self._scope.node
            for parameter in ast.iter_child_nodes(function.args):
                if isinstance(parameter, ast.arg):
                    self._bind(parameter.arg, Bound.PARAMETER, parameter, function)
            self._block(function.body if isinstance(function.body, list) else [function.body])
        return module, self._by_name

    def visit(self, node: ast.AST) -> None:
        self._visitors[type(node)](node)

    def _visit_children(self, node: ast.AST) -> None:
        for child in children(node):
            self._visitors[type(child)](child)

    def _block(self, nodes: Iterable[ast.AST | None]) -> None:
        for node in nodes:
            if node is not None:
                self._visitors[type(node)](node)

    def _bind(self, name: str, how: Bound, node: ast.AST, source: Any = None, path: tuple[Step, ...] = ()) -> None:
        scope = self.scope_of[node] = self._scope
        binding = self._bindings.get(node)
        if binding is None:
            if name in scope.declared and scope.parent:
                scope = scope.top() if scope.declared[name] else scope.parent.owner(name)
                scope.shared.add(name)
            binding = self._bindings[node] = Binding(how, node, source, path)
            scope.bindings[name].append(binding)
            self._by_name[name].append(binding)
        self._environment[name] = (binding,)

    def _assign(self, target: ast.expr, source: ast.expr | None, path: tuple[Step, ...] = ()) -> None:
        if isinstance(target, ast.Name):
            self._bind(target.id, Bound.VALUE if source else Bound.OTHER, target, source, path)
        elif isinstance(target, ast.Tuple | ast.List):
            has_rest = any(isinstance(item, ast.Starred) for item in target.elts)
            for index, item in enumerate(target.elts):
                if isinstance(item, ast.Starred):
                    self._assign(item.value, source, (*path, REST))
                else:
                    self._assign(item, source, (*path, EACH if has_rest else index))
        else:
            self.visit(target)

    def _inner_scope(self, node: ast.AST) -> Scope:
        if node not in self._scopes:
            self._scopes[node] = Scope(node, self._scope)
        return self._scopes[node]

    def visit_Name(self, node: ast.Name) -> None:
        self.scope_of[node] = self._scope
        if found := self._environment.get(node.id):
            known = self.reaching.get(node)
            self.reaching[node] = found if known is None else tuple(dict.fromkeys(known + found))

    def visit_Attribute(self, node: ast.Attribute) -> None:
        """This and calls are half of all nodes, so they skip the general walk."""
        self._visitors[type(node.value)](node.value)

    def visit_Call(self, node: ast.Call) -> None:
        visitors = self._visitors
        visitors[type(node.func)](node.func)
        for argument in node.args:
            visitors[type(argument)](argument)
        for keyword in node.keywords:
            visitors[type(keyword.value)](keyword.value)

    def visit_Constant(self, node: ast.Constant) -> None:
        pass

    def visit_Assign(self, node: ast.Assign) -> None:
        self.visit(node.value)
        for target in node.targets:
            self._assign(target, node.value)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        self._block([node.annotation, node.value])
        if node.value:
            self._assign(node.target, node.value)
        else:
            self.visit(node.target)

    def visit_NamedExpr(self, node: ast.NamedExpr) -> None:
        self.visit(node.value)
        self._assign(node.target, node.value)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self._block([node.target, node.value])
        if isinstance(node.target, ast.Name):
            self._bind(node.target.id, Bound.AUGMENTED, node.target, node)

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if alias.name == "*" and isinstance(node, ast.ImportFrom):
                self.scope_of[alias] = self._scope
                self._scope.stars.append(node)
            else:
                self._bind(alias.asname or alias.name.partition(".")[0], Bound.IMPORT, alias, node)

    visit_ImportFrom = visit_Import

    def visit_Global(self, node: ast.Global | ast.Nonlocal) -> None:
        self._scope.declared.update(dict.fromkeys(node.names, isinstance(node, ast.Global)))

    visit_Nonlocal = visit_Global

    def visit_FunctionDef(self, node: Function) -> None:
        self._block([*getattr(node, "decorator_list", ()), node.args, getattr(node, "returns", None)])
        self._block(getattr(node, "type_params", ()))
        if node not in self._scopes:
            self._functions.append(self._inner_scope(node))
        if not isinstance(node, ast.Lambda):
            self._bind(node.name, Bound.DEFINITION, node)

    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self._block([*node.decorator_list, *node.bases, *node.keywords, *getattr(node, "type_params", ())])
        outer = self._scope, self._environment
        self._scope, self._environment = self._inner_scope(node), {}
        self._block(node.body)
        self._scope, self._environment = outer
        self._bind(node.name, Bound.DEFINITION, node)

    def class_scope(self, node: ast.ClassDef) -> Scope:
        return self._scopes[node]

    def visit_ListComp(self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp) -> None:
        self.visit(node.generators[0].iter)
        outer = self._scope, self._environment
        self._scope, self._environment = self._inner_scope(node), dict(self._environment)
        for index, generator in enumerate(node.generators):
            self._block([generator.iter] if index else [])
            self._assign(generator.target, generator.iter, (EACH,))
            for test in generator.ifs:
                self.visit(test)
                self._narrow(test, True)
        self._block([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt])
        self._scope, self._environment = outer

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp

    def _narrow(self, test: ast.expr, holds: bool) -> None:
        match test:
            case ast.UnaryOp(op=ast.Not()):
                self._narrow(test.operand, not holds)
            case ast.BoolOp() if isinstance(test.op, ast.And) == holds:
                for part in test.values:
                    self._narrow(part, holds)
            case ast.BoolOp() if holds:  # `isinstance(x, A) or isinstance(x, B)`
                before, outcomes = self._environment, []
                for part in test.values:
                    self._environment = dict(before)
                    self._narrow(part, holds)
                    outcomes.append(self._environment)
                self._environment = _merged(outcomes)
            case ast.Call(func=ast.Name(id="isinstance"), args=[ast.Name() as subject, _]) if holds:
                self._environment[subject.id] = (
                    self._bindings.setdefault(test, Binding(Bound.NARROWED, subject, test)),
                )

    def visit_If(self, node: ast.If | ast.IfExp) -> None:
        self.visit(node.test)
        before, outcomes = self._environment, []
        for holds, branch in ((True, node.body), (False, node.orelse)):
            self._environment = dict(before)
            self._narrow(node.test, holds)
            self._block(branch if isinstance(branch, list) else [branch])
            if not (isinstance(branch, list) and _leaves_block(branch)):
                outcomes.append(self._environment)
        self._environment = _merged(outcomes or [before])

    visit_IfExp = visit_If

    def visit_BoolOp(self, node: ast.BoolOp) -> None:
        before, self._environment = self._environment, dict(self._environment)
        for part in node.values:
            self.visit(part)
            self._narrow(part, isinstance(node.op, ast.And))
        assigned = {name: found for name, found in self._environment.items() if found[0].how is not Bound.NARROWED}
        self._environment = _merged([before, assigned])

    def visit_For(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        self._block([] if isinstance(node, ast.While) else [node.iter])
        self._loops.append([dict(self._environment)])
        for _ in range(2 if len(self._loops) <= _MAX_REPEATED_LOOPS else 1):
            if isinstance(node, ast.While):
                self.visit(node.test)
            else:
                self._assign(node.target, node.iter, (EACH,))
            self._block(node.body)
            self._environment = _merged([self._environment, *self._loops[-1]])
        self._loops.pop()
        self._branches([node.orelse, []])

    visit_AsyncFor = visit_While = visit_For

    def visit_Break(self, node: ast.Break | ast.Continue) -> None:
        if self._loops:
            self._loops[-1].append(dict(self._environment))

    visit_Continue = visit_Break

    def _branches(self, branches: Iterable[Iterable[ast.AST]]) -> None:
        before, outcomes = self._environment, []
        for branch in branches:
            self._environment = dict(before)
            self._block(branch)
            outcomes.append(self._environment)
        self._environment = _merged(outcomes)

    def visit_Try(self, node: Any) -> None:
        partial = [dict(self._environment)]
        for statement in node.body:
            self.visit(statement)
            partial.append(dict(self._environment))
        self._block(node.orelse)
        outcomes = [self._environment]
        for handler in node.handlers:
            self._environment = _merged(partial)
            self.visit(handler)
            outcomes += [] if _leaves_block(handler.body) else [self._environment]
        self._environment = _merged(outcomes)
        self._block(node.finalbody)

    visit_TryStar = visit_Try

    def visit_Match(self, node: ast.Match) -> None:
        self.visit(node.subject)
        self._branches([[], *([case] for case in node.cases)])

    def visit_ExceptHandler(self, node: ast.ExceptHandler | ast.MatchAs | ast.MatchStar) -> None:
        if node.name:
            self._bind(node.name, Bound.OTHER, node)
        self._visit_children(node)

    visit_MatchAs = visit_MatchStar = visit_ExceptHandler

    def visit_withitem(self, node: ast.withitem) -> None:
        self.visit(node.context_expr)
        if node.optional_vars:
            self._assign(node.optional_vars, node.context_expr)
