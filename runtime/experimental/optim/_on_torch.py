"""The optimizers whose arithmetic is that of `torch.optim`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim.adagrad import adagrad
from torch.optim.adamax import adamax
from torch.optim.nadam import nadam
from torch.optim.radam import radam
from torch.optim.rmsprop import rmsprop

from ..._base.internals import is_faking
from ...ops._control._update_rules import Tensors
from ._optimizer import Group, Plan, RuleOptimizer

__all__ = ["Adagrad", "Adamax", "NAdam", "RAdam", "RMSprop"]


def _by_torch(
    function: Callable[..., None], slots: Sequence[Sequence[Tensor]], step: Any, group: Group, names: str
) -> Plan:
    settings = {name: group[name] for name in names.split()}
    settings |= dict(zip(("beta1", "beta2"), group.get("betas", ()), strict=False))

    def rule(params: Tensors, grads: Tensors, *state: Tensors, lr: Tensor, step: Any) -> None:
        if not is_faking():  # the step is then unknown
            counts = list(torch.full((len(params),), float(step) - 1, device="cpu").unbind())  # torch adds one itself
            function(params, grads, *state, counts, lr=float(lr), weight_decay=0, maximize=False, **settings)

    return rule, slots, {"step": step}


class Adagrad(RuleOptimizer):
    def __init__(
        self, params: Iterable[Any], lr: Any = 1e-2, lr_decay: float = 0.0, weight_decay: float = 0.0,
        initial_accumulator_value: float = 0.0, eps: float = 1e-10, *, maximize: bool = False,
    ) -> None:  # fmt: skip
        settings = {"lr_decay": lr_decay, "initial_accumulator_value": initial_accumulator_value, "eps": eps}
        super().__init__(params, lr=lr, **settings, weight_decay=weight_decay, maximize=maximize)
        self.accum = self.parameters.clone("accum", initial_accumulator_value)
        self.step_t = self._count()

    def _plan(self, group: Group, own: slice) -> Plan:
        return _by_torch(adagrad, [self.accum[own]], self.step_t, group, "lr_decay eps")


class Adamax(RuleOptimizer):
    def __init__(
        self, params: Iterable[Any], lr: Any = 2e-3, betas: tuple[float, float] = (0.9, 0.999), eps: float = 1e-8,
        weight_decay: float = 0.0, *, maximize: bool = False,
    ) -> None:  # fmt: skip
        super().__init__(params, lr=lr, betas=betas, eps=eps, weight_decay=weight_decay, maximize=maximize)
        self.step_t = self._count()
        self.exp_avg = self.parameters.clone("exp_avg", "zeros")
        self.exp_inf = self.parameters.clone("exp_inf", "zeros")

    def _plan(self, group: Group, own: slice) -> Plan:
        return _by_torch(adamax, [self.exp_avg[own], self.exp_inf[own]], self.step_t, group, "eps")


class _TwoMoments(RuleOptimizer):
    def __init__(self, params: Iterable[Any], **defaults: Any) -> None:
        super().__init__(params, **defaults)
        self.step_t = self._count()
        self.exp_avg = self.parameters.clone("exp_avg", "zeros")
        self.exp_avg_sq = self.parameters.clone("exp_avg_sq", "zeros")


class NAdam(_TwoMoments):
    def __init__(
        self, params: Iterable[Any], lr: Any = 2e-3, betas: tuple[float, float] = (0.9, 0.999), eps: float = 1e-8,
        weight_decay: float = 0.0, momentum_decay: float = 4e-3,
    ) -> None:  # fmt: skip
        super().__init__(params, lr=lr, betas=betas, eps=eps, weight_decay=weight_decay, momentum_decay=momentum_decay)
        self._add_numbers("mu_product", 1.0)

    def _plan(self, group: Group, own: slice) -> Plan:
        slots = [self.exp_avg[own], self.exp_avg_sq[own], self._numbers("mu_product", own)]
        return _by_torch(nadam, slots, self.step_t, group, "eps momentum_decay")


class RAdam(_TwoMoments):
    def __init__(
        self, params: Iterable[Any], lr: Any = 1e-3, betas: tuple[float, float] = (0.9, 0.999), eps: float = 1e-8,
        weight_decay: float = 0.0,
    ) -> None:  # fmt: skip
        super().__init__(params, lr=lr, betas=betas, eps=eps, weight_decay=weight_decay)

    def _plan(self, group: Group, own: slice) -> Plan:
        return _by_torch(radam, [self.exp_avg[own], self.exp_avg_sq[own]], self.step_t, group, "eps")


class RMSprop(RuleOptimizer):
    _counter = None

    def __init__(
        self, params: Iterable[Any], lr: Any = 1e-2, alpha: float = 0.99, eps: float = 1e-8, weight_decay: float = 0.0,
        momentum: float = 0.0, centered: bool = False, maximize: bool = False,
    ) -> None:  # fmt: skip
        settings = {"momentum": momentum, "alpha": alpha, "eps": eps, "centered": centered}
        super().__init__(params, lr=lr, **settings, weight_decay=weight_decay, maximize=maximize)
        self.mean_grad = self.parameters.clone("mean_grad", "zeros")
        self.mean_square = self.parameters.clone("mean_square", "zeros")
        self.moment = self.parameters.clone("moment", "zeros")

    def _plan(self, group: Group, own: slice) -> Plan:
        slots = [self.mean_square[own], self.mean_grad[own], self.moment[own]]
        return _by_torch(rmsprop, slots, 1, group, "alpha eps momentum centered")
