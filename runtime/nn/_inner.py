"""The primitives inside built-in layers, which programs reach for to `shard` or `recompute` them.

A layer computes with torch's own fused function until one of its primitives is marked, and through them afterwards.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

from .. import ops
from . import _layers as layers
from ._training import SoftmaxCrossEntropyWithLogits

Through = Callable[..., Any]


class _OnFirstUse:
    def __init__(self, name: str, make: Callable[[Any], ops.Primitive]) -> None:
        self._name, self._make = name, make

    def __get__(self, layer: Any, owner: type) -> Any:
        if layer is not None:
            setattr(layer, self._name, self._make(layer))
        return self if layer is None else vars(layer)[self._name]


def _give(cls: Any, through: Through, *held: str, **made: Callable[[Any], ops.Primitive]) -> None:
    """`held` names the primitives that the layer's constructor makes. Those in `made` appear when asked for."""
    for name, make in made.items():
        setattr(cls, name, _OnFirstUse(name, make))
    fused, names = cls.forward, (*held, *made)

    @functools.wraps(fused)
    def forward(self: Any, *args: Any, **kwargs: Any) -> Any:
        for name in names:
            primitive = self.__dict__.get(name)
            if isinstance(primitive, ops.Primitive) and (primitive._in_strategy or primitive._recomputed is not None):
                return through(self, *args, *kwargs.values())
        return fused(self, *args, **kwargs)

    cls.forward = forward


def _dense(layer: Any, x: torch.Tensor) -> torch.Tensor:
    y = layer.matmul(x.reshape(-1, x.shape[-1]), layer.weight)
    y = layer.bias_add(y, layer.bias) if layer.has_bias else y
    y = layer.activation(y) if layer.activation_flag and layer.activation is not None else y
    result: torch.Tensor = y.reshape(*x.shape[:-1], -1)
    return result


def _convolve(layer: Any, x: torch.Tensor) -> Any:
    if layer.transposed:
        sizes = layer._convolution.transposed_sizes(x, layer.weight)
        y = layer.conv2d_transpose(x, layer.weight, (len(x), layer.out_channels, *sizes))
    else:
        y = (layer.conv2d if x.ndim == 4 else layer.conv3d)(x, layer.weight)
    return layer.bias_add(y, layer.bias) if layer.has_bias else y


def _embed(layer: Any, ids: torch.Tensor) -> Any:
    flat = layer.expand(ids, -1).reshape(-1)
    if layer.use_one_hot:
        rows = layer.array_mul(layer.one_hot(flat, layer.vocab_size, 1.0, 0.0).to(layer.weight.dtype), layer.weight)
    else:
        rows = layer.gather(layer.weight, flat, 0)
    return rows.reshape(*ids.shape, -1)


def _batch_norm(layer: Any, x: torch.Tensor) -> Any:
    layer._check_rank(x)
    trains = layer.training if layer.use_batch_statistics is None else layer.use_batch_statistics
    layer.num_batches_tracked.add_(int(trains))
    state = layer.weight, layer.bias, layer.running_mean, layer.running_var
    return (layer.bn_train if trains else layer.bn_infer)(x, *state)[0]


def _cross_entropy(layer: Any, logits: torch.Tensor, labels: torch.Tensor) -> Any:
    targets = layer.one_hot(labels, logits.shape[-1], 1.0, 0.0).to(logits.dtype) if layer.sparse else labels
    return layer.get_loss(layer.softmax_cross_entropy(logits, targets)[0])


def _alone(cls: Any, name: str, kind: str) -> None:
    """For a layer that is one primitive: this one takes the strategy, and computes as the layer does."""
    fused = cls.forward

    def make(layer: Any) -> ops.Primitive:
        primitive: ops.Primitive = _SETTINGS[kind](layer) if kind in _SETTINGS else getattr(ops, kind)()
        primitive.forward = functools.partial(fused, layer)
        return primitive

    _give(cls, lambda layer, x: getattr(layer, name)(x), **{name: make})


_SETTINGS: dict[str, Callable[[Any], ops.Primitive]] = {
    "AvgPool": lambda layer: ops.AvgPool(layer._pooling.kernel, layer._pooling.stride),
    "LogSoftmax": lambda layer: ops.LogSoftmax(layer.axis),
    "MaxPool": lambda layer: ops.MaxPool(layer._pooling.kernel, layer._pooling.stride),
    "Softmax": lambda layer: ops.Softmax(layer.axis),
}
_SINGLE = [
    (layers.AvgPool2d, "avg_pool", "AvgPool"),
    (layers.FastGelu, "fast_gelu", "FastGeLU"),
    (layers.GELU, "gelu", "GeLU"),
    (layers.LogSoftmax, "log_softmax", "LogSoftmax"),
    (layers.MaxPool2d, "max_pool", "MaxPool"),
    (layers.ReLU, "relu", "ReLU"),
    (layers.ReLU6, "relu6", "ReLU6"),
    (layers.SiLU, "silu", "SiLU"),
    (layers.Sigmoid, "sigmoid", "Sigmoid"),
    (layers.Softmax, "softmax", "Softmax"),
    (layers.Tanh, "tanh", "Tanh"),
]

for _entry in _SINGLE:
    _alone(*_entry)
_give(layers.Dense, _dense, "matmul", "bias_add")
_give(layers.Conv2d, _convolve, "conv2d", "bias_add")
_give(layers.Conv3d, _convolve, "conv3d", "bias_add")
_give(layers.Conv2dTranspose, _convolve, "conv2d_transpose", "bias_add")
_give(layers.BatchNorm1d, _batch_norm, "bn_train", "bn_infer")
_give(layers.BatchNorm2d, _batch_norm, "bn_train", "bn_infer")
_give(layers.Dropout, lambda layer, x: layer.dropout(x)[0] if layer.training and layer.p else x, "dropout")
_give(
    layers.LayerNorm,
    lambda layer, x: layer.layer_norm(x, layer.weight.to(x.dtype), layer.bias.to(x.dtype))[0],
    "layer_norm",
)
_give(
    layers.Embedding,
    _embed,
    "gather",
    expand=lambda _: ops.ExpandDims(),
    one_hot=lambda _: ops.OneHot(),
    array_mul=lambda _: ops.MatMul(),
)
_give(
    SoftmaxCrossEntropyWithLogits,
    _cross_entropy,
    softmax_cross_entropy=lambda _: ops.SoftmaxCrossEntropyWithLogits(),
    one_hot=lambda _: ops.OneHot(),
)
