"""Make indices and grids, and choose or map by them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .. import methods
from .._base.steps import step_device
from .._state.tensors import leaves
from ..ops._arrays._arguments import as_ints
from ..ops._arrays._creation import device_among
from ._creation import arange, as_operand, linspace, meshgrid
from ._dtypes import promoted
from ._math import _array
from ._shapes import split

__all__ = [
    "apply_along_axis", "apply_over_axes", "argwhere", "broadcast_arrays", "choose", "diag_indices", "diagflat",
    "dsplit", "hsplit", "indices", "intersect1d", "ix_", "mgrid", "ogrid", "piecewise", "ravel_multi_index", "rollaxis",
    "select", "setdiff1d", "tril_indices", "tril_indices_from", "triu_indices", "triu_indices_from", "unravel_index",
    "vsplit",
]  # fmt: skip

Tensors = tuple[Tensor, ...]


class _Grid:
    def __init__(self, is_sparse: bool) -> None:
        self._is_sparse = is_sparse

    def __getitem__(self, keys: slice | tuple[slice, ...]) -> Any:
        """A complex step is the number of points, the end included."""
        axes = [
            linspace(key.start, key.stop, int(abs(key.step)))
            if isinstance(key.step, complex)
            else arange(key.start, key.stop, key.step or 1)
            for key in (keys if isinstance(keys, tuple) else (keys,))
        ]
        grids = meshgrid(*axes, sparse=self._is_sparse, indexing="ij")
        return grids[0] if len(grids) == 1 else grids if self._is_sparse else torch.stack(promoted(*grids))


mgrid, ogrid = _Grid(is_sparse=False), _Grid(is_sparse=True)


def indices(dimensions: Sequence[int], dtype: Any = torch.int32, sparse: bool = False) -> list[Tensor]:
    return meshgrid(*(arange(length, dtype=dtype) for length in dimensions), sparse=sparse, indexing="ij")


def ix_(*args: Tensor) -> Tensors:
    return tuple(meshgrid(*args, sparse=True, indexing="ij"))


def diag_indices(n: int, ndim: int = 2) -> Tensors:
    return (arange(n),) * ndim


def tril_indices(n: int, k: int = 0, m: int | None = None) -> Tensors:
    return torch.tril_indices(n, n if m is None else m, k, dtype=torch.int32, device=step_device()).unbind()


def triu_indices(n: int, k: int = 0, m: int | None = None) -> Tensors:
    return torch.triu_indices(n, n if m is None else m, k, dtype=torch.int32, device=step_device()).unbind()


def tril_indices_from(arr: Any, k: int = 0) -> Tensors:
    x = _array(arr)
    return tuple(each.to(x.device) for each in tril_indices(x.shape[-2], k, x.shape[-1]))


def triu_indices_from(arr: Any, k: int = 0) -> Tensors:
    x = _array(arr)
    return tuple(each.to(x.device) for each in triu_indices(x.shape[-2], k, x.shape[-1]))


def _strides(shape: Sequence[int], order: str) -> list[int]:
    if order not in ("C", "F"):
        raise ValueError(f"order is 'C' or 'F', not {order!r}")
    return [math.prod(shape[axis + 1 :] if order == "C" else shape[:axis]) for axis in range(len(shape))]


def unravel_index(indices: Any, shape: Any, order: str = "C") -> Any:
    """An index that is out of range is clipped."""
    sizes = as_ints(shape)
    flat = _array(indices)
    flat = flat.to(torch.promote_types(flat.dtype, torch.int32)).clamp(-math.prod(sizes), math.prod(sizes) - 1)
    found = tuple(flat // stride % size for stride, size in zip(_strides(sizes, order), sizes, strict=True))
    return found[0].reshape(1) if len(found) == 1 and not flat.ndim else found


def ravel_multi_index(multi_index: Any, dims: Any, mode: str = "clip", order: str = "C") -> Tensor:
    """The result is float32, as in MindSpore."""
    sizes = as_ints(dims)
    if mode not in ("clip", "wrap"):
        raise ValueError(f"mode is 'clip' or 'wrap', not {mode!r}")
    axes = zip(_array(multi_index), sizes, _strides(sizes, order), strict=True)
    steps = [(x % size if mode == "wrap" else x.clamp(0, size - 1)) * stride for x, size, stride in axes]
    return torch.stack(steps).sum(0).float()


def argwhere(a: Any) -> Tensor:
    return _array(a).argwhere()


def choose(a: Any, choices: Any, mode: str = "clip") -> Any:
    index = _array(a, leaves(choices)[0])
    return methods.choose(index, choices if isinstance(choices, Tensor) else [_array(x, index) for x in choices], mode)


def select(condlist: Any, choicelist: Any, default: Any = 0) -> Tensor:
    device = device_among(*leaves([condlist, choicelist]))
    choices = promoted(*(as_operand(choice, device) for choice in choicelist))
    result = as_operand(default, device).to(choices[0].dtype)
    for condition, choice in reversed(list(zip(condlist, choices, strict=True))):
        result = torch.where(as_operand(condition, device).bool(), choice, result)
    return result


def piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **kw: Any) -> Tensor:
    """Each function sees the whole of `x`. One more than there are conditions is the default."""
    whole = _array(x)
    choices = promoted(*(_array(each(whole, *args, **kw) if callable(each) else each, whole) for each in funclist))
    return select(condlist, choices[: len(condlist)], *choices[len(condlist) :])


def setdiff1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Tensor:
    values = _array(ar1, ar2).flatten()
    values = values if assume_unique else values.unique()
    return values[torch.isin(*promoted(values, _array(ar2, values)), invert=True)]


def intersect1d(ar1: Any, ar2: Any, assume_unique: bool = False, return_indices: bool = False) -> Any:
    first, second = (x.flatten() for x in promoted(_array(ar1, ar2), _array(ar2, ar1)))
    common: Tensor = first[torch.isin(first, second)].unique()
    if not return_indices:
        return common
    ordered = (x.sort(stable=True) for x in (first, second))
    return common, *(places[torch.searchsorted(values, common)].int() for values, places in ordered)


def apply_along_axis(func1d: Callable[..., Tensor], axis: int, arr: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    rows, axis = arr.movedim(axis, -1), axis % arr.ndim
    results = torch.stack([func1d(row, *args, **kwargs) for row in rows.reshape(-1, rows.shape[-1])])
    new_axes = range(results.ndim - 1)
    results = results.reshape(*rows.shape[:-1], *results.shape[1:])
    return results.movedim([arr.ndim - 1 + each for each in new_axes], [axis + each for each in new_axes])


def apply_over_axes(func: Callable[..., Tensor], a: Any, axes: Any) -> Tensor:
    result = _array(a)
    for axis in as_ints(axes):
        reduced = func(result, axis=axis)
        result = reduced if reduced.ndim == result.ndim else reduced.unsqueeze(axis)
    return result


def broadcast_arrays(*args: Tensor) -> list[Tensor]:
    return list(torch.broadcast_tensors(*args))


def diagflat(v: Tensor, k: int = 0) -> Tensor:
    return v.diagflat(k)


def rollaxis(x: Tensor, axis: int, start: int = 0) -> Tensor:
    start = start + x.ndim if start < 0 else start
    return x.movedim(axis, start - (axis % x.ndim < start))


def vsplit(x: Tensor, indices_or_sections: Any) -> Any:
    return split(x, indices_or_sections, 0)


def hsplit(x: Tensor, indices_or_sections: Any) -> Any:
    return split(x, indices_or_sections, 1)


def dsplit(x: Tensor, indices_or_sections: Any) -> Any:
    return split(x, indices_or_sections, 2)
