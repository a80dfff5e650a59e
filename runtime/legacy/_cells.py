"""Cells and gradients as graph mode has them.

`to_float` casts only a cell's inputs and attributes, and a frozen weight that is asked for gets its gradient.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

from .. import nn
from .._cell import cells as _cells
from .._cell.forward import existing_options
from .._grad import gradients as _gradients
from .._grad import products as _products

__all__ = [
    "GradOperation", "TrainOneStepCell", "TrainOneStepWithLossScaleCell", "add_flags", "add_flags_recursive", "grad",
    "to_float", "value_and_grad", "vjp",
]  # fmt: skip


def _casting_on_entry(method: Callable[..., Any]) -> Callable[..., Any]:
    def call(cell: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = method(cell, *args, **kwargs)
        for module in cell.modules() if isinstance(cell, torch.nn.Module) else ():
            if options := existing_options(module):
                options.casts_on_entry = True
        return result

    return call


to_float = _casting_on_entry(_cells.to_float)
add_flags = _casting_on_entry(_cells.add_flags)
add_flags_recursive = _casting_on_entry(_cells.add_flags_recursive)


def _giving_graph_gradients(make: Callable[..., Callable[..., Any]]) -> Callable[..., Callable[..., Any]]:
    @functools.wraps(make)
    def call(*args: Any, **kwargs: Any) -> Callable[..., Any]:
        return _gradients.in_graph_mode(make(*args, **kwargs))

    return call


grad = _giving_graph_gradients(_gradients.grad)
value_and_grad = _giving_graph_gradients(_gradients.value_and_grad)


def vjp(fn: Callable[..., Any], *inputs: torch.Tensor, **options: Any) -> tuple[Any, ...]:
    with _gradients.as_graph():
        output, pull_back, *aux = _products.vjp(fn, *inputs, **options)
    return output, _gradients.as_graph()(pull_back), *aux


class GradOperation(_gradients.GradOperation):
    __call__ = _giving_graph_gradients(_gradients.GradOperation.__call__)


class TrainOneStepCell(nn.TrainOneStepCell):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with _gradients.as_graph():
            return super().__call__(*args, **kwargs)


class TrainOneStepWithLossScaleCell(nn.TrainOneStepWithLossScaleCell, TrainOneStepCell):
    """Only its gradients differ."""
