"""Where a global program begins: the outermost call of a cell, a gradient function or a `jit` function."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import torch

from .._base import settings
from .._base.running import is_tracing, running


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
    from . import program

    running.in_program = True
    try:
        invocation = program.Invocation(function, args, kwargs, inputs_are_whole)
        if running.instead_of_programs:
            return running.instead_of_programs(invocation)
        return program.run(getattr(owner, "__code__", owner), variant, invocation)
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


def watch_cells(is_global: bool) -> None:
    """Other modes pay nothing for this: the method exists only while it is needed."""
    from .._cell.module import Module

    if is_global or running.instead_of_programs:
        Module.__call__ = call_cell  # type: ignore[method-assign]
    elif "__call__" in vars(Module):
        del Module.__call__


def open_programs_at(modules: Iterable[torch.nn.Module]) -> None:
    """Let stock layers with distributed weights be called from outside a cell, too."""
    from .._cell.module import Module

    for module in modules:
        if not isinstance(module, Module) and next(module.parameters(), None) is not None:
            vars(module).setdefault("_call_impl", functools.partial(_call_stock, module))


def _call_stock(module: torch.nn.Module, /, *args: Any, **kwargs: Any) -> Any:
    call = functools.partial(type(module)._call_impl, module)
    return run_program(module, module.training, call, args, kwargs) if begins_program() else call(*args, **kwargs)
