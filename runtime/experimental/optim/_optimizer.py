"""Optimizers that have torch's groups of parameters, but are called with gradients and name their state."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor

from ..._state import mixing
from ..._state.parameters import ParameterTuple, parameter
from ..._state.records import all_current
from ..._state.shards import device_of, local
from ...nn._training._rule_optimizer import require_fractions, require_non_negative
from ...nn._training._updater import Gradients, Updater
from ...ops._control import HyperMap, Map
from ...ops._control._update_rules import Tensors, run_rule

__all__ = ["Optimizer"]

Group = dict[str, Any]
# A rule of `_update_rules`, its slots for a group, and its settings but for the rate.
Plan = tuple[Callable[..., None], Sequence[Sequence[Tensor]], dict[str, Any]]


class Optimizer(Updater):
    def __init__(self, params: Iterable[Any], defaults: dict[str, Any]) -> None:
        super().__init__()
        if not (items := list(params)):
            raise ValueError("An optimizer needs at least one parameter")
        self.defaults, self.state = defaults, defaultdict[Any, Any](dict)
        self.param_groups: list[Group] = []
        self.lrs: list[Tensor] = []
        self.group_start_id = [0]
        self.map_, self.hyper_map = Map(), HyperMap()
        for group in items if isinstance(items[0], dict) else [{"params": items}]:
            self.add_param_group(group)
        self.parameters = ParameterTuple(param for group in self.param_groups for param in group["params"])
        self.register_buffer("_place", torch.empty(0, device=device_of(self.parameters[0])), persistent=False)

    @property
    def _state_device(self) -> torch.device:
        return self.get_buffer("_place").device

    def add_param_group(self, param_group: Group) -> None:
        if not isinstance(param_group, dict) or isinstance(param_group["params"], set):
            raise TypeError("A group of parameters is a dict, whose `params` have an order")
        given = param_group["params"]
        params = param_group["params"] = [given] if isinstance(given, Tensor) else list(given)
        if not all(isinstance(param, torch.nn.Parameter) for param in params):
            raise TypeError("An optimizer can only update parameters")
        if {id(param) for group in self.param_groups for param in group["params"]} & set(map(id, params)):
            raise ValueError("A parameter is in more than one group")
        for name, default in self.defaults.items():
            param_group.setdefault(name, default)
        rate, decay = param_group.get("lr"), float(param_group.get("weight_decay", 0))
        if not isinstance(rate, float | int | Tensor):
            raise TypeError(f"`lr` must be a number or a tensor of one, not {type(rate).__name__}")
        require_non_negative(weight_decay=decay, **{} if isinstance(rate, Tensor) else {"lr": rate})
        rate = torch.as_tensor(rate, dtype=torch.float32, device=device_of(params[0]) if params else None)
        self.lrs.append(parameter(rate.reshape(()), f"learning_rate_group_{len(self.lrs)}", requires_grad=False))
        param_group.update(lr=self.lrs[-1], weight_decay=decay)
        if param_group.get("amsgrad") and hasattr(self, "max_v_group"):
            param_group["max_exp_avg_sq"] = ParameterTuple(params).clone("max_exp_avg_sq", "zeros")
        self.param_groups.append(param_group)
        self.group_start_id.append(self.group_start_id[-1] + len(params))
        if "parameters" in vars(self):
            self.parameters = ParameterTuple([*self.parameters, *params])

    def _decay_weight(self, weight_decay: float, params: Sequence[Tensor], gradients: Gradients) -> Gradients:
        pairs = zip(gradients, all_current(params), strict=True)
        return tuple(grad + param.detach() * weight_decay for grad, param in pairs) if weight_decay else gradients


class RuleOptimizer(Optimizer):
    """A subclass plans the update of one group."""

    _counter: str | None = "step_t"
    _decays_gradients = True

    def __init__(self, params: Iterable[Any], **defaults: Any) -> None:
        require_non_negative(**{name: defaults[name] for name in ("eps", "momentum") if name in defaults})
        require_fractions(**{f"betas[{index}]": beta for index, beta in enumerate(defaults.get("betas", ()))})
        super().__init__(params, defaults)

    def _plan(self, group: Group, own: slice) -> Plan:
        """The slots are those of the parameters `own`."""
        raise NotImplementedError

    def _count(self, start: Any = 0, dtype: torch.dtype = torch.int32) -> torch.nn.Parameter:
        return parameter(torch.tensor(start, dtype=dtype, device=self._state_device), self._counter)

    def _add_numbers(self, name: str, start: float) -> None:
        """One for each parameter. MindSpore leaves them out of its checkpoints."""
        self.register_buffer(name, torch.full((len(self.parameters),), start, device=self._state_device), False)

    def _numbers(self, name: str, own: slice) -> Sequence[Tensor]:
        return self.get_buffer(name)[own].unbind()

    @torch.no_grad()
    def forward(self, gradients: Gradients) -> bool:
        params, gradients = self._current_parameters(), self._checked(gradients)
        if self._counter:
            local(getattr(self, self._counter)).add_(1)
        for group, start, stop in zip(self.param_groups, self.group_start_id, self.group_start_id[1:], strict=False):
            if start < stop:
                self._update(group, slice(start, stop), params[start:stop], gradients[start:stop])
        return True

    def _update(self, group: Group, own: slice, params: Tensors, gradients: Tensors) -> None:
        sign, decay = -1 if group.get("maximize") else 1, group["weight_decay"] if self._decays_gradients else 0

        def on_parts(weights: Tensors, grads: Tensors, *state: Tensors, **scalars: Any) -> None:
            grads = grads if sign > 0 else list(torch._foreach_neg(grads))
            rule(weights, list(torch._foreach_add(grads, weights, alpha=decay)) if decay else grads, *state, **scalars)

        with mixing.suspended():
            rule, slots, settings = self._plan(group, own)
            if any(len(column) != len(params) for column in slots):
                raise ValueError(f"{type(self).__name__} has no state for a group that was added after it was built")
            rate = torch.as_tensor(group["lr"], device=self._state_device)
            run_rule(on_parts, params, gradients, [all_current(column) for column in slots], lr=rate, **settings)
