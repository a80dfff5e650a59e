"""Cells, containers and the wrappers that train them."""

from __future__ import annotations

import ast

from ..interface.facts import Facts
from ..interface.mapping import call, note, runtime, stock_class, value
from ..questions.guards import SEQUENCE, equals

_MUTATIONS = {"append", "extend", "insert", "insert_child_to_cell"}
_READERS = ("enumerate", "isinstance", "iter", "len", "list", "reversed", "zip")


def _is_attached_for_good(site: ast.Call, facts: Facts) -> bool:
    """Whether a container goes straight into a cell that names its parameters, and is never added to."""
    statement = facts.parent(site)
    target = statement.targets[0] if isinstance(statement, ast.Assign) else None
    cls = facts.self_class(target.value) if isinstance(target, ast.Attribute) else None
    if not (cls and isinstance(target, ast.Attribute) and set(facts.outside_bases(cls)) == {"nn.Cell"}):
        return False
    if any(node is not target and _may_change(node, facts) for node in _uses(target, cls, facts)):
        return False
    calls = [
        facts.parent(node)
        for node in facts.attributes("__init__")
        if facts.enclosing_class(node) in facts.relatives(cls)
    ]
    return not any(isinstance(each, ast.Call) and _may_turn_prefix_off(each) for each in calls)


def _uses(target: ast.Attribute, cls: ast.ClassDef, facts: Facts) -> list[ast.Attribute]:
    """Every `x.name` that may be this attribute, which rules out `self.name` in an unrelated class."""
    owners = {node: facts.self_class(node.value) for node in facts.attributes(target.attr)}
    return [node for node, owner in owners.items() if owner is None or owner in facts.relatives(cls)]


def _may_change(container: ast.Attribute, facts: Facts) -> bool:
    """Whether this use may add a member, itself or by giving the container another name."""
    holder = facts.parent(container)
    match holder:
        case ast.Subscript():
            return not isinstance(holder.ctx, ast.Load)
        case ast.Attribute():
            return holder.attr in _MUTATIONS
        case ast.Assign():
            return holder.value is container
        case ast.Call():
            return holder.func is not container and not any(facts.is_builtin(holder.func, name) for name in _READERS)
    return isinstance(holder, ast.AugAssign | ast.keyword | ast.Return)


def _may_turn_prefix_off(init: ast.Call) -> bool:
    return any(k.arg == "auto_prefix" for k in init.keywords) or any(
        getattr(a, "value", None) is False for a in init.args
    )


MAPPINGS = [
    runtime("nn", "Cell CellDict CellList SequentialCell TrainOneStepCell TrainOneStepWithLossScaleCell"),
    value("nn.Cell", to="mst.Module"),
    stock_class("nn.SequentialCell", to="nn.Sequential"),
    stock_class("nn.CellList", to="nn.ModuleList"),
    call("nn.SequentialCell(cells, /)", to="nn.Sequential(*cells)", when={"cells": SEQUENCE}, at=_is_attached_for_good),
    call(
        "nn.SequentialCell(*cells)",
        to="nn.Sequential(*cells)",
        when={"cells": lambda cells: (cells.length or 0) > 1},
        at=_is_attached_for_good,
    ),
    call("nn.CellList(cells, /)", to="nn.ModuleList(cells)", at=_is_attached_for_good),
    runtime(
        "Cell",
        """add_flags add_flags_recursive cells cells_and_names get_parameters init_parameters_data insert_child_to_cell
        insert_param_to_cell name_cells parameters_and_names parameters_dict recompute register_backward_hook
        register_backward_pre_hook set_comm_fusion set_grad
        set_inputs set_jit_config set_train to_float trainable_params untrainable_params update_parameters_name""",
    ),
    call("Cell.set_train(self, mode=True)", to="self.train()", when={"mode": equals(True)}),
    call("Cell.set_train(self, mode=True)", to="self.eval()", when={"mode": equals(False)}),
    call("Cell.cells_and_names(self)", to="self.named_modules()"),
    call("Cell.cells(self)", to="list(self.children())"),
    note("Cell.cells_and_names", "Empty containers are listed too; MindSpore skips them."),
    note(
        "Cell.to_float Cell.add_flags Cell.add_flags_recursive",
        "Casts the operands of every operator in PyNative mode, and only the cell's inputs and attributes in graph "
        "mode, as MindSpore does. Tensors that are only reshaped or made with `*_like` keep their dtype.",
    ),
    note("nn.CellList", "A slice leaves parameter names alone; MindSpore renumbers them."),
    note(
        "Cell.set_comm_fusion Cell.set_inputs Cell.set_jit_config Cell.init_parameters_data",
        "A hint for MindSpore's executor, which cannot change a value.",
    ),
]
