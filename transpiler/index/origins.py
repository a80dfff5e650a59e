"""Follow a value one step back, to the expressions that may have handed it on unchanged.

A container stands for all that it holds. The answers err towards too many, since they only ever choose a helper.
"""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterable, Iterator

from ...rules.interface.facts import Function
from ...rules.interface.values import Kind, Value
from . import known
from .call_sites import CallSites, default_of, passed
from .inference import Inference
from .scopes import Binding, Bound
from .variables import ADDING_METHODS

# An augmented assignment stands for its result.
Origin = ast.expr | ast.AugAssign
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_HOLDERS = (*known.CONTAINERS, Kind.UNKNOWN, Kind.FOREIGN, Kind.INSTANCE)


class Origins:
    def __init__(self, inference: Inference) -> None:
        self._inference, self._project, self._symbols = inference, inference.project, inference.symbols
        self._classes, self._calls = inference.classes, inference.variables.calls
        self._arguments = functools.cache(self._find_arguments)
        self._stored = functools.cache(self._find_stored)

    def of(self, node: ast.expr) -> list[Origin]:
        match node:
            case ast.Name():
                is_holder = self._inference.of(node).include(*_HOLDERS)
                added = self._added(self._project.variable(node)) if is_holder else ()
                return [*self._bound(self._symbols.name_bindings(node)), *added]
            case ast.Attribute():
                return [each for base in self._inference.of(node.value) for each in self._member(base, node)]
            case ast.Subscript():
                return [node.value] if self._inference.of(node.value).include(*_HOLDERS) else []
            case ast.Call():
                return list(self._results(node))
            case ast.Tuple() | ast.List() | ast.Set():
                return list(node.elts)
            case ast.Dict() | ast.BoolOp():
                return list(node.values)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
                return [node.elt]
            case ast.DictComp() | ast.NamedExpr() | ast.Starred() | ast.Await():
                return [node.value]
            case ast.IfExp():
                return [node.body, node.orelse]
        return []

    def all_of(self, nodes: Iterable[ast.expr], *, through_parts: bool = False) -> list[ast.expr]:
        """The nodes, their origins, and theirs."""
        found = list(nodes)
        seen = set(found)
        for node in found:
            whole = [node.value] if through_parts and isinstance(node, ast.Subscript) else []
            new = [each for each in (*self.of(node), *whole) if isinstance(each, ast.expr) and each not in seen]
            found += dict.fromkeys(new)
            seen.update(new)
        return found

    @functools.cached_property
    def written(self) -> frozenset[ast.expr]:
        items = (item for module in self._project.modules.values() for item in module.nodes.get(ast.Subscript, ()))
        targets = [item.value for item in items if isinstance(item.ctx, ast.Store)]
        tensors = (each for each in targets if self._inference.of(each).include(Kind.TENSOR))
        return frozenset(self.all_of(tensors, through_parts=True))

    def _bound(self, bindings: Iterable[Binding | Value]) -> Iterator[Origin]:
        for binding in (each for each in bindings if isinstance(each, Binding)):
            match binding.how:
                case Bound.VALUE:
                    yield _part(binding.source, binding.path[0]) if binding.path else binding.source
                case Bound.AUGMENTED:
                    yield binding.source
                case Bound.NARROWED:
                    yield binding.node
                case Bound.PARAMETER:
                    yield from self._arguments(binding.source, binding.node)
                case Bound.IMPORT if isinstance(binding.source, ast.ImportFrom):
                    module = self._symbols.import_target(binding.source, binding.source.module or "")
                    yield from self._global(module, binding.node.name)

    def _global(self, module: Value, name: str) -> Iterator[Origin]:
        is_own = module.kind is Kind.MODULE and isinstance(module.detail, tuple)
        bindings = self._symbols.module_variable(module.detail, name) if is_own else []  # type: ignore[arg-type]
        return self._bound(each for each in bindings if getattr(each, "how", None) is not Bound.IMPORT)

    def _assigned(self, target: ast.AST) -> list[Origin]:
        statement = self._project.parents[target]
        if isinstance(statement, ast.Tuple | ast.List):
            return [_part(each, statement.elts.index(target)) for each in self._assigned(statement)]  # type: ignore[arg-type]
        if isinstance(statement, ast.AugAssign):
            return [statement]
        return [statement.value] if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value else []

    def _added(self, places: Iterable[ast.AST]) -> Iterator[Origin]:
        for place in places:
            holder = self._project.parents[place]
            if isinstance(holder, ast.Subscript) and holder.value is place and isinstance(holder.ctx, ast.Store):
                yield from self._assigned(holder)
            elif isinstance(holder, ast.Attribute) and holder.attr in ADDING_METHODS:
                yield from getattr(self._project.parents[holder], "args", [])[-1:]

    def _member(self, base: Value, node: ast.Attribute) -> list[Origin]:
        if base.kind is Kind.MODULE:
            return list(self._global(base, node.attr))
        if isinstance(base.detail, ast.ClassDef):
            # A class without `__init__`, as a dataclass, has its fields from its constructor's arguments.
            made = [] if self._classes.members(base.detail, "__init__") else [node.value]
            return [*self._stored(base.detail, node.attr), *made]
        return [node.value, *self._stored(None, node.attr)] if base.kind in (Kind.UNKNOWN, Kind.FOREIGN) else []

    def _find_stored(self, cls: ast.ClassDef | None, name: str) -> list[Origin]:
        owners = [*self._classes.relatives(cls), None] if cls else [None]
        places = [node for owner in owners for node in self._classes.attributes_on_self(name).get(owner, ())]
        stores = [each for place in places if isinstance(place.ctx, ast.Store) for each in self._assigned(place)]
        members = self._bound(self._classes.members(cls, name)) if cls else ()
        returned = (
            self._returned(each.node) for each in self._classes.members(cls, name) if isinstance(each.node, _FUNCTIONS)
        ) if cls else ()  # fmt: skip
        return [*stores, *self._added(places), *members, *(each for results in returned for each in results)]

    def _returned(self, function: Function) -> list[ast.expr]:
        if isinstance(function, ast.Lambda):
            return [function.body]
        returns, yields = (self._project.body_nodes(function, kind) for kind in (ast.Return, ast.Yield))
        return [value for each in (*returns, *yields) if (value := getattr(each, "value", None))]

    def _called(self, callee: ast.expr) -> Iterator[Function]:
        for kind, detail in self._inference.of(callee):
            if isinstance(detail, _FUNCTIONS):
                yield detail
            elif kind is Kind.INSTANCE and isinstance(detail, ast.ClassDef):
                methods = self._classes.members(detail, "construct" if self._classes.is_cell(detail) else "__call__")
                yield from (each.node for each in methods if isinstance(each.node, _FUNCTIONS))

    def _results(self, call: ast.Call) -> Iterator[Origin]:
        if functions := list(self._called(call.func)):
            yield from (each for function in functions for each in self._returned(function))
        elif self._may_hand_on(call.func):
            yield from [call.func.value] if isinstance(call.func, ast.Attribute) else []
            for given in _arguments(call):
                yield from (each for function in self._called(given) for each in self._returned(function))
                yield given

    def _may_hand_on(self, callee: ast.expr) -> bool:
        """Whether a call that cannot be looked into may give back, or keep, what it is given."""
        values = self._inference.of(callee)
        if isinstance(callee, ast.Attribute) and self._inference.of(callee.value).include(*known.CONTAINERS):
            return True
        if self._symbols.api(callee) in known.PASS_THROUGH:
            return True
        if paths := [str(path) for path in values.details(Kind.EXTERNAL)]:
            return any(path.partition(".")[0] in known.GENERIC_LIBRARIES or path in known.RECORDS for path in paths)
        if values.include(Kind.CLASS):
            return not any(self._classes.members(cls, "__init__") for cls in values.details(Kind.CLASS))
        return values.include(Kind.FOREIGN) or getattr(callee, "attr", None) in (*known.RETURN_ARGUMENTS, "result")

    def _find_arguments(self, function: Function, parameter: ast.arg) -> list[Origin]:
        sites = self._calls.sites(function)
        calls, found = self._inference.variables.calls_of(function), [default_of(function, parameter)]
        for escape in sites.escapes:
            holder = self._project.parents[escape]
            holder = self._project.parents[holder] if isinstance(holder, ast.keyword) else holder
            if isinstance(holder, ast.Call):
                # A thread or `jvp` is given the arguments beside the function, and a gradient function gets them later.
                api = self._symbols.api(holder.func)
                is_wrapper = isinstance(holder.func, ast.Call) or (api is not None and not api.endswith(("jvp", "vjp")))
                found += [] if is_wrapper else [each for each in _arguments(holder) if each is not escape]
                calls += [
                    (call, int(self._project.method_class(function) is not None)) for call in self._calls_of(holder)
                ]
        for call, skipped in calls:
            is_rest = parameter in (function.args.vararg, function.args.kwarg)
            found += _arguments(call) if is_rest else [passed(call, skipped, function, parameter)]
        return [each.value if isinstance(each, ast.Starred) else each for each in found if each is not None]

    def _calls_of(self, wrapped: ast.Call) -> Iterator[ast.Call]:
        """The calls of what a wrapper gives, also through further wrappers."""
        sites = CallSites()
        self._calls.follow(wrapped, sites, 0)
        yield from (call for call, _ in sites.calls)
        outer = self._project.parents[wrapped]
        if isinstance(outer, ast.Call) and wrapped in outer.args:
            yield from self._calls_of(outer)


def _arguments(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(keyword.value for keyword in call.keywords)]


def _part(source: Origin, step: int | str) -> Origin:
    """The item that an unpacking takes, where the tuple is written out."""
    items = source.elts if isinstance(source, ast.Tuple | ast.List) else []
    is_exact = isinstance(step, int) and step < len(items) and not any(isinstance(x, ast.Starred) for x in items)
    return items[int(step)] if is_exact else source
