"""Adam and its relatives."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch

from ..._state.parameters import ParameterTuple
from ...ops._control import _fused_rules
from ...ops._control import _update_rules as rules
from ...ops._control._layout import norms
from ...ops._primitive import Primitive
from ._rule_optimizer import RuleOptimizer, require_fractions, single_precision
from ._schedules import require_positive

__all__ = ["AdaMax", "Adam", "AdamOffload", "AdamWeightDecay", "Lamb", "LazyAdam"]


class _TwoMoments(RuleOptimizer):
    def _set_betas(self, beta1: float, beta2: float, eps: float) -> None:
        require_fractions(beta1=beta1, beta2=beta2)
        require_positive(eps=eps)
        self.beta1, self.beta2, self.eps = single_precision(beta1), single_precision(beta2), eps

    def _begin_step(self) -> dict[str, Any]:
        return {"beta1": self.beta1, "beta2": self.beta2, "eps": self.eps}

    def _adam_kernel(self) -> Callable[..., None] | None:
        are_numbers = type(self.beta1) is type(self.beta2) is type(self.eps) is float
        return _fused_rules.adam if are_numbers and self.beta1 < 1 and self.beta2 < 1 else None


class Adam(_TwoMoments):
    _rule = rules.adam
    _counters = ("global_step", "beta1_power", "beta2_power")
    _initial_power: float | tuple[float] = 1

    def __init__(
        self,
        params: Iterable[Any],
        learning_rate: Any = 1e-3,
        beta1: float = 0.9,
        beta2: float = 0.999,
        eps: float = 1e-8,
        use_locking: bool = False,
        use_nesterov: bool = False,
        weight_decay: Any = 0.0,
        loss_scale: float = 1.0,
        use_amsgrad: bool = False,
        *,
        use_lazy: bool = False,
        use_offload: bool = False,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        self._set_betas(beta1, beta2, eps)
        self.use_locking, self.use_nesterov, self.use_amsgrad = use_locking, use_nesterov, use_amsgrad
        self.use_lazy, self.use_offload = use_lazy, use_offload
        self.beta1_power = self._state(self._initial_power, "beta1_power")
        self.beta2_power = self._state(self._initial_power, "beta2_power")
        self.sparse_opt = Primitive()  # programs place it on the host; no gradient is sparse here
        self.moment1 = self.parameters.clone("moment1", "zeros")
        self.moment2 = self.parameters.clone("moment2", "zeros")
        if use_amsgrad:
            self.vhat = self.parameters.clone("vhat", "zeros")

    def _slots(self) -> Sequence[ParameterTuple]:
        return [self.moment1, self.moment2, *([self.vhat] if self.use_amsgrad else [])]

    def _kernel(self) -> Callable[..., None] | None:
        return None if self.use_amsgrad or self.use_nesterov else self._adam_kernel()

    def _begin_step(self) -> dict[str, Any]:
        return super()._begin_step() | {
            "beta1_power": self.beta1_power.mul_(self.beta1),
            "beta2_power": self.beta2_power.mul_(self.beta2),
            "nesterov": self.use_nesterov and not self.use_amsgrad,
        }


class LazyAdam(Adam):
    """It differs from Adam only for sparse gradients, which never occur here."""

    _initial_power = (1,)


class AdamOffload(Adam):
    """The state stays beside the parameters."""

    _initial_power = (1,)


class AdamWeightDecay(_TwoMoments):
    _rule = rules.adam_weight_decay
    _rule_applies_decay = True

    def __init__(
        self,
        params: Iterable[Any],
        learning_rate: Any = 1e-3,
        beta1: float = 0.9,
        beta2: float = 0.999,
        eps: float = 1e-6,
        weight_decay: Any = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay)
        self._set_betas(beta1, beta2, eps)
        self.grad_centralization_flags = (False,) * self.param_length  # MindSpore's does not centralise
        self.moments1 = self.parameters.clone("adam_m", "zeros")
        self.moments2 = self.parameters.clone("adam_v", "zeros")

    def _slots(self) -> Sequence[ParameterTuple]:
        return [self.moments1, self.moments2]

    def _kernel(self) -> Callable[..., None] | None:
        return self._adam_kernel()


class Lamb(_TwoMoments):
    _rule = rules.lamb
    _rule_applies_decay = True

    def __init__(
        self,
        params: Iterable[Any],
        learning_rate: Any,
        beta1: float = 0.9,
        beta2: float = 0.999,
        eps: float = 1e-6,
        weight_decay: Any = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay)
        self._set_betas(beta1, beta2, eps)
        self.moments1 = self.parameters.clone("lamb_m", "zeros")
        self.moments2 = self.parameters.clone("lamb_v", "zeros")

    def _slots(self) -> Sequence[ParameterTuple]:
        return [self.moments1, self.moments2]

    def _batch_settings(self, params: Sequence[torch.Tensor]) -> dict[str, Any]:
        return {"step": self.global_step, "norms": functools.partial(norms, likes=params)}


class AdaMax(_TwoMoments):
    _rule = rules.adamax

    def __init__(
        self,
        params: Iterable[Any],
        learning_rate: Any = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        eps: float = 1e-8,
        weight_decay: Any = 0.0,
        loss_scale: float = 1.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        self._set_betas(beta1, beta2, eps)
        self.beta1_power = self._state([1], "beta1_power")
        self.moment1 = self.parameters.clone("moment1", "zeros")
        self.moment2 = self.parameters.clone("moment2", "zeros")

    def _slots(self) -> Sequence[ParameterTuple]:
        return [self.moment1, self.moment2]

    def _begin_step(self) -> dict[str, Any]:
        return super()._begin_step() | {"beta1_power": self.beta1_power.mul_(self.beta1)}
