"""`ConfusionMatrixMetric`: one rate, from the four counts of a binary decision."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.unsupported import reject
from ._metric import Array, Metric, arrays, rearrange_inputs

__all__ = ["ConfusionMatrixMetric"]

# Each takes the true and false positives, then the true and false negatives.
_FORMULAS: dict[str, Callable[[Array, Array, Array, Array], Array]] = {
    "tpr sensitivity recall hit_rate true_positive_rate": lambda tp, fp, tn, fn: tp / (tp + fn),
    "tnr specificity selectivity true_negative_rate": lambda tp, fp, tn, fn: tn / (tn + fp),
    "ppv precision positive_predictive_value": lambda tp, fp, tn, fn: tp / (tp + fp),
    "npv negative_predictive_value": lambda tp, fp, tn, fn: tn / (tn + fn),
    "fnr miss_rate false_negative_rate": lambda tp, fp, tn, fn: fn / (tp + fn),
    "fpr fall_out false_positive_rate": lambda tp, fp, tn, fn: fp / (tn + fp),
    "ts csi threat_score critical_success_index": lambda tp, fp, tn, fn: tp / (tp + fp + fn),
    "acc accuracy": lambda tp, fp, tn, fn: (tp + tn) / (tp + fp + tn + fn),
    "ba balanced_accuracy": lambda tp, fp, tn, fn: (tp / (tp + fn) + tn / (tn + fp)) / 2,
    "f1 f1_score": lambda tp, fp, tn, fn: 2 * tp / (2 * tp + fp + fn),
}
_BY_NAME = {name: formula for names, formula in _FORMULAS.items() for name in names.split()}


class ConfusionMatrixMetric(Metric):
    def __init__(
        self,
        skip_channel: bool = True,
        metric_name: str = "sensitivity",
        calculation_method: bool = False,
        decrease: str = "mean",
    ) -> None:
        name = metric_name.lower().replace(" ", "_")
        if calculation_method or name not in _BY_NAME:
            reject(f"ConfusionMatrixMetric(metric_name={metric_name!r}, calculation_method={calculation_method})")
        self._formula = _BY_NAME[name]
        self._first_channel = 0 if skip_channel else 1  # the reverse of what the name says, as in MindSpore
        self.clear()

    def clear(self) -> None:
        self._counts = np.zeros((4, 1))

    @rearrange_inputs
    def update(self, *inputs: Any) -> None:
        predicted, actual = arrays(self, inputs)
        if predicted.shape != actual.shape or actual.ndim < 2:
            raise ValueError(f"Predictions {predicted.shape} and labels {actual.shape} need one shape, with channels")
        if actual.shape[1] > 1:
            predicted, actual = predicted[:, self._first_channel :], actual[:, self._first_channel :]
        votes, positives = predicted.astype(float) + actual, actual.sum()
        hits, rejections = (votes == 2).sum(), (votes == 0).sum()
        self._counts[:, 0] += hits, actual.size - positives - rejections, rejections, positives - hits

    def eval(self) -> Array:
        with np.errstate(invalid="ignore"):
            return self._formula(*self._counts)
