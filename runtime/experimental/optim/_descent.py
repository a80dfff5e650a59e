"""The optimizers whose rules `nn` has too."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch

from ...nn._training._rule_optimizer import require_fractions
from ...ops._control import _update_rules as rules
from ._optimizer import Group, Plan, RuleOptimizer

__all__ = ["ASGD", "SGD", "Adadelta", "Rprop"]


class AnySGD(RuleOptimizer):
    def __init__(
        self, params: Iterable[Any], lr: Any, momentum: float = 0, dampening: float = 0, weight_decay: float = 0.0,
        nesterov: bool = False, *, maximize: bool = False,
    ) -> None:  # fmt: skip
        if nesterov and (momentum <= 0 or dampening):
            raise ValueError("`nesterov` needs a `momentum` above 0, and no `dampening`")
        settings = {"momentum": momentum, "dampening": dampening, "weight_decay": weight_decay, "nesterov": nesterov}
        super().__init__(params, lr=lr, **settings, maximize=maximize)
        self._add_state()

    def _add_state(self) -> None:
        raise NotImplementedError


class SGD(AnySGD):
    _counter = None

    def _add_state(self) -> None:
        self.accum = self.parameters.clone("accum", "zeros")
        self.stat = self.parameters.clone("stat", "ones")

    def _plan(self, group: Group, own: slice) -> Plan:
        if not group["momentum"]:
            return rules.descent, [], {}
        decay = torch.full((), group["momentum"], dtype=torch.float32, device=self._state_device)
        settings = {"decay": decay, "dampening": group["dampening"], "nesterov": group["nesterov"]}
        return rules.sgd, [self.accum[own], self.stat[own]], settings


class Adadelta(RuleOptimizer):
    _counter = None

    def __init__(
        self, params: Iterable[Any], lr: Any = 1.0, rho: float = 0.9, eps: float = 1e-6, weight_decay: float = 0.0, *,
        maximize: bool = False,
    ) -> None:  # fmt: skip
        require_fractions(rho=rho)
        super().__init__(params, lr=lr, rho=rho, eps=eps, weight_decay=weight_decay, maximize=maximize)
        self.accum = self.parameters.clone("accum", "zeros")
        self.accum_update = self.parameters.clone("accum_update", "zeros")

    def _plan(self, group: Group, own: slice) -> Plan:
        return rules.adadelta, [self.accum[own], self.accum_update[own]], {"rho": group["rho"], "eps": group["eps"]}


class ASGD(RuleOptimizer):
    def __init__(
        self, params: Iterable[Any], lr: Any = 1e-2, lambd: float = 1e-4, alpha: float = 0.75, t0: float = 1e6,
        weight_decay: float = 0.0, maximize: bool = False,
    ) -> None:  # fmt: skip
        super().__init__(params, lr=lr, lambd=lambd, alpha=alpha, t0=t0, weight_decay=weight_decay, maximize=maximize)
        self._add_numbers("mu", 1.0)
        self._add_numbers("eta", 0.0)
        self.ax = self.parameters.clone("ax", "zeros")
        self.step_t = self._count()

    def _plan(self, group: Group, own: slice) -> Plan:
        settings = {name: group[name] for name in ("lambd", "alpha", "t0")}
        slots = [self.ax[own], self._numbers("mu", own), self._numbers("eta", own)]
        return rules.asgd, slots, settings | {"step": self.step_t}


class Rprop(RuleOptimizer):
    _decays_gradients = False

    def __init__(
        self, params: Iterable[Any], lr: Any = 1e-2, etas: tuple[float, float] = (0.5, 1.2),
        step_sizes: tuple[float, float] = (1e-6, 50), *, maximize: bool = False,
    ) -> None:  # fmt: skip
        if not 0 < etas[0] < 1 < etas[1]:
            raise ValueError(f"The first of `etas` must lie between 0 and 1, and the second above 1: {etas}")
        super().__init__(params, lr=lr, etas=etas, step_sizes=step_sizes, maximize=maximize)
        self.prev = self.parameters.clone("prev", "zeros")
        self.step_size = self.parameters.clone("step_size", "zeros")
        self.step_t = self._count()

    def _plan(self, group: Group, own: slice) -> Plan:
        settings = {"step": self.step_t, "etas": group["etas"], "limits": group["step_sizes"]}
        return rules.rprop, [self.prev[own], self.step_size[own]], settings
