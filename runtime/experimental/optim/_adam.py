"""Adam, with the decay in its gradients or apart from them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor

from ...nn._training._rule_optimizer import single_precision
from ...ops._control import _update_rules as rules
from ._optimizer import Group, Plan, RuleOptimizer

__all__ = ["Adam", "AdamW", "SpeedAdamW"]


class AnyAdam(RuleOptimizer):
    _counter = "state_step"
    # The first value of a counter that is a vector of one float. Those optimizers keep largest moments only if asked.
    _float_start: int | None = None

    def __init__(
        self, params: Iterable[Any], lr: Any = 1e-3, betas: tuple[float, float] = (0.9, 0.999), eps: float = 1e-8,
        weight_decay: float = 0.0, amsgrad: bool = False, *, maximize: bool = False,
    ) -> None:  # fmt: skip
        super().__init__(
            params, lr=lr, betas=betas, eps=eps, weight_decay=weight_decay, amsgrad=amsgrad, maximize=maximize
        )
        self.exp_avg = self.parameters.clone("exp_avg", "zeros")
        self.exp_avg_sq = self.parameters.clone("exp_avg_sq", "zeros")
        if self._float_start is None or any(group["amsgrad"] for group in self.param_groups):
            self.max_exp_avg_sq = self.parameters.clone("max_exp_avg_sq", "zeros")
        self.state_step = (
            self._count() if self._float_start is None else self._count([self._float_start], torch.float32)
        )

    def _moments(self, group: Group, own: slice) -> list[Sequence[Tensor]]:
        return [self.exp_avg[own], self.exp_avg_sq[own], *([self.max_exp_avg_sq[own]] if group["amsgrad"] else [])]

    def _plan(self, group: Group, own: slice) -> Plan:
        beta1, beta2 = group["betas"]
        settings = {
            "beta1": beta1,
            "beta2": beta2,
            "eps": group["eps"],
            "step": self.state_step - (self._float_start or 0),
        }
        settings["weight_decay"] = None if self._decays_gradients else group["weight_decay"]
        return rules.adamw, self._moments(group, own), settings


class Adam(AnyAdam):
    def _plan(self, group: Group, own: slice) -> Plan:
        """Unlike in torch's, `eps` is added before the bias correction."""
        beta1, beta2 = map(single_precision, group["betas"])
        settings = {"beta1": beta1, "beta2": beta2, "eps": group["eps"], "nesterov": False}
        powers = {"beta1_power": beta1**self.state_step, "beta2_power": beta2**self.state_step}
        return rules.adam, self._moments(group, own), settings | powers


class AnyAdamW(AnyAdam):
    _decays_gradients = False

    def __init__(
        self, params: Iterable[Any], lr: Any = 1e-3, betas: tuple[float, float] = (0.9, 0.999), eps: float = 1e-8,
        weight_decay: float = 1e-2, amsgrad: bool = False, *, maximize: bool = False,
    ) -> None:  # fmt: skip
        super().__init__(params, lr, betas, eps, weight_decay, amsgrad, maximize=maximize)


class AdamW(AnyAdamW):
    pass


class SpeedAdamW(AnyAdamW):
    _float_start = 0
