"""Methods that MindSpore's parameters have for their data."""

from __future__ import annotations

import torch

from .._base.unsupported import reject
from .._state.parameters import set_data
from .._state.records import current
from .._state.shards import is_distributed
from ._dispatch import tensor_method

__all__ = ["assign_value", "init_data", "set_dtype"]

assign_value = tensor_method(lambda self, value: set_data(self, value), "assign_value")


@tensor_method
def init_data(self: torch.Tensor) -> torch.Tensor:
    """A tensor gets its data when it is first used."""
    return self


@tensor_method
def set_dtype(self: torch.Tensor, dtype: torch.dtype) -> torch.dtype:
    if dtype != self.dtype:
        if self.grad_fn or is_distributed(current(self)):
            reject("set_dtype on a tensor that is being differentiated, or is split over ranks,")
        self.requires_grad_(self.requires_grad and dtype.is_floating_point).data = self.detach().to(dtype)
    return dtype
