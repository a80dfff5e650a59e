"""Choose between the runtime's own definitions and the short ones of `runtime/_plain/`."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Iterator

from ...rules.questions.catalog import catalog
from ...rules.questions.members import INNER_PRIMITIVES, words
from .closure import Closure, Rules
from .modules import Place, RuntimeModule, module
from .needs import Needs

_VALUES, _CELLS = "_plain.values", "_plain.cells"
_SHORT = {
    Place("_base.deferred", "realized"): Place(_VALUES, "same"),
    Place("_base.devices", "current_device"): Place(_VALUES, "current_device"),
    Place("_base.origin", "RUNTIME"): Place(_VALUES, "RUNTIME"),
    Place("_base.running", "running"): Place(_VALUES, "running"),
    Place("_base.steps", "default_device_back"): Place(_VALUES, "default_device_back"),
    Place("_base.steps", "step_device"): Place(_VALUES, "step_device"),
    Place("_cell.module", "Module"): Place(_CELLS, "Module"),
    Place("_cell.precision", "casts_operands"): Place(_VALUES, "never"),
    Place("_state.parameters", "set_data"): Place(_VALUES, "set_data"),
    Place("_state.records", "current"): Place(_VALUES, "same"),
    Place("_state.shards", "PLAIN_TYPES"): Place(_VALUES, "PLAIN_TYPES"),
    Place("_state.sparse", "Sparse"): Place(_VALUES, "Sparse"),
    Place("ops._primitive", "Primitive"): Place(_CELLS, "Primitive"),
    **{
        Place("_state.shards", name): Place(_VALUES, "same")
        for name in ("local", "readable", "shown", "usable", "whole")
    },
    **{Place("_state.shards", name): Place(_VALUES, "never") for name in ("is_distributed", "is_part", "is_split")},
    **{Place("init._base", name): Place(_VALUES, name) for name in ("drawn_by", "full")},
    **{Place("nn._containers", name): Place(_CELLS, name) for name in ("CellList", "SequentialCell")},
}
_DEFAULT_VALUES = {Place("init._base", "initializer"): Place(_VALUES, "initializer")}
_NAMES_VALUES = re.compile(
    r"(\w+_)?init|embedding_table|(he|xavier)_?(normal|uniform)|(truncated_?)?normal|uniform", re.I
)
# The short forms hold as long as nothing reaches these, or an attribute that only the full classes have.
_ENGINE = re.compile(
    r"_cell\.(?!core|modes|unlisted)|_grad|_fsdp|_sharded|_zero|_checkpoint|communication|nn\._containers"
    r"|_base\.(deferred|devices|settings)|_state\.(journal|replay|shards|sparse)"
)
_NAMING = (Place("_state.records", "own_parameters"), Place("_state.records", "_Table"))
_FULL_CLASSES = ("_base.shardable", "_cell.cells", "_cell.module", "nn._containers", "ops._primitive")
_SHARED_MEMBERS = words("append cells extend forward insert load_state_dict name requires_grad")
_HELD_BY_LAYERS = frozenset().union(*INNER_PRIMITIVES.values()) | words(
    "bn_infer bn_train conv3d_transpose expand_dims reshape shape shape_op softmax_cross_entropy squeeze fast_gelu"
)
# These call `getattr` on a namespace, with names that their own strings spell.
_SPELLING = (
    ("methods._math._reductions", "ops._math"),
    *((name, "ops") for name in ("_compat.operators", "nn._inner", "nn._training._loss_base", "numpy._math")),
)
_INITIALIZERS = {Place("init._base", "_INITIALIZER_ALIAS"): ("init._fixed", "init._random")}
_WITH_CELLS = {Place("_cell.cells", "Sequences"): ("nn._containers",)}
_WITH_MARKS = {Place("_cell.module", "Module"): ("nn._inner",)}
_WITH_RANKS = {Place("_base.settings", "followers"): ("_base.stock_weights", "_fsdp.inference")}
_PARALLEL = re.compile(r"set_auto_parallel_context|AutoParallel|Pipeline\w*|MicroBatch\w*|shard|zero_init")


def closure_of(needs: Needs) -> Closure:
    """The short one if it will do."""
    if needs.members.isdisjoint(_full_members()) and needs.inherited.isdisjoint(_HELD_BY_LAYERS):
        short = _closed(needs, _short_rules(needs))
        is_reached = any(_ENGINE.match(name) and part.statements for name, part in short.parts.items())
        if not is_reached and short.defined.isdisjoint(_NAMING):
            return short
    return _closed(needs, _full_rules(needs))


def _closed(needs: Needs, rules: Rules) -> Closure:
    closure = Closure(rules)
    for chain in sorted(needs.chains):
        closure.add("", chain)
    if Place("_base.running", "Running") in closure.defined and _may_be_parallel(needs):
        closure.add("", ["_programs"])
    return closure


@functools.cache
def _looked_up() -> dict[tuple[str | None, str], set[str]]:
    def spelled(owner: RuntimeModule) -> set[str]:
        return owner.spelled | {f"a{name}" for name in owner.spelled & {"max", "min"}}

    stock = {api.removeprefix("nn.") for api in catalog().stock_classes if api.startswith("nn.")}
    return {("_compat.stock", "nn"): stock, **{pair: spelled(module(pair[0])) for pair in _SPELLING}}


def _may_be_parallel(needs: Needs) -> bool:
    return any(map(_PARALLEL.fullmatch, {*needs.members, *(name for chain in needs.chains for name in chain)}))


def _full_members() -> set[str]:
    def members(name: str) -> Iterator[str]:
        classes = [each for each in module(name).tree.body if isinstance(each, ast.ClassDef)]
        yield from (each.name for cls in classes for each in cls.body if isinstance(each, ast.FunctionDef))

    full = {each for name in _FULL_CLASSES for each in members(name)} | (module("_cell.cells").listed or set())
    public = {name for name in full if not name.startswith("__")} | {"bprop", "flags", "phase"}
    return public - {*members(_CELLS)} - _SHARED_MEMBERS


def _full_rules(needs: Needs) -> Rules:
    is_parallel = _may_be_parallel(needs)

    def is_idle(owner: RuntimeModule, holder: ast.AST, statement: ast.stmt) -> bool:
        if holder is not owner.tree or not owner.is_package:
            return False
        source = ast.unparse(statement)
        serves_pickles = source.startswith(("_moved.", "_name_classes_publicly("))
        return serves_pickles or (source.startswith("_Running.") and not is_parallel)

    implied = _INITIALIZERS | _WITH_CELLS | (_WITH_RANKS if is_parallel else {})
    if needs.members & {"add_prim_attr", "recompute", "set_device", "shard"} or needs.inherited & _HELD_BY_LAYERS:
        implied |= _WITH_MARKS
    return Rules(implied=implied, looked_up=_looked_up(), indivisible=("_sharded",), is_idle=is_idle)


def _short_rules(needs: Needs) -> Rules:
    def is_idle(owner: RuntimeModule, holder: ast.AST, statement: ast.stmt) -> bool:
        if holder is owner.tree:
            return not owner.name and statement in owner.effects
        if owner.name == _CELLS and getattr(holder, "name", "") == "Module":
            return isinstance(statement, ast.FunctionDef) and statement.name not in needs.members
        return owner.name.startswith("nn._layers.") and _serves_marks_or_names(owner, holder, statement)

    names_values = any(chain[:1] == ("init",) for chain in needs.chains) or any(
        map(_NAMES_VALUES.fullmatch, needs.words)
    )
    return Rules(_SHORT | ({} if names_values else _DEFAULT_VALUES), _INITIALIZERS, _looked_up(), is_idle=is_idle)


def _serves_marks_or_names(owner: RuntimeModule, holder: ast.AST, statement: ast.stmt) -> bool:
    """A layer's constructor names its statistics, and holds primitives that only subclasses and marks use."""
    match statement:
        case ast.FunctionDef(name="_make_primitives") | ast.Expr(ast.Call(ast.Attribute(attr="_make_primitives"))):
            return True
        case ast.Expr(ast.Call(ast.Name("set_name"))):
            return True
        case ast.Assign(targets=[target], value=value) if getattr(holder, "name", "") == "__init__":
            are_primitives = all(re.match(r"ops\.[A-Z]\w+\(", ast.unparse(x)) for x in getattr(value, "elts", [value]))
            names = [ast.unparse(each) for each in getattr(target, "elts", [target])]
            return are_primitives and all(len(re.findall(rf"{name}\b", owner.text)) == 1 for name in names)
    return False
