"""Whether a new layer only ever ends up inside a cell, which gives it its parameter names and its mode."""

from __future__ import annotations

import ast

from ..interface.facts import Facts
from ..interface.values import Kind
from .guards import literal_of
from .nodes import callee_name

_CONTAINERS = ("nn.CellList", "nn.SequentialCell")
_MUTATIONS = {"append", "extend", "insert", "insert_child_to_cell"}
_READERS = ("enumerate", "isinstance", "iter", "len", "list", "reversed", "zip")
_MOST_STEPS = 40


def is_held(site: ast.Call, facts: Facts) -> bool:
    """Nothing calls it, asks it or adds to it on the way, and nothing adds to it afterwards."""
    return _Flow(facts, facts.api(site.func) in _CONTAINERS).ends_in_cell(site, in_list=False)


def is_plain_cell(cls: ast.ClassDef, facts: Facts) -> bool:
    """Whether it derives from `Cell` alone, and prefixes its members' parameter names."""
    if set(facts.outside_bases(cls)) != {"nn.Cell"}:
        return False
    heirs = [each for each in facts.relatives(cls) if any(map(facts.api, each.bases))]
    calls = [facts.parent(node) for node in facts.attributes("__init__") if facts.enclosing_class(node) in heirs]
    return not any(isinstance(each, ast.Call) and _may_turn_prefix_off(each, facts) for each in calls)


def runs_at_construction(node: ast.AST, facts: Facts, depth: int = 4) -> bool:
    """Whether only the constructors of cells lead here."""
    function = facts.enclosing_function(node)
    if not isinstance(function, ast.FunctionDef) or function.name in ("construct", "__call__"):
        return False
    cls = facts.parent(function)
    if function.name == "__init__":
        return isinstance(cls, ast.ClassDef) and facts.is_cell(cls)
    uses = facts.references(function)
    if not depth or uses is None or not (uses or function.name.startswith("_")):
        return False
    others = [use for use in uses if facts.enclosing_function(use) is not function]
    return all(_is_run_now(use, facts) and runs_at_construction(use, facts, depth - 1) for use in others)


def is_ordered_dict(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Call) and callee_name(node) == "OrderedDict"


def _is_run_now(use: ast.expr, facts: Facts) -> bool:
    call = facts.parent(use)
    return isinstance(call, ast.Call) and (call.func is use or getattr(call.func, "attr", None) == "apply")


def _may_turn_prefix_off(init: ast.Call, facts: Facts) -> bool:
    given = [*init.args, *(keyword.value for keyword in init.keywords if keyword.arg != "flags")]
    return any(not facts.self_class(each) and literal_of(each) is not True for each in given)


class _Flow:
    def __init__(self, facts: Facts, is_container: bool) -> None:
        self._facts, self._is_container = facts, is_container
        self._seen: set[tuple[ast.AST, bool]] = set()

    def ends_in_cell(self, node: ast.AST, in_list: bool) -> bool:
        """`node` gives the layer, or a list, tuple or dict with the layer in it."""
        if (node, in_list) in self._seen:
            return True
        self._seen.add((node, in_list))
        holder = self._facts.parent(node)
        match holder if len(self._seen) < _MOST_STEPS else None:
            case ast.Tuple(elts=[key, _]) if not in_list and holder and self._is_pair(holder, key):
                return self.ends_in_cell(self._facts.parent(holder) or holder, True)
            case ast.Assign(targets=[ast.Subscript(value=ast.Name() as name)]) if not in_list:
                return self._is_own_list(name) and self._variable(name, True)
            case ast.List() | ast.Tuple() | ast.ListComp() if not in_list and holder:
                return self.ends_in_cell(holder, True)
            case ast.Starred() | ast.BinOp(op=ast.Add()) if in_list and holder:
                return self.ends_in_cell(holder, not isinstance(self._facts.parent(holder), ast.List | ast.Tuple))
            case ast.IfExp(test=test) if node is not test and holder:
                return self.ends_in_cell(holder, in_list)
            case ast.Assign(targets=[ast.Attribute() as target]):
                return not in_list and self._is_attached_for_good(target)
            case ast.Assign(targets=[ast.Name() as name]) | ast.AugAssign(target=ast.Name() as name, op=ast.Add()):
                return self._variable(name, in_list)
            case ast.Return():
                return self._returned(node, in_list)
            case ast.Call() as call if node in call.args:
                return self._argument(call, node, in_list)
        return False

    def _is_pair(self, pair: ast.AST, key: ast.expr) -> bool:
        return isinstance(self._facts.parent(pair), ast.List) and self._facts.values(key).are(Kind.STRING)

    def _variable(self, name: ast.Name, in_list: bool) -> bool:
        facts = self._facts
        places, function = facts.variable(name), facts.enclosing_function(name)
        if function is None or any(facts.enclosing_function(each) is not function for each in places):
            return False
        reads = [each for each in places if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load)]
        statement = facts.parent(name)
        if isinstance(statement, ast.Assign) and facts.parent(statement) is function:  # no loop leads back
            end = statement.end_lineno or 0, statement.end_col_offset or 0
            reads = [each for each in reads if (each.lineno, each.col_offset) >= end]
        return all(self._only_looks(each, in_list) or self.ends_in_cell(each, in_list) for each in reads)

    def _only_looks(self, read: ast.AST, in_list: bool) -> bool:
        match self._facts.parent(read):
            case ast.Compare(ops=[ast.Is() | ast.IsNot()]) | ast.If():
                return True
            case ast.Attribute(attr=method):
                return in_list and method in _MUTATIONS
            case ast.Subscript(ctx=ast.Store()):
                return in_list
            case ast.Call(func=function):
                return self._facts.is_builtin(function, "len")
        return False

    def _returned(self, node: ast.AST, in_list: bool) -> bool:
        function = self._facts.enclosing_function(node)
        is_named = isinstance(function, ast.FunctionDef) and not function.name.endswith(("__", "construct"))
        uses = self._facts.references(function) if is_named and isinstance(function, ast.FunctionDef) else None
        calls = [each for each in map(self._facts.parent, uses or ()) if getattr(each, "func", None) in (uses or ())]
        return bool(calls) and len(calls) == len(uses or ()) and all(x and self.ends_in_cell(x, in_list) for x in calls)

    def _argument(self, call: ast.Call, node: ast.AST, in_list: bool) -> bool:
        """A container names and adopts its members, unless it is a stock one, and then a cell holds it in turn."""
        facts = self._facts
        if facts.api(call.func) in _CONTAINERS:
            return not call.keywords
        if in_list and is_ordered_dict(call):
            return self.ends_in_cell(call, True)
        method = call.func
        if not (isinstance(method, ast.Attribute) and method.attr in _MUTATIONS and node is call.args[-1]):
            return False
        if in_list != (method.attr == "extend"):
            return False
        if isinstance(method.value, ast.Name) and self._is_own_list(method.value):
            return self._variable(method.value, True)
        values = facts.values(method.value)
        is_container = values.are(Kind.OBJECT) and set(values.details(Kind.OBJECT)).issubset(_CONTAINERS)
        makers = [each for each in facts.origins(method.value) if isinstance(each, ast.Call)] if is_container else []
        return method.attr != "insert_child_to_cell" and bool(makers) and not any(each.keywords for each in makers)

    def _is_own_list(self, name: ast.Name) -> bool:
        """Not a parameter, or a second name for a list that something else holds."""
        bound = [each for each in self._facts.variable(name) if not isinstance(getattr(each, "ctx", None), ast.Load)]
        holders = [each for each in map(self._facts.parent, bound) if not isinstance(each, ast.AugAssign)]
        values = [each.value if isinstance(each, ast.Assign | ast.AnnAssign) else None for each in holders]
        return bool(values) and all(isinstance(x, ast.List | ast.ListComp) or is_ordered_dict(x) for x in values)

    def _is_attached_for_good(self, target: ast.Attribute) -> bool:
        facts = self._facts
        cls = facts.self_class(target.value)
        if not (cls and is_plain_cell(cls, facts)):
            return False
        # A layer takes the mode that the cell has at that moment.
        sets_mode = any(facts.own_attributes(each, "set_train") for each in facts.relatives(cls))
        is_direct = facts.api(getattr(getattr(facts.parent(target), "value", None), "func", target)) in _CONTAINERS
        if not (is_direct and len(self._seen) == 1) and (sets_mode or not runs_at_construction(target, facts)):
            return False
        owners = {node: facts.self_class(node.value) for node in facts.attributes(target.attr)}
        uses = [node for node, owner in owners.items() if owner is None or owner in facts.relatives(cls)]
        return not (self._is_container and any(node is not target and self._may_change(node) for node in uses))

    def _may_change(self, container: ast.Attribute) -> bool:
        """Whether this use may add a member, itself or by giving the container another name."""
        facts, holder = self._facts, self._facts.parent(container)
        match holder:
            case ast.Subscript():
                return not isinstance(holder.ctx, ast.Load)
            case ast.Attribute():
                return holder.attr in _MUTATIONS
            case ast.Assign():
                return holder.value is container
            case ast.Call():
                return holder.func is not container and not any(facts.is_builtin(holder.func, x) for x in _READERS)
        return isinstance(holder, ast.AugAssign | ast.keyword | ast.Return)
