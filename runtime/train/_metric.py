"""The base class of metrics, and those that average a number. They run on the host, in NumPy."""

from __future__ import annotations

import abc
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from .._state.tensors import as_arrays

__all__ = ["MAE", "MSE", "Dice", "Loss", "Metric", "Perplexity", "rearrange_inputs"]

Array = np.ndarray[Any, Any]


def rearrange_inputs(func: Callable[..., Any]) -> Callable[..., Any]:
    """Give `update` only the inputs that `set_indexes` chose, in that order."""

    @functools.wraps(func)
    def update(self: Metric, *inputs: Any) -> Any:
        return func(self, *([inputs[index] for index in self.indexes] if self.indexes else inputs))

    return update


class Metric(abc.ABC):
    _indexes: list[int] | None = None

    @abc.abstractmethod
    def clear(self) -> None: ...

    @abc.abstractmethod
    def update(self, *inputs: Any) -> None: ...

    @abc.abstractmethod
    def eval(self) -> Any: ...

    def __call__(self, *inputs: Any) -> Any:
        self.clear()
        self.update(*inputs)
        return self.eval()

    @property
    def indexes(self) -> list[int] | None:
        return self._indexes

    def set_indexes(self, indexes: list[int]) -> Metric:
        self._indexes = list(indexes)
        return self

    def _convert_data(self, data: Any) -> Array:
        if not isinstance(data, torch.Tensor | list | np.ndarray):
            raise TypeError(f"A metric takes tensors, lists or arrays, not {type(data).__name__}")
        return np.asarray(as_arrays(data))


def arrays(metric: Metric, inputs: tuple[Any, ...], count: int = 2) -> list[Array]:
    if len(inputs) != count:
        raise ValueError(f"{type(metric).__name__} takes {count} inputs, but got {len(inputs)}")
    return [metric._convert_data(each) for each in inputs]


def require_data(metric: Metric, seen: Any) -> None:
    if not seen:
        raise RuntimeError(f"{type(metric).__name__} has seen no sample; call `update` before `eval`")


class Average(Metric):
    """A sum divided by a count. Subclasses in published code read and write both under these names."""

    _input_count = 2

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._correct_num: Any = 0
        self._total_num: Any = 0

    @abc.abstractmethod
    def _measure(self, *inputs: Any) -> tuple[Any, Any]:
        """One batch's sum and count."""

    @rearrange_inputs
    def update(self, *inputs: Any) -> None:
        total, count = self._measure(*arrays(self, inputs, self._input_count))
        self._correct_num += total
        self._total_num += count

    def eval(self) -> Any:
        require_data(self, self._total_num)
        return self._correct_num / self._total_num


class Loss(Average):
    """The mean over batches, whatever their sizes."""

    _input_count = 1

    def _measure(self, *inputs: Array) -> tuple[Any, int]:
        if inputs[0].ndim > 1:
            raise ValueError(f"Loss takes a scalar or a vector, not the shape {inputs[0].shape}")
        return float(inputs[0].mean()), 1


class MAE(Average):
    """Errors are summed within a sample, and averaged over samples."""

    def _measure(self, *inputs: Array) -> tuple[Any, int]:
        predicted, actual = inputs
        return float(np.abs(actual.reshape(predicted.shape) - predicted).sum()), len(actual)


class MSE(Average):
    def _measure(self, *inputs: Array) -> tuple[Any, int]:
        predicted, actual = inputs
        return float(np.square(actual.reshape(predicted.shape) - predicted).sum()), len(actual)


class Dice(Average):
    """Each batch gives one coefficient, and their sum is divided by the number of samples."""

    def __init__(self, smooth: float = 1e-5) -> None:
        super().__init__()
        self.smooth = smooth

    def _measure(self, *inputs: Array) -> tuple[Any, int]:
        predicted, actual = inputs
        if predicted.shape != actual.shape:
            raise ValueError(f"Dice needs equal shapes, but got {predicted.shape} and {actual.shape}")
        sizes = np.vdot(predicted, predicted) + np.vdot(actual, actual)
        return 2 * float(np.vdot(predicted, actual)) / float(sizes + self.smooth), len(actual)


class Perplexity(Average):
    def __init__(self, ignore_label: int | None = None) -> None:
        super().__init__()
        self.ignore_label = ignore_label

    def _measure(self, *inputs: Array) -> tuple[Any, int]:
        probabilities, labels = inputs[0].reshape(-1, inputs[0].shape[-1]), inputs[1].reshape(-1).astype(int)
        if len(probabilities) != len(labels):
            raise ValueError(f"Perplexity got {len(probabilities)} predictions for {len(labels)} labels")
        rows = np.flatnonzero(labels != self.ignore_label)
        return -float(np.log(np.maximum(probabilities[rows, labels[rows]], 1e-10)).sum()), len(rows)

    def eval(self) -> float:
        return math.exp(super().eval())
