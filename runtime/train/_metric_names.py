"""Metrics by the names that `Model` accepts."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from collections.abc import Set as AbstractSet
from typing import Any

from . import _classification as classes
from . import _metric as averages
from ._metric import Metric
from ._rates import ConfusionMatrixMetric

__all__ = ["get_metric_fn", "get_metrics", "names"]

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
# These are imported on first use.
_RARE = {
    "auc": "auc", "bleu_score": "BleuScore", "cosine_similarity": "CosineSimilarity",
    "hausdorff_distance": "HausdorffDistance", "mean_surface_distance": "MeanSurfaceDistance",
    "occlusion_sensitivity": "OcclusionSensitivity", "roc": "ROC",
    "root_mean_square_distance": "RootMeanSquareDistance",
}  # fmt: skip


def names() -> list[str]:
    return sorted([*_BY_NAME, *_RARE])


def get_metric_fn(name: str, *args: Any, **kwargs: Any) -> Metric:
    if name not in names():
        raise KeyError(f"No metric is named {name!r}; the names are {', '.join(names())}")
    make: Callable[..., Metric] = _BY_NAME.get(name) or getattr(sys.modules[str(__package__)], _RARE[name])
    return make(*args, **kwargs)


def named_metrics(metrics: Mapping[str, Metric] | AbstractSet[str] | None) -> dict[str, Metric]:
    if isinstance(metrics, AbstractSet):
        return {name: get_metric_fn(name) for name in sorted(metrics)}
    if metrics is None or (isinstance(metrics, Mapping) and all(isinstance(m, Metric) for m in metrics.values())):
        return dict(metrics or {})
    raise TypeError(f"`metrics` is a set of names, or a dict of Metric objects, not {metrics!r}")


def get_metrics(metrics: Mapping[str, Metric] | AbstractSet[str] | None) -> dict[str, Metric] | None:
    return None if metrics is None else named_metrics(metrics)
