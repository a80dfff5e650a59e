"""Layers that few programs use."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

from ..._cell.module import Module
from ..._grad.gradients import GradOperation
from ..._grad.products import jvp
from ...ops._arrays._random import UniformCandidateSampler
from .._training._loss_base import LossBase
from ._linear import EmbeddingLookup

__all__ = [
    "DiGamma", "FractionalMaxPool2d", "FractionalMaxPool3d", "IGamma", "Jvp", "LBeta", "LGamma", "MatDet", "MatInverse",
    "MatrixDiag", "MatrixDiagPart", "MatrixSetDiag", "MaxUnpool1d", "MaxUnpool3d", "MultiFieldEmbeddingLookup",
    "SampledSoftmaxLoss", "SparseTensorDenseMatmul", "TimeDistributed", "Vjp",
]  # fmt: skip


class LGamma(Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.lgamma(x)


class DiGamma(Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.digamma(x)


class IGamma(Module):
    def forward(self, a: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
        return torch.igamma(a, x)


class LBeta(Module):
    def forward(self, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        a, b = x.double(), y.double()  # the terms cancel
        return (a.lgamma() + b.lgamma() - (a + b).lgamma()).to(x.dtype)


class MatDet(Module):
    def forward(self, a: torch.Tensor) -> torch.Tensor:
        return torch.linalg.det(a.float()).to(a.dtype)  # type: ignore[no-any-return]


class MatInverse(Module):
    def forward(self, a: torch.Tensor) -> torch.Tensor:
        return torch.linalg.inv(a.float()).to(a.dtype)  # type: ignore[no-any-return]


class MatrixDiag(Module):
    def forward(self, input_x: torch.Tensor) -> torch.Tensor:
        return torch.diag_embed(input_x)


class MatrixDiagPart(Module):
    def forward(self, input_x: torch.Tensor) -> torch.Tensor:
        return input_x.diagonal(0, -2, -1).clone()


class MatrixSetDiag(Module):
    def forward(self, input_x: torch.Tensor, diagonal: torch.Tensor) -> torch.Tensor:
        return input_x.diagonal_scatter(diagonal, 0, -2, -1)


class MaxUnpool1d(torch.nn.MaxUnpool1d, Module):
    def forward(self, input: torch.Tensor, indices: torch.Tensor, output_size: Any = None) -> torch.Tensor:
        return super().forward(input, indices.long(), output_size and output_size[-1:])


class MaxUnpool3d(torch.nn.MaxUnpool3d, Module):
    def forward(self, input: torch.Tensor, indices: torch.Tensor, output_size: Any = None) -> torch.Tensor:
        return super().forward(input, indices.long(), output_size and output_size[-3:])


class _Fractional(Module):
    _pool: Callable[..., Any]

    def __init__(
        self,
        kernel_size: Any,
        output_size: Any = None,
        output_ratio: Any = None,
        return_indices: bool = False,
        _random_samples: torch.Tensor | None = None,
    ) -> None:
        super().__init__()
        if (output_size is None) == (output_ratio is None):
            raise ValueError(f"{self.cls_name} takes either `output_size` or `output_ratio`")
        self.kernel_size, self.output_size, self.output_ratio = kernel_size, output_size, output_ratio
        self.return_indices, self._random_samples = return_indices, _random_samples

    def forward(self, input: torch.Tensor) -> Any:
        sizes = self.kernel_size, self.output_size, self.output_ratio
        return self._pool(input, *sizes, return_indices=self.return_indices, _random_samples=self._samples(input))

    def _samples(self, input: torch.Tensor) -> torch.Tensor | None:
        return None if self._random_samples is None else self._random_samples.to(input.dtype)


class FractionalMaxPool2d(_Fractional):
    _pool = staticmethod(F.fractional_max_pool2d)


class FractionalMaxPool3d(_Fractional):
    _pool = staticmethod(F.fractional_max_pool3d)


class TimeDistributed(Module):
    def __init__(self, layer: Callable[..., Any], time_axis: int, reshape_with_axis: int | None = None) -> None:
        super().__init__()
        self.layer, self.time_axis, self.reshape_with_axis = layer, time_axis, reshape_with_axis

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        time = self.time_axis % inputs.ndim
        if self.reshape_with_axis is None:
            return torch.stack([self.layer(step) for step in inputs.unbind(time)], time)
        other = self.reshape_with_axis % inputs.ndim
        # The time axis moves beside the other, and stays there in the result.
        beside = other + 1 if time > other else other - 1
        first, moved = min(beside, other), inputs.movedim(max(beside, time), min(beside, time))
        outputs: torch.Tensor = self.layer(moved.flatten(first, first + 1))
        return torch.unflatten(outputs, first, moved.shape[first : first + 2])


class MultiFieldEmbeddingLookup(EmbeddingLookup):
    OPERATOR_SUM, OPERATOR_MEAN, OPERATOR_MAX = "SUM", "MEAN", "MAX"

    def __init__(
        self,
        vocab_size: int,
        embedding_size: int,
        field_size: int,
        param_init: Any = "normal",
        target: str = "CPU",
        slice_mode: str = "batch_slice",
        feature_num_list: tuple[int, ...] | None = None,
        max_norm: float | None = None,
        sparse: bool = True,
        operator: str = "SUM",
        dtype: torch.dtype = torch.float32,
    ) -> None:
        if operator not in ("SUM", "MEAN", "MAX"):
            raise ValueError(f"operator is 'SUM', 'MEAN' or 'MAX', not {operator!r}")
        table = param_init, target, slice_mode, feature_num_list, max_norm, sparse, dtype
        super().__init__(vocab_size, embedding_size, *table)
        self.field_size, self.operator = field_size, operator

    def forward(  # type: ignore[override]
        self, input_indices: torch.Tensor, input_values: torch.Tensor, field_ids: torch.Tensor
    ) -> torch.Tensor:
        weights = input_values.unsqueeze(-1)
        rows = weights * super().forward(input_indices)
        fields = field_ids.long().unsqueeze(-1)
        merged = rows.new_zeros(len(rows), self.field_size, rows.shape[-1])
        totals = merged[..., :1].scatter_add(1, fields, weights.abs())
        if self.operator == "MAX":
            rows = rows.masked_fill(weights == 0, torch.finfo(rows.dtype).min)
            return merged.scatter_reduce(1, fields.expand_as(rows), rows, "amax", include_self=False) * (totals != 0)
        merged = merged.scatter_add(1, fields.expand_as(rows), rows)
        return merged if self.operator == "SUM" else merged / totals.masked_fill(totals == 0, 1) * (totals != 0)


class SampledSoftmaxLoss(LossBase):
    """It gives each sample's loss whatever `reduction` is, as MindSpore's does."""

    def __init__(
        self,
        num_sampled: int,
        num_classes: int,
        num_true: int = 1,
        sampled_values: Any = None,
        remove_accidental_hits: bool = True,
        seed: int = 0,
        reduction: str = "none",
    ) -> None:
        super().__init__(reduction)
        self.num_sampled, self.num_classes, self.num_true = num_sampled, num_classes, num_true
        self.sampled_values = sampled_values
        self.sampler = UniformCandidateSampler(num_true, num_sampled, True, num_classes, seed, remove_accidental_hits)

    def forward(
        self, weights: torch.Tensor, biases: torch.Tensor, labels: torch.Tensor, logits: torch.Tensor
    ) -> torch.Tensor:
        labels = labels.reshape(-1, self.num_true).long()
        sampled, true_counts, sampled_counts = self.sampled_values or self.sampler(labels)
        of_true = (weights[labels] * logits.unsqueeze(1)).sum(-1) + biases[labels] - true_counts.log()
        of_sampled = F.linear(logits, weights[sampled.long()], biases[sampled.long()]) - sampled_counts.log()
        shares = torch.cat([of_true, of_sampled], 1).softmax(1)[:, : self.num_true]
        return -(shares + 1e-20).log().mean(1)


class SparseTensorDenseMatmul(Module):
    def __init__(self, adjoint_st: bool = False, adjoint_dt: bool = False) -> None:
        super().__init__()
        self.adj_st, self.adj_dt = adjoint_st, adjoint_dt

    def forward(
        self, indices: torch.Tensor, values: torch.Tensor, sparse_shape: Any, dense: torch.Tensor
    ) -> torch.Tensor:
        rows, columns = indices.long().flip(1).unbind(1) if self.adj_st else indices.long().unbind(1)
        dense, values = dense.mH if self.adj_dt else dense, values.conj() if self.adj_st else values
        result = dense.new_zeros(int(sparse_shape[self.adj_st]), dense.shape[1])
        return result.index_add(0, rows, values.unsqueeze(1) * dense[columns])


class Jvp(Module):
    def __init__(self, fn: Callable[..., Any]) -> None:
        super().__init__()
        self.fn = fn

    def forward(self, *args: Any) -> Any:
        return jvp(self.fn, args[:-1], args[-1])


class Vjp(Jvp):
    def forward(self, *args: Any) -> Any:
        return self.fn(*args[:-1]), GradOperation(get_all=len(args) > 2, sens_param=True)(self.fn)(*args)
