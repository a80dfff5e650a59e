"""The functions of `mindspore.mint.linalg`, which are torch's."""

import torch

from .._base.unsupported import missing_names
from ..ops._math._operands import from_torch

_FUNCTIONS = from_torch(__name__, "matrix_norm qr vector_norm", torch.linalg)
globals().update(_FUNCTIONS)

__all__ = ["inv", "norm"]
__all__ += [*_FUNCTIONS]
__getattr__ = missing_names("mindspore.mint.linalg")


def inv(input: torch.Tensor) -> torch.Tensor:
    return input.inverse()


def norm(
    A: torch.Tensor,
    ord: float | str | None = None,
    dim: int | tuple[int, ...] | None = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
) -> torch.Tensor:
    result: torch.Tensor = torch.linalg.norm(A, ord, dim, keepdim, dtype=dtype)
    return result
