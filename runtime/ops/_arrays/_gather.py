"""Read elements or whole slices at indices."""

from __future__ import annotations

import torch

from .._primitive import Primitive, primitive
from ._arguments import as_number, positive_axis, positive_index

__all__ = [
    "Gather", "GatherD", "GatherNd", "GatherV2", "SparseGatherV2", "gather", "gather_d", "gather_elements",
    "gather_nd", "index_select",
]  # fmt: skip


def gather(input_params: torch.Tensor, input_indices: torch.Tensor, axis: int, batch_dims: int = 0) -> torch.Tensor:
    axis = positive_axis(as_number(axis), input_params.ndim)
    if batch_dims == 0:
        return input_params[(slice(None),) * axis + (input_indices,)]
    if batch_dims < 0:
        batch_dims += input_indices.ndim
    # With the axis next to the batch axes, one subscript covers them all; the picked axes then move back.
    batch = [
        torch.arange(length, device=input_params.device).reshape(-1, *[1] * (input_indices.ndim - position - 1))
        for position, length in enumerate(input_params.shape[:batch_dims])
    ]
    picked = input_params.movedim(axis, batch_dims)[(*batch, input_indices)]
    count = input_indices.ndim - batch_dims
    return picked.movedim(tuple(range(batch_dims, batch_dims + count)), tuple(range(axis, axis + count)))


def gather_elements(input: torch.Tensor, dim: int, index: torch.Tensor) -> torch.Tensor:
    dim = as_number(dim)
    return input.gather(dim, positive_index(index, input.shape[dim]))


def gather_d(x: torch.Tensor, dim: int, index: torch.Tensor) -> torch.Tensor:
    return gather_elements(x, dim, index)


def gather_nd(input_x: torch.Tensor, indices: torch.Tensor) -> torch.Tensor:
    return input_x[indices.unsqueeze(0).unbind(-1)].squeeze(0)  # torch would read 0-D indices on the host


def index_select(input: torch.Tensor, axis: int, index: torch.Tensor) -> torch.Tensor:
    return input.index_select(axis, positive_index(index, input.shape[axis]))


class Gather(Primitive):
    def __init__(self, batch_dims: int = 0) -> None:
        self.batch_dims = batch_dims

    def forward(self, input_params: torch.Tensor, input_indices: torch.Tensor, axis: int) -> torch.Tensor:
        return gather(input_params, input_indices, axis, self.batch_dims)


GatherV2 = SparseGatherV2 = Gather
GatherD = primitive("GatherD", gather_d)
GatherNd = primitive("GatherNd", gather_nd)
