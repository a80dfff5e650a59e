"""The base class of optimizers, with the attributes and helpers that user subclasses rely on."""

from __future__ import annotations

import functools
import inspect
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor

from ..._cell.module import alias
from ..._state.parameters import ParameterTuple, name_of, parameter
from ..._state.records import all_current, current, record_of
from ..._state.shards import local
from ...ops._control import AssignAdd, HyperMap, Map
from ...ops._control._assign import fitted
from ...ops._control._layout import aligned, spread_like
from ...ops._control._update_rules import scalar
from .._containers import CellList
from ._groups import ListedRate, assign_groups, checked_parameters, make_decay, make_rate
from ._schedules import require_positive
from ._updater import Gradients, Updater

__all__ = ["Optimizer", "opt_init_args_register"]

# MindSpore centralises only the gradients whose second axis is a multiple of this.
_CENTRALIZATION_BLOCK = 16


class Optimizer(Updater):
    """Calling an optimizer with one gradient for each of its `parameters` updates them, in either gradient mode."""

    learning_rate: Any
    weight_decay: Any
    decay_flags: tuple[bool, ...]
    dynamic_decay_flags: bool | tuple[bool, ...]
    target = alias("_target")
    unique = alias("_unique")

    def __init__(
        self, learning_rate: Any, parameters: Iterable[Any], weight_decay: Any = 0.0, loss_scale: float = 1.0
    ) -> None:
        super().__init__()
        require_positive(loss_scale=loss_scale)
        items = list(parameters)
        self.is_group = bool(items) and all(isinstance(item, dict) for item in items)
        members = assign_groups(items) if self.is_group else [(param, 0) for param in checked_parameters(items)]
        params, indices = [param for param, _ in members], [index for _, index in members]
        groups = items if self.is_group else [{}]

        self.device = params[0].device
        self.loss_scale = float(loss_scale)
        self.need_scale = loss_scale != 1
        self.reciprocal_scale = torch.tensor(1 / loss_scale, dtype=torch.float32, device=self.device)
        self.global_step = parameter(torch.zeros(1, dtype=torch.int32, device=self.device), "global_step")
        self.global_step_increase_tensor = torch.ones(1, dtype=torch.int32, device=self.device)
        self._set_rates(learning_rate, groups, indices)
        self.parameters = ParameterTuple(params)
        self._set_decays(weight_decay, groups, indices)
        self.grad_centralization_flags = tuple(bool(groups[index].get("grad_centralization")) for index in indices)
        self.is_group_params_ordered = any("order_params" in group for group in groups)
        self.param_length = len(params)
        self.optim_filter = (True,) * len(params)
        self.use_parallel = False
        self.assignadd = AssignAdd()
        self.map_ = self.map_reverse = Map()
        self.hyper_map = self.hyper_map_reverse = HyperMap()
        self._target = "GPU" if self.device.type == "cuda" else "CPU"
        self._unique = True

    def _set_rates(self, default: Any, groups: Sequence[dict[str, Any]], indices: Sequence[int]) -> None:
        default = make_rate(default, "learning_rate", self.device)
        rates = [
            make_rate(group["lr"], f"learning_rate_group_{index}", self.device) if "lr" in group else default
            for index, group in enumerate(groups)
        ]
        self.is_group_lr = any("lr" in group for group in groups)
        self.dynamic_lr = any(isinstance(rate, torch.nn.Module) for rate in (default, *rates))
        if not self.is_group_lr:
            self.learning_rate = default
        elif self.dynamic_lr:
            cells = {id(rate): ListedRate(rate) if isinstance(rate, Tensor) else rate for rate in rates}
            self.learning_rate = CellList([cells[id(rates[index])] for index in indices], auto_prefix=False)
        else:
            self.learning_rate = ParameterTuple(rates[index] for index in indices)

    def _set_decays(self, default: Any, groups: Sequence[dict[str, Any]], indices: Sequence[int]) -> None:
        decays = [make_decay(group.get("weight_decay", default), self.loss_scale, self.device) for group in groups]
        values, flags = zip(*(decays[index] for index in indices), strict=True)
        dynamic = tuple(isinstance(value, torch.nn.Module) for value in values)
        self.exec_weight_decay = any(flags)
        self.dynamic_weight_decay = any(dynamic)
        if self.is_group:
            self.weight_decay, self.decay_flags, self.dynamic_decay_flags = values, flags, dynamic
            return
        # A plain torch parameter has no MindSpore name, which matters only if there is a decay.
        names = [name_of(param) if self.exec_weight_decay or record_of(param) else "" for param in self.parameters]
        self.decay_flags = tuple("beta" not in name and "gamma" not in name for name in names)
        self.weight_decay, self.dynamic_decay_flags = values[0], dynamic[0]

    @property
    def _state_device(self) -> torch.device:
        return self.global_step.device

    def _at_this_step(self, values: Iterable[Any]) -> tuple[Any, ...]:
        """Evaluate the cells among `values`, each of them once."""
        values = list(values)
        cells = {id(value): value for value in values if isinstance(value, torch.nn.Module)}
        results = {key: scalar(cell(self.global_step)) for key, cell in cells.items()}
        return tuple(results.get(id(value), value) for value in values)

    def get_lr(self) -> Any:
        if not self.dynamic_lr:
            return self.learning_rate
        return (
            self._at_this_step(self.learning_rate) if self.is_group_lr else self._at_this_step([self.learning_rate])[0]
        )

    def get_weight_decay(self) -> Any:
        if not self.dynamic_weight_decay:
            return self.weight_decay
        return self._at_this_step(self.weight_decay) if self.is_group else self.weight_decay(self.global_step)

    def get_lr_parameter(self, param: Tensor | list[Tensor]) -> Any:
        if isinstance(param, list):
            return [self.get_lr_parameter(each) for each in param]
        index = next((index for index, own in enumerate(self.parameters) if current(own) is current(param)), None)
        if index is None:
            raise ValueError("The optimizer does not hold this parameter")
        rate = self.learning_rate[index] if self.is_group_lr else self.learning_rate
        return rate.learning_rate if isinstance(rate, ListedRate) else rate

    def _is_dynamic_lr_or_weight_decay(self) -> bool:
        return self.dynamic_lr or self.dynamic_weight_decay

    def _each(self, setting: Any) -> Sequence[Any]:
        """A learning rate or a decay for each parameter."""
        return tuple(setting) if isinstance(setting, tuple | list) else (setting,) * len(self.parameters)

    def _decays(self) -> list[Any]:
        """Each parameter's weight decay at this step, or None."""
        if not self.exec_weight_decay:
            return [None] * len(self.parameters)
        pairs = zip(self._each(self.get_weight_decay()), self.decay_flags, strict=True)
        return [decay if flag else None for decay, flag in pairs]

    def decay_weight(self, gradients: Gradients) -> Gradients:
        if not self.exec_weight_decay:
            return gradients
        results, params = self._checked(gradients), all_current(self.parameters)
        for (decay,), indices in batches(self._decays()):
            if decay is None:
                continue
            with torch.no_grad():
                sums = torch._foreach_mul([local(params[i]) for i in indices], scalar(decay))
                torch._foreach_add_(sums, [aligned(fitted(results[i], params[i]), params[i]) for i in indices])
            for index, total in zip(indices, sums, strict=True):
                results[index] = spread_like(total, params[index])
        return tuple(results)

    def scale_grad(self, gradients: Gradients) -> Gradients:
        if not self.need_scale:
            return gradients
        parts = torch._foreach_mul([local(gradient) for gradient in gradients], scalar(self.reciprocal_scale))
        return tuple(map(spread_like, parts, gradients))

    def gradients_centralization(self, gradients: Gradients) -> Gradients:
        if not any(self.grad_centralization_flags):
            return gradients
        return tuple(
            grad - grad.mean(tuple(range(1, grad.ndim)), keepdim=True)
            if flag and grad.ndim > 1 and grad.shape[1] % _CENTRALIZATION_BLOCK == 0
            else grad
            for grad, flag in zip(gradients, self.grad_centralization_flags, strict=True)
        )

    def flatten_gradients(self, gradients: Gradients) -> Gradients:
        """Parameters are never fused into flat buffers, so neither are gradients."""
        return gradients

    def _grad_sparse_indices_deduplicate(self, gradients: Gradients) -> Gradients:
        """Gradients are always dense."""
        return gradients

    def _set_base_target(self, value: str) -> None:
        self._target = value


def batches(*columns: Sequence[Any]) -> list[tuple[tuple[Any, ...], list[int]]]:
    """The distinct rows of the columns, told apart by identity, each with the indices at which it occurs."""
    found: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for index, row in enumerate(zip(*columns, strict=True)):
        found[tuple(map(id, row))].append(index)
    return [(tuple(column[indices[0]] for column in columns), indices) for indices in found.values()]


def opt_init_args_register(fn: Callable[..., None]) -> Callable[..., None]:
    """Keep the arguments of an optimizer's `__init__` as `init_params`, `init_learning_rate` and `init_args`."""

    @functools.wraps(fn)
    def init(self: Any, *args: Any, **kwargs: Any) -> None:
        bound = inspect.signature(fn).bind(self, *args, **kwargs)
        bound.apply_defaults()
        arguments = dict(list(bound.arguments.items())[1:])
        if "params" in arguments:
            vars(self)["init_params"] = {"params": arguments.pop("params")}
        if "learning_rate" in arguments:
            rate = arguments.pop("learning_rate")
            vars(self)["init_learning_rate"] = None if isinstance(rate, torch.nn.Module) else rate
        vars(self)["init_args"] = arguments
        fn(self, *args, **kwargs)

    return init
