"""Subscripts with MindSpore's meaning, which is NumPy's, where plain torch refuses them or differs."""

from __future__ import annotations

import operator
from types import EllipsisType, NoneType
from typing import Any

import numpy as np
import torch

from .._base.running import may_need_gradient, running
from .compiling import eagerly
from .journal import note_write
from .parameters import CAST_FROM, is_parameter, needs_eager_write, write
from .records import current
from .shards import is_distributed, readable, whole
from .tensors import as_arrays, leaves, tensor

# A list that holds one of these stands for a tuple of indices, as it did in old NumPy.
_INDICES_OF_AN_AXIS = (list, tuple, slice, torch.Tensor, np.ndarray, EllipsisType, NoneType)


class _Indexed:
    __slots__ = ("_tensor",)

    def __init__(self, x: torch.Tensor) -> None:
        self._tensor = x

    def __getitem__(self, key: Any) -> torch.Tensor:
        return select_at(readable(self._tensor), key)

    def __setitem__(self, key: Any, value: Any) -> None:
        assign_at(self._tensor, key, value)


class _IndexedArray:
    """NumPy reads a tensor by itself only on the CPU."""

    __slots__ = ("_array",)

    def __init__(self, array: np.ndarray[Any, Any]) -> None:
        self._array = array

    def __getitem__(self, key: Any) -> Any:
        return self._array[_array_key(key)]

    def __setitem__(self, key: Any, value: Any) -> None:
        self._array[_array_key(key)] = value if self._array.dtype == object else _array_value(value)


def _array_key(key: Any) -> Any:
    if isinstance(key, tuple):
        return tuple(map(_array_key, key))
    is_number = isinstance(key, torch.Tensor) and key.numel() == 1  # NumPy asks it for `__index__`
    return key if is_number else as_arrays(key)


def _array_value(value: Any) -> Any:
    """MindSpore runs on NumPy 1, where any tensor of one element fits a single place."""
    return as_arrays(value.reshape(()) if isinstance(value, torch.Tensor) and value.numel() == 1 else value)


def indexed(x: Any) -> Any:
    """`indexed(x)[key]` reads and `indexed(x)[key] = value` writes. Only tensors and arrays are wrapped."""
    return _Indexed(x) if isinstance(x, torch.Tensor) else _IndexedArray(x) if isinstance(x, np.ndarray) else x


def select_at(x: torch.Tensor, key: Any) -> torch.Tensor:
    region, backwards, parts = _resolve(x, key)
    return (region.flip(backwards) if backwards else region)[parts]


def assign_at(x: torch.Tensor, key: Any, value: Any) -> torch.Tensor:
    """Write in place. A write to a parameter, or to a view of one, is left out of the gradient."""
    x = current(x)
    if (is_distributed(x) and (is_parameter(x) or not running.guard)) or hasattr(x, CAST_FROM):
        updated = whole(x.detach()).clone()
        _assign(updated, key, value)
        return write(x, updated)
    if is_parameter(x) or (x._base is not None and is_parameter(x._base)):
        if needs_eager_write(x):
            written: torch.Tensor = eagerly(assign_at, x, key, value)
            return written
        note_write(x)
        with torch.no_grad():
            _assign(x.detach(), key, value)
    else:
        if may_need_gradient(x) and torch.is_grad_enabled():  # the backward pass may need the old values
            note_write(x, also_if_computed=True)
        _assign(x, key, value)
    return x


def _assign(x: torch.Tensor, key: Any, value: Any) -> None:
    # Always a copy, since the value may overlap the elements that it replaces.
    value = tensor(readable(value) if isinstance(value, torch.Tensor) else value, x.dtype, device=x.device)
    region, backwards, parts = _resolve(x, key)
    if backwards:
        mirror = region.flip(backwards)
        mirror[parts] = value
        region.copy_(mirror.flip(backwards))
    else:
        region[parts] = value


def _resolve(x: torch.Tensor, key: Any) -> tuple[torch.Tensor, list[int], tuple[Any, ...]]:
    """A view of `x`, the axes along which to flip it, and the subscript that torch is to apply after that."""
    if isinstance(key, list) and any(isinstance(part, _INDICES_OF_AN_AXIS) for part in key):
        key = tuple(key)
    parts = [_as_index(part, x.device) for part in (key if isinstance(key, tuple) else (key,))]
    unnamed_axes = x.ndim - sum(map(_axes_used, parts))
    if unnamed_axes < 0:
        raise IndexError(f"Too many indices for a tensor of {x.ndim} dimensions")
    # Beside an index array, an integer counts as one too, which decides where their axes go. torch applies it first.
    has_array = any(isinstance(part, torch.Tensor) and part.ndim > 0 for part in parts)
    backwards, axis = [], 0
    for position, part in enumerate(parts):
        if isinstance(part, slice) and part.step is not None and part.step < 0:
            x = x[(slice(None),) * axis + (_ascending(part, x.shape[axis]),)]
            backwards.append(axis)
            parts[position] = slice(None)
        elif has_array and _is_integer(part):
            parts[position] = tensor(part, device=x.device).reshape(1)
        axis += unnamed_axes if part is Ellipsis else _axes_used(part)
    return x, backwards, tuple(parts)


def _as_index(part: Any, device: torch.device) -> Any:
    if isinstance(part, np.generic):
        return part.item()
    if isinstance(part, list | tuple) and not leaves(part):
        return tensor(part, torch.int64, device=device)
    if isinstance(part, (list, tuple, np.ndarray)):
        part = tensor(part, device=device)
    if isinstance(part, torch.Tensor) and not (part.dtype == torch.bool or part.is_floating_point()):
        return part.long()  # torch would take uint8 for a mask
    return part


def _is_integer(part: Any) -> bool:
    if isinstance(part, torch.Tensor):
        return part.ndim == 0 and part.dtype == torch.int64
    return isinstance(part, int) and not isinstance(part, bool)


def _axes_used(part: Any) -> int:
    if isinstance(part, torch.Tensor) and part.dtype == torch.bool:
        return part.ndim
    return 0 if part is None or part is Ellipsis or isinstance(part, bool) else 1


def _ascending(descending: slice, length: int) -> slice:
    """The slice that picks the same elements in the opposite order."""
    picked = range(*descending.indices(operator.index(length)))
    return slice(picked[-1], picked[0] + 1, -picked.step) if picked else slice(0, 0)
