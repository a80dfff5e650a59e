"""Scatter updates into a parameter or a tensor, in place."""

from __future__ import annotations

from collections.abc import Callable

import torch

from ..._state.parameters import write
from ..._state.records import current
from ..._state.shards import whole
from .._primitive import Primitive
from . import _scatter
from ._arguments import positive_index
from ._scatter import Scatter

__all__ = [
    "IndexAdd", "ScatterAdd", "ScatterDiv", "ScatterMax", "ScatterMin", "ScatterMul", "ScatterNdAdd", "ScatterNdDiv",
    "ScatterNdMax", "ScatterNdMin", "ScatterNdMul", "ScatterNdSub", "ScatterNdUpdate", "ScatterSub", "ScatterUpdate",
    "index_add", "scatter_add", "scatter_div", "scatter_max", "scatter_min", "scatter_mul", "scatter_nd_add",
    "scatter_nd_div", "scatter_nd_max", "scatter_nd_min", "scatter_nd_mul", "scatter_nd_sub", "scatter_nd_update",
    "scatter_update",
]  # fmt: skip


def _update(target: torch.Tensor, change: Callable[[torch.Tensor], torch.Tensor]) -> torch.Tensor:
    """Store the changed values, and return them with their gradient."""
    result = change(whole(current(target)).clone())  # a copy, as the backward pass may need the old values
    write(target, result)
    return result


def _at_coordinates(scatter: Scatter) -> Callable[..., torch.Tensor]:
    def update(
        input_x: torch.Tensor, indices: torch.Tensor, updates: torch.Tensor, use_locking: bool = False
    ) -> torch.Tensor:
        return _update(input_x, lambda old: scatter(old, indices, updates))

    return update


def _at_rows(scatter: Scatter) -> Scatter:
    def update(input_x: torch.Tensor, indices: torch.Tensor, updates: torch.Tensor) -> torch.Tensor:
        return _update(input_x, lambda old: scatter(old, indices.unsqueeze(-1), updates))

    return update


class _Update(Primitive):
    def __init__(self, use_locking: bool = False) -> None:
        self.use_locking = use_locking


def _primitive(name: str, update: Scatter) -> type[_Update]:
    return type(name, (_Update,), {"forward": staticmethod(update), "__module__": __name__})


scatter_update = _at_rows(_scatter.tensor_scatter_update)
scatter_add = _at_rows(_scatter.tensor_scatter_add)
scatter_mul = _at_rows(_scatter.tensor_scatter_mul)
scatter_div = _at_rows(_scatter.tensor_scatter_div)
scatter_max = _at_rows(_scatter.tensor_scatter_max)
scatter_min = _at_rows(_scatter.tensor_scatter_min)
scatter_nd_update = _at_coordinates(_scatter.tensor_scatter_update)
scatter_nd_add = _at_coordinates(_scatter.tensor_scatter_add)
scatter_nd_sub = _at_coordinates(_scatter.tensor_scatter_sub)
scatter_nd_mul = _at_coordinates(_scatter.tensor_scatter_mul)
scatter_nd_div = _at_coordinates(_scatter.tensor_scatter_div)
scatter_nd_max = _at_coordinates(_scatter.tensor_scatter_max)
scatter_nd_min = _at_coordinates(_scatter.tensor_scatter_min)

ScatterUpdate = _primitive("ScatterUpdate", scatter_update)
ScatterAdd = _primitive("ScatterAdd", scatter_add)
ScatterSub = _primitive("ScatterSub", _at_rows(_scatter.tensor_scatter_sub))
ScatterMul = _primitive("ScatterMul", scatter_mul)
ScatterDiv = _primitive("ScatterDiv", scatter_div)
ScatterMax = _primitive("ScatterMax", scatter_max)
ScatterMin = _primitive("ScatterMin", scatter_min)
ScatterNdUpdate = _primitive("ScatterNdUpdate", scatter_nd_update)
ScatterNdAdd = _primitive("ScatterNdAdd", scatter_nd_add)
ScatterNdSub = _primitive("ScatterNdSub", scatter_nd_sub)
ScatterNdMul = _primitive("ScatterNdMul", scatter_nd_mul)
ScatterNdDiv = _primitive("ScatterNdDiv", scatter_nd_div)
ScatterNdMax = _primitive("ScatterNdMax", scatter_nd_max)
ScatterNdMin = _primitive("ScatterNdMin", scatter_nd_min)


def index_add(
    x: torch.Tensor,
    indices: torch.Tensor,
    y: torch.Tensor,
    axis: int,
    use_lock: bool = True,
    check_index_bound: bool = True,
) -> torch.Tensor:
    return _update(x, lambda old: old.index_add(axis, positive_index(indices, old.shape[axis]), y))


class IndexAdd(Primitive):
    def __init__(self, axis: int, use_lock: bool = True, check_index_bound: bool = True) -> None:
        self.axis, self.use_lock, self.check_index_bound = axis, use_lock, check_index_bound

    def forward(self, x: torch.Tensor, indices: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        return index_add(x, indices, y, self.axis)
