"""Discrete cosine transforms of type 2, as products with their matrices."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ..._base.unsupported import reject
from .._primitive import primitive

__all__ = ["DCT", "DCTN", "IDCT", "IDCTN"]

Sizes = Sequence[int] | None


def _along(x: Tensor, type: int, n: int | None, axis: int, norm: str | None, is_inverse: bool) -> Tensor:
    if type != 2 or norm not in (None, "ortho"):
        reject(f"A cosine transform with type={type} and norm={norm!r}")
    x = x.to(torch.promote_types(x.dtype, torch.float32)).movedim(axis, -1)
    n = x.shape[-1] if n is None else n
    places = torch.arange(n, dtype=torch.float64, device=x.device)
    weights = torch.where(places == 0, 0.5, 1.0).double().mul(2 / n).sqrt()
    matrix = torch.cos(torch.outer(places + 0.5, places) * (math.pi / n)) * weights
    return (F.pad(x, (0, n - x.shape[-1])) @ (matrix.T if is_inverse else matrix).to(x.dtype)).movedim(-1, axis)


def _of_one_axis(is_inverse: bool) -> Callable[..., Tensor]:
    def transform(x: Tensor, type: int = 2, n: int | None = None, axis: int = -1, norm: str | None = None) -> Tensor:
        return _along(x, type, n, axis, norm, is_inverse)

    return transform


def _of_many_axes(is_inverse: bool) -> Callable[..., Tensor]:
    def transform(x: Tensor, type: int = 2, s: Sizes = None, axes: Sizes = None, norm: str | None = None) -> Tensor:
        axes = range(-len(s or x.shape), 0) if axes is None else axes
        for index, axis in enumerate(axes):
            x = _along(x, type, s[index] if s else None, axis, norm, is_inverse)
        return x

    return transform


DCT, IDCT = primitive("DCT", _of_one_axis(False)), primitive("IDCT", _of_one_axis(True))
DCTN, IDCTN = primitive("DCTN", _of_many_axes(False)), primitive("IDCTN", _of_many_axes(True))
