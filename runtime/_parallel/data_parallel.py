"""Gradients under data parallelism.

In MindSpore a gradient function gives each rank's own gradients, and a reducer sums them later. FSDP2 sums during the
backward pass, which is the same only if the program does nothing to them in between. So the first step runs on plain
replicas as a trial, and FSDP2 takes over once the reducer has received that step's gradients. If they were changed on
the way, it only stores the weights, and the sum stays with the reducer.
"""

from __future__ import annotations

import contextlib
import functools
import warnings
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

import torch
import torch.distributed as dist

from .._autograd import gradients, or_zeros
from .._devices import notice
from .._parameters import name_of
from .._records import Record, all_current, record_of
from .._shards import any_distributed, is_distributed, is_split, local
from ..communication import _differentiable as collective
from ..communication._groups import WORLD, is_world, process_group
from . import gathered, mixing, settings, sharding
from .handover import hand_over
from .units import Trial

Tensors = Sequence[torch.Tensor]
Backward = Callable[[Tensors, Tensors, Tensors], tuple[Tensors, Tensors]]

_ORIGIN = "_mstorch_origin"
_TOUCHED = "it changes the gradients before it reduces them"


@dataclass
class _Origin:
    """Marks a gradient as it left a gradient function."""

    version: int
    trial: Trial | None = None
    to_sum: float | None = None  # for one that FSDP2 has reduced: the factor that makes it the sum over ranks


class _State:
    trial: Trial | None = None
    last_trial: Trial | None = None  # for gradients that have lost their mark
    unclaimed = False  # FSDP2 reduced the last gradients, and no reducer has asked for that yet


_broadcast: weakref.WeakSet[Record] = weakref.WeakSet()
_decided: weakref.WeakSet[Record] = weakref.WeakSet()
_own: weakref.WeakSet[Record] = weakref.WeakSet()


def _records(weights: Tensors) -> list[Record]:
    return [record for record in map(record_of, weights) if record]


def is_active() -> bool:
    """Whether each rank runs the program on its own batch, and a reducer joins the gradients."""
    return settings._get_parallel_mode() in (settings.ParallelMode.DATA_PARALLEL, settings.ParallelMode.HYBRID_PARALLEL)


def is_undecided(weights: Tensors) -> bool:
    has_peers = is_active() and dist.is_initialized() and dist.get_world_size() > 1 and not collective.is_dry_run()
    return has_peers and any(record not in _decided for record in _records(weights))


def keep_own(weights: Tensors) -> None:
    """These weights are reduced within a smaller group, so other ranks hold other values."""
    _own.update(_records(weights))


def backward_pass(weights: Tensors, is_final: bool) -> AbstractContextManager[Backward]:
    """Around a forward pass. The function it gives takes roots, seeds and inputs, and returns their gradients."""
    if _State.trial:
        _State.trial.end("it takes gradients inside a gradient function")
    if any_distributed(weights):
        if not is_final:
            raise RuntimeError("FSDP2 holds these weights, and cannot take their gradients of second order")
        return _under_fsdp(weights)
    if is_final and is_undecided(weights):
        return _trial(weights)
    return contextlib.nullcontext(functools.partial(_plain, weights=weights, keep_graph=not is_final))


@contextlib.contextmanager
def _under_fsdp(weights: Tensors) -> Iterator[Backward]:
    managed = sharding.managed_weights()
    # Without mixing, a gradient that reaches a replaced object is noticed.
    with mixing.suspended(), gathered.until_backward(weights):
        yield functools.partial(_through_fsdp, weights=weights, managed=managed)


def _plain(
    roots: Tensors, seeds: Tensors, sources: Tensors, weights: Tensors, keep_graph: bool
) -> tuple[Tensors, Tensors]:
    targets = [*sources, *weights]
    grads = or_zeros(gradients(roots, seeds, targets, keep_graph), targets)
    return grads[: len(sources)], grads[len(sources) :]


@contextlib.contextmanager
def _trial(weights: Tensors) -> Iterator[Backward]:
    is_asked = settings.get_auto_parallel_context("parameter_broadcast")
    for weight in weights:
        record = record_of(weight)
        is_wanted = is_asked or (settings.wants_sharded_weights() and record not in _own)
        if record and is_wanted and record not in _broadcast and not record.layerwise_parallel:
            dist.broadcast(weight.detach(), 0)
            _broadcast.add(record)
    trial = _State.trial = _State.last_trial = Trial([weight for weight in weights if record_of(weight) not in _own])
    try:
        yield functools.partial(_through_trial, weights=weights, trial=trial)
    finally:
        trial.end()
        _State.trial = None


def _through_trial(
    roots: Tensors, seeds: Tensors, sources: Tensors, weights: Tensors, trial: Trial
) -> tuple[Tensors, Tensors]:
    trial.end()
    stand_ins = list(trial.stand_ins.values())
    found = gradients(roots, seeds, [*sources, *weights, *stand_ins], keep_graph=False)
    direct = found[len(sources) : len(sources) + len(weights)]
    through_unit = dict(zip(trial.stand_ins, found[len(sources) + len(weights) :], strict=True))
    for weight, grad in zip(weights, direct, strict=True):
        if grad is not None:
            trial.left_out[id(weight)] = "it uses a weight outside the cell that holds it"
    grads = [
        grad if (other := through_unit.get(id(weight))) is None else grad + other
        for weight, grad in zip(weights, or_zeros(direct, weights), strict=True)
    ]
    trial.stand_ins.clear()
    for grad in grads:
        setattr(grad, _ORIGIN, _Origin(grad._version, trial))
    return or_zeros(found[: len(sources)], sources), grads


def _through_fsdp(
    roots: Tensors, seeds: Tensors, sources: Tensors, weights: Tensors, managed: Tensors
) -> tuple[Tensors, Tensors]:
    """`torch.autograd.grad` cannot reach FSDP2's parameters, so this borrows their `.grad`."""
    if _State.unclaimed:
        warnings.warn("FSDP2 summed the last gradients over all ranks, but no reducer asked for that", stacklevel=2)
    saved = {id(weight): (weight, weight.grad) for weight in (*managed, *weights)}
    for weight, _ in saved.values():
        weight.grad = None
    torch.autograd.backward(roots, seeds)
    sharding.check_no_stray_gradient()
    own = {key: gathered.take_gradient(weight) for key, (weight, _) in saved.items() if sharding.is_unreduced(weight)}
    with torch.no_grad():
        grads = [_own_gradient(x, own[id(x)]) if sharding.is_unreduced(x) else _stored_gradient(x) for x in weights]
    for weight, grad in saved.values():
        weight.grad = grad
    _State.unclaimed = any(sharding.sums_gradients(x) and not sharding.is_unreduced(x) for x in weights)
    return or_zeros([source.grad for source in sources], sources), grads


def _own_gradient(weight: torch.Tensor, grad: torch.Tensor | None) -> torch.Tensor:
    if weight.grad is not None:
        raise RuntimeError(f"The loss reads {name_of(weight)} outside its cell, which the first step's loss did not do")
    return torch.zeros(weight.shape, dtype=weight.dtype, device=weight.device) if grad is None else grad


def _stored_gradient(weight: torch.Tensor) -> torch.Tensor:
    (grad,) = or_zeros([weight.grad], [weight])
    grad = grad if is_split(grad) else local(grad).detach()
    if is_distributed(weight):
        to_sum = 1.0 if sharding.sums_gradients(weight) else float(weight.device_mesh.size())
        setattr(grad, _ORIGIN, _Origin(grad._version, to_sum=to_sum))
    return grad


def _origin(grad: torch.Tensor) -> _Origin | None:
    origin: _Origin | None = getattr(grad, _ORIGIN, None)
    return origin if origin and origin.version == grad._version else None


def reduce(weights: Tensors, grads: Tensors, scale: float, group: str = WORLD) -> tuple[torch.Tensor, ...]:
    """`scale` times the sum of each gradient over the ranks of `group`."""
    with mixing.suspended():
        return _reduce(all_current(weights), grads, scale, group)


def _reduce(weights: Tensors, grads: Tensors, scale: float, group: str) -> tuple[torch.Tensor, ...]:
    _State.unclaimed = False
    if len(grads) != len(weights):
        raise ValueError(f"The reducer has {len(weights)} parameters, but got {len(grads)} gradients")
    if not is_world(group) and any_distributed(weights):
        raise RuntimeError(f"FSDP2 holds these weights over all ranks, so the group {group!r} cannot reduce them")
    results = list(grads)
    own_only: list[int] = []
    to_scale: dict[tuple[float, object], list[int]] = defaultdict(list)
    for index, (weight, grad) in enumerate(zip(weights, grads, strict=True)):
        origin, record = _origin(grad), record_of(weight)
        if origin and origin.to_sum is not None:
            to_scale[origin.to_sum * scale, grad.device_mesh if is_distributed(grad) else None].append(index)
        elif is_distributed(weight) and not sharding.is_unreduced(weight):
            raise RuntimeError(f"FSDP2 has summed these gradients already, which is wrong for this step: {_TOUCHED}")
        elif not (record and record.layerwise_parallel):
            own_only.append(index)
    for (factor, _), indices in to_scale.items():
        if factor != 1:
            for index, scaled in zip(indices, torch._foreach_mul([grads[i] for i in indices], factor), strict=True):
                results[index] = scaled
    for dtype in dict.fromkeys(grads[index].dtype for index in own_only):
        indices = [index for index in own_only if grads[index].dtype == dtype]
        for index, total in zip(indices, _summed([grads[index] for index in indices], scale, group), strict=True):
            results[index] = total
    if is_undecided(weights):
        _decide(weights, grads)
    return tuple(results)


def _summed(grads: Tensors, scale: float, group: str) -> list[torch.Tensor]:
    flat = torch.cat([grad.detach().reshape(-1) for grad in grads])
    if not flat.is_meta:
        dist.all_reduce(flat, group=process_group(group))
    parts = (flat * scale).to(flat.dtype).split([grad.numel() for grad in grads])
    return [part.view(grad.shape) for part, grad in zip(parts, grads, strict=True)]


def _decide(weights: Tensors, grads: Tensors) -> None:
    """Give the weights to FSDP2, as far as the trial showed that this keeps the numbers."""
    records = _records(weights)
    _decided.update(records)
    trials = {origin.trial if (origin := _origin(grad)) else None for grad in grads}
    trial = next(iter(trials - {None}), _State.last_trial)
    if trial is _State.last_trial:
        _State.last_trial = None
    if any(record in _own for record in records):
        if settings.wants_sharded_weights():
            notice("each rank keeps the whole of the weights that are reduced within a smaller group")
    elif settings.wants_sharded_weights() or settings.is_data_parallel():
        hand_over(weights, trial, is_touched=trials != {trial})
