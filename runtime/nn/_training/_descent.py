"""Optimizers that descend along the gradient, or along its sign."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch

from ..._base.autograd import assert_on_device, version_of
from ..._state.parameters import ParameterTuple, name_of, parameter
from ..._state.shards import local
from ...ops._control import _fused_rules
from ...ops._control import _update_rules as rules
from ...ops._control._layout import aligned, norms, spread_like
from ._optimizer import Optimizer
from ._rule_optimizer import RuleOptimizer, require_non_negative
from ._updater import Gradients

__all__ = ["ASGD", "LARS", "SGD", "Momentum", "Rprop"]


class Momentum(RuleOptimizer):
    _rule = rules.momentum

    def __init__(
        self,
        params: Iterable[Any],
        learning_rate: Any,
        momentum: float,
        weight_decay: Any = 0.0,
        loss_scale: float = 1.0,
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        require_non_negative(momentum=momentum)
        self.momentum = self._state(momentum, "momentum")
        self.use_nesterov = use_nesterov
        self.moments = self.parameters.clone("moments", "zeros")

    def _slots(self) -> Sequence[ParameterTuple]:
        return [self.moments]

    def _begin_step(self) -> dict[str, Any]:
        return {"decay": self.momentum, "nesterov": self.use_nesterov}

    def _kernel(self) -> Callable[..., None] | None:
        momentum = _fused_rules.on_host(self.momentum)
        return functools.partial(_fused_rules.sgd, momentum=momentum) if momentum and momentum > 0 else None


class SGD(RuleOptimizer):
    _rule = rules.sgd
    _as_given: tuple[int, int] | None = None

    def __init__(
        self,
        params: Iterable[Any],
        learning_rate: Any = 0.1,
        momentum: float = 0.0,
        dampening: float = 0.0,
        weight_decay: float = 0.0,
        nesterov: bool = False,
        loss_scale: float = 1.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        require_non_negative(momentum=momentum, dampening=dampening)
        if nesterov and (momentum == 0 or dampening != 0):
            raise ValueError("`nesterov` needs a momentum and no dampening")
        self.dampening = float(dampening)
        self.nesterov = nesterov
        self.momentum = self._state(momentum, "momentum")
        self.accum = self.parameters.clone("accum", "zeros")
        self.stat = self.parameters.clone("stat", "ones")
        self._given_momentum, self._as_given = momentum, _stamp(self.momentum)
        self._has_stepped = False

    def _slots(self) -> Sequence[ParameterTuple]:
        return [self.accum, self.stat]

    def _begin_step(self) -> dict[str, Any]:
        return {"decay": self.momentum, "dampening": self.dampening, "nesterov": self.nesterov}

    def _kernel(self) -> Callable[..., None] | None:
        momentum = _fused_rules.on_host(self.momentum)
        if self._given_momentum:
            is_usual = momentum and self._has_stepped and not self.dampening and _stamp(self.momentum) == self._as_given
        else:
            is_usual = momentum == 0
        return functools.partial(_fused_rules.sgd, momentum=momentum or 0.0) if is_usual else None

    def _used_slots(self) -> Sequence[ParameterTuple]:
        return [self.accum] if self._given_momentum else []

    def _plan_step(self) -> tuple[Callable[..., None], Sequence[ParameterTuple], dict[str, Any]]:
        """Until something writes to `momentum`, its value is known without the device, and most passes can go."""
        momentum = self.momentum
        if self.dampening or _stamp(momentum) != self._as_given:
            return super()._plan_step()
        if not self._given_momentum:
            assert_on_device(momentum == 0, "SGD's momentum was changed through `.data`; use ops.assign")
            return rules.descent, [], {}
        if not self._has_stepped:
            self._has_stepped = True
            return super()._plan_step()
        return rules.momentum, [self.accum], {"decay": momentum, "nesterov": self.nesterov}


def _stamp(x: torch.Tensor) -> tuple[int, int]:
    """It differs after a write, a move or a copy."""
    return local(x).data_ptr(), version_of(x)


class ASGD(RuleOptimizer):
    _rule = rules.asgd

    def __init__(
        self,
        params: Iterable[Any],
        learning_rate: Any = 0.1,
        lambd: float = 1e-4,
        alpha: float = 0.75,
        t0: float = 1e6,
        weight_decay: Any = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay)
        self.lambd, self.alpha, self.t0 = lambd, alpha, t0
        self.mu = ParameterTuple(self._state(1, f"mu_{name_of(param)}") for param in self.parameters)
        self.eta = ParameterTuple(self._state(0, f"eta_{name_of(param)}") for param in self.parameters)
        self.ax = self.parameters.clone("ax_", "zeros")

    def _slots(self) -> Sequence[ParameterTuple]:
        return [self.ax, self.mu, self.eta]

    def _begin_step(self) -> dict[str, Any]:
        return {"step": self.global_step, "lambd": self.lambd, "alpha": self.alpha, "t0": self.t0}


class Rprop(RuleOptimizer):
    _rule = rules.rprop

    def __init__(
        self,
        params: Iterable[Any],
        learning_rate: Any = 0.1,
        etas: tuple[float, float] = (0.5, 1.2),
        step_sizes: tuple[float, float] = (1e-6, 50.0),
        weight_decay: Any = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay)
        self.etaminus, self.etaplus = etas
        self.step_size_min, self.step_size_max = step_sizes
        self.prev = self.parameters.clone("prev", "zeros")
        self.step_size = self.parameters.clone("step_size", "zeros")

    def _slots(self) -> Sequence[ParameterTuple]:
        return [self.prev, self.step_size]

    def _begin_step(self) -> dict[str, Any]:
        limits = self.step_size_min, self.step_size_max
        return {"step": self.global_step, "etas": (self.etaminus, self.etaplus), "limits": limits}


def _is_layer_weight(param: torch.Tensor) -> bool:
    return "LayerNorm" not in name_of(param) and "bias" not in name_of(param)


class LARS(Optimizer):
    """Rescales each layer's gradient for another optimizer, and takes over its weight decay and loss scale."""

    def __init__(
        self,
        optimizer: Optimizer,
        epsilon: float = 1e-5,
        coefficient: float = 0.001,
        use_clip: bool = False,
        lars_filter: Callable[[torch.Tensor], bool] = _is_layer_weight,
    ) -> None:
        # MindSpore's checkpoints hold these two placeholders.
        super().__init__(0.0, [parameter(0.0, "fake_param", device=optimizer.device)], loss_scale=optimizer.loss_scale)
        self.learning_rate = parameter(0.0, "fake_lr", device=optimizer.device)
        self.opt = optimizer
        for name in (
            "global_step", "parameters", "param_length", "is_group", "weight_decay", "decay_flags",
            "dynamic_decay_flags", "dynamic_weight_decay", "exec_weight_decay",
        ):  # fmt: skip
            setattr(self, name, getattr(optimizer, name))
        self.epsilon, self.coefficient, self.use_clip = epsilon, coefficient, use_clip
        self.lars_flag = tuple(map(lars_filter, self.parameters))
        optimizer.decay_flags = (False,) * len(self.parameters)
        optimizer.exec_weight_decay = optimizer.need_scale = False

    @torch.no_grad()
    def forward(self, gradients: Gradients) -> Any:
        params = self._current_parameters()
        results = list(self.scale_grad(self._checked(gradients)))
        chosen = [index for index, flag in enumerate(self.lars_flag) if flag]
        if not chosen:
            return self.opt(tuple(results))
        likes = [params[index] for index in chosen]
        weights = [local(param) for param in likes]
        grads = [aligned(results[index], params[index]) for index in chosen]
        decays = self._decays()
        # Not the inner optimizer's `get_lr`, which counts a step in older dialects.
        rates = self._each(Optimizer.get_lr(self.opt)) if self.use_clip else ()
        for index, weight, grad, weight_norm, grad_norm in zip(
            chosen, weights, grads, norms(weights, likes), norms(grads, likes), strict=True
        ):
            decay = 0 if decays[index] is None else rules.scalar(decays[index]) / self.loss_scale
            trust = self.coefficient * weight_norm / (grad_norm + decay * weight_norm + self.epsilon)
            if self.use_clip:
                trust = (trust / rates[index]).clamp(max=1)
            results[index] = spread_like(trust * (grad + decay * weight), params[index])
        return self.opt(tuple(results))
