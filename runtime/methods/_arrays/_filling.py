"""Methods that make a tensor like the receiver, or overwrite the receiver."""

from __future__ import annotations

import math
from typing import Any

import torch

from ..._base.generators import on_device
from ..._base.unsupported import reject
from ..._state.indexing import assign_at
from ..._state.shards import readable
from ...ops import _arrays as ops
from ...ops._arrays._arguments import Scalar, Sizes, as_dtype, as_ints
from .._dispatch import tensor_method

__all__ = [
    "copy_", "fill", "fill_", "masked_fill_", "multinomial", "new_empty", "new_full", "new_ones", "new_zeros",
    "normal_", "scatter_", "uniform", "uniform_", "zero_",
]  # fmt: skip


@tensor_method
def new_zeros(self: torch.Tensor, size: Sizes, dtype: torch.dtype | None = None) -> torch.Tensor:
    return self.new_zeros(as_ints(size), dtype=dtype)


@tensor_method
def new_ones(self: torch.Tensor, size: Sizes, dtype: torch.dtype | None = None) -> torch.Tensor:
    return self.new_ones(as_ints(size), dtype=dtype)


@tensor_method
def new_empty(self: torch.Tensor, size: Sizes, *, dtype: torch.dtype | None = None) -> torch.Tensor:
    return self.new_empty(as_ints(size), dtype=dtype)


@tensor_method
def new_full(self: torch.Tensor, size: Sizes, fill_value: Scalar, *, dtype: torch.dtype | None = None) -> torch.Tensor:
    dtype = dtype or self.dtype
    return ops.fill(dtype, size, as_dtype(fill_value, dtype, self.device))


@tensor_method
def fill(self: torch.Tensor, value: Scalar | None) -> torch.Tensor:
    """A new tensor, where NumPy's method works in place."""
    return ops.full_like(self, math.nan if value is None else value)


@tensor_method
def fill_(self: torch.Tensor, value: Scalar) -> torch.Tensor:
    return assign_at(self, ..., value)


@tensor_method
def zero_(self: torch.Tensor) -> torch.Tensor:
    return assign_at(self, ..., 0)


@tensor_method
def copy_(self: torch.Tensor, src: torch.Tensor, non_blocking: bool = False) -> torch.Tensor:
    return assign_at(self, ..., src)


@tensor_method
def masked_fill_(self: torch.Tensor, mask: torch.Tensor, value: Scalar) -> torch.Tensor:
    return assign_at(self, ..., ops.masked_fill(readable(self), mask, value))


@tensor_method
def scatter_(
    self: torch.Tensor,
    dim: int,
    index: torch.Tensor,
    src: Any = None,
    *,
    value: Any = None,
    reduce: str | None = None,
) -> torch.Tensor:
    if reduce not in (None, "none", "add"):
        reject(f"Tensor.scatter_(reduce={reduce!r})")
    updates = as_dtype(value if src is None else src, self.dtype, self.device)
    updates = updates if updates.ndim else updates.expand(index.shape)
    return assign_at(self, ..., ops.tensor_scatter_elements(readable(self), index, updates, dim, reduce or "none"))


def _blank(like: torch.Tensor) -> torch.Tensor:
    return torch.empty(like.shape, dtype=like.dtype, device=like.device)


@tensor_method
def uniform(self: torch.Tensor, from_: float = 0.0, to: float = 1.0, generator: object = None) -> torch.Tensor:
    return _blank(self).uniform_(from_, to, generator=on_device(generator, self.device))


@tensor_method
def uniform_(self: torch.Tensor, from_: float = 0, to: float = 1, *, generator: object = None) -> torch.Tensor:
    return assign_at(self, ..., _blank(self).uniform_(from_, to, generator=on_device(generator, self.device)))


@tensor_method
def normal_(self: torch.Tensor, mean: float = 0, std: float = 1, *, generator: object = None) -> torch.Tensor:
    return assign_at(self, ..., _blank(self).normal_(mean, std, generator=on_device(generator, self.device)))


multinomial = tensor_method(ops.multinomial)
