"""Call a function through `torch.compile`, and leave the graph for what must not be traced."""

from __future__ import annotations

import functools
import os
import threading
import types
from collections.abc import Callable
from typing import Any

import torch

from .._base.autograd import never_compiled
from .._base.running import running

Backend = str | Callable[..., Any]
REQUEST = "MSTORCH_COMPILE"


class _State(threading.local):
    def __init__(self) -> None:
        self.backend: Backend | None = None


_state = _State()


def requested_backend() -> str | None:
    """The backend that `mstorch run --compile` asked for."""
    return os.environ.get(REQUEST) or None


def is_compiling_for_us() -> bool:
    """Whether the runtime started this compilation, and so a graph break is allowed."""
    return torch.compiler.is_compiling() and _state.backend is not None


def with_own_code(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """A copy of `function`. The compiler keeps at most eight graphs for each code object."""
    code = function.__code__.replace(co_name=f"{function.__name__} of {name}")
    own = types.FunctionType(code, function.__globals__, function.__name__, closure=function.__closure__)
    own.__kwdefaults__ = function.__kwdefaults__
    return own


@never_compiled
def eagerly(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return function(*args, **kwargs)


def options_for(backend: Backend) -> dict[str, Any] | None:
    """Inductor's patterns put attention on a kernel whose gradients are wrong for a row that is wholly masked."""
    return {"pattern_matcher": False} if backend == "inductor" else None


@functools.lru_cache(maxsize=256)
def _compiled(function: Callable[..., Any], backend: Backend) -> Callable[..., Any]:
    return torch.compile(function, backend=backend, options=options_for(backend))


def compiled_apart(function: Callable[..., Any]) -> Callable[..., Any]:
    """What a `jit` function differentiates gets a graph of its own, since the gradient function cannot be traced."""
    if _state.backend is None or getattr(function, "requires_grad", False):  # `set_grad` knows a cell by its identity
        return function
    return functools.partial(call_compiled, function, _state.backend)


def has_compiled() -> bool:
    return _compiled.cache_info().currsize > 0


@never_compiled
def call_compiled(function: Callable[..., Any], backend: Backend, /, *args: Any, **kwargs: Any) -> Any:
    # A global program compiles only its blocks, and a compiled backward pass cannot be differentiated.
    if running.guard is not None or running.gradient_depth > 1:
        return function(*args, **kwargs)
    before, _state.backend = _state.backend, backend
    try:
        return _compiled(function, backend)(*args, **kwargs)
    finally:
        _state.backend = before
