"""Batch normalisation over several processes. Unlike torch's, it also runs on CPUs."""

from __future__ import annotations

import hashlib

import torch

from ...communication._differentiable import all_reduce
from ...communication._groups import HCCL_WORLD_COMM_GROUP, create_group, planned_rank, planned_size
from ...ops._neural._normalization import non_channel_axes
from ...ops._neural._windows import along_channels


def own_group(rank_lists: list[list[int]] | None) -> str | None:
    """The name that MindSpore gives this process's group, or None if the process is alone."""
    size = planned_size()
    if size == 1 or rank_lists == 0:  # type: ignore[comparison-overlap]
        return None
    if rank_lists is None:
        return HCCL_WORLD_COMM_GROUP
    listed = [rank for ranks in rank_lists for rank in ranks]
    if len(set(listed)) < len(listed) or not all(0 <= rank < size for rank in listed):
        raise ValueError(f"`process_groups` may name each of the {size} ranks once: {rank_lists}")
    ranks = next((ranks for ranks in rank_lists if planned_rank() in ranks), [])
    if len(ranks) < 2:
        return None
    name = f"{len(ranks)}_{hashlib.sha256('_'.join(map(str, ranks)).encode()).hexdigest()}"
    create_group(name, ranks)
    return name


def batch_norm_across(
    group: str,
    x: torch.Tensor,
    running_mean: torch.Tensor,
    running_var: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor,
    momentum: float,
    eps: float,
) -> torch.Tensor:
    wide, axes = x.to(torch.promote_types(x.dtype, torch.float32)), non_channel_axes(x)
    totals = all_reduce(torch.cat([wide.sum(axes), wide.new_full((1,), x.numel() // x.shape[1])]), "sum", group)
    count = totals[-1].detach()
    mean = totals[:-1] / count
    centred = wide - along_channels(mean, x)
    squares = all_reduce(centred.square().sum(axes), "sum", group)
    with torch.no_grad():
        running_mean.lerp_(mean.to(running_mean.dtype), momentum)
        running_var.lerp_((squares / (count - 1)).to(running_var.dtype), momentum)
    scale = weight * torch.rsqrt(squares / count + eps)
    return (centred * along_channels(scale, x) + along_channels(bias, x)).to(x.dtype)
