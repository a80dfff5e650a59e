"""`mindspore.Parameter` on plain `torch.nn.Parameter`."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any, SupportsIndex, overload

import torch

from .._base.deferred import deferred, is_deferred, realized
from .._base.formulas import filled
from .._base.unsupported import reject
from ..init import initializer
from .compiling import eagerly, is_compiling_for_us
from .journal import is_watching, note_write, open_journal
from .records import Record, are_current, current, mark, marked, record_of
from .replay import is_replaying
from .shards import Splitting, is_distributed, is_part, is_split, local, local_like, shown, usable, whole
from .slicing import originals
from .snapshots import snapshot
from .tensors import Device, as_tensor, tensor
from .traced_writes import can_write_in_graph

UNNAMED = "Parameter"
# Set on the stand-in that `to_float` shows to `forward`, so that a write reaches the real parameter.
CAST_FROM = "_mstorch_cast_from"


def parameter(
    default_input: Any,
    name: str | None = None,
    requires_grad: bool = True,
    layerwise_parallel: bool = False,
    parallel_optimizer: bool = True,
    storage_format: str = "",
    device: Device = None,
) -> torch.nn.Parameter:
    """`mindspore.Parameter(...)`: a parameter that holds a copy of the data and has a MindSpore name."""
    if storage_format:
        reject("Parameter(storage_format=...)")
    data = tensor(default_input, torch.int32 if type(default_input) is int else None, device=device).detach()
    differentiable = data.is_floating_point() or data.is_complex()
    result = torch.nn.Parameter(data, requires_grad and differentiable)
    mark(result, Record((name or "").strip() or None, requires_grad and not differentiable, layerwise_parallel))
    return result


def is_parameter(value: object) -> bool:
    """Also true for moving statistics, which torch keeps as buffers."""
    return isinstance(value, torch.nn.Parameter) or (isinstance(value, torch.Tensor) and marked(value) is not None)


class _ParameterType(type):
    def __call__(cls, *args: Any, **kwargs: Any) -> torch.nn.Parameter:
        return parameter(*args, **kwargs)

    def __instancecheck__(cls, instance: object) -> bool:
        return is_parameter(instance)


class Parameter(metaclass=_ParameterType):
    """`mindspore.Parameter` passed as a value: it makes and recognises plain parameters, and has no instances."""

    @staticmethod
    def _get_parameter_new_args(data: Any, *unused: Any) -> tuple[type, Any]:
        """Libraries replace this for a moment, to spare a copy. A parameter copies its data all the same."""
        return torch.Tensor, data


def is_trainable(param: torch.Tensor) -> bool:
    record = marked(param)
    return param.requires_grad or (record is not None and record.wants_grad)


def name_of(value: Any) -> Any:
    """`value.name`: for a parameter, the name that MindSpore would give it."""
    if not isinstance(value, torch.Tensor):
        return value.name
    record = record_of(value)
    if record is None:
        raise AttributeError(
            "This tensor has no MindSpore name. If it belongs to a stock torch layer that stands alone, "
            "call mstorch.runtime.parameters_dict(layer) first."
        )
    return record.name or UNNAMED


def set_name(value: Any, name: Any) -> None:
    """`value.name = name`."""
    if not isinstance(value, torch.Tensor):
        value.name = name
    elif record := marked(value) or record_of(value):
        record.name = name
    else:
        mark(value, Record(name))


def write(target: torch.Tensor, value: Any) -> torch.Tensor:
    """Copy `value` into `target` in either gradient mode, wherever `target` now lives."""
    return _write(current(target), value)


def needs_eager_write(target: torch.Tensor) -> bool:
    """Whether a compiled graph must end here, so that the old value is kept for a backward pass."""
    if is_compiling_for_us():
        return torch.is_grad_enabled() or is_watching()
    return torch.compiler.is_compiling() and not can_write_in_graph(target, open_journal() is not None)


def _write(target: torch.Tensor, value: Any) -> torch.Tensor:
    if needs_eager_write(target):
        written: torch.Tensor = eagerly(_write, target, value)
        return written
    if torch.compiler.is_compiling() and torch.is_grad_enabled():
        if is_replaying():
            return target
        value = snapshot(as_tensor(value, target).detach())
    target = usable(target)
    note_write(target)
    with torch.no_grad():
        if is_part(target):
            Splitting.access.store(target, as_tensor(value, target))
        else:
            local(target).copy_(local_like(as_tensor(value, target), target))
    if (master := getattr(target, CAST_FROM, None)) is not None:
        _write(master, value)
    return shown(target)


def set_data(param: Any, data: Any, slice_shape: bool = False) -> Any:
    """`param.set_data(data)`: replace the values, and the shape if it differs, but keep the dtype."""
    if not isinstance(param, torch.Tensor):
        return param.set_data(data, slice_shape) if slice_shape else param.set_data(data)
    param = current(param)
    data = param.detach() if data is param else as_tensor(data, param)
    if param.ndim == 3 and data.shape == (*param.shape[:2], 1, param.shape[2]):
        data = data.squeeze(2)  # MindSpore's 1-D kernels have a unit height
    if data.shape == param.shape:
        _leave_readers_behind(param)
        return write(param, data)
    if local(param) is not param and shown(param) is param:
        raise ValueError(f"Cannot give the sharded parameter {name_of(param)} the new shape {tuple(data.shape)}")
    param.data = realized(data.detach().to(param.device, param.dtype, copy=True))
    return shown(param)


def _leave_readers_behind(param: torch.Tensor) -> None:
    """Move to new memory, so that an earlier `asnumpy()` or view keeps the old values. FSDP2's memory must stay."""
    if torch.compiler.is_compiling() or (Splitting.access and Splitting.access.leave_readers_behind(param)):
        return
    if is_deferred(param) and open_journal() is None:
        param.data = deferred(filled(param.shape, 0, param.dtype, param.device), param.shape, param.dtype, param.device)
        return
    if is_distributed(param) or param.grad_fn or not is_parameter(param):
        return
    record = marked(param)
    if not getattr(record.module() if record else None, "_is_fsdp_managed_module", False):
        note_write(param)
        param.data = param.detach().clone()


def clone_parameter(param: torch.Tensor, init: Any = "same") -> torch.nn.Parameter:
    """`param.clone(init)`: a new parameter with the same name."""
    param = current(param)
    is_same = isinstance(init, str) and init == "same"
    if is_same or (is_distributed(param) and not is_part(param)):
        values = (whole(param.detach()) if is_part(param) else param.detach()).clone()
        if not is_same:
            write(values, initializer(init, param.shape, param.dtype))
    else:
        values = tensor(initializer(init, param.shape, param.dtype).detach(), param.dtype, device=param.device)
    result = torch.nn.Parameter(values, param.requires_grad)
    mark(result, copied := dataclasses.replace(record := record_of(param) or Record(), owner=None))
    originals[copied] = record
    return result


def _usable(held: torch.Tensor) -> torch.Tensor:
    """The current object. For a weight that FSDP2 only replicates, the held one, which mixes with plain tensors."""
    found = shown(current(held))
    if found is held or is_part(found) or not is_distributed(found) or is_split(found) or is_distributed(held):
        return found
    held.data = local(found.detach() if torch.is_grad_enabled() else found)
    return held


class ParameterTuple(tuple[torch.Tensor, ...]):
    """A tuple that follows its parameters when they are moved or sharded."""

    def __new__(cls, iterable: Iterable[torch.Tensor]) -> ParameterTuple:
        items = tuple(iterable)
        for item in items:
            if not isinstance(item, torch.Tensor):
                raise TypeError(f"A ParameterTuple holds parameters, not {type(item).__name__}")
        return super().__new__(cls, items)

    def __getnewargs__(self) -> tuple[Any, ...]:
        return (tuple(self),)  # a copy holds the parameters of now

    def __iter__(self) -> Iterator[torch.Tensor]:
        if not (torch.compiler.is_compiling() or Splitting.access) and are_current(super().__iter__()):
            return super().__iter__()
        return map(_usable, super().__iter__())

    @overload
    def __getitem__(self, index: SupportsIndex) -> torch.Tensor: ...

    @overload
    def __getitem__(self, index: slice) -> tuple[torch.Tensor, ...]: ...

    def __getitem__(self, index: SupportsIndex | slice) -> torch.Tensor | tuple[torch.Tensor, ...]:
        return tuple(self)[index] if isinstance(index, slice) else _usable(super().__getitem__(index))

    def clone(self, prefix: str, init: Any = "same") -> ParameterTuple:
        clones = [clone_parameter(param, init) for param in self]
        for clone in clones:
            set_name(clone, f"{prefix}.{name_of(clone)}")
        return ParameterTuple(clones)
