"""Metrics that give a curve, a matrix or a map, and BLEU."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._state.tensors import tensor, to_numpy
from ._metric import Array, Metric, arrays, rearrange_inputs, require_data

__all__ = [
    "ROC", "BleuScore", "CosineSimilarity", "OcclusionSensitivity", "auc",
]  # fmt: skip


class LastBatch(Metric):
    """As in MindSpore, each `update` replaces the one before."""

    def clear(self) -> None:
        self._last: tuple[Any, ...] = ()

    def _seen(self) -> tuple[Any, ...]:
        require_data(self, self._last)
        return self._last


class ROC(LastBatch):
    def __init__(self, class_num: int | None = None, pos_label: int | None = None) -> None:
        self.class_num, self.pos_label = class_num, pos_label
        self.clear()

    @rearrange_inputs
    def update(self, *inputs: Any) -> None:
        scores, labels = arrays(self, inputs)
        classes = 1 if scores.ndim == labels.ndim else scores.shape[1]
        if scores.ndim - labels.ndim not in (0, 1) or (self.class_num or 1) != classes:
            raise ValueError(f"ROC has class_num={self.class_num}, and got shapes {scores.shape} and {labels.shape}")
        self._last = (scores if classes == 1 else np.moveaxis(scores, 1, 0)).reshape(classes, -1), labels.ravel()

    def eval(self) -> Any:
        scores, labels = self._seen()
        if len(scores) == 1:
            return _curve(scores[0], labels == (1 if self.pos_label is None else self.pos_label))
        curves = [_curve(column, labels == label) for label, column in enumerate(scores)]
        return tuple(map(list, zip(*curves, strict=True)))


def _curve(scores: Array, is_positive: Array) -> tuple[Array, Array, Array]:
    if is_positive.all() or not is_positive.any():
        raise ValueError("A ROC curve needs both positive and negative samples")
    thresholds, ranks = np.unique(-scores.astype(np.result_type(scores, np.int8)), return_inverse=True)
    false, true = (np.bincount(ranks + 1, each).cumsum() for each in (~is_positive, is_positive))
    return false / false[-1], true / true[-1], np.concatenate([1 - thresholds[:1], -thresholds])


def auc(x: Array, y: Array, reorder: bool = False) -> Any:
    x, y = np.ravel(x), np.ravel(y)
    if len(x) != len(y) or len(x) < 2:
        raise ValueError(f"auc needs two or more points, but got {len(x)} and {len(y)} coordinates")
    order = np.lexsort((y, x)) if reorder else slice(None)
    steps, y = np.diff(x[order]), y[order]
    if steps.min() < 0 < steps.max():
        raise ValueError("`x` neither rises nor falls throughout; pass reorder=True")
    return (abs(steps) * (y[1:] + y[:-1]) / 2).sum()


class CosineSimilarity(LastBatch):
    def __init__(self, similarity: str = "cosine", reduction: str = "none", zero_diagonal: bool = True) -> None:
        if similarity not in ("cosine", "dot") or reduction not in ("none", "sum", "mean"):
            raise ValueError(f"CosineSimilarity has no similarity {similarity!r} with the reduction {reduction!r}")
        self.similarity, self.reduction, self.zero_diagonal = similarity, reduction, zero_diagonal
        self.clear()

    @rearrange_inputs
    def update(self, *inputs: Any) -> None:
        self._last = tuple(arrays(self, inputs, 1))

    def eval(self) -> Any:
        (rows,) = self._seen()
        rows = rows / np.linalg.norm(rows, axis=1, keepdims=True) if self.similarity == "cosine" else rows
        products = rows @ rows.T
        if self.zero_diagonal:
            np.fill_diagonal(products, 0)
        return products if self.reduction == "none" else getattr(products, self.reduction)(-1)


class OcclusionSensitivity(LastBatch):
    def __init__(self, pad_val: float = 0.0, margin: int = 2, n_batch: int = 128, b_box: Any = None) -> None:
        self.pad_val, self.margin, self.n_batch, self.b_box = pad_val, margin, n_batch, b_box
        self.clear()

    @rearrange_inputs
    def update(self, *inputs: Any) -> None:
        model, (image, label) = inputs[0], arrays(self, inputs[1:])
        if len(image) != 1 or label.size != 1:
            raise RuntimeError("OcclusionSensitivity takes a batch of one sample, and its label")

        def scores(images: Array) -> Array:
            return to_numpy(model(tensor(images)))[:, label.item()]

        box = np.reshape(self.b_box or [-1] * 2 * (image.ndim - 1), (-1, 2))
        first, last = box[:, 0].clip(0), np.where(box[:, 1] < 0, np.subtract(image.shape[1:], 1), box[:, 1])
        centres, found = [first + index for index in np.ndindex(*last - first + 1)], []
        for start in range(0, len(centres), self.n_batch):
            batch = centres[start : start + self.n_batch]
            images = image.repeat(len(batch), 0)
            for hidden, centre in zip(images, batch, strict=True):
                hidden[tuple(slice(max(at - self.margin, 0), at + self.margin) for at in centre)] = self.pad_val
            found.append(scores(images))
        self._last = (scores(image).item() - np.concatenate(found).reshape(last - first + 1).squeeze(),)

    def eval(self) -> Any:
        return self._seen()[0]


class BleuScore(Metric):
    def __init__(self, n_gram: int = 4, smooth: bool = False) -> None:
        if not 1 <= n_gram <= 4:
            raise ValueError(f"n_gram is between 1 and 4, not {n_gram}")
        self.n_gram, self.smooth = n_gram, smooth
        self.clear()

    def clear(self) -> None:
        self._matched, self._proposed = np.zeros(self.n_gram), np.zeros(self.n_gram)
        self._sentences = self._wanted_length = 0

    @rearrange_inputs
    def update(self, *inputs: Any) -> None:
        for candidate, references in zip(*inputs, strict=True):
            self._sentences += 1
            self._wanted_length += min(map(len, references), key=lambda length: abs(length - len(candidate)))
            for index in range(self.n_gram):
                proposed, allowed = _grams(candidate, index + 1), Counter[Any]()
                for reference in references:
                    allowed |= _grams(reference, index + 1)
                self._matched[index] += (proposed & allowed).total()
                self._proposed[index] += proposed.total()

    def eval(self) -> Any:
        require_data(self, self._sentences)
        if not self._matched.all():
            return np.array(0.0)
        precisions = (self._matched + self.smooth) / (self._proposed + self.smooth)
        return math.exp(min(0, 1 - self._wanted_length / self._proposed[0])) * np.exp(np.log(precisions).mean())


def _grams(words: Sequence[Any], length: int) -> Counter[Any]:
    return Counter(tuple(words[start : start + length]) for start in range(len(words) - length + 1))
