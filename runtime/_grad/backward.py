"""Choose how a gradient function goes backwards, by the parallel mode."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

import torch

from .._base import settings
from .._base.running import is_tracing, running
from .._sharded import accumulators
from .._state.tensors import leaves
from . import data_parallel
from .reducing import Reduction

Tensors = Sequence[torch.Tensor]


def backward_pass(
    weights: Tensors, is_final: bool, sens: Any, reduction: Reduction | None
) -> AbstractContextManager[data_parallel.Backward]:
    """Around a forward pass. The function it gives takes roots, seeds and inputs, and returns their gradients."""
    if running.in_program:
        return _in_program(weights, is_final, sens)
    return data_parallel.backward_pass(weights, is_final, reduction)


@contextlib.contextmanager
def _in_program(weights: Tensors, is_final: bool, sens: Any) -> Iterator[data_parallel.Backward]:
    from .._sharded.backward import backward_pass as on_parts

    accumulations = running.accumulations
    inner = (
        on_parts(running.guard, weights, is_final)
        if running.guard
        else data_parallel.backward_pass(weights, is_final, None)
    )

    def accumulating(roots: Tensors, seeds: Tensors, sources: Tensors) -> tuple[Tensors, Tensors]:
        of_sources, of_weights = backward(roots, seeds, sources)
        if running.accumulations != accumulations and settings.is_global() and not is_tracing():
            accumulators.add(weights, of_weights)
        return of_sources, of_weights

    scale = leaves(sens)[0]
    outer, running.loss_scale = (
        running.loss_scale,
        None if isinstance(scale, torch.Tensor) and scale.numel() > 1 else scale,
    )
    try:
        with inner as backward:
            yield accumulating
    finally:
        running.loss_scale = outer
