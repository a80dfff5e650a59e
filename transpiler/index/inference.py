"""Trace an expression to the kinds of value that it may have."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from ...rules.interface.facts import Function
from ...rules.interface.values import Items, Kind, Value, Values
from . import datasets, known
from .call_sites import CallIndex
from .classes import Classes
from .known import ANY_CELL, FOREIGN, NONE, NUMBER, STRING, TENSOR, UNKNOWN, container, item_of
from .project import Project, has_decorator
from .solver import Solver
from .symbols import Symbols
from .variables import Variables


class Inference:
    """A project's files share one, and with it the answers so far. So they are always converted in one order."""

    def __init__(self, project: Project, symbols: Symbols, classes: Classes, calls: CallIndex) -> None:
        self.project, self.symbols, self.classes = project, symbols, classes
        self.solver = Solver()
        self.variables = Variables(self, calls)

    def untraced(self, node: ast.AST) -> Values:
        """What a value of unknown origin may be, in the file where `node` stands."""
        module = self.project.module_of(node)
        return UNKNOWN if module.reaches_mindspore or module in self.project.handle_tensors else FOREIGN

    def handed_in(self, node: ast.AST) -> Values:
        """What a caller that the index cannot follow may give to the definition around `node`."""
        is_exposed = self.project.is_named_by_mindspore_code(self.project.top_statement(node))
        return UNKNOWN if is_exposed else self.untraced(node)

    def in_construct(self, node: ast.AST) -> bool:
        return self.project.is_within(node, self.classes.computing_functions)

    def of(self, node: ast.expr) -> Values:
        if isinstance(node, ast.Constant):
            return NONE if node.value is None else STRING if isinstance(node.value, str | bytes) else NUMBER
        settled = self.solver.settled.get(node)
        return self.solver.answer(node, lambda: self._evaluate(node)) if settled is None else settled

    def join(self, nodes: Iterable[ast.expr]) -> Values:
        return Values.join(map(self.of, nodes))

    def _evaluate(self, node: ast.expr) -> Values:
        if isinstance(node, ast.Name | ast.Attribute) and (api := self.symbols.api(node)) is not None:
            return known.api_value(api)
        match node:
            case ast.Name():
                return self.variables.name(node)
            case ast.Attribute():
                return Values.join(self.attribute(base, node.attr) for base in self.of(node.value))
            case ast.Call():
                return self._call(node)
            case ast.Subscript():
                return self._subscript(node)
            case ast.BinOp():
                return known.arithmetic(self.of(node.left), self.of(node.right))
            case ast.UnaryOp():
                return NUMBER if isinstance(node.op, ast.Not) else known.arithmetic(self.of(node.operand), NUMBER)
            case ast.Compare():
                result = known.arithmetic(self.of(node.left), self.of(node.comparators[0]))
                is_elementwise = not isinstance(node.ops[0], ast.Is | ast.IsNot | ast.In | ast.NotIn)
                return result if is_elementwise and result.may_be(Kind.TENSOR, Kind.NUMPY, Kind.TORCH) else NUMBER
            case ast.BoolOp():
                return self.join(node.values)
            case ast.IfExp():
                return self.join([node.body, node.orelse])
            case ast.NamedExpr() | ast.Await():
                return self.of(node.value)
            case ast.Starred():
                return item_of(self.of(node.value))
            case ast.Tuple() if not any(isinstance(item, ast.Starred) for item in node.elts):
                return known.fixed_tuple(*map(self.of, node.elts))
            case ast.Tuple() | ast.List() | ast.Set():
                return container(Kind.TUPLE if isinstance(node, ast.Tuple) else Kind.LIST, self.join(node.elts))
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
                return container(Kind.LIST, self.of(node.elt))
            case ast.Dict():
                pairs = zip(node.keys, map(self.of, node.values), strict=True)
                items = [value if key else item_of(value) for key, value in pairs]
                return container(Kind.DICT, Values.join([*items, known.keyed(self.join(filter(None, node.keys)))]))
            case ast.DictComp():
                return container(Kind.DICT, Values.join([self.of(node.value), known.keyed(self.of(node.key))]))
            case ast.JoinedStr():
                return STRING
            case ast.Lambda():
                return Values.of(Kind.FUNCTION, node)
            case ast.Slice():
                return FOREIGN
        return self.untraced(node)

    def items(self, values: Values, site: ast.AST, position: int | None = None, *, iterating: bool = False) -> Values:
        """Like `item_of`, but a container that was never seen to be filled holds something untraced."""
        is_unfilled = any(isinstance(value.detail, Items) and not value.detail.any for value in values)
        own = [value for value in values if value.kind is Kind.INSTANCE]
        found = item_of(Values(values.difference(own)), position, iterating=iterating)
        return Values.join([found, self.untraced(site) if (is_unfilled and not found) or own else ()])

    def _subscript(self, node: ast.Subscript) -> Values:
        base = self.of(node.value)
        if isinstance(node.slice, ast.Slice):
            return Values(
                Value(kind, Items(detail.any) if isinstance(detail, Items) else None if kind is Kind.TENSOR else detail)
                for kind, detail in base
            )
        index = node.slice.value if isinstance(node.slice, ast.Constant) else None
        found = self.items(base, node, index if isinstance(index, int) else None)
        return self._assuming_tensor(found, node) if isinstance(node.slice, ast.Tuple) else found

    def _assuming_tensor(self, values: Values, site: ast.AST) -> Values:
        """Inside `construct`, a value is a tensor unless it traces to something else."""
        if values.include(Kind.UNKNOWN) and self.in_construct(site):
            return Values((values - UNKNOWN) | TENSOR)
        return values

    def attribute(self, base: Value, name: str) -> Values:
        kind, detail = base
        if isinstance(detail, ast.ClassDef):
            return self.variables.member(detail, name)
        if kind is Kind.MODULE and isinstance(detail, tuple) and (found := self.symbols.module_variable(detail, name)):
            return self.variables.resolved(found) or self.symbols.attribute(base, name)
        if kind in (Kind.API, Kind.MODULE, Kind.EXTERNAL):
            return self.symbols.attribute(base, name)
        if kind is Kind.TENSOR:
            return Values([base]) if name == "data" else known.TENSOR_ATTRIBUTE_RESULTS.get(name, UNKNOWN)
        if name in ("shape", "ndim", "dtype"):
            return FOREIGN if name == "dtype" else known.TENSOR_ATTRIBUTE_RESULTS[name]
        if kind is Kind.OBJECT:
            return known.OBJECT_ATTRIBUTES.get(name, UNKNOWN)
        if kind is Kind.NONE:
            return Values()
        if kind is Kind.UNKNOWN and name in ("weight", "bias", "embedding_table"):
            return Values(known.PARAMETER | UNKNOWN)
        if kind is Kind.FOREIGN and self.variables.is_given_tensors(name):
            return UNKNOWN
        return Values.of(kind) if kind in (Kind.NUMPY, Kind.TORCH, Kind.UNKNOWN) else FOREIGN

    def _call(self, node: ast.Call) -> Values:
        callee = node.func
        if isinstance(callee, ast.Attribute) and self.symbols.api(callee) is None:
            found = Values.join(self._method(base, callee.attr, node) for base in self.of(callee.value))
        else:
            found = Values.join(self._apply(each, node) for each in self.of(callee))
        if found.include(Kind.UNKNOWN) and self.in_construct(node) and self.join(node.args).include(Kind.TENSOR):
            return self._assuming_tensor(found, node)
        return found

    def _method(self, base: Value, name: str, call: ast.Call) -> Values:
        kind, detail = base
        is_defined = isinstance(detail, ast.ClassDef) and any(
            cls in self.classes.relatives(detail) for cls in self.classes.definers(name)
        )
        if is_defined or kind in (Kind.API, Kind.MODULE, Kind.EXTERNAL):
            return Values.join(self._apply(each, call) for each in self.attribute(base, name))
        if kind is Kind.NONE:
            return Values()
        if name in known.METHOD_RESULTS:
            return known.METHOD_RESULTS[name]
        is_untraced_dataset = kind is Kind.UNKNOWN and name in datasets.ITERATORS and not self.classes.definers(name)
        if is_untraced_dataset or known.is_dataset(base):
            return datasets.method_result(name, call)
        if isinstance(detail, Items):
            return self._container_method(base, detail, name, call)
        if name in known.RETURN_RECEIVER or (detail == "parameter" and name in ("clone", "set_data", "init_data")):
            return Values([base])
        if kind is Kind.UNKNOWN and name == "astype" and call.args:
            target = self.of(call.args[0])
            return TENSOR if target.are(Kind.DTYPE) else UNKNOWN
        if kind is Kind.STRING and name.endswith("split"):
            return container(Kind.LIST, STRING)
        if kind in (Kind.TENSOR, Kind.NUMPY, Kind.STRING, Kind.TORCH, Kind.NUMBER):
            return Values.of(kind)
        if kind is Kind.FOREIGN and not (name in known.RETURN_ARGUMENTS and self._is_given_tainted(call)):
            return FOREIGN
        return self.untraced(detail) if isinstance(detail, ast.ClassDef) else UNKNOWN

    def _is_given_tainted(self, call: ast.Call) -> bool:
        return known.is_tainted(self.join([*call.args, *(keyword.value for keyword in call.keywords)]))

    def _container_method(self, base: Value, items: Items, name: str, call: ast.Call) -> Values:
        found = items.any or self.untraced(call)
        match name:
            case "items":
                return container(Kind.LIST, known.fixed_tuple(known.keys_of(items), found))
            case "values" | "keys":
                return container(Kind.LIST, found if name == "values" else known.keys_of(items))
            case "get" | "get_nowait" | "pop" | "popleft" | "setdefault":
                return Values.join([found, self.join(call.args[1:])])
            case "index" | "count":
                return NUMBER
            case "clone":  # of a ParameterTuple
                return Values([base])
        return Values([base]) if name == "copy" else self.untraced(call)

    def _apply(self, callee: Value, call: ast.Call) -> Values:
        kind, detail = callee
        if isinstance(detail, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            found = self.returns(detail)
            is_plain = not found.include(Kind.TENSOR, Kind.INSTANCE, Kind.OBJECT)
            return Values.join([found, self.untraced(call) if is_plain and self._is_wrapped(detail) else ()])
        if isinstance(detail, ast.ClassDef):
            return Values.of(Kind.INSTANCE, detail) if kind is Kind.CLASS else self._call_instance(detail)
        if kind is Kind.EXTERNAL:
            return self._external(str(detail), call)
        if kind in (Kind.API, Kind.OBJECT):
            api = f"{detail}()" if kind is Kind.OBJECT else str(detail)
            return known.api_call(api, [self.of(arg) for arg in call.args[:1] if api in known.PASS_THROUGH])
        if kind is Kind.FOREIGN and not self._is_given_tainted(call):
            return FOREIGN
        return Values() if kind is Kind.NONE else Values.of(kind) if kind in (Kind.TORCH, Kind.TENSOR) else UNKNOWN

    def _is_wrapped(self, function: Function) -> bool:
        """Whether one of the project's own decorators may change what the function returns."""
        decorators = [getattr(each, "func", each) for each in getattr(function, "decorator_list", ())]
        return any(self.symbols.of(each).include(Kind.FUNCTION) for each in decorators)

    def _call_instance(self, cls: ast.ClassDef) -> Values:
        is_cell = self.classes.is_cell(cls)
        methods = [binding.node for binding in self.classes.members(cls, "construct" if is_cell else "__call__")]
        found = Values.join(self.returns(method) for method in methods if isinstance(method, ast.FunctionDef))
        if not is_cell:
            return found if methods else self.untraced(cls)
        is_traced = methods and not found.include(Kind.UNKNOWN) and self.classes.outside_bases(cls) == {"nn.Cell"}
        return found if is_traced else Values((found - UNKNOWN) | TENSOR)

    def _external(self, path: str, call: ast.Call) -> Values:
        if path == "builtins.super":
            cls = self.project.enclosing_class(call)
            return Values.of(Kind.INSTANCE, cls) if cls else UNKNOWN
        if path == "builtins.getattr" and len(call.args) > 1:
            bases, name = self.of(call.args[0]), getattr(call.args[1], "value", None)
            if isinstance(name, str):
                return Values.join([*(self.attribute(base, name) for base in bases), self.join(call.args[2:])])
            return Values.of(Kind.API, "nn.Cell") if bases == Values.of(Kind.API, "nn") else self.untraced(call)
        if path in known.RECORDS and self._is_given_tainted(call):
            return UNKNOWN
        needs_args = path.partition(".")[0] in known.GENERIC_LIBRARIES
        args = [*call.args, *(keyword.value for keyword in call.keywords if path.endswith("ict"))] if needs_args else []
        found = known.external_call(path, [self.of(arg) for arg in args])
        return self.untraced(call) if found == UNKNOWN and not needs_args else found

    def returns(self, function: Function) -> Values:
        return self.solver.answer(("returns", function), lambda: self._returns(function))

    def _returns(self, function: Function) -> Values:
        if isinstance(function, ast.Lambda):
            return self.of(function.body)
        if yields := self.project.body_nodes(function, ast.Yield):
            return container(Kind.LIST, self.join(each.value for each in yields if each.value))
        if self.project.body_nodes(function, ast.YieldFrom) or has_decorator(function, "contextmanager"):
            return self.untraced(function)
        results = [each.value for each in self.project.body_nodes(function, ast.Return) if each.value]
        return self.join(results) if results else NONE

    def instances(self, annotation: ast.expr) -> Values:
        """What an annotation, or the second argument of `isinstance`, allows."""
        match annotation:
            case ast.Tuple():
                return Values.join(map(self.instances, annotation.elts))
            case ast.BinOp():
                return Values.join(map(self.instances, (annotation.left, annotation.right)))
            case ast.Constant():
                return NONE if annotation.value is None else Values() if annotation.value is ... else UNKNOWN
            case ast.Subscript():
                outer, inner = self.instances(annotation.value), self.instances(annotation.slice)
                if getattr(annotation.value, "id", getattr(annotation.value, "attr", None)) in ("Optional", "Union"):
                    return inner
                kind = next((kind for kind in (Kind.LIST, Kind.TUPLE) if outer.are(kind)), None)
                return container(kind, inner) if kind else outer
        classes = self.of(annotation)
        classes = item_of(classes) if classes.are(Kind.TUPLE) else classes
        return Values.join(ANY_CELL if each.detail == "nn.Cell" else known.instance_of(each) for each in classes)
