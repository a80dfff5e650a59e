"""The rarer products."""

from __future__ import annotations

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..ops._math._operands import with_integers
from ._dtypes import promoted
from ._math import _array

__all__ = ["cross", "kron", "matrix_power", "multi_dot"]


def kron(a: Any, b: Any) -> Tensor:
    return torch.kron(*(x.contiguous() for x in promoted(_array(a, b), _array(b, a))))


def cross(a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None) -> Tensor:
    """A vector of two elements lies in the plane. Two of those give only the third component."""
    if axis is not None:
        axisa = axisb = axisc = axis
    pair = promoted(_array(a, b).movedim(axisa, -1), _array(b, a).movedim(axisb, -1))
    if any(x.shape[-1] not in (2, 3) for x in pair):
        raise ValueError("A cross product takes vectors of 2 or 3 elements")
    product: Tensor = torch.linalg.cross(*torch.broadcast_tensors(*(F.pad(x, (0, 3 - x.shape[-1])) for x in pair)))
    return product[..., 2] if pair[0].shape[-1] == pair[1].shape[-1] == 2 else product.movedim(-1, axisc)


def matrix_power(a: Any, n: int) -> Tensor:
    if n < 0:
        raise ValueError("matrix_power takes no negative exponent")
    return with_integers(torch.matrix_power)(_array(a), n)


def multi_dot(arrays: Any) -> Tensor:
    product: Tensor = with_integers(torch.linalg.multi_dot)(promoted(*map(_array, arrays)))
    return product
