"""Matrix methods."""

from __future__ import annotations

import torch
from torch import Tensor

from ...ops import _math
from ...ops._math._operands import same_as
from .._dispatch import tensor_method
from ._overloads import overloaded

_FUNCTIONS = same_as(_math, "addbmm addmm addmv baddbmm bmm cholesky cross det dot inverse mm outer")
globals().update({name: tensor_method(function, name) for name, function in _FUNCTIONS.items()})

__all__ = ["matmul", "trace"]
__all__ += [*_FUNCTIONS]

matmul = overloaded(_math.matmul, tensor2="other")


@tensor_method
def trace(self: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: torch.dtype | None = None) -> Tensor:
    return self.diagonal(offset, axis1, axis2).sum(-1, dtype=dtype)
