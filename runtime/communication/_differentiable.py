"""torch.distributed's collectives as functions that return new tensors and have MindSpore's gradients.

A rank is always an index into the group. `meta` tensors hold nothing to send, so they only get the result's shape.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from .._state.shards import Splitting, plain_operand
from . import _transfers
from ._groups import get_group_size, get_rank, get_world_rank_from_group_rank, process_group
from ._groups import is_dry_run as is_dry_run

Shape = Sequence[int]

_OPERATIONS = {"sum": "SUM", "max": "MAX", "min": "MIN", "prod": "PRODUCT"}


class _WithGradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, compute: Callable[..., Any], adjoint: Callable[..., Any], *inputs: Tensor) -> Any:
        ctx.adjoint = adjoint
        return compute(*(x.contiguous() for x in inputs))

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Any, ...]:
        found = ctx.adjoint(*grads)
        return None, None, *(found if isinstance(found, tuple) else (found,))


_with_gradient: Callable[..., Any] = _WithGradient.apply


def operand(x: object) -> Tensor:
    if not isinstance(x, Tensor):
        raise TypeError(f"A collective takes a tensor, not {type(x).__name__}")
    return plain_operand(x)


def reduction(op: str) -> Any:
    if op not in _OPERATIONS:
        raise TypeError(f"`op` is one of {', '.join(map(repr, _OPERATIONS))}, not {op!r}")
    return getattr(dist.ReduceOp, _OPERATIONS[op])


def announce(group: str) -> None:
    if Splitting.access and get_group_size(group) == get_group_size():
        Splitting.access.announce_collective()


def _filled(result: Tensor, collective: Callable[..., Any], *args: Any, group: str, **options: Any) -> Tensor:
    if not result.is_meta:
        if collective not in (_transfers.send, _transfers.recv):
            announce(group)
        collective(*args, group=process_group(group), **options)
    return result


def _part_shape(x: Tensor, group: str, axis: int = 0) -> list[int]:
    ranks, shape = get_group_size(group), list(x.shape)
    if not -x.ndim <= axis < x.ndim or shape[axis] % ranks:
        raise ValueError(f"Axis {axis} of a tensor of shape {tuple(shape)} cannot be split between {ranks} ranks")
    shape[axis] //= ranks
    return shape


def _joined_shape(x: Tensor, group: str) -> list[int]:
    if x.ndim == 0:
        raise ValueError("Tensors are gathered along their first axis, and a scalar has none")
    return [len(x) * get_group_size(group), *x.shape[1:]]


def all_reduce(x: Tensor, op: str, group: str) -> Tensor:
    def compute(x: Tensor) -> Tensor:
        return _filled(y := x.clone(), dist.all_reduce, y, reduction(op), group=group)

    def adjoint(grad: Tensor) -> Tensor:
        if op == "sum":
            return all_reduce(grad, op, group)
        before, after = saved
        total = all_reduce(grad, "sum", group)
        return total * (after / before if op == "prod" else before == after)

    x = operand(x)
    result: Tensor = _with_gradient(compute, adjoint, x)
    saved = [each.detach().clone() for each in (x, result) if op != "sum" and result.requires_grad]
    return result


def _apply(compute: Callable[[Tensor], Tensor], adjoint: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    result: Tensor = _with_gradient(compute, adjoint, operand(x))
    return result


def all_gather(x: Tensor, group: str) -> Tensor:
    def compute(x: Tensor) -> Tensor:
        y = x.new_empty(_joined_shape(x, group))
        return _filled(y, dist.all_gather, list(y.tensor_split(get_group_size(group))), x, group=group)

    return _apply(compute, lambda grad: reduce_scatter(grad, "sum", group), x)


def reduce_scatter(x: Tensor, op: str, group: str) -> Tensor:
    def compute(x: Tensor) -> Tensor:
        y, parts = x.new_empty(_part_shape(x, group)), list(x.tensor_split(get_group_size(group)))
        return _filled(y, dist.reduce_scatter, y, parts, reduction(op), group=group)

    def adjoint(grad: Tensor) -> Tensor:
        if op != "sum":
            raise RuntimeError(f"ReduceScatter has a gradient only for 'sum', not for {op!r}")
        return all_gather(grad, group)

    return _apply(compute, adjoint, x)


def broadcast(x: Tensor, root: int, group: str) -> Tensor:
    """As in MindSpore, each rank's gradient passes through unchanged."""
    source = get_world_rank_from_group_rank(group, root)
    return _apply(lambda x: _filled(y := x.clone(), dist.broadcast, y, source, group=group), lambda grad: grad, x)


def reduce(x: Tensor, root: int, op: str, group: str) -> Tensor:
    """The other ranks get `[0]`."""
    target, is_root, x = get_world_rank_from_group_rank(group, root), get_rank(group) == root, operand(x)
    shape = x.shape

    def compute(x: Tensor) -> Tensor:
        _filled(y := x.clone(), dist.reduce, y, target, reduction(op), group=group)
        return y if is_root else x.new_zeros(1)

    return _apply(compute, lambda grad: broadcast(grad if is_root else grad.new_empty(shape), root, group), x)


def gather(x: Tensor, root: int, group: str) -> Tensor:
    """The other ranks get `[0]`."""
    target, is_root, x = get_world_rank_from_group_rank(group, root), get_rank(group) == root, operand(x)
    shape = _joined_shape(x, group)

    def compute(x: Tensor) -> Tensor:
        y = x.new_zeros(shape if is_root else 1)
        parts = list(y.tensor_split(get_group_size(group))) if is_root else None
        return _filled(y, dist.gather, x, parts, target, group=group)

    return _apply(compute, lambda grad: scatter(grad if is_root else grad.new_empty(shape), root, group), x)


def scatter(x: Tensor, root: int, group: str) -> Tensor:
    source, is_root, x = get_world_rank_from_group_rank(group, root), get_rank(group) == root, operand(x)
    shape = x.shape

    def compute(x: Tensor) -> Tensor:
        y = x.new_empty(_part_shape(x, group))
        parts = list(x.tensor_split(get_group_size(group))) if is_root else None
        return _filled(y, dist.scatter, y, parts, source, group=group)

    return _apply(compute, lambda grad: gather(grad, root, group).expand(shape), x)


def all_to_all_flat(x: Tensor, sent: Sequence[int], received: Sequence[int], group: str) -> Tensor:
    """Send `sent[r]` elements of a vector to each rank `r`, and get `received[r]` from it."""
    x = operand(x)
    if not len(sent) == len(received) == get_group_size(group) or x.shape != (sum(sent),):
        raise ValueError(
            f"A tensor of shape {tuple(x.shape)} cannot be sent to {get_group_size(group)} ranks in parts of "
            f"{list(sent)} elements, for parts of {list(received)}"
        )

    def compute(x: Tensor) -> Tensor:
        y = x.new_empty(sum(received))
        return _filled(y, dist.all_to_all_single, y, x, list(received), list(sent), group=group)

    return _apply(compute, lambda grad: all_to_all_flat(grad, received, sent, group), x)


def all_to_all(x: Tensor, split_axis: int, join_axis: int, group: str) -> Tensor:
    x, ranks = operand(x), get_group_size(group)
    shape, counts = _part_shape(x, group, split_axis), [x.numel() // ranks] * ranks
    parts = all_to_all_flat(torch.stack(x.tensor_split(ranks, split_axis)).flatten(), counts, counts, group)
    return torch.cat(parts.view(ranks, *shape).unbind(), join_axis)


def send(x: Tensor, peer: int, tag: int, group: str, group_back: str) -> Tensor:
    """Gives `x` back. Its gradient is what the peer sends in its own backward pass."""
    target = get_world_rank_from_group_rank(group, peer)
    return _apply(
        lambda x: _filled(x.clone(), _transfers.send, x, target, group=group, tag=tag),
        lambda grad: receive(grad, grad.shape, grad.dtype, peer, tag, group_back, group),
        x,
    )


def receive(anchor: Tensor, shape: Shape, dtype: torch.dtype, peer: int, tag: int, group: str, back: str) -> Tensor:
    """The gradient goes back to the peer when that of `anchor` is asked for, which is zero."""
    source, anchor = get_world_rank_from_group_rank(group, peer), operand(anchor)

    def compute(anchor: Tensor) -> Tensor:
        return _filled(
            y := anchor.new_empty(tuple(shape), dtype=dtype), _transfers.recv, y, source, group=group, tag=tag
        )

    def adjoint(grad: Tensor) -> Tensor:
        send(grad, peer, tag, back, group)
        return torch.zeros_like(anchor)

    return _apply(compute, adjoint, anchor)


def exchange(
    sent: Sequence[tuple[int, Tensor]], wanted: Sequence[tuple[int, Shape, torch.dtype]], group: str
) -> tuple[Tensor, ...]:
    """Send each tensor to its rank and get the wanted ones, all at once. Two ranks pair theirs in order."""
    tensors, me = [operand(x) for _, x in sent], get_rank(group)
    targets, sources = [peer for peer, _ in sent], [peer for peer, _, _ in wanted]
    returning = [(peer, x.shape, x.dtype) for peer, x in zip(targets, tensors, strict=True)]
    world = {peer: get_world_rank_from_group_rank(group, peer) for peer in (*targets, *sources)}
    device = tensors[0].device if tensors else None

    def compute(*inputs: Tensor) -> tuple[Tensor, ...]:
        results = tuple(torch.empty(tuple(shape), dtype=dtype, device=device) for _, shape, dtype in wanted)
        if any(x.is_meta for x in (*inputs, *results)) or is_dry_run():
            return results
        outgoing, incoming = list(zip(targets, inputs, strict=True)), list(zip(sources, results, strict=True))
        own = ([x for peer, x in pairs if peer == me] for pairs in (outgoing, incoming))
        for x, y in zip(*own, strict=True):
            y.copy_(x)
        transfers = [
            dist.P2POp(direction, x, world[peer], process_group(group))
            for direction, pairs in ((dist.isend, outgoing), (dist.irecv, incoming))
            for peer, x in pairs
            if peer != me
        ]
        for work in dist.batch_isend_irecv(transfers) if transfers else ():
            work.wait()
        return results

    def adjoint(*grads: Tensor) -> tuple[Tensor, ...]:
        return exchange(list(zip(sources, grads, strict=True)), returning, group)

    return tuple(_with_gradient(compute, adjoint, *tensors) if wanted else compute(*map(Tensor.contiguous, tensors)))


def barrier(group: str) -> None:
    if not is_dry_run():
        announce(group)
        dist.barrier(process_group(group))
