"""Optimizers that scale each step by the squares of earlier gradients."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from ..._state.parameters import ParameterTuple
from ...ops._control import _update_rules as rules
from ._rule_optimizer import RuleOptimizer, require_fractions, require_non_negative
from ._schedules import require_positive

__all__ = ["FTRL", "Adadelta", "Adagrad", "ProximalAdagrad", "RMSProp"]


class RMSProp(RuleOptimizer):
    _rule = rules.rmsprop

    def __init__(
        self,
        params: Iterable[Any],
        learning_rate: Any = 0.1,
        decay: float = 0.9,
        momentum: float = 0.0,
        epsilon: float = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        loss_scale: float = 1.0,
        weight_decay: Any = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        require_non_negative(decay=decay, momentum=momentum)
        require_positive(epsilon=epsilon)
        self.decay, self.momentum, self.epsilon, self.centered = decay, momentum, epsilon, centered
        if centered:
            self.mg = self.parameters.clone("mean_grad", "zeros")
        self.ms = self.parameters.clone("mean_square", "ones")
        self.moment = self.parameters.clone("moment", "zeros")

    def _slots(self) -> Sequence[ParameterTuple]:
        return [self.ms, self.moment, *([self.mg] if self.centered else [])]

    def _begin_step(self) -> dict[str, Any]:
        return {"decay": self.decay, "moment_decay": self.momentum, "eps": self.epsilon}


class Adagrad(RuleOptimizer):
    _rule = rules.adagrad

    def __init__(
        self,
        params: Iterable[Any],
        accum: float = 0.1,
        learning_rate: Any = 0.001,
        update_slots: bool = True,
        loss_scale: float = 1.0,
        weight_decay: Any = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        require_non_negative(accum=accum)
        self.update_slots = update_slots
        self.accum = self.parameters.clone("accum", accum)

    def _slots(self) -> Sequence[ParameterTuple]:
        return [self.accum]

    def _begin_step(self) -> dict[str, Any]:
        return {"update_slots": self.update_slots}


class Adadelta(RuleOptimizer):
    _rule = rules.adadelta

    def __init__(
        self,
        params: Iterable[Any],
        learning_rate: Any = 1.0,
        rho: float = 0.9,
        epsilon: float = 1e-6,
        loss_scale: float = 1.0,
        weight_decay: Any = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        require_fractions(rho=rho)
        self.rho, self.epsilon = rho, epsilon
        self.accum = self.parameters.clone("accum", "zeros")
        self.accum_update = self.parameters.clone("accum_update", "zeros")

    def _slots(self) -> Sequence[ParameterTuple]:
        return [self.accum, self.accum_update]

    def _begin_step(self) -> dict[str, Any]:
        return {"rho": self.rho, "eps": self.epsilon}


class ProximalAdagrad(RuleOptimizer):
    _rule = rules.proximal_adagrad

    def __init__(
        self,
        params: Iterable[Any],
        accum: float = 0.1,
        learning_rate: Any = 0.001,
        l1: float = 0.0,
        l2: float = 0.0,
        use_locking: bool = False,
        loss_scale: float = 1.0,
        weight_decay: Any = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        require_non_negative(accum=accum, l1=l1, l2=l2)
        self.l1, self.l2 = l1, l2
        self.accum = self.parameters.clone("accum", accum)

    def _slots(self) -> Sequence[ParameterTuple]:
        return [self.accum]

    def _begin_step(self) -> dict[str, Any]:
        return {"l1": self.l1, "l2": self.l2}


class FTRL(RuleOptimizer):
    _rule = rules.ftrl

    def __init__(
        self,
        params: Iterable[Any],
        initial_accum: float = 0.1,
        learning_rate: float = 0.001,
        lr_power: float = -0.5,
        l1: float = 0.0,
        l2: float = 0.0,
        use_locking: bool = False,
        loss_scale: float = 1.0,
        weight_decay: Any = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        if self.dynamic_lr or self.is_group_lr:
            raise ValueError("FTRL takes one fixed learning rate")
        require_non_negative(initial_accum=initial_accum, l1=l1, l2=l2)
        self.lr, self.lr_power, self.l1, self.l2 = learning_rate, lr_power, l1, l2
        self.moments = self.parameters.clone("moments", initial_accum)
        self.linear = self.parameters.clone("linear", "zeros")
        if not self.is_group:
            self.decay_flags = (True,) * self.param_length

    def _slots(self) -> Sequence[ParameterTuple]:
        return [self.moments, self.linear]

    def _begin_step(self) -> dict[str, Any]:
        return {"l1": self.l1, "l2": self.l2, "power": self.lr_power}
