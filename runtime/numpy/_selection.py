"""Pick elements by condition, by index or by their place in a matrix."""

from __future__ import annotations

from typing import Any

import torch

from ..ops._arrays._arguments import positive_index
from ..ops._arrays._creation import device_among
from ..ops._arrays._taking import take
from ._creation import as_operand
from ._dtypes import promoted

__all__ = ["diag", "diagonal", "in1d", "isin", "take", "take_along_axis", "tril", "triu", "where"]


def where(condition: Any, x: Any = None, y: Any = None) -> torch.Tensor:
    """A Python number counts as a 32-bit tensor, so it widens float16."""
    device = device_among(condition, x, y)
    chosen, other = promoted(as_operand(x, device), as_operand(y, device))
    return torch.where(as_operand(condition, device).bool(), chosen, other)


def take_along_axis(arr: torch.Tensor, indices: torch.Tensor, axis: int | None) -> torch.Tensor:
    if axis is None:
        arr, axis = arr.flatten(), 0
    return arr.take_along_dim(positive_index(indices, arr.shape[axis]), axis)


def _as_matrices(m: Any) -> torch.Tensor:
    """A vector stands for the square matrix that has it in every row."""
    x = as_operand(m)
    return x.expand(len(x), -1) if x.ndim == 1 else x


def tril(m: Any, k: int = 0) -> torch.Tensor:
    return _as_matrices(m).tril(k)


def triu(m: Any, k: int = 0) -> torch.Tensor:
    return _as_matrices(m).triu(k)


def diag(v: torch.Tensor, k: int = 0) -> torch.Tensor:
    return v.diag(k)


def diagonal(a: torch.Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1) -> torch.Tensor:
    return a.diagonal(offset, axis1, axis2)


def isin(element: Any, test_elements: Any, invert: bool = False) -> torch.Tensor:
    device = device_among(element, test_elements)
    return torch.isin(*promoted(as_operand(element, device), as_operand(test_elements, device)), invert=invert)


def in1d(ar1: Any, ar2: Any, invert: bool = False) -> torch.Tensor:
    return isin(ar1, ar2, invert).flatten()
