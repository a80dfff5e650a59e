"""Initial values of layer parameters.

A layer with parameters skips its stock constructor. That one would draw the weights by torch's rules first, and call
a subclass's `reset_parameters` before the subclass is ready.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from ... import init as initializers
from ..._base.devices import current_device
from ..._cell.core import building
from ..._cell.module import Module
from ..._state.records import marked
from ...init._base import drawn_by


def initial(init: Any, shape: Sequence[int], dtype: torch.dtype, fan_in: int = 0) -> torch.Tensor:
    """A new tensor from an initialiser, a name, a number or a tensor. None is uniform within 1/sqrt(fan_in)."""
    if init is None:
        bound = fan_in**-0.5 if fan_in else 0.0
        return drawn_by(lambda x: x.uniform_(-bound, bound), tuple(shape), dtype, current_device(), dtype)
    values: torch.Tensor = initializers.initializer(init, tuple(shape), dtype)
    return values.detach().clone() if isinstance(init, torch.Tensor) else values


def new_weight(
    init: Any, shape: Sequence[int], dtype: torch.dtype, fan_in: int = 0, trainable: bool = True
) -> torch.nn.Parameter:
    return torch.nn.Parameter(initial(init, shape, dtype, fan_in), trainable)


class Biased(Module):
    """A bias that torch's tools add is applied. One that converted code adds is not, as in MindSpore."""

    has_bias: bool

    def _set_parameter(self, name: str, value: torch.nn.Parameter) -> None:
        if name == "bias" and self._parameters.get(name) is None and not building.depth and marked(value) is None:
            self.has_bias = True
        super()._set_parameter(name, value)
