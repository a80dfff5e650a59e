"""Distances between the outlines of two segmentations."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.lazy import require
from ._curves import LastBatch
from ._metric import Array, arrays, rearrange_inputs

__all__ = [
    "HausdorffDistance", "MeanSurfaceDistance", "RootMeanSquareDistance",
]  # fmt: skip


def _ndimage() -> Any:
    return require("A surface distance", "data", "scipy").ndimage


class _Surfaces(LastBatch):
    def __init__(self, symmetric: bool = False, distance_metric: str = "euclidean") -> None:
        if distance_metric not in ("euclidean", "chessboard", "taxicab"):
            raise ValueError(f"distance_metric is 'euclidean', 'chessboard' or 'taxicab', not {distance_metric!r}")
        self.symmetric, self.distance_metric = symmetric, distance_metric
        self.clear()

    @rearrange_inputs
    def update(self, *inputs: Any) -> None:
        *images, label = inputs
        predicted, actual = (x if x.dtype == bool else x == label for x in arrays(self, tuple(images)))
        if predicted.shape != actual.shape or not (predicted.any() or actual.any()):
            raise ValueError(f"{type(self).__name__} needs two images of one shape, with the label {label} in either")
        self._last = tuple(x ^ _ndimage().binary_erosion(x) for x in self._shown(predicted, actual))

    def _shown(self, predicted: Array, actual: Array) -> tuple[Array, ...]:
        return predicted, actual

    def _distances(self) -> list[Array]:
        """From each point of the predicted outline to the true one, and back if the metric is symmetric."""
        outlines = self._seen()
        if not all(outline.any() for outline in outlines):
            return [np.array([np.inf])]
        return [self._field(~to)[start] for start, to in [outlines, outlines[::-1]][: 1 + self.symmetric]]

    def _field(self, outside: Array) -> Any:
        if self.distance_metric == "euclidean":
            return _ndimage().distance_transform_edt(outside)
        return _ndimage().distance_transform_cdt(outside, metric=self.distance_metric)


class MeanSurfaceDistance(_Surfaces):
    def eval(self) -> Any:
        return np.mean([each.mean() for each in self._distances()])


class RootMeanSquareDistance(_Surfaces):
    """MindSpore takes the root only of a symmetric distance."""

    def eval(self) -> Any:
        squares = np.mean([np.square(each).mean() for each in self._distances()])
        return np.sqrt(squares) if self.symmetric else squares


class HausdorffDistance(_Surfaces):
    def __init__(
        self,
        distance_metric: str = "euclidean",
        percentile: float | None = None,
        directed: bool = False,
        crop: bool = True,
    ) -> None:
        super().__init__(not directed, distance_metric)
        self.percentile, self.directed, self.crop = percentile, directed, crop

    def _shown(self, predicted: Array, actual: Array) -> tuple[Array, ...]:
        if not self.crop:
            return predicted, actual
        box = tuple(slice(places.min(), places.max() + 1) for places in np.nonzero(predicted | actual))
        return predicted[box].squeeze(), actual[box].squeeze()

    def eval(self) -> Any:
        is_largest = not self.percentile
        return max(
            each.max() if is_largest or np.isinf(each[0]) else np.percentile(each, self.percentile or 100)
            for each in self._distances()
        )
