"""`to_float`: compute in another dtype, while parameters and their gradients keep their own.

MindSpore's two modes differ. PyNative casts the inputs of every operator in the cell. Graph mode casts only the cell's
inputs, parameters and tensor attributes, so that an explicit cast to float32 inside it holds.
"""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from .._base.autograd import constant_when_compiled, passing_change
from .._base.functions import NOT_COMPUTING
from .._state.parameters import CAST_FROM
from .._state.records import mark, marked
from .._state.replay import Reentry, carry_into_replays
from .._state.tensors import map_tensors

# MindSpore's batch normalisation takes half-precision input beside float32 weights and statistics.
_BATCH_NORMS = (torch.nn.BatchNorm1d, torch.nn.BatchNorm2d, torch.nn.BatchNorm3d, torch.nn.SyncBatchNorm)
_CAST_FIRST_ONLY = {"batch_norm", "instance_norm"}
_OPERATOR_MODULES = {None, "torch", "torch._tensor", "torch.functional", "torch.nn.functional", "torch._C._nn"}


def cast_floats(value: Any, dtype: torch.dtype) -> Any:
    return map_tensors(lambda x: x.to(dtype) if x.is_floating_point() else x, value)


@constant_when_compiled
def _casts_first_only(function: Callable[..., Any]) -> bool:
    return function.__name__ in _CAST_FIRST_ONLY


@constant_when_compiled
def _computes(function: Callable[..., Any]) -> bool:
    name = getattr(function, "__name__", "")
    is_special = name.startswith("__")
    is_in_place = name.startswith("__i") if is_special else name.endswith("_")
    makes_or_inspects = (
        name.startswith(("new_", "is_")) or name.endswith("_like") or (name[:1] == "_" and not is_special)
    )
    is_operator = getattr(function, "__module__", None) in _OPERATOR_MODULES
    return is_operator and not (is_in_place or makes_or_inspects or name in NOT_COMPUTING)


class _Dtypes(threading.local):
    def __init__(self) -> None:
        self.stack: list[torch.dtype] = []


_dtypes = _Dtypes()


def casts_operands() -> bool:
    return bool(_dtypes.stack)


class _CastOperands(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if not _computes(func) or "out" in kwargs:
            return func(*args, **kwargs)
        dtype = _dtypes.stack[-1]
        if _casts_first_only(func):
            return func(cast_floats(args[0], dtype), *args[1:], **kwargs)
        return func(*cast_floats(args, dtype), **cast_floats(kwargs, dtype))


@contextlib.contextmanager
def operands_cast(dtype: torch.dtype) -> Iterator[None]:
    """One mode serves nested cells, since stacked modes would let the outer dtype win."""
    mode = None if _dtypes.stack else _CastOperands()
    passing_change(_dtypes.stack.append, dtype)
    if mode is not None:
        passing_change(mode.__enter__)
    try:
        yield
    finally:
        if mode is not None:
            passing_change(mode.__exit__, None, None, None)
        passing_change(_dtypes.stack.pop)


@carry_into_replays
def _carry_casts() -> Reentry | None:
    return functools.partial(_casting_afresh, _dtypes.stack[-1]) if _dtypes.stack else None


@contextlib.contextmanager
def _casting_afresh(dtype: torch.dtype) -> Iterator[None]:
    """The backward pass runs outside the mode, even when a cell that casts has started it."""
    outer, _dtypes.stack = _dtypes.stack, []
    try:
        with operands_cast(dtype):
            yield
    finally:
        _dtypes.stack = outer


@contextlib.contextmanager
def attributes_cast(module: torch.nn.Module, dtype: torch.dtype) -> Iterator[None]:
    stores: list[dict[str, Any]] = [] if isinstance(module, _BATCH_NORMS) else [module._parameters, module._buffers]
    swaps = [(store, key, master, cast_floats(master, dtype)) for store in stores for key, master in store.items()]
    for store, key, master, cast in swaps:
        passing_change(store.update, {key: cast})
        if cast is not master and not torch.compiler.is_compiling() and (record := marked(master)):
            setattr(cast, CAST_FROM, master)
            mark(cast, record)
    try:
        yield
    finally:
        for store, key, master, cast in swaps:
            if store.get(key) is cast:  # unless `forward` assigned a new tensor
                passing_change(store.update, {key: master})
