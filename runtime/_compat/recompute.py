"""What a library builds its own recomputation from: a cell to derive from, and the registry that takes it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch

from .._base.generators import get_rng_state, set_rng_state
from .._base.random_state import RandomState
from .._cell.cells import trainable_params
from .._cell.module import Module
from .._cell.recompute.calls import CellOptions, call_cell
from .._cell.recompute.foreign import Registered
from .._grad.gradients import GradOperation

__all__ = ["_RecomputeCell", "_check_input_args_validate", "_padding_input_grads", "recompute_registry"]


class _RecomputeCell(Module):
    """Keeps only its block's inputs. Subclasses rely on these attributes."""

    def __init__(self, block: Callable[..., Any]) -> None:
        super().__init__(auto_prefix=False)
        self.owner = getattr(block, "__self__", block)
        if not isinstance(self.owner, torch.nn.Module):
            raise TypeError(f"A recompute cell takes a cell or one of its methods, not {type(block).__name__}")
        self.net, self.internal_params = block, trainable_params(self.owner)
        self.grad = GradOperation(get_all=True, get_by_list=True, sens_param=True)
        self.args: list[tuple[Any, ...]] = []
        self.kwargs: list[dict[str, Any]] = []
        self.save_rng_state = False
        self.cpu_rng_state: Any = None

    def forward(self, *args: Any, save_rng_state: bool = True, **kwargs: Any) -> Any:
        self.args.append(args)
        self.kwargs.append(kwargs)
        self.save_rng_state, self.cpu_rng_state = save_rng_state, get_rng_state()
        return self.net(*args, **kwargs)

    def bprop(self, *given: Any) -> tuple[tuple[Any, ...], dict[torch.Tensor, torch.Tensor]]:
        args, kwargs = self.args.pop(), self.kwargs.pop()
        with RandomState().restored():
            set_rng_state(self.cpu_rng_state)
            of_inputs, of_weights = self.grad(self.net, self.internal_params)(*args, **kwargs, sens=given[-1])
        _padding_input_grads(given[:-2], padded := list(of_inputs))
        return tuple(padded), dict(zip(self.internal_params, of_weights, strict=True))


def _check_input_args_validate(block: object, args: Any, kwargs: Any) -> None:
    """MindSpore only logs here."""


def _padding_input_grads(args: Sequence[Any], input_grads: list[Any]) -> None:
    """Give the gradients of the tensors among `args` the places of those tensors."""
    if len(input_grads) != (count := sum(isinstance(arg, torch.Tensor) for arg in args)):
        raise ValueError(f"There are {len(input_grads)} gradients for {count} tensors")
    found = iter(input_grads)
    input_grads[:] = [next(found) if isinstance(arg, torch.Tensor) else None for arg in args]


class _Registry:
    def register(self, fn: Callable[..., Any]) -> None:
        Registered.generator = fn

    def get(self) -> Callable[..., Any]:
        return Registered.generator or _own_generator


def _own_generator(
    block: Callable[..., Any],
    use_reentrant: bool = True,
    output_recompute: bool = False,
    early_stop: bool = True,
    context_fn: Callable[[], Any] | None = None,
) -> Callable[..., Any]:
    options = CellOptions(output_recompute, early_stop, context_fn)
    return lambda *args, **kwargs: call_cell(options, block, block, args, kwargs)


recompute_registry = _Registry()
