"""Decorators and wrappers that steer MindSpore's compiler and memory use."""

from __future__ import annotations

import functools
import types
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch

from .._base.programs import begins_program, run_program
from .._state.compiling import call_compiled, is_compiling_for_us, requested_backend, with_own_code
from .._state.tensors import tensors_in
from .phases import call_in_phase, has_named_phase
from .recompute.calls import CellOptions, call_cell

__all__ = ["JitConfig", "jit", "jit_class", "lazy_inline", "mutable", "recompute"]

_T = TypeVar("_T")
_BLOCK = "_mstorch_block"
_JIT = "_mstorch_jit"


def jit(function: Any = None, *args: Any, fn: Any = None, **options: Any) -> Any:
    """The function runs eagerly, except under `mstorch run --compile`."""
    function = fn if function is None else function
    if function is None:
        return jit
    if not isinstance(function, types.FunctionType):
        return function
    setattr(function, _JIT, True)
    backend = requested_backend()

    def as_graph(*args: Any, _in_phase: bool = False, **kwargs: Any) -> Any:
        if args and not _in_phase and has_named_phase(args[0]):
            return call_in_phase(args[0], functools.partial(as_graph, _in_phase=True), args, kwargs)
        if not torch.compiler.is_compiling() and begins_program():
            receivers = tuple(id(arg) for arg in args if isinstance(arg, torch.nn.Module))
            return run_program(function, receivers, function, args, kwargs)
        if backend is None or is_compiling_for_us():
            return function(*args, **kwargs)
        return call_compiled(function, backend, *args, **kwargs)

    return functools.wraps(function)(with_own_code(as_graph, function.__name__))


def is_jit(function: object) -> bool:
    return hasattr(function, _JIT)


def jit_class(cls: _T) -> _T:
    return cls


class Mutable:
    """A graph differentiates such a container, where it takes a plain one for a constant."""


class _MutableTuple(Mutable, tuple[Any, ...]): ...


class _MutableList(Mutable, list[Any]): ...


class _MutableDict(Mutable, dict[Any, Any]): ...


def mutable(input_data: Any, dynamic_len: bool = False) -> Any:
    kinds: dict[type, type] = {tuple: _MutableTuple, list: _MutableList, dict: _MutableDict, OrderedDict: _MutableDict}
    kind = kinds.get(type(input_data))
    return kind(input_data) if kind and not torch.compiler.is_compiling() and tensors_in(input_data) else input_data


@dataclass(init=False)
class JitConfig:
    jit_config_dict: dict[str, Any] = field(default_factory=dict)

    def __init__(self, jit_level: str = "", exec_mode: str = "auto", **options: Any) -> None:
        self.jit_config_dict = {"jit_level": jit_level, "exec_mode": exec_mode, **options}


def lazy_inline(fn: Any = None, attrs: Any = None, policy: str | None = None) -> Any:
    """Mark the cells that this `__init__` builds as blocks: the units that FSDP2 wraps and that are compiled."""
    if fn is None:
        return lazy_inline
    if getattr(fn, "__name__", "__init__") != "__init__" and not isinstance(fn, type):
        raise ValueError(f"lazy_inline decorates a cell's __init__, not {fn.__name__}")
    setattr(fn, _BLOCK, True)
    return fn


def is_block(module: torch.nn.Module) -> bool:
    marked = (each for cls in type(module).__mro__ for each in (cls, vars(cls).get("__init__")))
    return any(getattr(each, _BLOCK, False) for each in marked)


def recompute(
    block: Callable[..., _T],
    *args: Any,
    use_reentrant: bool = True,
    output_recompute: bool = False,
    early_stop: bool = True,
    context_fn: Callable[[], Any] | None = None,
    **kwargs: Any,
) -> _T:
    """Call `block`, and compute its activations again for the backward pass instead of keeping them."""
    result: _T = call_cell(CellOptions(output_recompute, early_stop, context_fn), block, block, args, kwargs)
    return result
