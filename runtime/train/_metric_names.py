"""Metrics by the names that `Model` accepts."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from collections.abc import Set as AbstractSet
from typing import Any

from .._base.unsupported import reject
from . import _classification as classes
from . import _metric as averages
from ._metric import Metric
from ._rates import ConfusionMatrixMetric

__all__ = ["get_metric_fn", "get_metrics"]

_BY_NAME: dict[str, Callable[..., Metric]] = {
    "acc": classes.Accuracy,
    "accuracy": classes.Accuracy,
    "confusion_matrix": classes.ConfusionMatrix,
    "confusion_matrix_metric": ConfusionMatrixMetric,
    "dice": averages.Dice,
    "F1": classes.F1,
    "loss": averages.Loss,
    "mae": averages.MAE,
    "mse": averages.MSE,
    "perplexity": averages.Perplexity,
    "precision": classes.Precision,
    "recall": classes.Recall,
    "top_1_accuracy": classes.Top1CategoricalAccuracy,
    "top_5_accuracy": classes.Top5CategoricalAccuracy,
    "topk": classes.TopKCategoricalAccuracy,
}


def get_metric_fn(name: str, *args: Any, **kwargs: Any) -> Metric:
    if name not in _BY_NAME:
        reject(f"The metric {name!r} (there are {', '.join(_BY_NAME)})")
    return _BY_NAME[name](*args, **kwargs)


def named_metrics(metrics: Mapping[str, Metric] | AbstractSet[str] | None) -> dict[str, Metric]:
    if isinstance(metrics, AbstractSet):
        return {name: get_metric_fn(name) for name in sorted(metrics)}
    if metrics is None or (isinstance(metrics, Mapping) and all(isinstance(m, Metric) for m in metrics.values())):
        return dict(metrics or {})
    raise TypeError(f"`metrics` is a set of names, or a dict of Metric objects, not {metrics!r}")


def get_metrics(metrics: Mapping[str, Metric] | AbstractSet[str] | None) -> dict[str, Metric] | None:
    return None if metrics is None else named_metrics(metrics)
