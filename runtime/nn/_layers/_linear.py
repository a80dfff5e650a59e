"""Fully connected layers and embeddings."""

from __future__ import annotations

from typing import Any, ClassVar

import torch
import torch.nn.functional as F

from ... import ops
from ..._base import settings
from ..._base.unsupported import reject
from ..._cell.module import Module, alias
from ...ops._neural._linear import rows_or_zeros
from ._activations import Activation, as_activation
from ._weights import Biased, initial, new_weight

__all__ = ["BiDense", "Dense", "Embedding", "EmbeddingLookup", "Linear", "MatMul"]


class Dense(torch.nn.Linear, Biased):
    in_channels = alias("in_features")
    out_channels = alias("out_features")

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        weight_init: Any = None,
        bias_init: Any = None,
        has_bias: bool = True,
        activation: str | Activation | None = None,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        Module.__init__(self)
        self.in_features, self.out_features, self.has_bias = in_channels, out_channels, has_bias
        self.weight = new_weight(weight_init, (out_channels, in_channels), dtype, in_channels)
        self.register_parameter("bias", None)
        if has_bias:
            self.bias = new_weight(bias_init, (out_channels,), dtype, in_channels)
        self.activation = as_activation(activation)
        self.activation_flag = activation is not None
        # Subclasses call these, and parallel programs shard them.
        self.matmul, self.bias_add = ops.MatMul(transpose_b=True), ops.BiasAdd()
        self.reshape, self.shape_op = ops.Reshape(), ops.Shape()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = F.linear(x, self.weight, self.bias if self.has_bias else None)
        if not self.activation_flag or self.activation is None:
            return y
        # The activation sees a matrix, which matters to those that work along an axis.
        return self.activation(y.reshape(-1, y.shape[-1])).reshape(*y.shape[:-1], -1)


class Linear(torch.nn.Linear, Module):
    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        weight_init: Any = None,
        bias_init: Any = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        Module.__init__(self)
        self.in_features, self.out_features, self.has_bias = in_features, out_features, bias
        self.weight = new_weight(weight_init, (out_features, in_features), dtype or torch.float32, in_features)
        self.register_parameter("bias", None)
        if bias:
            self.bias = new_weight(bias_init, (out_features,), dtype or torch.float32, in_features)


class BiDense(torch.nn.Bilinear, Module):
    in1_channels = alias("in1_features")
    in2_channels = alias("in2_features")
    out_channels = alias("out_features")

    def __init__(
        self,
        in1_channels: int,
        in2_channels: int,
        out_channels: int,
        weight_init: Any = None,
        bias_init: Any = None,
        has_bias: bool = True,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        Module.__init__(self)
        self.in1_features, self.in2_features, self.out_features = in1_channels, in2_channels, out_channels
        self.has_bias = has_bias
        self.weight = new_weight(weight_init, (out_channels, in1_channels, in2_channels), dtype, in1_channels)
        self.register_parameter("bias", None)
        if has_bias:
            self.bias = new_weight(bias_init, (out_channels,), dtype, in1_channels)


class MatMul(Module):
    def __init__(self, transpose_x1: bool = False, transpose_x2: bool = False) -> None:
        super().__init__()
        self.transpose_x1, self.transpose_x2 = transpose_x1, transpose_x2

    def forward(self, x1: torch.Tensor, x2: torch.Tensor) -> torch.Tensor:
        if (self.transpose_x1 and x1.ndim == 1) or (self.transpose_x2 and x2.ndim == 1):
            reject("nn.MatMul with a transposed vector")
        return ops.matmul(x1.mT if self.transpose_x1 else x1, x2.mT if self.transpose_x2 else x2)


class _Table(torch.nn.Embedding, Module):
    _mindspore_names: ClassVar = {"weight": "embedding_table"}
    vocab_size = alias("num_embeddings")
    embedding_size = alias("embedding_dim")

    def __init__(self, table: torch.Tensor) -> None:
        super().__init__(table.shape[0], table.shape[1], _weight=table)


class Embedding(_Table):
    """Unlike torch's, the padding row only starts as zeros: it gets a gradient like any other."""

    def __init__(
        self,
        vocab_size: int,
        embedding_size: int,
        use_one_hot: bool = False,
        embedding_table: Any = "normal",
        dtype: torch.dtype = torch.float32,
        padding_idx: int | None = None,
    ) -> None:
        table = initial(embedding_table, (vocab_size, embedding_size), torch.float32)  # `dtype` is not the table's
        if padding_idx is not None:
            table[padding_idx] = 0
        super().__init__(table)
        self.use_one_hot, self.dtype, self.padding_idx = use_one_hot, dtype, padding_idx
        self.gather = ops.Gather()

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return rows_or_zeros(self.weight, ids) if self.use_one_hot else F.embedding(ids, self.weight)


class EmbeddingLookup(_Table):
    BATCH_SLICE = "batch_slice"
    FIELD_SLICE = "field_slice"
    TABLE_ROW_SLICE = "table_row_slice"
    TABLE_COLUMN_SLICE = "table_column_slice"

    def __init__(
        self,
        vocab_size: int,
        embedding_size: int,
        param_init: Any = "normal",
        target: str = "CPU",
        slice_mode: str = "batch_slice",
        manual_shapes: tuple[int, ...] | None = None,
        max_norm: float | None = None,
        sparse: bool = True,
        dtype: torch.dtype = torch.float32,
        *,
        vocab_cache_size: int = 0,
    ) -> None:
        if vocab_cache_size:
            reject("nn.EmbeddingLookup(vocab_cache_size=...)")
        super().__init__(initial(param_init, (vocab_size, embedding_size), dtype))
        self.target, self.max_norm = target, max_norm
        self.gatherv2 = self.embeddinglookup = ops.EmbeddingLookup()
        if slice_mode != self.BATCH_SLICE and settings.is_global():
            devices = settings.get_auto_parallel_context("device_num")
            self.gatherv2.shard(((1, devices) if slice_mode == self.TABLE_COLUMN_SLICE else (devices, 1), (1, 1)))

    def forward(self, indices: torch.Tensor) -> torch.Tensor:
        if self.gatherv2._in_strategy:
            rows: torch.Tensor = self.gatherv2(self.weight, indices, 0)
        else:
            rows = rows_or_zeros(self.weight, indices) if self.target == "CPU" else F.embedding(indices, self.weight)
        return rows if self.max_norm is None else F.normalize(rows, dim=-1, eps=self.max_norm) * self.max_norm
