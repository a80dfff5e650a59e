"""Make plain tensors by MindSpore's rules, and read them back."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from .._base.steps import step_device
from .._base.symbolic import SymbolicTensor
from ..init import initializer
from .constants import HOST_VALUES, constant
from .records import current
from .shards import whole
from .sparse import Sparse

Device = torch.device | str | None

_SEQUENCE_DTYPES = {torch.float64: torch.float32, torch.int32: torch.int64}
_NUMBERS = frozenset({bool, int, float})


def tensor(
    input_data: Any = None,
    dtype: torch.dtype | None = None,
    shape: int | Sequence[int] | None = None,
    init: Any = None,
    const_arg: bool = False,
    device: Device = None,
) -> torch.Tensor:
    """`mindspore.Tensor(...)`: a copy of the data, on the default device unless one is given."""
    if isinstance(device, str):
        device = device.lower()
    if init is not None:
        if input_data is not None or shape is None or dtype is None:
            raise ValueError("A tensor made from `init` needs `shape` and `dtype`, and no data")
        return initializer(init, shape, dtype).to(device)
    if input_data is None:
        if dtype is None or not isinstance(shape, Sequence):
            raise TypeError("A tensor needs data, or a shape and a dtype")
        lengths = tuple(length if isinstance(length, int) else -1 for length in shape)
        return SymbolicTensor(lengths, dtype)  # type: ignore[return-value]
    if isinstance(input_data, torch.Tensor):
        return input_data.to(device=device, dtype=dtype, copy=True)
    if isinstance(input_data, bool | int | float) and not isinstance(input_data, np.generic):
        return constant(input_data, dtype, device)
    if isinstance(input_data, list | tuple):
        return _from_sequence(input_data, dtype, device)
    if not isinstance(input_data, (np.ndarray, np.generic, complex)):
        raise TypeError(f"Cannot make a tensor from {type(input_data).__name__}")
    if torch.compiler.is_compiling():  # whose NumPy knows no `order`
        return torch.as_tensor(np.array(input_data), device=device or step_device()).to(dtype=dtype)
    result = constant(array := np.array(input_data, order="C"), device=device).to(dtype=dtype)
    if result.is_meta:
        setattr(result, HOST_VALUES, torch.from_numpy(array))
    return result


def _from_sequence(items: Sequence[Any], dtype: torch.dtype | None, device: Device) -> torch.Tensor:
    first = next((leaf for leaf in leaves(items) if isinstance(leaf, torch.Tensor)), None)
    if first is None:
        result = constant(np.array(items), device=device)
    else:
        result = torch.stack([tensor(item, device=device or first.device) for item in items]).detach()
    return result.to(dtype=dtype or _SEQUENCE_DTYPES.get(result.dtype))


def from_numpy(array: np.ndarray[Any, Any]) -> torch.Tensor:
    """A tensor on the default device. On the CPU it shares a contiguous array's memory."""
    return constant(array if array.flags.c_contiguous else array.copy())


def as_tensor(value: Any, like: torch.Tensor | None = None) -> torch.Tensor:
    """`value` itself if it is a tensor, otherwise a new one on the device of `like`."""
    return value if isinstance(value, torch.Tensor) else tensor(value, device=None if like is None else like.device)


def to_numpy(x: torch.Tensor | np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """`x.asnumpy()`. NumPy has no bfloat16, so that comes back as float32."""
    if isinstance(x, np.ndarray):  # a dataset's strings, which older versions of MindSpore held in tensors
        return x
    x = whole(current(x).detach())
    return (x.float() if x.dtype == torch.bfloat16 else x).numpy(force=True)


def as_arrays(value: Any) -> Any:
    """`value` as NumPy reads it: with an array in the place of each tensor."""
    return map_tensors(to_numpy, value) if _holds_tensor(value) else value


def _holds_tensor(value: Any) -> bool:
    if not isinstance(value, tuple | list | dict):
        return isinstance(value, torch.Tensor)
    items = value.values() if isinstance(value, dict) else value
    return not _NUMBERS.issuperset(map(type, items)) and any(map(_holds_tensor, items))  # long lists hold numbers


def leaves(value: Any) -> list[Any]:
    """Everything inside nested tuples, lists and dicts, in order."""
    if isinstance(value, tuple | list | dict):
        items = value.values() if isinstance(value, dict) else value
        return [leaf for item in items for leaf in leaves(item)]
    return [value.values if isinstance(value, Sparse) else value]


def tensors_in(value: Any) -> list[torch.Tensor]:
    return [leaf for leaf in leaves(value) if isinstance(leaf, torch.Tensor)]


def map_tensors(function: Callable[[torch.Tensor], Any], value: Any) -> Any:
    """Apply `function` to each tensor inside nested tuples, lists and dicts."""
    if isinstance(value, torch.Tensor):
        return function(value)
    if type(value) is dict:
        return {key: map_tensors(function, item) for key, item in value.items()}
    if type(value) in (tuple, list):
        return type(value)([map_tensors(function, item) for item in value])
    if isinstance(value, Sparse):
        return value.with_values(function(value.values))
    return _map_subclass(function, value) if isinstance(value, tuple | list | dict) else value


def _map_subclass(function: Callable[[torch.Tensor], Any], value: Any) -> Any:
    """A constructor may take other arguments, so a container is copied, and only if it must change."""
    if hasattr(value, "_make"):
        return value._make(map_tensors(function, item) for item in value)
    before = dict(value.items() if isinstance(value, dict) else enumerate(value))
    after = {key: map_tensors(function, item) for key, item in before.items()}
    if all(after[key] is item for key, item in before.items()):
        return value
    if isinstance(value, tuple):
        return type(value)(list(after.values()))
    result = copy.copy(value)
    for key, item in after.items():
        result[key] = item
    return result
