"""The methods of `mindspore.nn.Cell`, for any `torch.nn.Module`.

Stock layers lack these methods, so converted code calls the functions where it cannot tell what it holds.
"""

from __future__ import annotations

import functools
import inspect
from collections import OrderedDict
from collections.abc import Callable, Iterator, ValuesView
from typing import Any, ClassVar, Concatenate, ParamSpec, TypeVar

import torch

from .._base import settings
from .._base.deferred import realized
from .._base.devices import current_device
from .._base.formulas import shape_of
from .._base.unsupported import reject
from .._state.parameters import ParameterTuple, is_trainable, name_of, set_name
from .._state.records import authored_name, claim, marked, own_parameters
from .._state.shards import shown
from .._state.slicing import own_rank, slicing_of
from . import backward_hooks
from .annotations import shard_cell
from .forward import forward_options, has_own_forward
from .phases import keep_phases
from .recompute.calls import CellOptions
from .recompute.foreign import registered_generator
from .recompute.holders import note_mark
from .reuse import record_first_call
from .rewind import watch

__all__ = [
    "add_flags", "add_flags_recursive", "cells", "cells_and_names", "get_parameters", "infer_param_pipeline_stage",
    "init_parameters_data", "insert_child_to_cell", "insert_param_to_cell", "name_cells", "parameters_and_names",
    "parameters_dict", "recompute_cell", "register_backward_hook", "register_backward_pre_hook", "set_auto_parallel",
    "set_broadcast_flag", "set_comm_fusion", "set_data_parallel", "set_grad", "set_inputs", "set_jit_config",
    "set_train", "to_float", "trainable_params", "untrainable_params", "update_parameters_name",
]  # fmt: skip

_P = ParamSpec("_P")
_R = TypeVar("_R")
_Cell = torch.nn.Module

METHODS: dict[str, Callable[..., Any]] = {}
HELD = "_mstorch_held"
RUNNING = "_mstorch_running"
FLAGS, INPUTS = "_mstorch_flags", "_mstorch_inputs"
_FLOAT_FLAGS = {"fp16": torch.float16, "fp32": torch.float32, "bf16": torch.bfloat16}
_PARALLEL_RECOMPUTE_HINTS = {"mp_comm_recompute", "parallel_optimizer_comm_recompute", "recompute_slice_activation"}


def _is_torchs(cell: _Cell, name: str) -> bool:
    return name in vars(_Cell) and getattr(type(cell), name) is vars(_Cell)[name]


def _method(function: Callable[Concatenate[_Cell, _P], _R]) -> Callable[Concatenate[Any, _P], _R]:
    """Make `function` a method of `Module`, and a function that defers to any object with that method."""
    name = "recompute" if function.__name__ == "recompute_cell" else function.__name__
    METHODS[name] = function

    @functools.wraps(function)
    def call(cell: Any, /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        if isinstance(cell, _Cell) and (not hasattr(cell, name) or _is_torchs(cell, name)):
            return function(cell, *args, **kwargs)
        result: _R = getattr(cell, name)(*args, **kwargs)
        return result

    return call


def _named_cells(cell: _Cell, seen: set[_Cell] | None, prefix: str) -> Iterator[tuple[str, _Cell]]:
    for path, module in cell.named_modules(seen, prefix):
        yield ".".join(map(authored_name, path.split("."))), module


def named_parameters(cell: _Cell, prefix: str = "", recurse: bool = True) -> Iterator[tuple[str, torch.Tensor]]:
    """Each parameter once, under its path of MindSpore leaf names."""
    seen: set[int] = set()
    for path, module in _named_cells(cell, None, prefix) if recurse else [(prefix, cell)]:
        held: dict[str, tuple[int, ParameterTuple]] = module.__dict__.get(HELD, {})
        stored = [(leaf, shown(param)) for leaf, param, _ in own_parameters(module)]
        if held:
            stored = _with_held(stored, held)
        for leaf, param in stored:
            if (key := id(marked(param) or param)) not in seen:  # a tuple may hold another object for a split weight
                seen.add(key)
                yield f"{path}.{leaf}" if path else leaf, param


def _with_held(
    stored: list[tuple[str, torch.Tensor]], held: dict[str, tuple[int, ParameterTuple]]
) -> list[tuple[str, torch.Tensor]]:
    """Put the members of parameter tuples among the stored parameters, in the order that they were assigned."""
    members = [(position, 0, name, member[0]) for name, (position, member) in held.items()]
    others = [(position, 1, leaf, param) for position, (leaf, param) in enumerate(stored)]
    return [(name, param) for _, _, name, param in sorted(members + others, key=lambda entry: entry[:2])]


def parameter_layouts(cell: _Cell) -> dict[str, tuple[Any, ...]]:
    """After a first call or a dry run: device matrix, tensor map, slice shape, fields, evenness, group, whole shape."""
    found = {}
    for _, param in named_parameters(cell):
        if (slicing := slicing_of(param)) and slicing.is_held_by(own_rank()):
            part = [*shape_of(slicing.region(param.shape, own_rank()))]
            found[name_of(param)] = [*slicing.matrix], slicing.tensor_map, part, 0, True, "", [*param.shape]
    return found


def rename_parameters(cell: _Cell, prefix: str, recurse: bool = True) -> None:
    for path, param in named_parameters(cell, recurse=recurse):
        set_name(param, prefix + path)


class Sequences:
    cell_class: ClassVar[type[Any]]  # `nn.SequentialCell`, which is built on this module


def keep_running(cell: _Cell) -> None:
    """Let a sequence go on running the cells that it has now, as MindSpore's does when its children change by name."""
    if type(cell) is torch.nn.Sequential:
        cell.__class__ = Sequences.cell_class
        cell.__dict__.update(auto_prefix=True, device=current_device())
    if isinstance(cell, Sequences.cell_class):
        cell.__dict__[RUNNING] = cell.cell_list


def check_names_at_first_call(cell: _Cell) -> None:
    """If two parameters then share a name, all of them take their paths, as in MindSpore."""
    if _make_names_unique not in cell._forward_pre_hooks.values():
        cell.register_forward_pre_hook(_make_names_unique)


def settle_names(cell: _Cell) -> None:
    """Make now the check that waits for the first call."""
    if _make_names_unique in cell._forward_pre_hooks.values():
        _make_names_unique(cell, ())


def _make_names_unique(cell: _Cell, args: object) -> None:
    if torch.compiler.is_compiling():
        return
    hooks = cell._forward_pre_hooks
    for key in [key for key, hook in hooks.items() if hook is _make_names_unique]:
        del hooks[key]
    names = [name_of(param) for param in dict(named_parameters(cell)).values()]
    if len(set(names)) < len(names):
        rename_parameters(cell, "")


@_method
def parameters_and_names(cell: _Cell, name_prefix: str = "", expand: bool = True) -> Iterator[tuple[str, torch.Tensor]]:
    return named_parameters(cell, name_prefix, expand)


@_method
def get_parameters(cell: _Cell, expand: bool = True) -> Iterator[torch.Tensor]:
    return (param for _, param in parameters_and_names(cell, expand=expand))


@_method
def trainable_params(cell: _Cell, recurse: bool = True) -> list[torch.Tensor]:
    return [param for param in get_parameters(cell, recurse) if is_trainable(param)]


@_method
def untrainable_params(cell: _Cell, recurse: bool = True) -> list[torch.Tensor]:
    return [param for param in get_parameters(cell, recurse) if not is_trainable(param)]


@_method
def parameters_dict(cell: _Cell, recurse: bool = True) -> OrderedDict[str, torch.Tensor]:
    return OrderedDict((name_of(param), param) for param in get_parameters(cell, recurse))


@_method
def init_parameters_data(cell: _Cell, auto_parallel_mode: bool = False) -> dict[torch.Tensor, torch.Tensor]:
    """Weights that are to be split get only their parts, at the first call."""
    return {param: param if settings.splits_weights() else realized(param) for param in get_parameters(cell)}


@_method
def update_parameters_name(cell: _Cell, prefix: str = "", recurse: bool = True) -> None:
    rename_parameters(cell, prefix, recurse)


@_method
def cells_and_names(cell: _Cell, cells: set[_Cell] | None = None, name_prefix: str = "") -> Iterator[tuple[str, _Cell]]:
    return _named_cells(cell, cells, name_prefix)


@_method
def name_cells(cell: _Cell) -> OrderedDict[str, _Cell]:
    return OrderedDict((authored_name(name), child) for name, child in cell.named_children())


@_method
def cells(cell: _Cell) -> ValuesView[_Cell]:
    return name_cells(cell).values()


@_method
def insert_child_to_cell(cell: _Cell, child_name: str, child_cell: _Cell | None) -> None:
    """Unlike assignment, this leaves the child's parameter names as they are."""
    keep_running(cell)
    cell.add_module(child_name, child_cell)
    check_names_at_first_call(cell)
    if child_cell is not None:
        for module in child_cell.modules():
            claim(module)


@_method
def insert_param_to_cell(
    cell: _Cell, param_name: str, param: torch.nn.Parameter | None, check_name_contain_dot: bool = True
) -> None:
    if "." in param_name and not check_name_contain_dot:
        reject("A parameter attribute whose name holds a dot")
    cell.register_parameter(param_name, param)
    claim(cell)


@_method
def set_train(cell: _Cell, mode: bool = True) -> _Cell:
    vars(cell)["phase"] = "train" if mode else "predict"  # of this cell alone, whatever the program put there
    for module in cell.modules():
        vars(module).setdefault(FLAGS, {})["training"] = mode
    return cell.train(bool(mode))


@_method
def set_grad(cell: _Cell, requires_grad: bool = True) -> _Cell:
    """Announce that a call of this cell may be followed by its gradient at the same inputs."""
    cell.__dict__["requires_grad"] = requires_grad
    watch(cell)
    if requires_grad:
        record_first_call(cell)
    return cell


def _hint(name: str) -> Callable[..., Any]:
    """A method that only steers MindSpore's compiler."""

    def accept(cell: _Cell, *args: Any, **kwargs: Any) -> _Cell:
        return cell

    accept.__name__ = name
    return _method(accept)


@_method
def set_inputs(cell: _Cell, /, *inputs: Any, **kwargs: Any) -> None:
    """Any shape may follow. From now on, each phase that the program names keeps its own attributes."""
    names = list(inspect.signature(type(cell).forward).parameters)[1:] if kwargs else ()
    cell.__dict__[INPUTS] = inputs or tuple(kwargs.get(name) for name in names)
    follow_phases(cell)


def follow_phases(cell: _Cell) -> None:
    if has_own_forward(cell):
        keep_phases(cell)
        forward_options(cell)


set_comm_fusion, set_jit_config = map(_hint, ("set_comm_fusion", "set_jit_config"))
set_auto_parallel, set_broadcast_flag = map(_hint, ("set_auto_parallel", "set_broadcast_flag"))
set_data_parallel = _hint("set_data_parallel")
METHODS["shard"] = shard_cell
register_backward_hook = _method(backward_hooks.register_backward_hook)
register_backward_pre_hook = _method(backward_hooks.register_backward_pre_hook)


@_method
def infer_param_pipeline_stage(cell: _Cell) -> list[torch.Tensor]:
    """Every rank gives its optimizer all the weights. Those of other stages have empty parts."""
    return trainable_params(cell)


@_method
def add_flags(cell: _Cell, /, **flags: Any) -> _Cell:
    cell.__dict__.update(flags)
    cell.__dict__.setdefault(FLAGS, {}).update(flags)
    for flag, dtype in _FLOAT_FLAGS.items():
        if flags.get(flag) and not isinstance(cell, torch.nn.ModuleList | torch.nn.ModuleDict):
            forward_options(cell).dtype = dtype
    return cell


@_method
def add_flags_recursive(cell: _Cell, /, **flags: Any) -> _Cell:
    for module in cell.modules():
        add_flags(module, **flags)
    return cell


@_method
def to_float(cell: _Cell, dst_type: torch.dtype) -> _Cell:
    """Compute in `dst_type`. Parameters and their gradients keep their own dtype."""
    if dst_type not in _FLOAT_FLAGS.values():
        raise ValueError(f"to_float takes float16, float32 or bfloat16, not {dst_type}")
    return add_flags_recursive(cell, **{flag: dtype == dst_type for flag, dtype in _FLOAT_FLAGS.items()})


@_method
def recompute_cell(
    cell: _Cell,
    /,
    *,
    use_reentrant: bool = True,
    output_recompute: bool = False,
    early_stop: bool = True,
    context_fn: Callable[[], Any] | None = None,
    **kwargs: bool,
) -> None:
    """Drop this cell's activations after the forward pass, and compute them again for the backward pass."""
    if unknown := kwargs.keys() - _PARALLEL_RECOMPUTE_HINTS:
        raise ValueError(f"recompute has no keyword {sorted(unknown)[0]!r}")
    if isinstance(cell, torch.nn.ModuleList | torch.nn.ModuleDict):  # never called itself
        for member in cell.children():
            recompute_cell(member, output_recompute=output_recompute, early_stop=early_stop, context_fn=context_fn)
        return
    generator = registered_generator(use_reentrant and not output_recompute, output_recompute, early_stop, context_fn)
    forward_options(cell).recompute = CellOptions(output_recompute, early_stop, context_fn, generator=generator)
    if output_recompute:
        note_mark(cell)
