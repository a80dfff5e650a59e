"""Methods that read or replace elements by index or by mask. Where overloads differ, the arguments' types choose."""

from __future__ import annotations

from typing import Any

import torch

from ...ops import _arrays as ops
from ...ops._arrays import _taking
from ...ops._arrays._arguments import Scalar
from .._dispatch import tensor_method
from ._shared import as_in_torch

__all__ = [
    "argwhere", "gather", "gather_elements", "gather_nd", "index_add", "index_fill", "index_select", "masked_fill",
    "masked_scatter", "masked_select", "nonzero", "scatter", "scatter_add", "scatter_div", "scatter_max", "scatter_min",
    "scatter_mul", "scatter_sub", "select", "take", "where",
]  # fmt: skip


def starts_with_dim(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """Whether a call has torch's form `(dim, index, ...)`, and not the one that starts with a tensor."""
    return not isinstance(args[0], torch.Tensor) if args else "dim" in kwargs


def _dim_as_axis(kwargs: dict[str, Any]) -> dict[str, Any]:
    return {"axis" if key == "dim" else key: value for key, value in kwargs.items()}


@tensor_method
def gather(self: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
    if starts_with_dim(args, kwargs):
        return ops.gather_elements(self, *args, **kwargs)
    return ops.gather(self, *args, **kwargs)


@tensor_method
def take(self: torch.Tensor, *args: Any, index: torch.Tensor | None = None, **kwargs: Any) -> torch.Tensor:
    return _taking.take(self, *args, **kwargs) if index is None else _taking.take(self, index)


@tensor_method
def index_select(self: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
    return ops.index_select(self, *args, **_dim_as_axis(kwargs))


@tensor_method
def select(self: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
    return self.select(*args, **kwargs) if starts_with_dim(args, kwargs) else _where(self, *args, **kwargs)


def _where(self: torch.Tensor, condition: torch.Tensor, y: Scalar) -> torch.Tensor:
    return ops.where(condition, self, y)


@tensor_method
def masked_scatter(self: torch.Tensor, mask: torch.Tensor, source: torch.Tensor) -> torch.Tensor:
    return self.masked_scatter(mask, source)


@tensor_method
def scatter(self: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
    return ops.scatter(self, *args, **_dim_as_axis(kwargs))


@tensor_method
def scatter_add(self: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
    if starts_with_dim(args, kwargs):
        return _add_elements(self, *args, **kwargs)
    return ops.tensor_scatter_add(self, *args, **kwargs)


def _add_elements(self: torch.Tensor, dim: int, index: torch.Tensor, src: torch.Tensor) -> torch.Tensor:
    return ops.tensor_scatter_elements(self, index, src, dim, "add")


@tensor_method
def index_add(self: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
    """Unlike torch's, both overloads also change the receiver."""
    if starts_with_dim(args, kwargs):
        return _add_scaled(self, *args, **kwargs)
    return ops.index_add(self, *args, **kwargs)


def _add_scaled(
    self: torch.Tensor, dim: int, index: torch.Tensor, source: torch.Tensor, *, alpha: float = 1
) -> torch.Tensor:
    return ops.index_add(self, index, source * alpha, dim)


where = tensor_method(_where, "where")
gather_elements = tensor_method(ops.gather_elements)
gather_nd = tensor_method(ops.gather_nd)
index_fill = tensor_method(ops.index_fill)
masked_fill = tensor_method(ops.masked_fill)
scatter_sub = tensor_method(ops.tensor_scatter_sub, "scatter_sub")
scatter_mul = tensor_method(ops.tensor_scatter_mul, "scatter_mul")
scatter_div = tensor_method(ops.tensor_scatter_div, "scatter_div")
scatter_max = tensor_method(ops.tensor_scatter_max, "scatter_max")
scatter_min = tensor_method(ops.tensor_scatter_min, "scatter_min")

masked_select = as_in_torch("masked_select")
nonzero = as_in_torch("nonzero")
argwhere = as_in_torch("argwhere")
