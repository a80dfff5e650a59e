"""Where a global program begins: the outermost call of a cell, a gradient function or a `jit` function."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import torch

from . import settings
from .running import Running, is_tracing, running


def begins_program() -> bool:
    is_watched = settings.is_global() or running.instead_of_programs is not None
    return is_watched and not running.in_program and running.guard is None


def run_program(
    owner: Any,
    variant: Hashable,
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: dict[str, Any],
    *,
    inputs_are_whole: bool = False,
) -> Any:
    """`owner` and `variant` tell whether this program has been called before."""
    running.in_program = True
    try:
        return Running.programs().run(owner, variant, function, args, kwargs, inputs_are_whole)
    finally:
        running.in_program = False


def call_cell(cell: torch.nn.Module, /, *args: Any, **kwargs: Any) -> Any:
    """The `__call__` of cells while a global mode is set."""
    call = functools.partial(torch.nn.Module.__call__, cell)
    is_optimizer = getattr(cell, "_takes_gradients", False)
    if not begins_program():
        return True if is_optimizer and is_tracing() else call(*args, **kwargs)
    function = functools.partial(call_cell, cell)
    return run_program(cell, cell.training, function, args, kwargs, inputs_are_whole=is_optimizer)
