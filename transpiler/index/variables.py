"""What variables, parameters and attributes hold: the half of inference that follows bindings."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from ...rules.interface.facts import Function
from ...rules.interface.values import Items, Kind, Value, Values
from ...rules.questions.nodes import walk
from . import known
from .call_sites import CallIndex, default_of, passed
from .known import ANY_CELL, FOREIGN, TENSOR, UNKNOWN, container
from .project import has_decorator, positional_parameters
from .scopes import REST, Binding, Bound

if TYPE_CHECKING:
    from .inference import Inference

_ADD_ONE = {"append", "appendleft", "add", "insert", "put", "put_nowait", "setdefault"}
_ADD_MANY = {"extend", "update"}
ADDING_METHODS = _ADD_ONE | _ADD_MANY
# `construct` is taken to receive tensors, and also these where a call shows them.
_EVIDENT = (Kind.NUMPY, Kind.NUMBER, Kind.STRING, Kind.INSTANCE, *known.CONTAINERS)


class Variables:
    def __init__(self, inference: Inference, calls: CallIndex) -> None:
        self.inference, self.calls = inference, calls
        self.project, self.symbols, self.classes = inference.project, inference.symbols, inference.classes
        self._implicit_arguments = functools.cache(self._count_implicit_arguments)

    def name(self, node: ast.Name) -> Values:
        bindings = self.symbols.name_bindings(node)
        if not bindings:
            is_builtin = not self.project.module_of(node).scope.stars or node.id in known.BUILTINS
            return Values.of(Kind.EXTERNAL, f"builtins.{node.id}") if is_builtin else self.inference.untraced(node)
        found = self.resolved(bindings)
        if not found.include(Kind.LIST, Kind.DICT):
            return found
        key = ("added", self.project.owner(node), node.id)
        return _filled(found, self.inference.solver.answer(key, lambda: self._added(self.project.variable(node))))

    def resolved(self, bindings: Iterable[Binding | Value]) -> Values:
        return Values.join([each] if isinstance(each, Value) else self._binding(each) for each in bindings)

    def _added(self, places: Iterable[ast.AST], *, by_index: bool = True, follows_calls: bool = True) -> Values:
        """What is put into a list or dict after it is made."""
        found: list[Values] = []
        for place in places:
            holder = self.project.parents[place]
            outer = self.project.parents.get(holder)
            if isinstance(holder, ast.Attribute) and isinstance(outer, ast.Call) and outer.func is holder:
                if holder.attr == "update":
                    found.append(self.inference.join(keyword.value for keyword in outer.keywords))
                if outer.args and holder.attr in ADDING_METHODS:
                    added = self.inference.of(outer.args[-1])
                    found.append(added if holder.attr in _ADD_ONE else known.item_of(added))
                if holder.attr == "setdefault":
                    found.append(self._inner_list(outer, follows_calls))
            elif isinstance(holder, ast.Call) and place in holder.args and follows_calls:
                found += [self._added(inner, follows_calls=False) for inner in self._as_parameter(holder, place)]
            elif isinstance(holder, ast.Subscript) and holder.value is place:
                is_stored = by_index and isinstance(holder.ctx, ast.Store)
                found.append(self._stored(holder) if is_stored else self._inner_list(holder, follows_calls))
                if is_stored and isinstance(holder.slice, ast.Name):
                    keys = self.inference.of(holder.slice)
                    found.append(known.keyed(keys) if "parameter" in keys.details(Kind.TENSOR) else Values())
        return Values.join(found)

    def _as_parameter(self, call: ast.Call, argument: ast.AST) -> Iterator[Sequence[ast.AST]]:
        """For each function that is called, the places of the parameter that gets this argument."""
        for function in self.symbols.of(call.func).details(Kind.FUNCTION):
            if isinstance(function, ast.FunctionDef) and self.project.method_class(function) is None:
                for parameter in positional_parameters(function):
                    if passed(call, 0, function, parameter) is argument:
                        yield [x for x in walk(function) if isinstance(x, ast.Name) and x.id == parameter.arg]

    def _inner_list(self, item: ast.expr, follows_calls: bool) -> Values:
        """The list that `table[key].append(x)` shows `table` to hold."""
        added = self._added([item], by_index=False, follows_calls=follows_calls)
        return container(Kind.LIST, added) if added else Values()

    def _stored(self, target: ast.expr) -> Values:
        """The value that a statement assigns to an attribute or a subscript."""
        statement = self.project.parents[target]
        if isinstance(statement, ast.Assign | ast.AnnAssign):
            return self.inference.of(statement.value) if statement.value else Values()
        if isinstance(statement, ast.AugAssign):
            return known.arithmetic(self.inference.of(target), self.inference.of(statement.value))
        if isinstance(statement, ast.Tuple | ast.List):
            return self.inference.items(self._stored(statement), target, statement.elts.index(target))
        return self.inference.untraced(target)

    def _binding(self, binding: Binding) -> Values:
        return self.inference.solver.answer(binding, lambda: self._evaluate(binding))

    def _evaluate(self, binding: Binding) -> Values:
        inference = self.inference
        match binding.how:
            case Bound.VALUE:
                found = inference.of(binding.source)
                if isinstance(self.project.parents[binding.source], ast.withitem):
                    found = Values.join(map(self._entered, found))
                for step in binding.path:
                    position = step if isinstance(step, int) else None
                    found = inference.items(found, binding.node, position, iterating=True)
                    found = container(Kind.LIST, found) if step == REST else found
                return found
            case Bound.AUGMENTED:
                return known.arithmetic(inference.of(binding.node), inference.of(binding.source.value))
            case Bound.NARROWED:
                return self._narrowed(inference.of(binding.node), inference.instances(binding.source.args[1]))
            case Bound.PARAMETER:
                return self._parameter(binding.source, binding.node)
            case Bound.IMPORT:
                return self._imported(binding)
            case Bound.DEFINITION:
                return self.symbols.bound(binding)
        return inference.untraced(binding.node)

    def _entered(self, manager: Value) -> Values:
        methods = self.classes.members(manager.detail, "__enter__") if isinstance(manager.detail, ast.ClassDef) else []
        return Values.join(self.inference.returns(each.node) for each in methods) if methods else Values([manager])

    @staticmethod
    def _narrowed(before: Values, allowed: Values) -> Values:
        if allowed.may_be():
            return before
        # What was known already is often more exact: a parameter among tensors, or a list's items.
        kinds = [value.kind for value in allowed if value.kind in (Kind.TENSOR, *known.CONTAINERS)]
        exact = Values(value for value in before if value.kind in kinds and value.detail is not None)
        is_covered = exact and all(value.detail is not None and value.kind is not Kind.UNKNOWN for value in before)
        return Values(exact | {value for value in allowed if not (is_covered and exact.include(value.kind))})

    def _imported(self, binding: Binding) -> Values:
        found = self.symbols.bound(binding)
        if not found.include(Kind.UNKNOWN) or not isinstance(binding.source, ast.ImportFrom):
            return Values.join(known.api_value(str(v.detail)) if v.kind is Kind.API else [v] for v in found)
        module = self.symbols.import_target(binding.source, binding.source.module or "")
        return self.inference.attribute(module, binding.node.name)

    def _parameter(self, function: Function, parameter: ast.arg) -> Values:
        cls = self.project.method_class(function)
        if cls and positional_parameters(function)[:1] == [parameter]:
            return Values.of(Kind.CLASS if has_decorator(function, "classmethod") else Kind.INSTANCE, cls)
        takes_tensors = self.classes.is_construct(function) or self.classes.is_jit(function)
        if parameter in (function.args.vararg, function.args.kwarg):
            items = TENSOR if takes_tensors else self.inference.handed_in(parameter)
            return container(Kind.TUPLE if parameter is function.args.vararg else Kind.DICT, items)
        default = default_of(function, parameter)
        usual = self.inference.of(default) if default else Values()
        received = self._received(function, parameter)
        declared = self.inference.instances(parameter.annotation) if parameter.annotation else UNKNOWN
        if declared and not declared.include(Kind.UNKNOWN):
            # Annotations are often loose, such as `norm: nn.Cell` for a class, so what is seen counts too.
            seen = [] if declared.are(Kind.TENSOR) else [*usual, *(received - UNKNOWN - FOREIGN)]
            return Values([*declared, *seen])
        if takes_tensors:
            is_flag = isinstance(default, ast.Constant) and isinstance(default.value, bool | str)
            evident = [value for value in received if value.kind in _EVIDENT]
            return usual if is_flag else Values([*TENSOR, *usual, *evident])
        return Values.join([usual, received])

    def calls_of(self, function: Function) -> list[tuple[ast.Call, int]]:
        """The calls that may be of the function, each with its number of implicit arguments."""
        sites = self.calls.sites(function)
        calls = list(sites.calls)
        for call in sites.receivers:
            receiver = self.inference.of(call.func.value) if isinstance(call.func, ast.Attribute) else UNKNOWN
            if (implicit := self._implicit_arguments(function, receiver)) is not None:
                calls.append((call, implicit))
        return calls

    def _received(self, function: Function, parameter: ast.arg) -> Values:
        inference, sites, calls = self.inference, self.calls.sites(function), self.calls_of(function)
        found = list(map(self._given_on_escape, sites.escapes))
        for call, skipped in calls:
            argument = passed(call, skipped, function, parameter)
            if argument is not None:
                found.append(inference.handed_in(call) if isinstance(argument, ast.Starred) else inference.of(argument))
        if sites.in_dataset or getattr(function, "name", "") == "__getitem__":
            found.append(FOREIGN)
        elif not calls:
            is_looked_up = self.project.module_of(function) in self.calls.searched_modules
            found.append(UNKNOWN if is_looked_up else inference.untraced(function))
        return Values.join(found)

    def _count_implicit_arguments(self, method: Function, receiver: Values) -> int | None:
        """None if a call on this receiver cannot be of the method."""
        cls = self.project.enclosing_class(method)
        is_maybe = receiver.include(Kind.UNKNOWN) or receiver >= ANY_CELL
        if not (is_maybe or (cls and any(value.detail in self.classes.relatives(cls) for value in receiver))):
            return None
        is_unbound = receiver.are(Kind.CLASS) and not has_decorator(method, "classmethod")
        return int(not is_unbound and self.project.method_class(method) is not None)

    def _given_on_escape(self, node: ast.AST) -> Values:
        """What a callable receives after it is stored in a table, decorated, or handed to another function."""
        inference, holder = self.inference, self.project.parents[node]
        if node in getattr(holder, "decorator_list", ()):
            return UNKNOWN  # a registry may hand it to anyone
        if isinstance(holder, ast.Call) and isinstance(holder.func, ast.Attribute) and holder.func.attr == "apply":
            receiver = inference.of(holder.func.value)
            own = [cls for cls in receiver.details(Kind.INSTANCE) if isinstance(cls, ast.ClassDef)]
            if any(map(known.is_dataset, receiver)):
                return known.DATASET
            if receiver.include(Kind.OBJECT) or any(map(self.classes.is_cell, own)):
                return ANY_CELL
        is_listed = isinstance(holder, ast.List | ast.Tuple) and self.project.enclosing_function(node)
        return inference.untraced(node) if is_listed else inference.handed_in(node)

    def is_given_tensors(self, name: str) -> bool:
        """Whether a tensor is assigned to this attribute of anything but `self`."""
        stores = [node for owner, node in self.classes.stores(name) if owner is None]
        found = self.inference.solver.answer(("given", name), lambda: Values.join(map(self._stored, stores)))
        return found.include(Kind.TENSOR)

    def _stores_into(self, cls: ast.ClassDef, name: str) -> Iterator[ast.Attribute]:
        """The assignments to `self.name`, and those from outside whose receiver traces to the class."""
        for owner, node in self.classes.stores(name):
            owners = [owner] if owner else self.inference.of(node.value).details(Kind.INSTANCE)
            if any(each in self.classes.relatives(cls) for each in owners):
                yield node

    def member(self, cls: ast.ClassDef, name: str) -> Values:
        """`instance.name`, for an instance of one of the project's classes."""
        return self.inference.solver.answer(("member", cls, name), lambda: self._member(cls, name))

    def _member(self, cls: ast.ClassDef, name: str) -> Values:
        relatives = self.classes.relatives(cls)
        bindings = self.classes.members(cls, name)
        stores = list(self._stores_into(cls, name))
        bases = self.classes.outside_bases(cls)
        if not bindings and not any(self.project.self_class(node.value) for node in stores):
            if not bases:
                return self.inference.handed_in(cls)
            return (
                UNKNOWN
                if bases <= {"nn.Cell", None} and name != "training"
                else known.OBJECT_ATTRIBUTES.get(name, UNKNOWN)
            )
        found = Values.join([*map(self._class_member, bindings), *map(self._stored, stores)])
        if "parameter" in found.details(Kind.TENSOR):  # assigning a tensor to a parameter updates it
            found = Values(found - TENSOR)
        if found.are(Kind.NONE, or_none=False):  # filled in from outside the class
            return self.inference.handed_in(cls)
        if not found.include(Kind.LIST, Kind.DICT):
            return found
        places = [node for each in relatives for node in self.classes.attributes_on_self(name).get(each, ())]
        return _filled(found, self._added(places))

    def _class_member(self, binding: Binding) -> Values:
        if isinstance(binding.node, ast.FunctionDef) and has_decorator(
            binding.node, "property", "cached_property", "setter"
        ):
            return self.inference.returns(binding.node)
        statement = self.project.parents[binding.node]
        if isinstance(statement, ast.AnnAssign):  # a field, of which this is only the default
            declared = self.inference.instances(statement.annotation)
            given = self.inference.handed_in(statement) if declared.may_be() else declared
            return Values.join([self._binding(binding), given])
        return self._binding(binding)


def _filled(values: Values, added: Values) -> Values:
    return Values(
        Value(kind, Items(Values(detail.any | added)))
        if kind is not Kind.TUPLE and isinstance(detail, Items)
        else Value(kind, detail)
        for kind, detail in values
    )
