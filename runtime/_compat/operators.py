"""Python's operators, for operands that may be tensors. The functions have `operator`'s names, or MindSpore's."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from .. import ops
from .._state.indexing import assign_at
from .._state.tensors import as_arrays
from ..ops._math._operands import like_operator, named
from .stock import reflected

__all__ = ["as_in_numpy_1", "augmented", "augmented_in_place", "rebinding"]

_Binary = Callable[[Any, Any], Any]
# Each symbol's name in `operator`, and in `ops` if torch's own operator can differ.
_NAMES = {
    "+": ("add", "add"), "-": ("sub", "sub"), "*": ("mul", "mul"), "/": ("truediv", "div"), "**": ("pow", "pow"),
    "//": ("floordiv", "floor_divide"), "%": ("mod", "remainder"), "@": ("matmul", "matmul"),
    "==": ("eq", "equal"), "!=": ("ne", "not_equal"), ">": ("gt", "greater"), ">=": ("ge", "greater_equal"),
    "<": ("lt", "less"), "<=": ("le", "less_equal"),
    "&": ("and", ""), "|": ("or", ""), "^": ("xor", ""), "<<": ("lshift", ""), ">>": ("rshift", ""),
}  # fmt: skip
_OPERAND = (torch.Tensor, int, float)


def _with_mindspores_dtypes(python_name: str, name: str) -> _Binary:
    plain: _Binary = getattr(operator, f"__{python_name}__")
    of_tensors: _Binary = getattr(ops, name) if name else plain
    of_tensors = like_operator(of_tensors) if name in ("mul", "div") else of_tensors

    def apply(left: Any, right: Any) -> Any:
        if isinstance(left, (np.ndarray, np.generic)) and isinstance(right, torch.Tensor):
            return _as_in_numpy_1(plain, left, as_arrays(right))
        has_tensor = isinstance(left, torch.Tensor) or isinstance(right, torch.Tensor)
        is_ours = has_tensor and isinstance(left, _OPERAND) and isinstance(right, _OPERAND)
        return (of_tensors if is_ours else plain)(left, right)

    return named(apply, name or python_name, __name__)


_OPERATORS = {symbol: _with_mindspores_dtypes(*names) for symbol, names in _NAMES.items()}
_IN_PLACE = {
    f"{symbol}=": getattr(operator, f"i{name}") for symbol, (name, _) in _NAMES.items() if hasattr(operator, f"i{name}")
}


def augmented(target: Any, symbol: str, value: Any) -> Any:
    """`target += value`: a new tensor as in MindSpore, but in place for a list or a NumPy array."""
    if isinstance(target, torch.Tensor | int | float):
        return _OPERATORS[symbol[:-1]](target, value)
    return _IN_PLACE[symbol](target, as_arrays(value) if isinstance(target, np.ndarray) else value)


def augmented_in_place(target: Any, symbol: str, value: Any) -> Any:
    """`target += value` in MindSpore 2.10's graph mode, where every name for the tensor sees the result."""
    if not isinstance(target, torch.Tensor):
        return augmented(target, symbol, value)
    result = augmented(target.clone(), symbol, value)
    return assign_at(target, ..., result) if result.shape == target.shape else result


class _Augmenting:
    def __init__(self, value: Any) -> None:
        self.value = value


class _Rebinding:
    def __init__(self, holder: Any) -> None:
        vars(self)["_holder"] = holder

    def __getitem__(self, key: Any) -> _Augmenting:
        return _Augmenting(self._holder[key])

    def __setitem__(self, key: Any, value: Any) -> None:
        self._holder[key] = value

    def __getattr__(self, name: str) -> Any:
        return _Augmenting(getattr(self._holder, name))

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._holder, name, value)


def rebinding(holder: Any) -> Any:
    """`rebinding(holder)[key] += value` is `augmented`, for a holder or a key that may be evaluated only once."""
    return _Rebinding(holder)


def as_in_numpy_1(left: Any, symbol: str, right: Any) -> Any:
    """`left + right`, where a NumPy scalar widens an array no more than a Python number does."""
    return _as_in_numpy_1(_OPERATORS[symbol], left, right)


def _as_in_numpy_1(apply: _Binary, left: Any, right: Any) -> Any:
    kinds = {x.dtype.kind for x in (left, right) if isinstance(x, np.ndarray) and x.ndim}
    left, right = (
        x.item()
        if isinstance(x, (np.generic, np.ndarray)) and not x.ndim and kinds and (x.dtype.kind != "f" or "f" in kinds)
        else x
        for x in (left, right)
    )
    return apply(left, right)


def methodcaller(name: str, /, *args: Any, **kwargs: Any) -> Callable[[Any], Any]:
    return functools.partial(_call_method, name, args, kwargs)


def _call_method(name: str, args: Any, kwargs: Any, value: Any) -> Any:
    return getattr(reflected(value), name)(*args, **kwargs)


def attrgetter(*paths: str) -> Callable[[Any], Any]:
    return functools.partial(_get_attributes, paths)


def _get_attributes(paths: tuple[str, ...], value: Any) -> Any:
    found = [functools.reduce(lambda x, name: getattr(reflected(x), name), path.split("."), value) for path in paths]
    return found[0] if len(found) == 1 else tuple(found)


def _in_place(symbol: str, target: Any, value: Any) -> Any:
    return augmented(target, symbol, value)


def _augmenting(symbol: str) -> _Binary:
    return lambda target, value: augmented(target.value, symbol, value)


for _symbol, (_python_name, _name) in _NAMES.items():
    globals()[_name or _python_name] = _OPERATORS[_symbol]
    if f"{_symbol}=" in _IN_PLACE:
        globals()[f"i{_python_name}"] = functools.partial(_in_place, f"{_symbol}=")
        setattr(_Augmenting, f"__i{_python_name}__", _augmenting(f"{_symbol}="))
