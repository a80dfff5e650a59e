"""The rarer methods of `mindspore.nn.Cell`: its flags, names and hooks."""

from __future__ import annotations

from collections import Counter, OrderedDict
from typing import Any

import torch

from .._base import settings
from .._base.running import Running
from .._state.parameters import name_of
from .._state.records import record_of
from . import cells
from .cells import _Cell, _method
from .saved_tensors import Pack, Unpack, saved_tensors_hooks

__all__ = [
    "check_names", "check_names_and_refresh_name", "compile_and_run", "compile_cell", "extend_repr", "get_flags",
    "get_inputs", "get_sub_cell", "offload", "parameters_broadcast_dict", "register_cell_saved_tensors_hooks",
    "remove_redundant_parameters", "update_cell_prefix", "update_cell_type",
]  # fmt: skip

METHODS = cells.METHODS  # with those below
_SAVING = "_mstorch_saving"


@_method
def get_flags(cell: _Cell) -> dict[str, Any]:
    flags: dict[str, Any] = vars(cell).setdefault(cells.FLAGS, {})
    return flags


@_method
def get_inputs(cell: _Cell) -> tuple[Any, ...] | None:
    return vars(cell).get(cells.INPUTS)


@_method
def get_sub_cell(cell: _Cell, target: str) -> _Cell:
    for name in target.split(".") if target else ():
        found = cells.name_cells(cell).get(name) or getattr(cell, name)
        if not isinstance(found, torch.nn.Module):
            raise AttributeError(f"`{name}` is no cell")
        cell = found
    return cell


@_method
def update_cell_prefix(cell: _Cell) -> None:
    for path, each in cells.cells_and_names(cell):
        vars(each)["param_prefix"] = path


@_method
def update_cell_type(cell: _Cell, cell_type: str) -> None:
    vars(cell)["cell_type"] = cell_type


@_method
def check_names(cell: _Cell) -> None:
    for name, count in Counter(map(name_of, cells.get_parameters(cell))).items():
        if count > 1:
            raise ValueError(f"{count} parameters are named {name!r}")


@_method
def check_names_and_refresh_name(cell: _Cell) -> None:
    cells._make_names_unique(cell, ())


@_method
def parameters_broadcast_dict(cell: _Cell, recurse: bool = True) -> OrderedDict[str, torch.Tensor] | None:
    found = cells.parameters_dict(cell, recurse).items()
    shared = OrderedDict((name, x) for name, x in found if not getattr(record_of(x), "layerwise_parallel", False))
    return shared or None


@_method
def extend_repr(cell: _Cell) -> str:
    return ""


@_method
def compile_and_run(cell: _Cell, /, *args: Any, **kwargs: Any) -> Any:
    return cell(*args, **kwargs)


def compile_cell(cell: _Cell, /, *args: Any) -> None:
    """`cell.compile(...)`. Only the global modes prepare anything: they place the weights."""
    cells.settle_names(cell)
    if settings._get_parallel_mode() in settings.GLOBAL_MODES:
        Running.programs().rehearse(cell, args)


offload, remove_redundant_parameters = map(cells._hint, ("offload", "remove_redundant_parameters"))


class _Saving:
    """A cell's pair of hooks, which holds while its `forward` runs."""

    def __init__(self, pack: Pack, unpack: Unpack) -> None:
        self.hooks = pack, unpack
        self._calls: list[saved_tensors_hooks] = []

    def before(self, cell: _Cell, args: object) -> None:
        self._calls.append(saved_tensors_hooks(*self.hooks))
        self._calls[-1].__enter__()

    def after(self, cell: _Cell, args: object, output: object) -> None:
        if self._calls:  # an earlier hook may have raised
            self._calls.pop().__exit__()


def register_saved_tensors_hooks(cell: _Cell, pack_hook: Pack, unpack_hook: Unpack) -> None:
    if _SAVING not in vars(cell):
        saving = vars(cell)[_SAVING] = _Saving(pack_hook, unpack_hook)
        cell.register_forward_pre_hook(saving.before)
        cell.register_forward_hook(saving.after, prepend=True, always_call=True)
    vars(cell)[_SAVING].hooks = pack_hook, unpack_hook


register_cell_saved_tensors_hooks = _method(register_saved_tensors_hooks)  # a top-level function has its name
