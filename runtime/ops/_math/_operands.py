"""What the mathematical operators share: how they read operands and axes, and how they borrow torch's functions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor

from ..._base.autograd import takes_default_device
from ..._base.steps import step_device
from ..._state.tensors import as_tensor, leaves, map_tensors

Operand = Tensor | float
Axis = int | Sequence[int] | Tensor | None
_Function = TypeVar("_Function", bound=Callable[..., Any])


def same_as(owner: object, names: str) -> dict[str, Callable[..., Any]]:
    """The functions of `owner` that already have MindSpore's name, signature and meaning."""
    return {name: getattr(owner, name) for name in names.split()}


def named(function: _Function, name: str, module: str = str(__package__)) -> _Function:
    """Say where a generated function is exported, so that a cell that holds it can be pickled."""
    function.__name__ = function.__qualname__ = name
    function.__module__ = module
    return function


def from_torch(module: str, names: str, owner: object = torch) -> dict[str, Callable[..., Any]]:
    """torch's functions of these names, for `module` to export. `inspect.signature` refuses the builtins themselves."""

    def forwarding(function: Callable[..., Any]) -> Callable[..., Any]:
        if takes_default_device(function):
            return lambda *args, device=None, **kwargs: function(*args, device=device or step_device(), **kwargs)
        return lambda *args, **kwargs: function(*args, **kwargs)

    return {name: named(forwarding(function), name, module) for name, function in same_as(owner, names).items()}


def is_integral(x: Operand) -> bool:
    return not (x.is_floating_point() or x.is_complex()) if isinstance(x, Tensor) else isinstance(x, int)


def with_integers(product: _Function) -> _Function:
    """CUDA multiplies no integer matrices, and float64 would round large ones, so those take a trip to the host."""

    @functools.wraps(product)
    def call(*args: Any, **kwargs: Any) -> Any:
        operands = [x for x in leaves([args, kwargs]) if isinstance(x, Tensor)]
        if not (operands and all(x.is_cuda and is_integral(x) for x in operands)):
            return product(*args, **kwargs)
        return product(*map_tensors(Tensor.cpu, args), **map_tensors(Tensor.cpu, kwargs)).to(operands[0].device)

    return call  # type: ignore[return-value]


def products_from_torch(module: str, names: str) -> dict[str, Callable[..., Any]]:
    return {name: with_integers(function) for name, function in from_torch(module, names).items()}


def scalar(number: float, dtype: torch.dtype, like: Tensor) -> Tensor:
    """Filled in on the device, which saves a transfer. A number too large for half precision becomes infinite."""
    wide = torch.float32 if dtype in (torch.float16, torch.bfloat16) else dtype
    return torch.full((), number, dtype=wide, device=like.device).to(dtype)


def _result_type(x: Tensor, number: complex) -> torch.dtype:
    """`torch.result_type`, which `torch.compile` cannot put in a graph."""
    if not torch.compiler.is_compiling():
        return torch.result_type(x, number)
    return (x.new_empty(()) * number).dtype


def promoted(x: Any, y: Any) -> tuple[Any, Any]:
    """At least one tensor, and two tensors in one dtype. Unlike in torch, a 0-D tensor has a say in that dtype."""
    if not isinstance(x, Tensor) and not isinstance(y, Tensor):
        return as_tensor(x), y
    if isinstance(x, Tensor) and isinstance(y, Tensor) and x.dtype != y.dtype:
        dtype = torch.promote_types(x.dtype, y.dtype)
        return x.to(dtype), y.to(dtype)
    return rounded_for(x, y), rounded_for(y, x)


def like_operator(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """`mul` or `div` as Python's operator, and as a method, where a number never widens a tensor."""

    def operand(x: Any, other: Any) -> Any:
        is_narrow = isinstance(other, Tensor) and not other.ndim and is_integral(other) and type(x) is int
        return scalar(x, _result_type(other, x), other) if is_narrow else rounded_for(x, other)

    @functools.wraps(function)
    def call(input: Any, other: Any, **options: Any) -> Tensor:
        return function(operand(input, other), operand(other, input), **options)

    return call


def rounded_for(number: Any, other: Any) -> Any:
    """MindSpore casts an operand to float16 before it computes, and torch only casts the result."""
    if not isinstance(other, Tensor) or other.dtype != torch.float16:
        return number
    if isinstance(number, Tensor):
        return number.half() if is_integral(number) else number
    return scalar(number, torch.float16, other) if isinstance(number, int | float) else number


def tensors(x: Any, y: Any) -> tuple[Tensor, Tensor]:
    """Two tensors of one dtype, for the torch functions that take no numbers."""
    x, y = promoted(x, y)
    if not isinstance(y, Tensor):
        y = scalar(y, _result_type(x, y), x)
    elif not isinstance(x, Tensor):
        x = scalar(x, _result_type(y, x), y)
    return promoted(x, y)


def on_tensors(function: Callable[[Tensor, Tensor], Tensor]) -> Callable[[Operand, Operand], Tensor]:
    def call(input: Operand, other: Operand) -> Tensor:
        return function(*tensors(input, other))

    return named(call, function.__name__)


def dims(x: Tensor, axis: Axis) -> tuple[int, ...]:
    """The axes to reduce. None and an empty sequence both mean all of them."""
    if isinstance(axis, Tensor):
        axis = axis.tolist()
    if axis is None:
        axis = ()
    return (tuple(axis) or tuple(range(x.ndim))) if isinstance(axis, Sequence) else (axis,)


def cast(x: Tensor, dtype: torch.dtype | None) -> Tensor:
    return x if dtype is None else x.to(dtype)
