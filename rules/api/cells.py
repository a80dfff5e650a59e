"""Cells, containers and the wrappers that train them."""

import ast

from ..interface.facts import Facts
from ..interface.mapping import call, note, runtime, stock_class, value
from ..interface.values import Items, Kind
from ..questions.guards import SEQUENCE, Argument, equals, literal_of
from ..questions.holding import is_held, is_ordered_dict
from ..questions.members import MODULE_ONLY_NAMES, words

_MEMBERS = MODULE_ONLY_NAMES | words("append apply buffers compile extend insert pop state_dict to training")


def _are_cells(cells: Argument) -> bool:
    """A lone argument of MindSpore's may also be a list of cells."""
    match getattr(cells.node, "elts", []):
        case [ast.Starred(value=inner)]:
            kinds = cells.trace(inner)
            members = [each.detail.any for each in kinds if isinstance(each.detail, Items)]
            return kinds.are(Kind.LIST, Kind.TUPLE) and not any(x.include(Kind.LIST, Kind.TUPLE) for x in members)
        case [only]:
            return cells.trace(only).are(Kind.INSTANCE, Kind.OBJECT, or_none=False)
    return cells.length not in (None, 1)


def _holds_named_cells(site: ast.Call, facts: Facts) -> bool:
    """Only under keys that are written out, since torch refuses some that MindSpore takes."""
    given = getattr(site.args[0], "args", ()) if is_ordered_dict(site.args[0]) else ()
    pairs = getattr(given[0], "elts", ()) if given else ()
    keys = [literal_of(pair.elts[0]) if isinstance(pair, ast.Tuple) and pair.elts else None for pair in pairs]
    are_free = all(isinstance(key, str) and key.isidentifier() and key not in _MEMBERS for key in keys)
    return bool(keys) and are_free and is_held(site, facts)


MAPPINGS = [
    runtime("nn", "Cell CellDict CellList SequentialCell TrainOneStepCell TrainOneStepWithLossScaleCell"),
    value("nn.Cell", to="mst.Module"),
    stock_class("nn.SequentialCell", to="nn.Sequential"),
    stock_class("nn.CellList", to="nn.ModuleList"),
    call("nn.SequentialCell(cells, /)", to="nn.Sequential(*cells)", when={"cells": SEQUENCE}, at=is_held),
    call("nn.SequentialCell(*cells)", to="nn.Sequential(*cells)", when={"cells": _are_cells}, at=is_held),
    call("nn.SequentialCell(cells, /)", to="nn.Sequential(cells)", at=_holds_named_cells),
    call("nn.CellList(cells, /)", to="nn.ModuleList(cells)", at=is_held),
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
    note(
        "Cell.set_inputs",
        "Any shape may follow. In graph mode or under `jit`, each `phase` that the program names then keeps the "
        "attributes of its first call, as MindSpore's graphs do.",
    ),
    note("nn.CellList", "A slice leaves parameter names alone; MindSpore renumbers them."),
    note(
        "Cell.set_comm_fusion Cell.set_jit_config Cell.init_parameters_data",
        "A hint for MindSpore's executor, which cannot change a value.",
    ),
]
