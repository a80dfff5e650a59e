"""What the lower layers call in a global program: the `Programs` of `_base/running.py`."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import torch

from .._base import settings
from .._base.running import Backward, Tensors, is_tracing, running
from .._grad import data_parallel
from .._state.tensors import leaves
from . import accumulators, program
from .backward import backward_pass as on_parts
from .dry_run import dry_run
from .execution import Execution
from .guard import current_guard


def run(owner: Any, variant: Hashable, function: Callable[..., Any], args: Any, kwargs: Any, is_whole: bool) -> Any:
    invocation = program.Invocation(function, args, kwargs, is_whole)
    if running.instead_of_programs:
        return running.instead_of_programs(invocation)
    return program.run(getattr(owner, "__code__", owner), variant, invocation, dry_run)


@contextlib.contextmanager
def backward_pass(weights: Tensors, is_final: bool, sens: Any) -> Iterator[Backward]:
    accumulations, guard = running.accumulations, current_guard()
    inner = on_parts(guard, weights, is_final) if guard else data_parallel.backward_pass(weights, is_final, None)

    def accumulating(roots: Tensors, seeds: Tensors, sources: Tensors) -> tuple[Tensors, Tensors]:
        of_sources, of_weights = backward(roots, seeds, sources)
        if running.accumulations != accumulations and settings.is_global() and not is_tracing():
            accumulators.add(weights, of_weights)
        return of_sources, of_weights

    scale, outer = leaves(sens)[0], running.loss_scale
    running.loss_scale = None if isinstance(scale, torch.Tensor) and scale.numel() > 1 else scale
    try:
        with inner as backward:
            yield accumulating
    finally:
        running.loss_scale = outer


def call_compiled(function: Callable[..., Any], backend: Any, options: Any, args: Any, kwargs: Any) -> Any:
    if not isinstance(guard := running.guard, Execution):
        return function(options, *args, **kwargs)
    from . import compiling  # it imports the compiler

    return compiling.call_compiled(guard, function, backend, options, args, kwargs)


def rehearse(cell: torch.nn.Module, inputs: Sequence[Any]) -> None:
    dry_run(program.Invocation(cell, inputs, {}))


def run_pipeline(cell: Any, inputs: tuple[Any, ...]) -> Any:
    from .pipeline import schedule  # torch's pipelining is slow to import

    guard = current_guard()
    assert guard is not None
    return schedule.run(guard, cell, inputs)
