"""Recurrent layers and their cells. Weights, gate order and initial values are the same as torch's."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from ..._cell.module import Module, alias
from ..._state.parameters import ParameterTuple
from ..._state.tensors import map_tensors

__all__ = ["GRU", "LSTM", "RNN", "GRUCell", "LSTMCell", "RNNCell"]

_KINDS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


def _weights_of_kind(kind: str) -> property:
    return property(lambda self: ParameterTuple(getattr(self, key) for key in self._keys_of_kind(kind)))


class _Recurrent(torch.nn.RNNBase, Module):
    has_bias = alias("bias")
    w_ih_list, w_hh_list, b_ih_list, b_hh_list = map(_weights_of_kind, _KINDS)

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        has_bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        dtype: torch.dtype = torch.float32,
        **options: Any,
    ) -> None:
        layout = {"num_layers": num_layers, "batch_first": batch_first, "bidirectional": bidirectional}
        stock: Any = super()
        stock.__init__(input_size, hidden_size, bias=has_bias, dropout=dropout, dtype=dtype, **layout, **options)
        # MindSpore lists the parameters kind by kind, and torch layer by layer.
        self.__dict__["_mindspore_names"] = {key: key for kind in _KINDS for key in self._keys_of_kind(kind)}

    def _keys_of_kind(self, kind: str) -> list[str]:
        return [key for key in self._flat_weights_names if key.startswith(kind)]

    def forward(self, x: torch.Tensor, hx: Any = None, seq_length: torch.Tensor | None = None) -> Any:
        dtype = getattr(self, self._flat_weights_names[0]).dtype
        inputs = map_tensors(lambda each: each.to(dtype).contiguous(), (x, hx))
        with self._ready_for_cudnn() if x.is_cuda else contextlib.nullcontext():
            result = super().forward(*inputs) if seq_length is None else self._until(seq_length, *inputs)
        return map_tensors(lambda each: each.to(x.dtype), result)

    @contextlib.contextmanager
    def _ready_for_cudnn(self) -> Iterator[None]:
        """cuDNN wants the weights in one block, which `set_data` splits, and differentiates only in training mode."""
        weights = [getattr(self, key) for key in self._flat_weights_names]
        is_ours = not getattr(self, "_is_fsdp_managed_module", False)  # FSDP2's memory must stay
        if is_ours and len({weight.untyped_storage().data_ptr() for weight in weights}) > 1:
            self.flatten_parameters()
        training, dropout = self.training, self.dropout
        if torch.is_grad_enabled() and not training:
            self.training, self.dropout = True, 0.0
        try:
            yield
        finally:
            self.training, self.dropout = training, dropout

    def _until(self, seq_length: torch.Tensor, x: torch.Tensor, hx: Any) -> Any:
        steps = x.shape[int(self.batch_first)]
        # Packing refuses an empty sequence, so that runs for one step and is then restored.
        packed = pack_padded_sequence(x, seq_length.clamp(1, steps).cpu(), self.batch_first, enforce_sorted=False)
        output, state = super().forward(packed, hx)
        output, _ = pad_packed_sequence(output, self.batch_first, total_length=steps)
        empty = (seq_length == 0)[:, None]
        output = output.masked_fill(empty[:, None] if self.batch_first else empty, 0)
        if hx is None:
            return output, map_tensors(lambda last: last.masked_fill(empty, 0), state)
        if isinstance(state, tuple):
            return output, tuple(torch.where(empty, first, last) for first, last in zip(hx, state, strict=True))
        return output, torch.where(empty, hx, state)


class RNN(_Recurrent, torch.nn.RNN): ...  # type: ignore[misc]


class GRU(_Recurrent, torch.nn.GRU): ...  # type: ignore[misc]


class LSTM(_Recurrent, torch.nn.LSTM): ...  # type: ignore[misc]


class RNNCell(torch.nn.RNNCell, Module):
    has_bias = alias("bias")

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        has_bias: bool = True,
        nonlinearity: str = "tanh",
        dtype: torch.dtype = torch.float32,
    ) -> None:
        super().__init__(input_size, hidden_size, has_bias, nonlinearity, dtype=dtype)


class _GatedCell:
    has_bias = alias("bias")

    def __init__(
        self, input_size: int, hidden_size: int, has_bias: bool = True, dtype: torch.dtype = torch.float32
    ) -> None:
        super().__init__(input_size, hidden_size, has_bias, dtype=dtype)  # type: ignore[call-arg]


class GRUCell(_GatedCell, torch.nn.GRUCell, Module): ...


class LSTMCell(_GatedCell, torch.nn.LSTMCell, Module): ...
