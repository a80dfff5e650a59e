"""The base class of losses."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ..._cell.module import Module
from ..._state.tensors import as_tensor
from ...ops._control._losses import checked_reduction

__all__ = ["LossBase"]


def _operator(name: str) -> Any:
    from ... import ops

    return getattr(ops, name)()


class _Operator:
    """A primitive that subclasses expect to inherit. They may assign their own."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type) -> Any:
        return self if instance is None else _operator(self.name)


class LossBase(Module):
    reduce_mean = _Operator("ReduceMean")
    reduce_sum = _Operator("ReduceSum")
    mul = _Operator("Mul")
    cast = _Operator("Cast")

    def __init__(self, reduction: str | None = "mean") -> None:
        super().__init__()
        reduction = checked_reduction("none" if reduction is None else reduction)
        self.average = reduction != "sum"
        self.reduce = reduction != "none"

    def get_axis(self, x: Tensor) -> tuple[int, ...]:
        return tuple(range(x.ndim))

    def get_loss(self, x: Tensor, weights: Any = 1.0) -> Tensor:
        """Weight and reduce a loss in float32, and return it in its own dtype."""
        loss = x.float()
        if not (isinstance(weights, int | float) and weights == 1):
            loss = loss * as_tensor(weights, x).to(torch.float32)
        if self.reduce:
            loss = loss.mean(self.get_axis(loss)) if self.average else loss.sum(self.get_axis(loss))
        return loss.to(x.dtype)


class ReducedLoss(LossBase):
    """A loss that keeps `reduction` as an attribute."""

    def __init__(self, reduction: str = "mean") -> None:
        super().__init__(reduction)
        self.reduction = reduction
