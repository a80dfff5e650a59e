"""The primitives that update one parameter, from which users build optimizers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from ..._base.unsupported import reject
from ..._state.records import current
from ..._state.replay import is_replaying
from .._primitive import Primitive
from . import _update_rules as rules
from ._update_rules import Scalar

__all__ = ["Adam", "AdamWeightDecay", "ApplyMomentum"]


def _update(rule: Callable[..., None], gradient: torch.Tensor, *held: torch.Tensor, **settings: Any) -> Any:
    param, *slots = tensors = tuple(map(current, held))
    if not is_replaying():
        with torch.no_grad():
            rules.run_rule(rule, [param], [gradient], [[slot] for slot in slots], **settings)
    return tensors


class ApplyMomentum(Primitive):
    def __init__(self, use_nesterov: bool = False, use_locking: bool = False, gradient_scale: float = 1.0) -> None:
        if gradient_scale != 1:
            reject("ops.ApplyMomentum(gradient_scale=...)")
        self.use_nesterov, self.use_locking, self.gradient_scale = use_nesterov, use_locking, gradient_scale

    def forward(
        self, variable: torch.Tensor, accumulation: torch.Tensor, learning_rate: Scalar, gradient: torch.Tensor,
        momentum: Scalar,
    ) -> Any:  # fmt: skip
        settings = {"lr": learning_rate, "decay": momentum, "nesterov": self.use_nesterov}
        return _update(rules.momentum, gradient, variable, accumulation, **settings)[0]


class Adam(Primitive):
    def __init__(self, use_locking: bool = False, use_nesterov: bool = False) -> None:
        self.use_locking, self.use_nesterov = use_locking, use_nesterov

    def forward(
        self, var: torch.Tensor, m: torch.Tensor, v: torch.Tensor, beta1_power: Scalar, beta2_power: Scalar,
        lr: Scalar, beta1: Scalar, beta2: Scalar, epsilon: Scalar, gradient: torch.Tensor,
    ) -> Any:  # fmt: skip
        settings = {"lr": lr, "beta1": beta1, "beta2": beta2, "eps": epsilon, "nesterov": self.use_nesterov}
        return _update(rules.adam, gradient, var, m, v, beta1_power=beta1_power, beta2_power=beta2_power, **settings)


class AdamWeightDecay(Primitive):
    def __init__(self, use_locking: bool = False) -> None:
        self.use_locking = use_locking

    def forward(
        self, var: torch.Tensor, m: torch.Tensor, v: torch.Tensor, lr: Scalar, beta1: Scalar, beta2: Scalar,
        epsilon: Scalar, decay: Scalar, gradient: torch.Tensor,
    ) -> Any:  # fmt: skip
        settings = {"lr": lr, "beta1": beta1, "beta2": beta2, "eps": epsilon, "weight_decay": decay}
        return _update(rules.adam_weight_decay, gradient, var, m, v, **settings)
