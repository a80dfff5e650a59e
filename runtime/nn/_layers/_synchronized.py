"""Batch normalisation over several processes. Unlike torch's, it also runs on CPUs."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.distributed as dist

from ...ops._neural._normalization import non_channel_axes
from ...ops._neural._windows import along_channels

_subgroups: weakref.WeakKeyDictionary[Any, dict[tuple[int, ...], Any]] = weakref.WeakKeyDictionary()


def own_group(rank_lists: Sequence[Sequence[int]]) -> Any:
    """This process's group, or None if it is alone. Every process makes every group, once for all layers."""
    made = _subgroups.setdefault(dist.group.WORLD, {})
    shared = [tuple(ranks) for ranks in rank_lists if len(ranks) > 1]
    for ranks in shared:
        if ranks not in made:
            made[ranks] = dist.new_group(list(ranks))
    return next((made[ranks] for ranks in shared if dist.get_rank() in ranks), None)


class _Sum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, group: Any) -> torch.Tensor:
        ctx.group = group
        total = x.clone(memory_format=torch.contiguous_format)
        dist.all_reduce(total, group=group)
        return total

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor, None]:
        return _sum(grad, ctx.group), None


_sum: Callable[[torch.Tensor, Any], torch.Tensor] = _Sum.apply


def batch_norm_across(
    group: Any,
    x: torch.Tensor,
    running_mean: torch.Tensor,
    running_var: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor,
    momentum: float,
    eps: float,
) -> torch.Tensor:
    wide, axes = x.to(torch.promote_types(x.dtype, torch.float32)), non_channel_axes(x)
    totals = _sum(torch.cat([wide.sum(axes), wide.new_full((1,), x.numel() // x.shape[1])]), group)
    count = totals[-1].detach()
    mean = totals[:-1] / count
    centred = wide - along_channels(mean, x)
    squares = _sum(centred.square().sum(axes), group)
    with torch.no_grad():
        running_mean.lerp_(mean.to(running_mean.dtype), momentum)
        running_var.lerp_((squares / (count - 1)).to(running_var.dtype), momentum)
    scale = weight * torch.rsqrt(squares / count + eps)
    return (centred * along_channels(scale, x) + along_channels(bias, x)).to(x.dtype)
