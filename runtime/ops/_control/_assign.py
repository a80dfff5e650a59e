"""Operators that write into a parameter."""

from __future__ import annotations

from typing import Any

import torch

from ..._state.parameters import CAST_FROM, write
from ..._state.records import current
from ..._state.shards import is_part, local, usable
from ..._state.tensors import as_tensor
from .._primitive import primitive
from ._layout import aligned, spread_like

__all__ = ["Assign", "AssignAdd", "AssignSub", "assign", "assign_add", "assign_sub"]


def fitted(value: Any, variable: torch.Tensor) -> torch.Tensor:
    """`value` in the shape of `variable`. Nothing is broadcast, but one element fits one element of any rank."""
    tensor = as_tensor(value, variable)
    if tensor.shape == variable.shape:
        return tensor
    if tensor.numel() == variable.numel() == 1:
        return tensor.reshape(variable.shape)
    raise ValueError(f"A value of shape {tuple(tensor.shape)} cannot update a tensor of shape {tuple(variable.shape)}")


def assign(variable: torch.Tensor, value: Any) -> torch.Tensor:
    return write(variable, fitted(value, variable))


def _accumulate(variable: torch.Tensor, value: Any, sign: int) -> torch.Tensor:
    variable = usable(current(variable))
    change = fitted(value, variable)
    if is_part(variable):
        return write(variable, variable.add(change, alpha=sign))
    exact = getattr(variable, CAST_FROM, variable)
    with torch.no_grad():
        # In place on a copy, since `to_float` would cast the operands of a sum.
        total = spread_like(local(exact).clone().add_(aligned(change, exact).to(exact.dtype), alpha=sign), exact)
    write(variable, total)
    if change.requires_grad and torch.is_grad_enabled():
        change = aligned(change, variable)
        return variable + spread_like(sign * (change - change.detach()).to(variable.dtype), variable)
    return variable


def assign_add(variable: torch.Tensor, value: Any) -> torch.Tensor:
    return _accumulate(variable, value, 1)


def assign_sub(variable: torch.Tensor, value: Any) -> torch.Tensor:
    return _accumulate(variable, value, -1)


Assign = primitive("Assign", assign)
AssignAdd = primitive("AssignAdd", assign_add)
AssignSub = primitive("AssignSub", assign_sub)
