"""Layers as MindSpore 2.0 built and ran them."""

from __future__ import annotations

import inspect
from typing import Any

import torch

from .. import nn, ops
from ..nn._layers._batch_norm import _BatchNorm

__all__ = [
    "BatchNorm1d", "BatchNorm2d", "BatchNorm3d", "Conv1d", "Conv1dTranspose", "Conv2d", "Conv2dBnAct",
    "Conv2dTranspose", "Conv3d", "Conv3dTranspose", "Dense", "DenseBnAct",
]  # fmt: skip


def _with_normal_weights(layer: Any) -> Any:
    """A subclass whose weights default to N(0, 0.01) and whose bias defaults to zeros."""
    signature = inspect.signature(layer.__init__)

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        bound = signature.bind(self, *args, **kwargs)
        for name, default in (("weight_init", "normal"), ("bias_init", "zeros")):
            if bound.arguments.get(name) is None:
                bound.arguments[name] = default
        layer.__init__(*bound.args, **bound.kwargs)

    __init__.__signature__ = signature  # type: ignore[attr-defined]
    return type(layer.__name__, (layer,), {"__init__": __init__, "__module__": __name__})


Dense = _with_normal_weights(nn.Dense)
Conv1d = _with_normal_weights(nn.Conv1d)
Conv2d = _with_normal_weights(nn.Conv2d)
Conv3d = _with_normal_weights(nn.Conv3d)
Conv1dTranspose = _with_normal_weights(nn.Conv1dTranspose)
Conv2dTranspose = _with_normal_weights(nn.Conv2dTranspose)
Conv3dTranspose = _with_normal_weights(nn.Conv3dTranspose)


class _BiasedMovingVariance(_BatchNorm):
    def _by_batch(self, x: torch.Tensor) -> torch.Tensor:
        # torch blends in the variance times n / (n - 1), so the old value is scaled to match, and the blend back.
        count = x.numel() // x.shape[1]
        correction = count / (count - 1) if count > 1 else 1.0
        blend = self.running_var.detach() * correction
        y = ops.batch_norm(x, self.running_mean, blend, self.weight, self.bias, True, self.momentum, self.eps)
        self.running_var.data.copy_(blend / correction)
        return y


class BatchNorm1d(_BiasedMovingVariance, nn.BatchNorm1d): ...


class BatchNorm2d(_BiasedMovingVariance, nn.BatchNorm2d): ...


class BatchNorm3d(nn.BatchNorm3d):
    _inner = BatchNorm2d


class Conv2dBnAct(nn.Conv2dBnAct):
    _norm = BatchNorm2d


class DenseBnAct(nn.DenseBnAct):
    _norm = BatchNorm1d
