"""`mindspore.Tensor` as a class."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from .. import methods
from .._base.unsupported import missing_names, reject
from .._state.tensors import from_numpy, tensor


class _TensorType(type):
    def __call__(cls, *args: Any, **kwargs: Any) -> torch.Tensor:
        return tensor(*args, **kwargs)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, torch.Tensor)

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_") or getattr(methods, name) is not vars(methods).get(name):
            missing_names("mindspore.Tensor")(name)
        return vars(methods)[name]

    def __setattr__(cls, name: str, value: Any) -> None:
        reject(f"Replacing or adding the method Tensor.{name}")


class Tensor(metaclass=_TensorType):
    """`mindspore.Tensor` passed as a value: it makes and recognises plain tensors, and has no instances."""

    @staticmethod
    def from_numpy(array: np.ndarray[Any, Any]) -> torch.Tensor:
        return from_numpy(array)
