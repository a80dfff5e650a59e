"""What runs around a cell's `forward`: `to_float`, `recompute`, `bprop` and compilation.

The wrapper is an instance attribute rather than a parent module, so names and `state_dict` keys do not change.
"""

from __future__ import annotations

import functools
from typing import Any, ClassVar

import torch

from .._base.devices import notice
from .._base.origin import RUNTIME
from .._base.running import Running, running
from .._state.compiling import Backend, call_compiled, with_own_code
from .._state.records import current
from .._state.replay import Conditions
from .._state.shards import usable
from .._state.tensors import leaves, map_tensors, tensors_in
from .precision import attributes_cast, cast_floats, operands_cast
from .recompute.calls import CellOptions, call_cell, call_scope


class ForwardOptions:
    _cell_class: ClassVar[type]

    def __init__(self, module: torch.nn.Module) -> None:
        self.module = module
        self.dtype: torch.dtype | None = None
        self.casts_on_entry = False
        self.recompute: CellOptions | None = None
        self.opens_scope = self.holds_marks = False
        self.backend: Backend | None = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.backend is None or running.guard is not None:
            return self._saving_memory(*args, **kwargs)
        return call_compiled(type(self)._saving_memory, self.backend, self, *args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return _blank_options, (self._cell_class,), vars(self)

    def _saving_memory(self, *args: Any, **kwargs: Any) -> Any:
        is_compiled_inside = self.backend is not None and not torch.compiler.is_compiling() and running.guard
        run = self._run_compiled if is_compiled_inside else self._run
        if self.recompute is not None:
            return call_cell(self.recompute, run, self.module, args, kwargs)
        if self.opens_scope:
            return call_scope(run, self.holds_marks, args, kwargs)
        return run(*args, **kwargs)

    def _run_compiled(self, *args: Any, **kwargs: Any) -> Any:
        """In a global program. Finer marks need the runtime's own hooks there."""
        if self.opens_scope:
            notice("blocks with recomputed primitives are not compiled in the semi-automatic and automatic modes")
            return self._run(*args, **kwargs)
        return Running.programs().call_compiled(type(self)._run, self.backend, self, args, kwargs)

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


@functools.cache
def _options_class(cell_class: type) -> type[ForwardOptions]:
    """Each class of cell enters the compiler through code of its own, as it would through its own `forward`."""
    name = cell_class.__name__
    entries = {
        entry: with_own_code(vars(ForwardOptions)[entry], name) for entry in ("__call__", "_saving_memory", "_run")
    }
    return type("ForwardOptions", (ForwardOptions,), {"_cell_class": cell_class, **entries})


def _blank_options(cell_class: type) -> ForwardOptions:
    return object.__new__(_options_class(cell_class))


def existing_options(module: torch.nn.Module) -> ForwardOptions | None:
    options = getattr(vars(module).get("forward"), "__self__", None)
    return options if isinstance(options, ForwardOptions) else None


def forward_options(module: torch.nn.Module) -> ForwardOptions:
    options = existing_options(module)
    if options is None:
        # Not a class that `fully_shard` made up, which could not be pickled.
        cell_class = next(cls for cls in type(module).__mro__ if "forward" in vars(cls))
        options = _options_class(cell_class)(module)
        # A method, since the compiler knows any other callable by its identity, and no two blocks would share a graph.
        module.__dict__["forward"] = options.__call__
    return options


def can_wrap_forward(module: torch.nn.Module) -> bool:
    """False where the program has put a function of its own on the instance."""
    return "forward" not in vars(module) or existing_options(module) is not None


def has_own_forward(module: torch.nn.Module) -> bool:
    """Whether this is one of the user's cells, not a built-in layer or container."""
    place = f"{getattr(type(module).forward, '__module__', None)}."
    return not place.startswith(("torch.", RUNTIME)) and can_wrap_forward(module)


class _BpropCall:
    def __init__(self, module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.module, self.args, self.kwargs = module, map_tensors(usable, args), kwargs
        self.inputs = tensors_in(self.args)
        self.weights = [usable(weight) for weight in module.parameters() if weight.requires_grad]
        self.output: Any = None
        self.bprop: Any = None  # where a global program runs it otherwise
        self.conditions = Conditions(for_replay=False)


class _Bprop(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: _BpropCall, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        ctx.call = call
        run = functools.partial(type(call.module).forward, call.module, *call.args, **call.kwargs)
        output, call.bprop = running.guard.with_bprop(call.module, call.args, run) if running.guard else (run(), None)
        call.output = map_tensors(torch.Tensor.detach, output)
        return tuple(tensors_in(output))

    @staticmethod
    def backward(ctx: Any, *output_grads: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        call: _BpropCall = ctx.call
        pending = iter(output_grads)
        dout = map_tensors(lambda _: next(pending), call.output)
        with call.conditions.restored():
            grads = (call.bprop or call.module.bprop)(*call.args, call.output, dout, **call.kwargs)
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
