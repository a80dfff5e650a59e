"""A cell whose `bprop` takes the place of its derivative."""

from __future__ import annotations

import functools
import inspect
from typing import Any

import torch

from .._base.running import running
from .._state.records import current
from .._state.replay import Conditions
from .._state.shards import usable
from .._state.tensors import leaves, map_tensors, tensors_in


def call_with_bprop(module: torch.nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    call = _BpropCall(module, *map_tensors(usable, (args, kwargs)))
    results = iter(_Bprop.apply(call, *tensors_in(call.args), *call.weights))  # type: ignore[no-untyped-call]
    return map_tensors(lambda _: next(results), call.output)


def _bprop_inputs(module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
    """`bprop` takes every argument of `forward` by position. In older versions it got no defaults."""
    forward = type(module).forward
    if not (kwargs or getattr(forward, "__defaults__", None) or getattr(forward, "__kwdefaults__", None)):
        return args
    taken = inspect.signature(module.bprop).parameters.values()
    if not kwargs and [each.kind for each in taken] == [inspect.Parameter.POSITIONAL_OR_KEYWORD] * (len(args) + 2):
        return args
    bound = inspect.signature(forward).bind(module, *args, **kwargs)
    bound.apply_defaults()
    return *bound.args[1:], *bound.kwargs.values()


class _BpropCall:
    def __init__(self, module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.module, self.args = module, _bprop_inputs(module, args, kwargs)
        self.run = functools.partial(type(module).forward, module, *args, **kwargs)
        self.weights = [usable(weight) for weight in module.parameters() if weight.requires_grad]
        self.output: Any = None
        self.bprop: Any = None  # where a global program runs it otherwise
        self.conditions = Conditions(for_replay=False)


class _Bprop(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: _BpropCall, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        ctx.call, run = call, call.run
        output, call.bprop = running.guard.with_bprop(call.module, call.args, run) if running.guard else (run(), None)
        call.output = map_tensors(torch.Tensor.detach, output)
        return tuple(tensors_in(output))

    @staticmethod
    def backward(ctx: Any, *output_grads: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        call: _BpropCall = ctx.call
        pending = iter(output_grads)
        dout = map_tensors(lambda _: next(pending), call.output)
        with call.conditions.restored():
            grads = (call.bprop or call.module.bprop)(*call.args, call.output, dout)
        grads = tuple(grads) if isinstance(grads, tuple | list) else (grads,)
        by_weight: dict[int, torch.Tensor] = {}
        if len(grads) == 2 and isinstance(grads[1], dict):
            by_weight = {id(current(weight)): grad for weight, grad in grads[1].items()}
            grads = tuple(grads[0]) if isinstance(grads[0], tuple | list) else (grads[0],)
        if len(grads) < len(call.args):  # MindSpore drops any beyond them
            name = type(call.module).__name__
            raise TypeError(f"{name}.bprop returned {len(grads)} gradients for {len(call.args)} inputs")
        input_grads = [
            grad if isinstance(grad, torch.Tensor) and x.is_floating_point() else None
            for arg, arg_grad in zip(call.args, grads, strict=False)
            for x, grad in zip(leaves(arg), leaves(arg_grad) + [None] * len(leaves(arg)), strict=False)
            if isinstance(x, torch.Tensor)
        ]
        return None, *input_grads, *(by_weight.get(id(weight)) for weight in call.weights)
