"""The step that the built-in optimizers share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from ..._module import alias
from ..._parameters import ParameterTuple, parameter
from ...ops._control._update_rules import run_rule
from ._optimizer import Gradients, Optimizer, batches


def require_fractions(**values: float) -> None:
    for name, value in values.items():
        if not 0 <= value <= 1:
            raise ValueError(f"`{name}` must lie between 0 and 1, not {value}")


def require_non_negative(**values: float) -> None:
    for name, value in values.items():
        if not value >= 0:
            raise ValueError(f"`{name}` must not be negative: {value}")


def single_precision(value: float) -> float:
    """MindSpore holds decay rates in float32, which shows in `1 - rate`."""
    return float(np.float32(value))


class RuleOptimizer(Optimizer):
    """A subclass names its update rule, and the slots and settings that the rule takes."""

    params = alias("parameters")
    _rule: Callable[..., None]
    _rule_applies_decay = False

    def _slots(self) -> Sequence[ParameterTuple]:
        raise NotImplementedError

    def _begin_step(self) -> dict[str, Any]:
        """Advance the subclass's own counters, and return the rule's settings."""
        raise NotImplementedError

    def _batch_settings(self, params: Sequence[torch.Tensor]) -> dict[str, Any]:
        return {}

    def _state(self, value: Any, name: str) -> torch.nn.Parameter:
        return parameter(torch.tensor(value, dtype=torch.float32, device=self.device), name)

    def _count_step(self) -> None:
        self.global_step.add_(1)

    @torch.no_grad()
    def forward(self, gradients: Gradients) -> tuple[bool, ...]:
        params = self._current_parameters()
        gradients = self._checked(gradients)
        if self._rule_applies_decay:
            decays = self._decays()
        else:
            decays, gradients = [None] * len(params), self.decay_weight(gradients)
        gradients = self.scale_grad(self.gradients_centralization(gradients))
        rates = self._each(self.get_lr())
        self._count_step()
        settings = self._begin_step()
        columns = [params, gradients, *map(tuple, self._slots())]
        for (lr, decay), indices in batches(rates, decays):
            batch, grads, *slots = ([column[index] for index in indices] for column in columns)
            if self._rule_applies_decay:
                settings["weight_decay"] = decay
            run_rule(type(self)._rule, batch, grads, slots, lr=lr, **settings, **self._batch_settings(batch))
        return (True,) * len(params)
