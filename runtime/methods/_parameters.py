"""Methods that MindSpore's parameters have for their data."""

from __future__ import annotations

import torch

from .._state.parameters import set_data
from ._dispatch import tensor_method

__all__ = ["assign_value", "init_data"]

assign_value = tensor_method(lambda self, value: set_data(self, value), "assign_value")


@tensor_method
def init_data(self: torch.Tensor) -> torch.Tensor:
    """A tensor gets its data when it is first used."""
    return self
