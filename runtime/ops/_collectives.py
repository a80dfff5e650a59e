"""Collective primitives. A rank is an index into the group."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..communication import _differentiable as collective
from ..communication import comm_func
from ..communication._groups import (
    WORLD,
    checked_int,
    checked_name,
    get_world_rank_from_group_rank,
    planned_rank,
    planned_size,
)
from ._primitive import Primitive

__all__ = [
    "AllGather", "AllReduce", "AlltoAll", "AlltoAllV", "Barrier", "Broadcast", "CollectiveGather", "CollectiveScatter",
    "Receive", "Reduce", "ReduceOp", "ReduceScatter", "Send", "inner_comm_irecv_op", "inner_comm_isend_op",
]  # fmt: skip


class ReduceOp:
    SUM, MAX, MIN, PROD = "sum", "max", "min", "prod"


class Collective(Primitive):
    """The group is looked up at each call, so a network can be built before its ranks run."""

    def __init__(self, group: str = WORLD) -> None:
        self.group = checked_name(group)

    @property
    def rank_size(self) -> int:
        return planned_size(self.group)


class _Reduction(Collective):
    def __init__(self, op: str = ReduceOp.SUM, group: str = WORLD) -> None:
        super().__init__(group)
        collective.reduction(op)
        self.op = op


class AllReduce(_Reduction):
    def forward(self, input_x: Tensor) -> Tensor:
        return collective.all_reduce(input_x, self.op, self.group)


class ReduceScatter(_Reduction):
    def forward(self, input_x: Tensor) -> Tensor:
        return collective.reduce_scatter(input_x, self.op, self.group)


class Reduce(_Reduction):
    def __init__(self, dest_rank: int, op: str = ReduceOp.SUM, group: str = WORLD) -> None:
        super().__init__(op, group)
        self.dest_rank = dest_rank

    def forward(self, input_x: Tensor) -> Tensor:
        return collective.reduce(input_x, self.dest_rank, self.op, self.group)


class AllGather(Collective):
    mean_flag = False  # set through `add_prim_attr`, it averages the gradient

    @property
    def rank(self) -> int:
        return planned_rank(self.group)

    def forward(self, x: Tensor) -> Tensor:
        result = collective.all_gather(x, self.group)
        if self.mean_flag and result.requires_grad:
            result.register_hook(lambda grad: grad / self.rank_size)
        return result


class Broadcast(Collective):
    def __init__(self, root_rank: int, group: str = WORLD) -> None:
        super().__init__(group)
        self.root_rank = checked_int("root_rank", root_rank)

    def forward(self, input_x: Sequence[Tensor]) -> tuple[Tensor, ...]:
        if not isinstance(input_x, tuple | list):
            raise TypeError(f"Broadcast takes a tuple of tensors, not {type(input_x).__name__}")
        return tuple(collective.broadcast(x, self.root_rank, self.group) for x in input_x)


class CollectiveGather(Collective):
    def __init__(self, dest_rank: int, group: str = WORLD) -> None:
        super().__init__(group)
        self.dest_rank = dest_rank

    def forward(self, input_x: Tensor) -> Tensor:
        return collective.gather(input_x, self.dest_rank, self.group)


class CollectiveScatter(Collective):
    def __init__(self, src_rank: int = 0, group: str = WORLD) -> None:
        super().__init__(group)
        self.src_rank = src_rank

    def forward(self, input_x: Tensor) -> Tensor:
        return collective.scatter(input_x, self.src_rank, self.group)


class AlltoAll(Collective):
    def __init__(self, split_count: int, split_dim: int, concat_dim: int, group: str = WORLD) -> None:
        super().__init__(group)
        self.split_count = checked_int("split_count", split_count)
        self.split_dim, self.concat_dim = checked_int("split_dim", split_dim), checked_int("concat_dim", concat_dim)

    def forward(self, input_x: Tensor) -> Tensor:
        if self.split_count != self.rank_size:
            raise ValueError(f"AlltoAll: `split_count` is {self.split_count}, but the group has {self.rank_size} ranks")
        return collective.all_to_all(input_x, self.split_dim, self.concat_dim, self.group)


class AlltoAllV(Collective):
    def __init__(self, group: str | None = WORLD, block_size: int = 1) -> None:
        super().__init__(WORLD if group is None else group)
        self.block_size = checked_int("block_size", block_size)

    def forward(self, input_x: Tensor, send_numel_list: Sequence[int], recv_numel_list: Sequence[int]) -> Tensor:
        sent, received = ([int(n) * self.block_size for n in each] for each in (send_numel_list, recv_numel_list))
        return collective.all_to_all_flat(input_x, sent, received, self.group)


class Barrier(Collective):
    def forward(self) -> Tensor:
        collective.barrier(self.group)
        return torch.zeros(1)


class Send(Collective):
    def __init__(self, sr_tag: int, dest_rank: int, group: str = WORLD, group_back: str = WORLD) -> None:
        super().__init__(group)
        self.sr_tag, self.dest_rank, self.group_back = sr_tag, dest_rank, checked_name(group_back)

    def forward(self, input_x: Tensor) -> Tensor:
        return collective.send(input_x, self.dest_rank, self.sr_tag, self.group, self.group_back)


class Receive(Collective):
    def __init__(
        self,
        sr_tag: int,
        src_rank: int,
        shape: Sequence[int],
        dtype: torch.dtype,
        group: str = WORLD,
        group_back: str = WORLD,
    ) -> None:
        super().__init__(group)
        if not isinstance(dtype, torch.dtype) or dtype == torch.bool or dtype.is_complex:
            raise TypeError(f"Receive takes an integer or floating dtype, not {dtype}")
        self.sr_tag, self.src_rank, self.group_back = sr_tag, src_rank, checked_name(group_back)
        self.shape, self.dtype = shape, dtype

    def forward(self, x: Tensor | None = None) -> Tensor:
        """`x` only ties the result to the graph: the gradient is sent back when that of `x` is asked for."""
        route = self.src_rank, self.sr_tag, self.group, self.group_back
        return collective.receive(torch.empty(0) if x is None else x, self.shape, self.dtype, *route)


def inner_comm_isend_op(input: Tensor, dst: int, group: str, tag: int) -> tuple[Tensor, Any]:
    return input, comm_func.isend(input, get_world_rank_from_group_rank(group, dst), group, tag)


def inner_comm_irecv_op(tag: int, src: int, shape: Sequence[int], group: str, dtype: torch.dtype) -> tuple[Tensor, Any]:
    like = torch.empty(tuple(shape), dtype=dtype)
    return comm_func.irecv(like, get_world_rank_from_group_rank(group, src), group, tag)
