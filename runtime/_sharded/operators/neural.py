"""Normalisations, and functions that work on each image alone."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch

from ..signatures import Operand, Signature, dims_of, rule

_POOLS = [f"{kind}_pool{rank}d" for kind in ("avg", "max", "adaptive_avg", "adaptive_max") for rank in (1, 2, 3)]


def _pool(rank: int) -> Any:
    return lambda input, *args, **kwargs: Signature(input.name_all_but(range(-rank, 0)))


for _name in _POOLS:
    rule(f"{_name} {_name}_with_indices")(_pool(int(_name[-2])))


@rule("interpolate")
def each_plane(input: Operand, *args: Any, **kwargs: Any) -> Signature:
    return Signature(input.name_all_but(range(2, input.ndim)))


@rule("dropout1d dropout2d dropout3d")
def channel_dropout(input: Operand, *args: Any, **kwargs: Any) -> Signature:
    return Signature(input.name_all_but(range(1, input.ndim)), is_random=True)


@rule("group_norm local_response_norm")
def each_sample(input: Operand, *args: Any, **kwargs: Any) -> Signature:
    return Signature(input.name_all_but(range(1, input.ndim)))


@rule("instance_norm")
def instance_norm(
    input: Operand, running_mean: Any = None, running_var: Any = None, **options: Any
) -> Signature | None:
    """Moving statistics average over the batch."""
    return each_sample(input) if running_mean is None and running_var is None else None


@rule("layer_norm rms_norm")
def layer_norm(input: Operand, normalized_shape: Sequence[int], *args: Any, **kwargs: Any) -> Signature:
    return Signature(input.name_all_but(range(-len(normalized_shape), 0)))


@rule("normalize")
def normalize(input: Operand, p: float = 2, dim: Any = 1, eps: float = 1e-12, out: None = None) -> Signature:
    return Signature(input.name_all_but(dims_of(dim, input.ndim)))


@rule("batch_norm")
def batch_norm(
    input: Operand,
    running_mean: Operand,
    running_var: Operand,
    *,
    weight: Operand,
    bias: Operand,
    training: bool,
    momentum: float,
    eps: float,
) -> Signature:
    labels = input.name_all_but()
    state = [running_mean, running_var, weight, bias]
    for vector in (weight, bias) if training else state:
        vector.name((1,))
    if not training:
        return Signature(labels)

    def over_all_ranks() -> torch.Tensor:
        mean, variance, scale, shift = (each.tensor for each in state)
        x, dims = input.tensor.to(torch.promote_types(input.tensor.dtype, torch.float32)), [0, *range(2, input.ndim)]
        batch_variance, batch_mean = torch.var_mean(x, dims, correction=0, keepdim=True)
        count = math.prod(x.shape[dim] for dim in dims)
        with torch.no_grad():
            mean.lerp_(batch_mean.flatten().to(mean.dtype), momentum)
            variance.lerp_((batch_variance.flatten() * (count / (count - 1))).to(variance.dtype), momentum)
        factor = (batch_variance + eps).rsqrt() * scale.reshape(batch_mean.shape)
        return torch.addcmul(shift.reshape(batch_mean.shape), x - batch_mean, factor).to(input.tensor.dtype)

    return Signature(labels, composed=over_all_ranks, coupled=labels)
