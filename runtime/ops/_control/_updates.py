"""The primitives that update one parameter, from which users build optimizers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from ..._base.unsupported import reject
from ..._state.parameters import write
from ..._state.records import current
from ..._state.replay import is_replaying
from ..._state.shards import readable
from .._primitive import Primitive
from . import _update_rules as rules
from ._layout import widen
from ._update_rules import Scalar

__all__ = ["Adam", "AdamW", "AdamWeightDecay", "ApplyMomentum", "FusedAdaFactor"]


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


class AdamW(Primitive):
    def forward(
        self, var: torch.Tensor, m: torch.Tensor, v: torch.Tensor, max_v: torch.Tensor, gradient: torch.Tensor,
        step: torch.Tensor, lr: Scalar, beta1: Scalar, beta2: Scalar, decay: Scalar, eps: Scalar,
        amsgrad: bool = False, maximize: bool = False,
    ) -> Any:  # fmt: skip
        """`step` counts the earlier updates."""
        settings = {"lr": lr, "beta1": beta1, "beta2": beta2, "eps": eps, "weight_decay": decay, "step": step + 1}
        held = (var, m, v, max_v) if amsgrad else (var, m, v)
        return _update(rules.adamw, -gradient if maximize else gradient, *held, **settings)[:3]


def _value(x: torch.Tensor) -> torch.Tensor:
    return widen(readable(current(x).detach()))


def _averaged(slot: torch.Tensor, value: torch.Tensor, decay: Scalar) -> torch.Tensor:
    average: torch.Tensor = _value(slot) * decay + value * (1 - decay)
    write(slot, average)
    return average


def _root_mean_square(x: torch.Tensor) -> torch.Tensor:
    return x.square().mean().sqrt()


@dataclass(eq=False, repr=False)
class FusedAdaFactor(Primitive):
    """Its means run across the parts of a split parameter, which is therefore gathered."""

    enable_scale_parameter: bool = False
    enable_first_moment: bool = False
    enable_weight_decay: bool = False

    def forward(
        self, epsilon: Any, clip_threshold: Scalar, beta1: Scalar, beta2: Scalar, weight_decay: Scalar,
        learning_rate: Scalar, gradient: torch.Tensor, param: torch.Tensor, exp_avg: torch.Tensor,
        exp_avg_sq_row: torch.Tensor, exp_avg_sq_col: torch.Tensor, exp_avg_sq: torch.Tensor,
    ) -> Any:  # fmt: skip
        if is_replaying():
            return (current(param),)
        weight, grad = _value(param), widen(readable(gradient.detach()))
        rate, beta2, squares = rules.scalar(learning_rate), rules.scalar(beta2), grad.square() + epsilon[0]
        if self.enable_scale_parameter:
            rate = rate * _root_mean_square(weight).clamp(min=epsilon[1])
        if grad.ndim > 1:
            rows = _averaged(exp_avg_sq_row, squares.mean(-1), beta2)
            columns = _averaged(exp_avg_sq_col, squares.mean(-2), beta2)
            step = grad * (rows / rows.mean(-1, keepdim=True)).rsqrt().unsqueeze(-1) * columns.rsqrt().unsqueeze(-2)
        else:
            step = grad * _averaged(exp_avg_sq, squares, beta2).rsqrt()
        step = step / (_root_mean_square(step) / clip_threshold).clamp(min=1) * rate
        if self.enable_first_moment:
            step = _averaged(exp_avg, step, beta1)
        if self.enable_weight_decay:
            step = step + weight * weight_decay * rate
        return (write(param, (weight - step).detach()),)
