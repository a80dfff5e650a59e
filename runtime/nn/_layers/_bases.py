"""The bases of MindSpore's built-in layers, for programs that subclass them or test for them.

The runtime's own layers derive from torch's, so they are registered here as subclasses.
"""

from __future__ import annotations

import abc
import math
from collections.abc import Sequence
from typing import Any

import torch

from ... import ops
from ..._base.steps import step_device
from ..._cell.cells import get_parameters
from ..._cell.module import Module
from ..._state.parameters import set_data
from ...ops._neural._windows import Sizes, require_channels_first
from .. import _layers as built_in
from . import _batch_norm, _recurrent
from ._weights import initial, new_weight

__all__ = [
    "RNNCellBase", "_BatchNorm", "_ConstantPadNd", "_Conv", "_InstanceNorm", "_PoolNd", "_RNNBase", "_ReflectionPadNd",
    "_ReplicationPadNd",
]  # fmt: skip


def base_of(*layers: type) -> Any:
    def register(base: abc.ABCMeta) -> type:
        for layer in layers:
            base.register(layer)
        return base

    return register


def _named(names: str) -> list[type]:
    return [getattr(built_in, name) for name in names.split()]


@base_of(*_named("GRUCell LSTMCell RNNCell"))
class RNNCellBase(Module, metaclass=abc.ABCMeta):
    def __init__(
        self, input_size: int, hidden_size: int, has_bias: bool, num_chunks: int, dtype: torch.dtype = torch.float32
    ) -> None:
        super().__init__()
        self.input_size, self.hidden_size, self.has_bias = input_size, hidden_size, has_bias
        rows = num_chunks * hidden_size
        shapes = {
            "weight_ih": [rows, input_size],
            "weight_hh": [rows, hidden_size],
            "bias_ih": [rows],
            "bias_hh": [rows],
        }
        for name, shape in shapes.items():
            is_wanted = has_bias or name.startswith("weight")
            setattr(
                self,
                name,
                torch.nn.Parameter(torch.randn(shape, dtype=dtype, device=step_device())) if is_wanted else None,
            )
        self.reset_parameters(dtype=dtype)

    def reset_parameters(self, dtype: torch.dtype = torch.float32) -> None:
        for weight in get_parameters(self):
            set_data(weight, initial(None, weight.shape, dtype, self.hidden_size))


class _ByMode(torch.nn.RNNBase):
    """Runs as the stock layer that its mode names."""

    def __init__(self, *sizes: Any, mode: str, **options: Any) -> None:
        super().__init__(mode, *sizes, **options)

    def _stock(self) -> Any:
        return {"LSTM": torch.nn.LSTM, "GRU": torch.nn.GRU}.get(self.mode, torch.nn.RNN)

    def forward(self, *inputs: Any) -> Any:
        return self._stock().forward(self, *inputs)

    def check_forward_args(self, *arguments: Any) -> Any:
        return self._stock().check_forward_args(self, *arguments)

    def permute_hidden(self, *arguments: Any) -> Any:
        return self._stock().permute_hidden(self, *arguments)

    get_expected_cell_size = torch.nn.LSTM.get_expected_cell_size


@base_of(*_named("GRU LSTM RNN"))
class _RNNBase(_recurrent._Recurrent, _ByMode, metaclass=abc.ABCMeta):
    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        has_bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        layout = num_layers, has_bias, batch_first, dropout, bidirectional, dtype
        super().__init__(input_size, hidden_size, *layout, mode=mode)


@base_of(*_named("Conv1d Conv2d Conv3d Conv1dTranspose Conv2dTranspose Conv3dTranspose"))
class _Conv(Module, metaclass=abc.ABCMeta):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sequence[int],
        stride: Sequence[int],
        pad_mode: str,
        padding: Sizes,
        dilation: Sequence[int],
        group: int,
        has_bias: bool,
        weight_init: Any,
        bias_init: Any,
        data_format: str = "NCHW",
        transposed: bool = False,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        super().__init__()
        if in_channels % group or out_channels % group:
            raise ValueError(f"{group} groups do not divide {in_channels} input and {out_channels} output channels")
        self.in_channels, self.out_channels, self.group, self.has_bias = in_channels, out_channels, group, has_bias
        self.kernel_size, self.stride, self.dilation = kernel_size, stride, dilation
        self.pad_mode, self.padding, self.data_format = pad_mode, padding, require_channels_first(self, data_format)
        vars(self).update(weight_init=weight_init, bias_init=bias_init)  # a tensor here is no part of the layer
        first, second = (in_channels, out_channels) if transposed else (out_channels, in_channels)
        shape = (first, second // group, *kernel_size)
        self.weight = new_weight(weight_init, shape, dtype, math.prod(shape[1:]))
        self.bias = new_weight(bias_init, (out_channels,), dtype, math.prod(shape[1:])) if has_bias else None


class _CheckedRank:
    """A subclass says in `_check_input_dim` which inputs it takes."""

    def _check_rank(self: Any, x: torch.Tensor) -> None:
        self._check_input_dim(tuple(x.shape), self.cls_name)

    @staticmethod
    def _check_input_dim(shape: tuple[int, ...], cls_name: str) -> None:
        raise NotImplementedError(f"{cls_name} must define `_check_input_dim`")


@base_of(*_named("BatchNorm1d BatchNorm2d SyncBatchNorm"))
class _BatchNorm(_CheckedRank, _batch_norm._BatchNorm, metaclass=abc.ABCMeta):  # type: ignore[misc]
    shape, reshape, cast, dtype = ops.Shape(), ops.Reshape(), ops.Cast(), ops.DType()
    reduce_mean, square, sqrt = ops.ReduceMean(keep_dims=True), ops.Square(), ops.Sqrt()
    sub_mean = sub_var = ops.Sub()
    mul_mean = mul_var = ops.Mul()
    assign_sub_mean = assign_sub_var = ops.AssignSub()


@base_of(*_named("InstanceNorm1d InstanceNorm2d InstanceNorm3d"))
class _InstanceNorm(_CheckedRank, _batch_norm._InstanceNorm, metaclass=abc.ABCMeta):  # type: ignore[misc]
    shape = ops.Shape()


@base_of(*_named("AvgPool1d AvgPool2d AvgPool3d MaxPool1d MaxPool2d MaxPool3d"))
class _PoolNd(Module, metaclass=abc.ABCMeta):
    def __init__(self, kernel_size: Sizes, stride: Sizes, pad_mode: str, data_format: str = "NCHW") -> None:
        super().__init__()
        if pad_mode.upper() not in ("VALID", "SAME", "PAD"):
            raise ValueError(f"pad_mode is 'valid', 'same' or 'pad', not {pad_mode!r}")
        self.pad_mode, self.format = pad_mode.upper(), require_channels_first(self, data_format)
        self.kernel_size, self.stride = (
            sizes[0] if isinstance(sizes, tuple) and len(sizes) == 1 else sizes for sizes in (kernel_size, stride)
        )


@base_of(*_named("ConstantPad1d ConstantPad2d ConstantPad3d ZeroPad2d"))
class _ConstantPadNd(Module, metaclass=abc.ABCMeta):
    def __init__(self, padding: Sizes, value: float, name: str = "ConstantPadNd") -> None:
        super().__init__()
        if isinstance(padding, int) and name[-2].isdigit():
            padding = (padding,) * 2 * int(name[-2])
        self.padding, self.value = padding, value

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return ops.pad(x, self.padding, "constant", self.value)


class _EdgePad(Module, metaclass=abc.ABCMeta):
    _mode: str

    def __init__(self, padding: tuple[int, ...], name: str = "") -> None:
        super().__init__()
        self.padding, self.name = padding, name

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        planes = x.reshape(1, -1, *x.shape[-len(self.padding) // 2 :])
        padded = torch.nn.functional.pad(planes, self.padding, self._mode)
        return padded.reshape(*x.shape[: -len(self.padding) // 2], *padded.shape[2:])


@base_of(*_named("ReflectionPad1d ReflectionPad2d ReflectionPad3d"))
class _ReflectionPadNd(_EdgePad):
    _mode = "reflect"


@base_of(*_named("ReplicationPad1d ReplicationPad2d ReplicationPad3d"))
class _ReplicationPadNd(_EdgePad):
    _mode = "replicate"
