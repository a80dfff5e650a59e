"""Adafactor, which keeps a matrix's second moment as one row and one column."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch

from ..._state.parameters import ParameterTuple, name_of, parameter
from ...ops._control import FusedAdaFactor
from ._optimizer import Optimizer, opt_init_args_register
from ._rule_optimizer import require_fractions, require_non_negative
from ._updater import Gradients

__all__ = ["AdaFactor"]


class AdaFactor(Optimizer):
    supports_memory_efficient_fp16 = True
    supports_flat_params = False

    @opt_init_args_register
    def __init__(
        self,
        params: Iterable[Any],
        learning_rate: Any = None,
        eps: Sequence[float] = (1e-30, 1e-3),
        clip_threshold: float = 1.0,
        decay_rate: float = 0.8,
        beta1: float | None = 0.9,
        weight_decay: float = 0.0,
        scale_parameter: bool = True,
        relative_step: bool = True,
        warmup_init: bool = False,
        compression: bool = False,
        loss_scale: float = 1.0,
    ) -> None:
        if (learning_rate is None) != relative_step or (warmup_init and not relative_step):
            raise ValueError("AdaFactor needs either `learning_rate` or `relative_step`, and `warmup_init` the latter")
        super().__init__(0.0 if learning_rate is None else learning_rate, params, weight_decay, loss_scale)
        (least_square, least_scale), self.beta1 = eps, beta1 or 0.0
        require_non_negative(eps=min(eps), clip_threshold=clip_threshold, beta1=self.beta1)
        require_fractions(decay_rate=decay_rate, weight_decay=weight_decay)
        self.eps, self.clip_threshold, self.decay_rate = (least_square, least_scale), clip_threshold, -decay_rate
        self.weight_decay, self.relative_step, self.warmup_init = weight_decay, relative_step, warmup_init
        self.scale_parameter = scale_parameter and isinstance(learning_rate, float | int | None)
        self.compression, self.use_first_moment = compression, self.beta1 > 0
        if self.use_first_moment:
            self.exp_avg = self.parameters.clone("exp_avg", "zeros")
        self.exp_avg_sq_row = self._zeros("exp_avg_sq_row", lambda shape: shape[:-1] if len(shape) > 1 else None)
        self.exp_avg_sq_col = self._zeros(
            "exp_avg_sq_col", lambda shape: shape[:-2] + shape[-1:] if len(shape) > 1 else None
        )
        self.exp_avg_sq = self._zeros("exp_avg_sq", lambda shape: None if len(shape) > 1 else shape, compression)
        self.step = parameter(torch.zeros(1, device=self.device), "afactor_step")
        self.fused_ada_factor = FusedAdaFactor(self.scale_parameter, self.use_first_moment, bool(weight_decay))

    def _zeros(self, prefix: str, shape_for: Callable[[torch.Size], Any], is_half: bool = False) -> ParameterTuple:
        """A slot that a parameter does not need has one element."""
        slots = []
        for param in self.parameters:
            shape = shape_for(param.shape)
            dtype = torch.float16 if is_half and shape is not None else param.dtype
            zeros = torch.zeros((1,) if shape is None else shape, dtype=dtype, device=self.device)
            slots.append(parameter(zeros, f"{prefix}_{name_of(param)}"))
        return ParameterTuple(slots)

    @torch.no_grad()
    def forward(self, gradients: Gradients) -> tuple[bool, ...]:
        gradients, rates = self._checked(gradients), self.get_lr()
        self.global_step.add_(self.global_step_increase_tensor)
        step = self.step.add_(1)
        if self.relative_step:
            rates = step.rsqrt().clamp(max=1e-6 * step if self.warmup_init else 0.01)
        settings = self.eps, self.clip_threshold, self.beta1, 1 - step**self.decay_rate, self.weight_decay
        means = self.exp_avg if self.use_first_moment else self._each(None)
        slots = means, self.exp_avg_sq_row, self.exp_avg_sq_col, self.exp_avg_sq
        for row in zip(self._each(rates), gradients, self.parameters, *slots, strict=True):
            self.fused_ada_factor(*settings, *row)
        return (True,) * len(gradients)
