"""What runs around a cell's `forward`: `to_float`, `recompute` and `bprop`.

The wrapper is an instance attribute rather than a parent module, so names and `state_dict` keys do not change.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
import torch.utils.checkpoint

from ._precision import attributes_cast, cast_floats, operands_cast
from ._records import current
from ._replay import Conditions, is_replaying
from ._tensors import leaves, map_tensors

__all__ = ["ForwardOptions", "checkpointed", "forward_options", "is_replaying"]


class ForwardOptions:
    def __init__(self, module: torch.nn.Module) -> None:
        self.module = module
        self.dtype: torch.dtype | None = None
        self.casts_on_entry = False
        self.checkpoint: dict[str, Any] | None = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.checkpoint is None:
            return self._run(*args, **kwargs)
        return checkpointed(self._run, args, kwargs, **self.checkpoint)

    def _run(self, *args: Any, **kwargs: Any) -> Any:
        if self.dtype is None:
            return self._forward(*args, **kwargs)
        if self.casts_on_entry:
            with attributes_cast(self.module, self.dtype):
                return self._forward(*cast_floats(args, self.dtype), **cast_floats(kwargs, self.dtype))
        with operands_cast(self.dtype):
            return self._forward(*args, **kwargs)

    def _forward(self, *args: Any, **kwargs: Any) -> Any:
        forward = type(self.module).forward
        if not (hasattr(self.module, "bprop") and torch.is_grad_enabled()):
            return forward(self.module, *args, **kwargs)
        call = _BpropCall(self.module, args, kwargs)
        results = iter(_Bprop.apply(call, *call.inputs, *call.weights))  # type: ignore[no-untyped-call]
        return map_tensors(lambda _: next(results), call.output)


def forward_options(module: torch.nn.Module) -> ForwardOptions:
    options = module.__dict__.get("forward")
    if not isinstance(options, ForwardOptions):
        options = module.__dict__["forward"] = ForwardOptions(module)
    return options


def checkpointed(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], **options: Any) -> Any:
    """Call `function` without keeping its activations."""
    if not torch.is_grad_enabled():
        return function(*args, **kwargs)
    function = functools.partial(function, **kwargs)
    if not torch.compiler.is_compiling():
        function = _flagging_replays(function)
    # The reentrant form does not work with `torch.autograd.grad`.
    return torch.utils.checkpoint.checkpoint(function, *args, use_reentrant=False, **options)


def _flagging_replays(function: Callable[..., Any]) -> Callable[..., Any]:
    conditions, has_run = Conditions(), False

    def run(*args: Any) -> Any:
        nonlocal has_run
        if has_run:
            with conditions.restored():
                return function(*args)
        has_run = True
        return function(*args)

    return run


def _tensors_in(value: Any) -> list[torch.Tensor]:
    return [leaf for leaf in leaves(value) if isinstance(leaf, torch.Tensor)]


class _BpropCall:
    def __init__(self, module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.module, self.args, self.kwargs = module, args, kwargs
        self.inputs = _tensors_in(args)
        self.weights = [weight for weight in module.parameters() if weight.requires_grad]
        self.output: Any = None


class _Bprop(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: _BpropCall, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        ctx.call = call
        output = type(call.module).forward(call.module, *call.args, **call.kwargs)
        call.output = map_tensors(torch.Tensor.detach, output)
        return tuple(_tensors_in(output))

    @staticmethod
    def backward(ctx: Any, *output_grads: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        call: _BpropCall = ctx.call
        pending = iter(output_grads)
        dout = map_tensors(lambda _: next(pending), call.output)
        grads = call.module.bprop(*call.args, call.output, dout, **call.kwargs)
        grads = tuple(grads) if isinstance(grads, tuple | list) else (grads,)
        by_weight: dict[int, torch.Tensor] = {}
        if len(grads) == 2 and isinstance(grads[1], dict):
            by_weight = {id(current(weight)): grad for weight, grad in grads[1].items()}
            grads = tuple(grads[0]) if isinstance(grads[0], tuple | list) else (grads[0],)
        if len(grads) != len(call.args):
            name = type(call.module).__name__
            raise TypeError(f"{name}.bprop returned {len(grads)} gradients for {len(call.args)} inputs")
        input_grads = [
            grad if isinstance(grad, torch.Tensor) and x.is_floating_point() else None
            for arg, arg_grad in zip(call.args, grads, strict=True)
            for x, grad in zip(leaves(arg), leaves(arg_grad) + [None] * len(leaves(arg)), strict=False)
            if isinstance(x, torch.Tensor)
        ]
        return None, *input_grads, *(by_weight.get(id(weight)) for weight in call.weights)
