"""The step that the built-in optimizers share."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from ..._base.autograd import has_any_hook
from ..._base.running import running
from ..._cell.module import alias
from ..._state import mixing
from ..._state.parameters import ParameterTuple, parameter
from ..._state.records import all_current
from ..._state.shards import Splitting
from ...ops._control._fused_rules import can_fuse, given_as, on_host
from ...ops._control._update_rules import Tensors, run_rule, scalar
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


class _Fused(NamedTuple):
    kernel: Callable[..., None]
    slots: list[Tensors]


class RuleOptimizer(Optimizer):
    """A subclass names its update rule, and the slots and settings that the rule takes."""

    params = alias("parameters")
    _rule: Callable[..., None]
    _rule_applies_decay = False
    _counters: tuple[str, ...] = ("global_step",)  # what a step changes besides weights and slots

    def _slots(self) -> Sequence[ParameterTuple]:
        raise NotImplementedError

    def _begin_step(self) -> dict[str, Any]:
        """Advance the subclass's own counters, and return the rule's settings."""
        raise NotImplementedError

    def _batch_settings(self, params: Sequence[torch.Tensor]) -> dict[str, Any]:
        return {}

    def _state(self, value: Any, name: str) -> torch.nn.Parameter:
        state = parameter(torch.tensor(value, dtype=torch.float32, device=self.device), name)
        given_as(state, value)
        return state

    def _kernel(self) -> Callable[..., None] | None:
        """What computes the next step's rule in one pass, if anything does. Asking changes nothing."""
        return None

    def _fused(self, params: Tensors, gradients: Tensors) -> _Fused | None:
        if self._is_sharded or Splitting.access or running.in_program or (kernel := self._kernel()) is None:
            return None
        if self._rule_applies_decay and self.exec_weight_decay:
            decays = {id(each): each for each in self._each(self.weight_decay)}.values()
            if self.dynamic_weight_decay or None in map(on_host, decays):
                return None
        slots = [all_current(slot) for slot in self._used_slots()]
        return _Fused(kernel, slots) if can_fuse(params, gradients, slots) else None

    def _used_slots(self) -> Sequence[ParameterTuple]:
        return self._slots()

    def _update_unless(self, gradients: Gradients, overflow: Any) -> None:
        """With a fused kernel the device skips the update by itself, and the host need not wait to learn of it."""
        is_stock = type(self).forward is RuleOptimizer.forward and "forward" not in vars(self)
        if (
            is_stock
            and isinstance(overflow, torch.Tensor)
            and not (has_any_hook(self) or torch.compiler.is_compiling())
        ):
            params = self._current_parameters()
            if fused := self._fused(params, self._checked(gradients)):
                counters, skip = [getattr(self, name) for name in self._counters], overflow.reshape(()).bool()
                with torch.no_grad():
                    before = [counter.clone() for counter in counters]
                    self._update(
                        params, gradients, _Fused(functools.partial(fused.kernel, skip=skip.float()), fused.slots)
                    )
                    for counter, old in zip(counters, before, strict=True):
                        counter.copy_(torch.where(skip, old, counter))
                return
        super()._update_unless(gradients, overflow)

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
        self._update(params, gradients, self._fused(params, gradients))
        return (True,) * len(params)

    def _update(self, params: Tensors, gradients: Gradients, fused: _Fused | None) -> None:
        if not self._rule_applies_decay:
            gradients = self.decay_weight(gradients)
        decays = self._decays() if self._rule_applies_decay and self.exec_weight_decay else None
        gradients = self.scale_grad(self.gradients_centralization(gradients))
        rates = self.get_lr()
        self._count_step()
        if fused:
            settings = {name: scalar(value) for name, value in self._begin_step().items()}
            for lr, decay, lists in self._batches(rates, decays, [params, list(gradients), *fused.slots]):
                fused.kernel(*lists, lr=scalar(lr), weight_decay=decay, **settings)
            return
        with mixing.suspended():
            rule, slots, settings = self._plan_step()
            columns = [params, list(gradients), *(all_current(x) if self._is_sharded else list(x) for x in slots)]
            for lr, decay, (batch, grads, *state) in self._batches(rates, decays, columns):
                if self._rule_applies_decay:
                    settings["weight_decay"] = decay
                run_rule(rule, batch, grads, state, lr=lr, **settings, **self._batch_settings(batch))

    def _batches(self, rates: Any, decays: Any, columns: list[Tensors]) -> list[tuple[Any, Any, list[Tensors]]]:
        """The rows of the columns, gathered by their rate and decay."""
        if decays is None and not isinstance(rates, tuple | list):
            return [(rates, None, columns)]
        return [
            (lr, decay, [[column[index] for index in indices] for column in columns])
            for (lr, decay), indices in batches(self._each(rates), self._each(decays))
        ]
