"""Loops, calls and arithmetic on Python's own values, for which MindSpore's graph compiler has operators."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from ..._state.tensors import as_arrays, tensor
from .._arrays._creation import device_among
from .._control import HyperMap
from .._math import add
from ._configured import configured

__all__ = [
    "Assert", "ForiLoop", "PyFunc", "Scan", "WhileLoop", "hyper_add", "scalar_add", "scalar_div", "scalar_eq",
    "scalar_floordiv", "scalar_ge", "scalar_gt", "scalar_le", "scalar_log", "scalar_lt", "scalar_max", "scalar_min",
    "scalar_mod", "scalar_mul", "scalar_pow", "scalar_sub", "scalar_uadd", "scalar_usub", "shape_mul",
]  # fmt: skip

_Function = Callable[..., Any]

scalar_add, scalar_sub, scalar_mul, scalar_div = operator.add, operator.sub, operator.mul, operator.truediv
scalar_floordiv, scalar_mod, scalar_pow = operator.floordiv, operator.mod, operator.pow
scalar_eq, scalar_ge, scalar_gt, scalar_le, scalar_lt = operator.eq, operator.ge, operator.gt, operator.le, operator.lt
scalar_uadd, scalar_usub, scalar_log, scalar_max, scalar_min = operator.pos, operator.neg, math.log, max, min
shape_mul, hyper_add = math.prod, HyperMap(add)


@configured
def ForiLoop(lower: Any, upper: Any, loop_func: _Function, init_val: Any, unroll: bool = True) -> Any:
    for step in range(int(lower), int(upper)):
        init_val = loop_func(step, init_val)
    return init_val


@configured
def WhileLoop(cond_func: _Function, loop_func: _Function, init_val: Any) -> Any:
    while cond_func(init_val):
        init_val = loop_func(init_val)
    return init_val


@configured
def Scan(loop_func: _Function, init: Any, xs: Any, length: int | None = None, unroll: bool = True) -> tuple[Any, Any]:
    results = []
    for x in itertools.repeat(None, length or 0) if xs is None else xs:
        init, result = loop_func(init, x)
        results.append(result)
    return init, results


@configured
def Assert(condition: Any, input_data: Sequence[torch.Tensor], *, summarize: int = 3) -> None:
    if not condition:
        raise RuntimeError(f"Assert failed: {[x.flatten()[:summarize].tolist() for x in input_data]}")


@configured
def PyFunc(
    *inputs: torch.Tensor, fn: _Function, in_types: Any, in_shapes: Any, out_types: Any, out_shapes: Any,
    stateful: bool = True,
) -> tuple[torch.Tensor, ...]:  # fmt: skip
    """Calls `fn` on NumPy arrays."""
    results = fn(*as_arrays(inputs))
    forms = zip(results if isinstance(results, tuple) else (results,), out_types, out_shapes, strict=False)
    return tuple(tensor(np.reshape(x, shape), dtype, device=device_among(*inputs)) for x, dtype, shape in forms)
