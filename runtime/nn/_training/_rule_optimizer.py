"""The step that the built-in optimizers share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from ..._cell.module import alias
from ..._state import mixing
from ..._state.parameters import ParameterTuple, parameter
from ..._state.records import all_current
from ...ops._control._update_rules import Tensors, run_rule
from ._optimizer import Optimizer, batches
from ._updater import Gradients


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
        self.global_step.add_(self.global_step_increase_tensor)

    def _plan_step(self) -> tuple[Callable[..., None], Sequence[ParameterTuple], dict[str, Any]]:
        return type(self)._rule, self._slots(), self._begin_step()

    def forward(self, gradients: Gradients) -> tuple[bool, ...]:
        if torch.is_grad_enabled():  # a call of the optimizer has turned it off, but not one of this method
            return torch.no_grad()(RuleOptimizer.forward)(self, gradients)
        is_built_in = type(self).forward is RuleOptimizer.forward  # a subclass's may have had them sharded since
        params = (self._of_this_call if is_built_in else None) or self._current_parameters()
        gradients = self._checked(gradients)
        if not self._rule_applies_decay:
            gradients = self.decay_weight(gradients)
        decays = self._decays() if self._rule_applies_decay and self.exec_weight_decay else None
        gradients = self.scale_grad(self.gradients_centralization(gradients))
        rates = self.get_lr()
        self._count_step()
        with mixing.suspended():
            rule, slots, settings = self._plan_step()
            columns = [params, list(gradients), *(all_current(x) if self._is_sharded else list(x) for x in slots)]
            for lr, decay, (batch, grads, *state) in self._batches(rates, decays, columns):
                if self._rule_applies_decay:
                    settings["weight_decay"] = decay
                run_rule(rule, batch, grads, state, lr=lr, **settings, **self._batch_settings(batch))
        return (True,) * len(params)

    def _batches(self, rates: Any, decays: Any, columns: list[Tensors]) -> list[tuple[Any, Any, list[Tensors]]]:
        """The rows of the columns, gathered by their rate and decay."""
        if decays is None and not isinstance(rates, tuple | list):
            return [(rates, None, columns)]
        return [
            (lr, decay, [[column[index] for index in indices] for column in columns])
            for (lr, decay), indices in batches(self._each(rates), self._each(decays))
        ]
