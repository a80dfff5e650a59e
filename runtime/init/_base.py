"""The initializer protocol, and the function that turns an initializer into a tensor."""

from __future__ import annotations

import copy
import math
import numbers
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from .._base.deferred import deferred
from .._base.deferring import is_worth_deferring, random_formula
from .._base.devices import current_device
from .._base.formulas import filled
from ..dtypes import dtype_to_nptype

Array = np.ndarray[Any, Any]

_INITIALIZER_ALIAS: dict[str, type[Initializer]] = {}


class Initializer:
    """A subclass fills a NumPy array in `_initialize(arr)`."""

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = kwargs

    def _initialize(self, arr: Array) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define `_initialize(arr)`")

    def __call__(self, arr: Array) -> Any:
        return self._initialize(arr)

    def __repr__(self) -> str:
        settings = getattr(self, "_kwargs", {})
        return f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in settings.items())})"


class TorchInitializer(Initializer):
    """Fills a tensor where it lives, and keeps its settings as attributes."""

    _passes_over_tensors = False  # MindSpore calls `fill`, which gives a new tensor

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        vars(self).update(kwargs)

    def _fill(self, x: torch.Tensor) -> None:
        raise NotImplementedError

    def new(self, size: tuple[int, ...], dtype: torch.dtype, device: torch.device) -> torch.Tensor:
        return drawn_by(
            copy.copy(self)._fill, size, dtype, device, torch.float32
        )  # whatever the dtype, as in MindSpore

    def _initialize(self, arr: Array) -> None:
        if isinstance(arr, torch.Tensor):
            if self._passes_over_tensors:
                return
            raise TypeError(f"{type(self).__name__} fills an array, not a tensor; use `set_data(initializer(...))`")
        x = torch.empty(tuple(arr.shape), dtype=torch.float64, device="cpu")
        self._fill(x)
        arr[...] = x.numpy()


class Constant(TorchInitializer):
    value: Any
    _passes_over_tensors = True

    def __init__(self, value: Any) -> None:
        super().__init__(value=value)

    def new(self, size: tuple[int, ...], dtype: torch.dtype, device: torch.device) -> torch.Tensor:
        if isinstance(self.value, int | float):
            return full(self.value, size, dtype, device)
        self._fill(result := torch.empty(size, dtype=dtype, device=device))
        return result

    def _fill(self, x: torch.Tensor) -> None:
        if isinstance(self.value, int | float):
            x.fill_(self.value)
        else:
            x.copy_(torch.as_tensor(self.value).detach())


def full(value: float, size: tuple[int, ...], dtype: torch.dtype, device: torch.device) -> torch.Tensor:
    formula = filled(size, value, dtype, device)
    return deferred(formula, size, dtype, device) if is_worth_deferring(size, dtype, device) else formula.make()


def drawn_by(
    fill: Callable[[torch.Tensor], object], size: Sequence[int], dtype: torch.dtype, device: Any, drawn_as: torch.dtype
) -> torch.Tensor:
    def make() -> torch.Tensor:
        fill(values := torch.empty(size, dtype=drawn_as, device=device))
        return values.to(dtype)

    if is_worth_deferring(size, dtype, device):
        return deferred(random_formula(make, math.prod(size)), size, dtype, device)
    return make()


def _register(*aliases: str) -> Any:
    """A class decorator that lets `initializer` find the class by its name in lower case, or by an alias."""

    def register(cls: type[Initializer]) -> type[Initializer]:
        for name in (cls.__name__.lower(), *aliases):
            _INITIALIZER_ALIAS.setdefault(name, cls)
        return cls

    return register


def _assignment(arr: Array, num: Any) -> Array:
    arr[...] = num
    return arr


def _resolve(init: Any) -> Initializer:
    if isinstance(init, Initializer):
        return init
    if isinstance(init, numbers.Number):
        return Constant(init)
    if not isinstance(init, str):
        raise TypeError(f"`init` must be a tensor, a number, a name or an Initializer, not {type(init).__name__}")
    if init.lower() not in _INITIALIZER_ALIAS:
        raise ValueError(f"No initializer is named {init!r}; the names are {', '.join(sorted(_INITIALIZER_ALIAS))}")
    return _INITIALIZER_ALIAS[init.lower()]()


def initializer(
    init: Any, shape: int | Sequence[int] | None = None, dtype: torch.dtype = torch.float32
) -> torch.Tensor:
    """A tensor on the default device. A tensor given as `init` is returned as it is."""
    if shape is None:
        raise ValueError("`initializer` needs a shape")
    size = tuple(map(operator.index, shape if isinstance(shape, Sequence) else [shape]))
    if isinstance(init, torch.Tensor):
        if init.shape != size:
            raise ValueError(f"`init` has the shape {tuple(init.shape)}, but {size} is needed")
        return init
    if any(length <= 0 for length in size):
        raise ValueError(f"Every size in an initializer's shape must be positive: {size}")
    init, device = _resolve(init), current_device()
    cls = type(init)
    if device.type == "meta":
        return torch.empty(size, dtype=dtype, device=device)
    if cls._initialize is not TorchInitializer._initialize or cls.__call__ is not Initializer.__call__:
        array = np.zeros(size, np.float32 if dtype == torch.bfloat16 else dtype_to_nptype(dtype))
        init(array)
        return torch.empty(size, dtype=dtype, device=device).copy_(torch.from_numpy(array))
    assert isinstance(init, TorchInitializer)
    return init.new(size, dtype, device)
