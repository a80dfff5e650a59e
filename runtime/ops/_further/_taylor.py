"""Higher derivatives of a function along a curve."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..._grad.products import jvp
from ..._state.tensors import leaves

__all__ = ["derivative", "jet", "linearize"]


def jet(fn: Callable[..., Any], primals: Any, series: Any) -> tuple[Any, Any]:
    """`series` holds the inputs' first derivatives in some variable. The result holds as many of the outputs'."""
    points = [x if x.is_floating_point() else x.float() for x in leaves(primals)]
    rates = leaves(series)

    def along(time: Tensor) -> Any:
        terms = [[time**k / math.factorial(k) * rate for k, rate in enumerate(each, 1)] for each in rates]
        return fn(*(sum(steps, x) for x, steps in zip(points, terms, strict=True)))

    start = points[0].new_zeros(())

    def differentiated(function: Callable[[Tensor], Any]) -> Callable[[Tensor], Any]:
        return lambda time: jvp(function, time, torch.ones_like(start))[1]

    function: Callable[[Tensor], Any] = along
    orders = []
    for _ in rates[0]:
        function = differentiated(function)
        orders.append(function(start))
    values = along(start)
    if isinstance(values, Tensor):
        return values, torch.stack(orders)
    return list(values), [torch.stack(each) for each in zip(*orders, strict=True)]


def derivative(fn: Callable[..., Any], primals: Any, order: int) -> tuple[Any, Any]:
    series = [torch.stack([torch.full_like(x, step == 0) for step in range(order)]) for x in leaves(primals)]
    values, rates = jet(fn, primals, series)
    return values, rates[-1] if isinstance(rates, Tensor) else [each[-1] for each in rates]


def linearize(fn: Callable[..., Any], inputs: Any) -> tuple[Any, Callable[[Any], Any]]:
    return fn(*leaves(inputs)), lambda vectors: jvp(fn, inputs, vectors)[1]
