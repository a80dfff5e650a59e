"""The class that a unit has while it is split: its own, with `FSDPModule`, and with a call that opens it."""

from __future__ import annotations

import contextlib
import copyreg
import functools
from typing import Any

import torch

from .._cell.precision import cast_floats
from .._state import mixing
from .._state.compiling import eagerly
from . import joining
from .agreement import Scope
from .engine import own_class, without_state
from .mode import running_pass
from .passes import Alone, Now, Pass
from .weights import UNIT, Unit

Module = torch.nn.Module


@functools.cache
def unit_class(cls: type[Module]) -> type[Module]:
    from torch.distributed.fsdp import FSDPModule

    members = {
        "__module__": cls.__module__,
        "__qualname__": cls.__qualname__,
        "__new__": lambda _, *args, **kwargs: cls(*args, **kwargs),  # as for a slice of a container
        "__deepcopy__": getattr(cls, "__deepcopy__", None),
        "__reduce_ex__": _reduce,
        "_apply": _apply,
        "_call_impl": _call,
    }
    return type(cls.__name__, (FSDPModule, cls), members)


def _reduce(module: Any, protocol: int) -> tuple[Any, ...]:
    state = without_state(module.__getstate__())
    state.pop(UNIT, None)
    return copyreg._reconstructor, (own_class(module), object, None), state  # type: ignore[attr-defined]


def _apply(module: Module, *args: Any, **kwargs: Any) -> Any:
    joining.make_whole(vars(module)[UNIT].network)
    return module._apply(*args, **kwargs)


def _call(module: Module, /, *args: Any, **kwargs: Any) -> Any:
    if torch.compiler.is_compiling():
        return eagerly(_call, module, *args, **kwargs)
    if Now.running is None:
        joining.notice_replaced()
    unit = vars(module).get(UNIT)
    if unit is None:
        return module._call_impl(*args, **kwargs)
    if Now.running is not None:
        return _call_in(Now.running, unit, args, kwargs)
    # No pass would gather the weights again for a graph that the program keeps.
    if not (torch.is_grad_enabled() or Now.is_alone):
        with contextlib.suppress(Alone), running_pass(Pass(Scope.INFERENCE)) as running:
            output = _call_in(running, unit, args, kwargs)
            running.finish_forward()
            return output
    before, Now.is_alone = Now.is_alone, True
    try:
        with mixing.resumed():
            return own_class(module)._call_impl(module, *args, **kwargs)
    finally:
        Now.is_alone = before


def _call_in(running: Pass, unit: Unit, args: Any, kwargs: Any) -> Any:
    policy = unit.engine.policy
    if policy.param_dtype and policy.cast_forward_inputs:
        args, kwargs = cast_floats((args, kwargs), policy.param_dtype)
    with running.using([unit] if running.is_forward else []):
        output = own_class(unit.module)._call_impl(unit.module, *args, **kwargs)
    return cast_floats(output, policy.output_dtype) if policy.output_dtype else output
