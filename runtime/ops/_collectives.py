"""Collective primitives over all ranks, with their gradients."""

from __future__ import annotations

from typing import Any

import torch
import torch.distributed as dist

from ..communication import GlobalComm, get_group_size
from ._primitive import Primitive

__all__ = ["AllGather", "AllReduce", "ReduceOp"]


class ReduceOp:
    SUM, MAX, MIN, PROD = "sum", "max", "min", "prod"


def _reduced(x: torch.Tensor, op: str = ReduceOp.SUM) -> torch.Tensor:
    result = x.clone(memory_format=torch.contiguous_format)
    dist.all_reduce(result, getattr(dist.ReduceOp, "PRODUCT" if op == ReduceOp.PROD else op.upper()))
    return result


class _AllReduce(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, op: str) -> torch.Tensor:
        ctx.op, result = op, _reduced(x, op)
        if op != ReduceOp.SUM:
            ctx.save_for_backward(x, result)
        return result

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor, None]:
        if ctx.op == ReduceOp.SUM:
            return _reduced(grad), None
        x, result = ctx.saved_tensors
        return _reduced(grad) * (result / x if ctx.op == ReduceOp.PROD else x == result), None


class _AllGather(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor) -> torch.Tensor:
        parts = [x.new_empty(x.shape) for _ in range(dist.get_world_size())]
        dist.all_gather(parts, x.contiguous())
        return torch.cat(parts)

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> torch.Tensor:
        return _reduced(grad).chunk(dist.get_world_size())[dist.get_rank()]


class AllReduce(Primitive):
    def __init__(self, op: str = ReduceOp.SUM, group: str = GlobalComm.WORLD_COMM_GROUP) -> None:
        self.op, self.group = op, group

    def forward(self, input_x: torch.Tensor) -> torch.Tensor:
        get_group_size(self.group)  # refuses a group other than the world
        result: torch.Tensor = _AllReduce.apply(input_x, self.op)  # type: ignore[no-untyped-call]
        return result


class AllGather(Primitive):
    def __init__(self, group: str = GlobalComm.WORLD_COMM_GROUP) -> None:
        self.group, self.rank_size = group, get_group_size(group)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        result: torch.Tensor = _AllGather.apply(x)  # type: ignore[no-untyped-call]
        return result
