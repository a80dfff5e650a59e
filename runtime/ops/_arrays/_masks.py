"""Choose elements by a mask, and make masks from indices."""

from __future__ import annotations

import torch

from ..._state.tensors import as_tensor
from .._primitive import Primitive, primitive
from ._arguments import Scalar, as_dtype, as_number

__all__ = [
    "MaskedFill", "MaskedSelect", "NonZero", "OneHot", "Select", "argwhere", "masked_fill", "masked_select", "nonzero",
    "one_hot", "select", "sequence_mask", "where",
]  # fmt: skip


def where(condition: torch.Tensor, input: Scalar, other: Scalar) -> torch.Tensor:
    if isinstance(input, torch.Tensor) and isinstance(other, torch.Tensor) and input.dtype != other.dtype:
        dtype = torch.promote_types(input.dtype, other.dtype)  # torch would overlook the dtype of a 0-D tensor
        input, other = input.to(dtype), other.to(dtype)
    return torch.where(condition, input, other)


def masked_fill(input_x: torch.Tensor, mask: torch.Tensor, value: Scalar) -> torch.Tensor:
    return torch.where(mask, as_dtype(value, input_x.dtype, input_x.device), input_x)


def masked_select(input: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return input.masked_select(mask)


def nonzero(input: torch.Tensor, *, as_tuple: bool = False) -> torch.Tensor | tuple[torch.Tensor, ...]:
    return input.nonzero(as_tuple=True) if as_tuple else input.nonzero()


def argwhere(input: torch.Tensor) -> torch.Tensor:
    return input.argwhere()


def one_hot(
    indices: torch.Tensor, depth: int, on_value: Scalar = 1, off_value: Scalar = 0, axis: int = -1
) -> torch.Tensor:
    hot = indices.unsqueeze(-1) == torch.arange(as_number(depth), device=indices.device)
    on, off = as_tensor(on_value, indices).detach(), as_tensor(off_value, indices).detach()
    return torch.where(hot.movedim(-1, axis), on, off)


def sequence_mask(lengths: torch.Tensor, maxlen: int | None = None) -> torch.Tensor:
    steps = torch.arange(int(lengths.max()) if maxlen is None else maxlen, device=lengths.device)
    return steps < lengths.unsqueeze(-1)


select = where
Select = primitive("Select", select)
MaskedFill = primitive("MaskedFill", masked_fill)
MaskedSelect = primitive("MaskedSelect", masked_select)
NonZero = primitive("NonZero", argwhere)


class OneHot(Primitive):
    def __init__(self, axis: int = -1) -> None:
        self.axis = axis

    def forward(self, indices: torch.Tensor, depth: int, on_value: Scalar, off_value: Scalar) -> torch.Tensor:
        return one_hot(indices, depth, on_value, off_value, self.axis)
