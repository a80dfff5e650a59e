"""Gradients inside a global program."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import torch
from torch.distributed.tensor import DTensor

from .._base import settings
from .._base.autograd import gradients, or_zeros
from .._base.origin import warn_at_users_line
from .._base.running import Backward, Tensors
from .._base.unsupported import reject
from .._state.shards import stage_of
from . import fsdp, storage
from .execution import Execution
from .guard import Guard, guard_set_aside
from .spreading import as_weight, laid_out_like, lifted, stored_on
from .tracing import Tracing


@contextlib.contextmanager
def backward_pass(guard: Guard, weights: Tensors, is_final: bool) -> Iterator[Backward]:
    """Around a forward pass. The function it gives takes roots, seeds and inputs, and returns their gradients."""
    if isinstance(guard, Tracing):
        with guard.taking_gradients(weights, not is_final):
            yield lambda roots, seeds, sources: ([*map(guard.new_input, sources)], [*map(guard.new_input, weights)])
        return
    assert isinstance(guard, Execution)
    if not settings.get_auto_parallel_context("loss_repeated_mean"):
        reject("A gradient with loss_repeated_mean=False in a semi-automatic or automatic mode")
    units_before, pipelines_before = fsdp.Calls.count, guard.pipelines_run

    def backward(roots: Tensors, seeds: Tensors, sources: Tensors) -> tuple[Tensors, Tensors]:
        if guard.pipelines_run == pipelines_before and any(map(stage_of, weights)):
            raise RuntimeError("These weights belong to pipeline stages, so their gradients need a PipelineCell")
        targets = [*sources, *weights]
        with guard_set_aside():
            seeds = [*map(laid_out_like, seeds, roots)]
            if fsdp.Calls.count == units_before:
                found = gradients(roots, seeds, targets, keep_graph=not is_final)
            elif is_final:
                found = _through_fsdp(roots, seeds, targets)
            else:
                raise RuntimeError(
                    "FSDP2 holds these weights, and has no gradients of second order. Take such a gradient in the "
                    "network's first call, and they are distributed without it"
                )
            grads = [*map(laid_out_like, or_zeros(found, targets), targets)]
            of_weights = [_of_weight(guard, *pair) for pair in zip(grads[len(sources) :], weights, strict=True)]
        return grads[: len(sources)], of_weights

    yield backward


def _through_fsdp(roots: Tensors, seeds: Tensors, targets: Tensors) -> list[torch.Tensor | None]:
    """`torch.autograd.grad` cannot reach FSDP2's parameters, so this borrows their `.grad`."""
    saved = [(x, x.grad) for x in (*storage.placed_weights(), *targets)]
    for x, _ in saved:
        x.grad = None
    try:
        torch.autograd.backward(roots, seeds)
        return [x.grad for x in targets]
    finally:
        for x, grad in saved:
            x.grad = grad


def _of_weight(guard: Execution, grad: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    home = storage.home_of(weight)
    if settings.get_auto_parallel_context("gradients_mean"):
        warn_at_users_line(
            "with gradients_mean in this parallel mode, each gradient is divided by the number of ranks that hold "
            "the same part of its weight, as in MindSpore; the numbers differ from one device's"
        )
        grad = grad / (home.copies if home else guard.ranks)
    # Even that of a plain weight is marked as global, so that no later call takes it for this rank's batch.
    return as_weight(grad if isinstance(grad, DTensor) else lifted(grad, guard.mesh), stored_on(weight) or frozenset())
