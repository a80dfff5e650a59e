"""Read and write tensors that may be spread over ranks."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, TypeGuard

import torch

if TYPE_CHECKING:
    from torch.distributed.tensor import DTensor


def is_distributed(x: object) -> TypeGuard[DTensor]:
    # Importing DTensor takes most of a second, and none can exist before something else imports it.
    module = sys.modules.get("torch.distributed.tensor")
    return module is not None and isinstance(x, module.DTensor)


def is_split(x: torch.Tensor) -> bool:
    """Whether this rank holds only a part of `x`."""
    if not is_distributed(x):
        return False
    return any(not place.is_replicate() and x.device_mesh.size(axis) > 1 for axis, place in enumerate(x.placements))


def local(x: torch.Tensor) -> torch.Tensor:
    """This rank's part of `x`, sharing its storage."""
    return x.to_local() if is_distributed(x) else x


def whole(x: torch.Tensor) -> torch.Tensor:
    """All of `x` as a plain tensor. When `x` is split, every rank must make this call."""
    return x.full_tensor() if is_distributed(x) and is_split(x) else local(x)


def local_like(value: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """The part of `value` that lines up with `local(target)`. A plain `value` is taken to be whole."""
    if not (is_distributed(target) and is_split(target)):
        return whole(value)
    if is_distributed(value):
        return value.redistribute(target.device_mesh, target.placements).to_local()
    from torch.distributed.tensor import distribute_tensor

    value = value.detach().expand(target.shape)
    return distribute_tensor(value, target.device_mesh, target.placements, src_data_rank=None).to_local()


def plain_operand(x: torch.Tensor) -> torch.Tensor:
    """What a hand-written collective takes in place of `x`."""
    return x
