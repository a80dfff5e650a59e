"""Gradients under data parallelism.

A gradient function gives each rank's own gradients, and a reducer sums them later. Only when it is told which reducer
gets them, by a step cell or by the converter, does it sum them during the backward pass.
"""

from __future__ import annotations

import contextlib
import functools
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager

import torch
import torch.distributed as dist

from .._base import settings
from .._base.autograd import gradients, or_zeros
from .._base.running import Backward, Tensors
from .._fsdp import inference, set_up
from .._state import mixing
from .._state.records import Record, current, record_of
from .._state.shards import IDLE, Splitting, any_distributed, is_distributed, is_part
from ..communication._groups import is_world
from . import buckets, split
from .reducing import Reduced, Reduction, is_shared

_broadcast: weakref.WeakSet[Record] = weakref.WeakSet()


def prepare(weights: Tensors) -> None:
    """Before an outermost gradient call: broadcast and split the weights that it is the first to train."""
    if settings.has_peers():
        if settings.wants_sharded_weights():
            inference.watch_calls(False)
            set_up.split_for_training(weights)
        if settings.get_auto_parallel_context("parameter_broadcast"):
            _broadcast_once(weights)


def _broadcast_once(weights: Tensors) -> None:
    for weight in weights:
        record = record_of(weight)
        if record and record not in _broadcast:
            if is_shared(weight) and not is_distributed(current(weight)):
                dist.broadcast(weight.detach(), 0)
            _broadcast.add(record)


def backward_pass(weights: Tensors, is_final: bool, reduction: Reduction | None) -> AbstractContextManager[Backward]:
    """Around a forward pass. The function it gives takes roots, seeds and inputs, and returns their gradients."""
    if not (reduction and is_final and settings.has_peers() and _may_overlap(weights, reduction)):
        reduction = None
    if any_distributed(weights) and any(not hasattr(x, IDLE) and is_distributed(x) and not is_part(x) for x in weights):
        if not is_final:
            raise RuntimeError("FSDP2 holds these weights, and cannot take their gradients of second order")
        return _under_stock_fsdp(weights)
    if Splitting.access:
        return split.backward_pass(weights, is_final, reduction)
    if reduction:
        return contextlib.nullcontext(functools.partial(_reducing, weights=weights, reduction=reduction))
    return contextlib.nullcontext(functools.partial(_plain, weights=weights, keep_graph=not is_final))


def _may_overlap(weights: Tensors, reduction: Reduction) -> bool:
    are_distinct = len(set(map(id, weights))) == len(weights)
    return is_world(reduction.group) and are_distinct and all(map(is_shared, weights))


def _plain(
    roots: Tensors, seeds: Tensors, sources: Tensors, weights: Tensors, keep_graph: bool
) -> tuple[Tensors, Tensors]:
    targets = [*sources, *weights]
    grads = or_zeros(gradients(roots, seeds, targets, keep_graph), targets)
    return grads[: len(sources)], grads[len(sources) :]


def _reducing(
    roots: Tensors, seeds: Tensors, sources: Tensors, weights: Tensors, reduction: Reduction
) -> tuple[Tensors, Tensors]:
    group = reduction.process_group()
    of_sources, totals = buckets.summed_during_backward(roots, seeds, sources, weights, reduction.scale, group)
    return or_zeros(of_sources, sources), Reduced.by(reduction.reducer, totals)


@contextlib.contextmanager
def _under_stock_fsdp(weights: Tensors) -> Iterator[Backward]:
    """The program has called `fully_shard` by itself, which averages, and which `torch.autograd.grad` cannot reach."""

    def backward(roots: Tensors, seeds: Tensors, sources: Tensors) -> tuple[Tensors, Tensors]:
        saved = [weight.grad for weight in weights]
        for weight in weights:
            weight.grad = None
        torch.autograd.backward(roots, seeds)
        with torch.no_grad():
            grads = or_zeros([weight.grad for weight in weights], weights)
        for weight, grad in zip(weights, saved, strict=True):
            weight.grad = grad
        return or_zeros([source.grad for source in sources], sources), grads

    with mixing.suspended():
        yield backward
