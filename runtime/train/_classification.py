"""Metrics of predicted classes."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from .._cell.module import alias
from ._metric import Array, Average, Metric, arrays, rearrange_inputs, require_data

__all__ = [
    "F1", "Accuracy", "ConfusionMatrix", "Fbeta", "Precision", "Recall", "Top1CategoricalAccuracy",
    "Top5CategoricalAccuracy", "TopKCategoricalAccuracy",
]  # fmt: skip

_TINY = sys.float_info.min
_NORMALIZED_AXES = {"target": 1, "prediction": 0, "all": None}


def _is_binary(values: Array) -> bool:
    return bool(np.isin(values, (0, 1)).all())


def _class_indices(scores: Array, labels: Array) -> Array:
    """The labels as indices, if they came one-hot."""
    is_one_hot = scores.ndim == labels.ndim > 1 and _is_binary(labels) and (labels.sum(1) == 1).all()
    return labels.argmax(1) if is_one_hot else labels


def _checked_type(eval_type: str) -> str:
    if eval_type not in ("classification", "multilabel"):
        raise TypeError(f"`eval_type` is 'classification' or 'multilabel', not {eval_type!r}")
    return eval_type


def _decisions(eval_type: str, scores: Array, labels: Array) -> tuple[Array, Array]:
    """What was predicted and what was right: a class for each sample, or for `multilabel` a row of flags."""
    if eval_type == "multilabel":
        if scores.shape != labels.shape or not (_is_binary(scores) and _is_binary(labels)):
            raise ValueError("`multilabel` takes predictions and labels of one shape, which hold only 0 and 1")
        classes = scores.shape[1]
        return np.moveaxis(scores, 1, -1).reshape(-1, classes), np.moveaxis(labels, 1, -1).reshape(-1, classes)
    labels = _class_indices(scores, labels)
    if scores.ndim < 2 or labels.size != scores[:, 0].size:
        raise ValueError(f"Labels of shape {labels.shape} do not fit scores of shape {scores.shape}")
    return scores.argmax(1).reshape(-1), labels.reshape(-1)


class Accuracy(Average):
    def __init__(self, eval_type: str = "classification") -> None:
        self._type = _checked_type(eval_type)
        super().__init__()

    def _measure(self, *inputs: Array) -> tuple[int, int]:
        predicted, actual = _decisions(self._type, *inputs)
        return int((predicted == actual).reshape(len(actual), -1).all(1).sum()), len(actual)


class TopKCategoricalAccuracy(Average):
    _samples_num = alias("_total_num")

    def __init__(self, k: int) -> None:
        if k < 1:
            raise ValueError(f"`k` must be at least 1, not {k}")
        self.k = k
        super().__init__()

    def _measure(self, *inputs: Array) -> tuple[int, int]:
        labels = _class_indices(*inputs).reshape(-1, 1)
        best = np.argsort(-inputs[0], axis=1, kind="stable")[:, : self.k]
        return int((best == labels).sum()), len(labels)


class Top1CategoricalAccuracy(TopKCategoricalAccuracy):
    def __init__(self) -> None:
        super().__init__(1)


class Top5CategoricalAccuracy(TopKCategoricalAccuracy):
    def __init__(self) -> None:
        super().__init__(5)


class _Counts(Metric):
    """Counts the hits, predictions and labels of each class, or for `multilabel` of each sample."""

    def __init__(self, eval_type: str = "classification") -> None:
        self._type = _checked_type(eval_type)
        self.clear()

    def clear(self) -> None:
        self._batches: list[Array] = []

    @rearrange_inputs
    def update(self, *inputs: Any) -> None:
        scores, labels = arrays(self, inputs)
        predicted, actual = _decisions(self._type, scores, labels)
        if self._type == "multilabel":
            self._batches.append(np.stack([each.sum(1) for each in (predicted * actual, predicted, actual)]))
            return
        classes = scores.shape[1]
        if actual.max() >= classes:
            raise ValueError(f"The label {actual.max()} is beyond the {classes} classes of the scores")
        counts = [np.bincount(each, minlength=classes) for each in (actual[predicted == actual], predicted, actual)]
        self._batches = [sum(self._batches, np.stack(counts))]

    def _score(self, of_predictions: float, of_labels: float, average: bool) -> Any:
        """Hits over a weighted mean of the two other counts."""
        require_data(self, self._batches)
        hits, predictions, labels = np.concatenate(self._batches, axis=1).astype(float)
        scores = (of_predictions + of_labels) * hits / (of_predictions * predictions + of_labels * labels + _TINY)
        return scores.mean() if average else scores


class Precision(_Counts):
    def eval(self, average: bool = False) -> Any:
        return self._score(1, 0, average)


class Recall(_Counts):
    def eval(self, average: bool = False) -> Any:
        return self._score(0, 1, average)


class Fbeta(_Counts):
    def __init__(self, beta: float) -> None:
        if beta <= 0:
            raise ValueError(f"`beta` must be positive, not {beta}")
        self.beta = beta
        super().__init__()

    def eval(self, average: bool = False) -> Any:
        return self._score(1, self.beta**2, average)


class F1(Fbeta):
    def __init__(self) -> None:
        super().__init__(1.0)


class ConfusionMatrix(Metric):
    def __init__(self, num_classes: int, normalize: str = "no_norm", threshold: float = 0.5) -> None:
        if normalize not in ("no_norm", *_NORMALIZED_AXES):
            raise ValueError(f"`normalize` is 'no_norm', 'target', 'prediction' or 'all', not {normalize!r}")
        self.num_classes, self.normalize, self.threshold = num_classes, normalize, threshold
        self.clear()

    def clear(self) -> None:
        self.confusion_matrix = np.zeros((self.num_classes, self.num_classes))

    @rearrange_inputs
    def update(self, *inputs: Any) -> None:
        predicted, actual = arrays(self, inputs)
        if predicted.ndim == actual.ndim + 1:
            predicted = predicted.argmax(1)
        elif predicted.dtype.kind == "f":
            predicted = predicted >= self.threshold
        np.add.at(self.confusion_matrix, (actual.reshape(-1).astype(int), predicted.reshape(-1).astype(int)), 1)

    def eval(self) -> Array:
        counts = self.confusion_matrix.copy()
        require_data(self, counts.any())
        if self.normalize != "no_norm":
            counts /= np.maximum(counts.sum(_NORMALIZED_AXES[self.normalize], keepdims=True), 1)
        return counts
