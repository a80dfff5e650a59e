"""What all optimizers share: a call finds the parameters as they are now, and keeps the state beside them."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..._base.steps import as_step
from ..._cell.module import Module
from ..._fsdp import access
from ..._fsdp.between import updating
from ..._state import mixing
from ..._state.compiling import eagerly
from ..._state.parameters import ParameterTuple
from ..._state.records import all_current
from ..._state.shards import Splitting, any_distributed
from ._slots import follow_parameters, plain_tensors_replicated

Gradients = Sequence[Tensor]

_serials = itertools.count()


class Updater(Module):
    _takes_gradients = True  # rather than this rank's part of a batch
    parameters: ParameterTuple  # type: ignore[assignment]
    _of_this_call: list[Tensor] | None = None

    def __init__(self) -> None:
        super().__init__(auto_prefix=False)
        self._followed: list[Any] = []
        self._is_sharded = False
        self._serial = next(_serials)

    @property
    def _state_device(self) -> torch.device:
        raise NotImplementedError

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Let a subclass mix its own plain tensors with sharded parameters."""
        if torch.compiler.is_compiling():  # a `jit` training step; which object each parameter is cannot be traced
            return eagerly(self, *args, **kwargs)
        return as_step(self._call, args, kwargs)

    def _call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        state = self.__dict__
        params = self._current_parameters()
        grads = args[0] if args and isinstance(args[0], tuple | list) else ()
        if self._is_sharded and Splitting.access and access.before_update(params, grads):
            params = self._current_parameters()
        state["_of_this_call"] = params
        try:
            if not (self._is_sharded or torch.is_grad_enabled()):
                return super().__call__(*args, **kwargs)
            with (
                torch.no_grad(),
                plain_tensors_replicated() if self._is_sharded else contextlib.nullcontext(),
                updating(),
            ):
                return super().__call__(*args, **kwargs)
        finally:
            state["_of_this_call"] = None

    def _update_unless(self, gradients: Gradients, overflow: Any) -> None:
        if not overflow:
            self(gradients)

    def _current_parameters(self) -> list[Tensor]:
        """The parameters as they are now, with the optimizer's state moved and sharded to match."""
        with mixing.suspended():
            params = all_current(self.parameters)
            seen = [params[0].device, *map(id, params)]
            if seen != self._followed:
                if self._state_device != params[0].device:
                    self.to(params[0].device)
                follow_parameters(self, params)
                self.__dict__.update(_followed=seen, _is_sharded=any_distributed(params))
        return params

    def _checked(self, gradients: Gradients) -> list[Tensor]:
        if isinstance(gradients, Tensor) or not all(issubclass(kind, Tensor) for kind in set(map(type, gradients))):
            raise TypeError("An optimizer takes a tuple of tensors: one gradient for each of its parameters")
        if len(gradients) != len(self.parameters):
            raise ValueError(f"The optimizer has {len(self.parameters)} parameters, but got {len(gradients)} gradients")
        return list(gradients)
