"""Transformer layers. They do not subclass torch's, whose children have other names."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import torch

from ... import ops
from ..._cell.module import Module
from .._containers import CellList
from ._activations import Activation
from ._attention import MultiheadAttention
from ._dropout import Dropout
from ._linear import Dense
from ._normalization import LayerNorm

__all__ = [
    "Transformer", "TransformerDecoder", "TransformerDecoderLayer", "TransformerEncoder", "TransformerEncoderLayer",
]  # fmt: skip

Mask = torch.Tensor | None
_ACTIVATIONS: dict[str, Activation] = {"relu": ops.relu, "gelu": ops.gelu}


class _Layer(Module):
    _attentions: tuple[str, ...]
    self_attn: MultiheadAttention
    norm1: LayerNorm
    norm2: LayerNorm
    dropout1: Dropout
    dropout2: Dropout

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str | Activation = "relu",
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        super().__init__()
        self._settings = d_model, nhead, dim_feedforward, dropout, activation, layer_norm_eps, batch_first, norm_first
        self.d_model, self.nhead, self.dim_feedforward = d_model, nhead, dim_feedforward
        self.batch_first, self.norm_first, self.dtype = batch_first, norm_first, dtype
        for name in self._attentions:
            setattr(self, name, MultiheadAttention(d_model, nhead, dropout, batch_first=batch_first, dtype=dtype))
        self.dense1 = Dense(d_model, dim_feedforward, dtype=dtype)
        self.dropout = Dropout(p=dropout)
        self.dense2 = Dense(dim_feedforward, d_model, dtype=dtype)
        for number in range(1, len(self._attentions) + 2):
            setattr(self, f"norm{number}", LayerNorm((d_model,), epsilon=layer_norm_eps, dtype=dtype))
            setattr(self, f"dropout{number}", Dropout(p=dropout))
        self.activation = _ACTIVATIONS[activation] if isinstance(activation, str) else activation

    def _residual(self, x: torch.Tensor, block: Callable[[torch.Tensor], Any], norm: Module, dropout: Module) -> Any:
        return x + dropout(block(norm(x))) if self.norm_first else norm(x + dropout(block(x)))

    def _attend_to_self(self, x: torch.Tensor, mask: Mask, padding: Mask) -> Any:
        return self._residual(x, lambda y: self.self_attn(y, y, y, padding, False, mask)[0], self.norm1, self.dropout1)

    def _feed_forward(self, x: torch.Tensor) -> Any:
        return self.dense2(self.dropout(self.activation(self.dense1(x))))


class TransformerEncoderLayer(_Layer):
    _attentions = ("self_attn",)

    def forward(self, src: torch.Tensor, src_mask: Mask = None, src_key_padding_mask: Mask = None) -> Any:
        x = self._attend_to_self(src, src_mask, src_key_padding_mask)
        return self._residual(x, self._feed_forward, self.norm2, self.dropout2)


class TransformerDecoderLayer(_Layer):
    _attentions = ("self_attn", "multihead_attn")
    multihead_attn: MultiheadAttention
    norm3: LayerNorm
    dropout3: Dropout

    def forward(
        self,
        tgt: torch.Tensor,
        memory: torch.Tensor,
        tgt_mask: Mask = None,
        memory_mask: Mask = None,
        tgt_key_padding_mask: Mask = None,
        memory_key_padding_mask: Mask = None,
    ) -> Any:
        def attend_to_memory(x: torch.Tensor) -> Any:
            return self.multihead_attn(x, memory, memory, memory_key_padding_mask, False, memory_mask)[0]

        x = self._attend_to_self(tgt, tgt_mask, tgt_key_padding_mask)
        x = self._residual(x, attend_to_memory, self.norm2, self.dropout2)
        return self._residual(x, self._feed_forward, self.norm3, self.dropout3)


class _Stack(Module):
    """MindSpore takes only the settings of the layer it is given, and copies one new layer built from them."""

    def __init__(self, kind: type[_Layer], template: _Layer, num_layers: int, norm: Module | None) -> None:
        super().__init__()
        layer = kind(*template._settings, template.dtype)
        self.layers = CellList([copy.deepcopy(layer) for _ in range(num_layers)])
        self.num_layers, self.norm = num_layers, norm

    def _through_layers(self, x: torch.Tensor, *others: Mask) -> Any:
        for layer in self.layers:
            x = layer(x, *others)
        return x if self.norm is None else self.norm(x)


class TransformerEncoder(_Stack):
    def __init__(self, encoder_layer: _Layer, num_layers: int, norm: Module | None = None) -> None:
        super().__init__(TransformerEncoderLayer, encoder_layer, num_layers, norm)

    def forward(self, src: torch.Tensor, src_mask: Mask = None, src_key_padding_mask: Mask = None) -> Any:
        return self._through_layers(src, src_mask, src_key_padding_mask)


class TransformerDecoder(_Stack):
    def __init__(self, decoder_layer: _Layer, num_layers: int, norm: Module | None = None) -> None:
        super().__init__(TransformerDecoderLayer, decoder_layer, num_layers, norm)

    def forward(
        self,
        tgt: torch.Tensor,
        memory: torch.Tensor,
        tgt_mask: Mask = None,
        memory_mask: Mask = None,
        tgt_key_padding_mask: Mask = None,
        memory_key_padding_mask: Mask = None,
    ) -> Any:
        return self._through_layers(tgt, memory, tgt_mask, memory_mask, tgt_key_padding_mask, memory_key_padding_mask)


class Transformer(Module):
    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str | Activation = "relu",
        custom_encoder: torch.nn.Module | None = None,
        custom_decoder: torch.nn.Module | None = None,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        super().__init__()
        settings = d_model, nhead, dim_feedforward, dropout, activation, layer_norm_eps, batch_first, norm_first, dtype
        norm = LayerNorm((d_model,), epsilon=layer_norm_eps, dtype=dtype)
        if custom_encoder is None:
            custom_encoder = TransformerEncoder(TransformerEncoderLayer(*settings), num_encoder_layers, norm)
        if custom_decoder is None:
            norm = LayerNorm((d_model,), epsilon=layer_norm_eps, dtype=dtype)
            custom_decoder = TransformerDecoder(TransformerDecoderLayer(*settings), num_decoder_layers, norm)
        self.encoder, self.decoder = custom_encoder, custom_decoder
        self.d_model, self.nhead, self.batch_first = d_model, nhead, batch_first
        for weight in self.parameters():
            if weight.ndim > 1:
                torch.nn.init.xavier_uniform_(weight)

    def forward(
        self,
        src: torch.Tensor,
        tgt: torch.Tensor,
        src_mask: Mask = None,
        tgt_mask: Mask = None,
        memory_mask: Mask = None,
        src_key_padding_mask: Mask = None,
        tgt_key_padding_mask: Mask = None,
        memory_key_padding_mask: Mask = None,
    ) -> Any:
        return self.decoder(
            tgt,
            self.encoder(src, src_mask=src_mask, src_key_padding_mask=src_key_padding_mask),
            tgt_mask=tgt_mask,
            memory_mask=memory_mask,
            tgt_key_padding_mask=tgt_key_padding_mask,
            memory_key_padding_mask=memory_key_padding_mask,
        )
