"""Decorators and wrappers that steer MindSpore's compiler and memory use."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch

from ._forward import checkpointed

__all__ = ["JitConfig", "jit", "jit_class", "lazy_inline", "mutable", "recompute"]

_T = TypeVar("_T")
_BLOCK = "_mstorch_block"


def jit(function: Any = None, *args: Any, fn: Any = None, **options: Any) -> Any:
    """The function runs eagerly."""
    return function or fn or jit


def jit_class(cls: _T) -> _T:
    return cls


def mutable(input_data: _T, dynamic_len: bool = False) -> _T:
    return input_data


@dataclass(init=False)
class JitConfig:
    jit_config_dict: dict[str, Any] = field(default_factory=dict)

    def __init__(self, jit_level: str = "", exec_mode: str = "auto", **options: Any) -> None:
        self.jit_config_dict = {"jit_level": jit_level, "exec_mode": exec_mode, **options}


def lazy_inline(fn: Any = None, attrs: Any = None, policy: str | None = None) -> Any:
    """Mark the cells that this `__init__` builds as blocks. FSDP2 gathers and frees one block at a time."""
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
    result: _T = checkpointed(block, args, kwargs, **({"context_fn": context_fn} if context_fn else {}))
    return result
