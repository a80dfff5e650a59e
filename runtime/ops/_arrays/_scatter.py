"""Make a new tensor with updates placed at indices."""

from __future__ import annotations

import math
from collections.abc import Callable

import torch

from .._primitive import Primitive, primitive
from ._arguments import Scalar, Sizes, as_dtype, as_ints, as_number, positive_index

__all__ = [
    "ScatterNd", "TensorScatterAdd", "TensorScatterDiv", "TensorScatterElements", "TensorScatterMax",
    "TensorScatterMin", "TensorScatterMul", "TensorScatterSub", "TensorScatterUpdate", "index_fill", "scatter",
    "scatter_nd", "tensor_scatter_add", "tensor_scatter_div", "tensor_scatter_elements", "tensor_scatter_max",
    "tensor_scatter_min", "tensor_scatter_mul", "tensor_scatter_sub", "tensor_scatter_update",
]  # fmt: skip

Scatter = Callable[[torch.Tensor, torch.Tensor, torch.Tensor], torch.Tensor]


def _coordinates(indices: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """One index for each axis. The extra unit axis keeps torch from reading 0-D indices on the host."""
    return indices.long().unsqueeze(0).unbind(-1)


def _reduce_at(x: torch.Tensor, indices: torch.Tensor, updates: torch.Tensor, reduction: str) -> torch.Tensor:
    indexed_axes = x.shape[: indices.shape[-1]]
    # Looking the row numbers up, rather than computing them, checks the bounds of every axis.
    row_numbers = torch.arange(math.prod(indexed_axes), device=x.device).reshape(indexed_axes)
    rows = x.flatten(0, len(indexed_axes) - 1)
    updates = updates.to(x.dtype).reshape(math.prod(indices.shape[:-1]), *rows.shape[1:])
    index = row_numbers[_coordinates(indices)].reshape(-1, *[1] * (rows.ndim - 1)).expand_as(updates)
    return rows.scatter_reduce(0, index, updates, reduction).reshape(x.shape)


def tensor_scatter_update(input_x: torch.Tensor, indices: torch.Tensor, updates: torch.Tensor) -> torch.Tensor:
    return input_x.index_put(_coordinates(indices), updates.to(input_x.dtype))


def tensor_scatter_add(input_x: torch.Tensor, indices: torch.Tensor, updates: torch.Tensor) -> torch.Tensor:
    return input_x.index_put(_coordinates(indices), updates.to(input_x.dtype), accumulate=True)


def tensor_scatter_sub(input_x: torch.Tensor, indices: torch.Tensor, updates: torch.Tensor) -> torch.Tensor:
    return tensor_scatter_add(input_x, indices, -updates)


def tensor_scatter_mul(input_x: torch.Tensor, indices: torch.Tensor, updates: torch.Tensor) -> torch.Tensor:
    return _reduce_at(input_x, indices, updates, "prod")


def tensor_scatter_div(input_x: torch.Tensor, indices: torch.Tensor, updates: torch.Tensor) -> torch.Tensor:
    divisors = _reduce_at(torch.ones_like(input_x), indices, updates, "prod")
    return input_x.div(divisors, rounding_mode=None if input_x.is_floating_point() else "trunc")


def tensor_scatter_max(input_x: torch.Tensor, indices: torch.Tensor, updates: torch.Tensor) -> torch.Tensor:
    return _reduce_at(input_x, indices, updates, "amax")


def tensor_scatter_min(input_x: torch.Tensor, indices: torch.Tensor, updates: torch.Tensor) -> torch.Tensor:
    return _reduce_at(input_x, indices, updates, "amin")


def scatter_nd(indices: torch.Tensor, updates: torch.Tensor, shape: Sizes) -> torch.Tensor:
    return tensor_scatter_add(updates.new_zeros(as_ints(shape)), indices, updates)


def tensor_scatter_elements(
    input_x: torch.Tensor, indices: torch.Tensor, updates: torch.Tensor, axis: int = 0, reduction: str = "none"
) -> torch.Tensor:
    if reduction not in ("none", "add"):
        raise ValueError(f"reduction must be 'none' or 'add', not {reduction!r}")
    place = torch.scatter if reduction == "none" else torch.scatter_add
    return place(input_x, axis, positive_index(indices, input_x.shape[axis]), updates)


def scatter(input: torch.Tensor, axis: int, index: torch.Tensor, src: Scalar) -> torch.Tensor:
    updates = as_dtype(src, input.dtype, input.device)
    return tensor_scatter_elements(input, index, updates if updates.ndim else updates.expand(index.shape), axis)


def index_fill(x: torch.Tensor, axis: int, index: torch.Tensor, value: Scalar) -> torch.Tensor:
    return x.index_fill(as_number(axis), index.long(), as_dtype(value, x.dtype, x.device))


ScatterNd = primitive("ScatterNd", scatter_nd)
TensorScatterUpdate = primitive("TensorScatterUpdate", tensor_scatter_update)
TensorScatterAdd = primitive("TensorScatterAdd", tensor_scatter_add)
TensorScatterSub = primitive("TensorScatterSub", tensor_scatter_sub)
TensorScatterMul = primitive("TensorScatterMul", tensor_scatter_mul)
TensorScatterDiv = primitive("TensorScatterDiv", tensor_scatter_div)
TensorScatterMax = primitive("TensorScatterMax", tensor_scatter_max)
TensorScatterMin = primitive("TensorScatterMin", tensor_scatter_min)


class TensorScatterElements(Primitive):
    def __init__(self, axis: int = 0, reduction: str = "none") -> None:
        self.axis, self.reduction = axis, reduction

    def forward(self, data: torch.Tensor, indices: torch.Tensor, updates: torch.Tensor) -> torch.Tensor:
        return tensor_scatter_elements(data, indices, updates, self.axis, self.reduction)
