"""An optimizer's parameter groups, and the forms that a learning rate or a weight decay may take."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._cell.module import Module
from ..._state.parameters import parameter
from ..._state.records import current
from ..._state.tensors import tensor
from ...ops._control._fused_rules import given_as
from ._schedules import LearningRateSchedule

_GROUP_KEYS = {"params", "lr", "weight_decay", "grad_centralization"}


class ListedRate(LearningRateSchedule):
    """A rate for each step, or a single one for a fixed group beside scheduled ones."""

    def __init__(self, learning_rate: Tensor) -> None:
        super().__init__()
        self.learning_rate = learning_rate

    def forward(self, global_step: Tensor) -> Tensor:
        rates = self.learning_rate
        if rates.ndim == 0:
            return rates.clone()
        try:
            return rates.index_select(0, global_step.reshape(-1)).reshape(global_step.shape)
        except (IndexError, RuntimeError) as error:
            if global_step.max() < len(rates):
                raise
            raise IndexError(f"The optimizer has used up its list of {len(rates)} learning rates") from error


class ScaledDecay(Module):
    def __init__(self, weight_decay: torch.nn.Module, loss_scale: float) -> None:
        super().__init__()
        self.weight_decay = weight_decay
        self.loss_scale = loss_scale

    def forward(self, global_step: Tensor) -> Any:
        return self.weight_decay(global_step) * self.loss_scale


def make_rate(value: Any, name: str, device: torch.device) -> Any:
    """A parameter for a fixed rate, and a cell for one that depends on the step."""
    if isinstance(value, torch.nn.Module):
        return value
    if isinstance(value, numbers.Real):
        if not float(value) >= 0:
            raise ValueError(f"A learning rate must not be negative: {value}")
        value = float(value)
    elif isinstance(value, Iterable) and not isinstance(value, Tensor | np.ndarray):
        value = np.array([item.item() if isinstance(item, Tensor) else item for item in value])
    rate = parameter(tensor(value, torch.float32, device=device), name)
    if rate.ndim > 1:
        raise ValueError(f"Learning rates must be a number or a vector, but their shape is {tuple(rate.shape)}")
    return ListedRate(rate) if rate.ndim else rate


def make_decay(value: Any, loss_scale: float, device: torch.device) -> tuple[Any, bool]:
    """The decay to add to a gradient that is still scaled, and whether it has any effect."""
    if isinstance(value, torch.nn.Module):
        return ScaledDecay(value, loss_scale), True
    if not isinstance(value, numbers.Real):
        raise TypeError(f"`weight_decay` must be a number or a cell, not {type(value).__name__}")
    if not float(value) >= 0:
        raise ValueError(f"`weight_decay` must not be negative: {value}")
    decay = torch.tensor(float(value) * loss_scale, dtype=torch.float32, device=device)
    given_as(decay, float(value) * loss_scale)
    return decay, float(value) > 0


def checked_parameters(items: Iterable[Any]) -> list[Tensor]:
    params = list(items)
    if not params:
        raise ValueError("An optimizer, and each of its groups, needs at least one parameter")
    for param in params:
        if not isinstance(param, Tensor):
            raise TypeError(f"An optimizer takes only parameters or only groups, but got a {type(param).__name__}")
    return [current(param) for param in params]


def assign_groups(groups: Sequence[Mapping[str, Any]]) -> list[tuple[Tensor, int]]:
    """Each parameter with the index of its group, in the order in which the gradients arrive."""
    members: dict[int, tuple[Tensor, int]] = {}
    order: list[Tensor] = []
    for index, group in enumerate(groups):
        if "order_params" in group:
            if len(group) > 1:
                raise ValueError("`order_params` must be the only key of its group")
            order = [current(param) for param in group["order_params"]]
            continue
        if unknown := group.keys() - _GROUP_KEYS:
            raise KeyError(f"A parameter group has no key {min(unknown)!r}; its keys are {sorted(_GROUP_KEYS)}")
        for param in checked_parameters(group["params"]):
            if id(param) in members:
                raise RuntimeError("A parameter appears more than once in the optimizer's groups")
            members[id(param)] = param, index
    if not order:
        return list(members.values())
    if sorted(map(id, order)) != sorted(members):
        raise ValueError("`order_params` must list exactly the parameters of the groups")
    return [members[id(param)] for param in order]
