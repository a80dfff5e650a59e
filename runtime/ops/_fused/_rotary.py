"""Rotary position embeddings."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from .._primitive import Primitive, primitive

__all__ = ["ApplyRotaryPosEmb", "RotaryPositionEmbedding", "rotary_position_embedding"]

_HALVES, _NEIGHBOURS = range(2)


def rotary_position_embedding(x: Tensor, cos: Tensor, sin: Tensor, mode: int = 0) -> Tensor:
    if mode == _HALVES:
        first, second = x.chunk(2, -1)
        turned = torch.cat((-second, first), -1)
    elif mode == _NEIGHBOURS:
        first, second = x.unflatten(-1, (-1, 2)).unbind(-1)
        turned = torch.stack((-second, first), -1).flatten(-2)
    else:
        raise ValueError(f"`mode` must be 0 for halves or 1 for neighbours, not {mode}")
    return torch.addcmul(x * cos, turned, sin).to(x.dtype)


RotaryPositionEmbedding = primitive("RotaryPositionEmbedding", rotary_position_embedding)


@dataclass(eq=False, repr=False)
class ApplyRotaryPosEmb(Primitive):
    """Odd formats pair neighbours. Formats 0 and 1 look up positions, and 2 and 3 are given the sequences' lengths."""

    cos_format: int = 0

    def forward(self, query: Tensor, key: Tensor, cos: Tensor, sin: Tensor, position_ids: Tensor) -> tuple[Tensor, ...]:
        if self.cos_format not in range(4):
            raise ValueError(f"`cos_format` must be 0, 1, 2 or 3, not {self.cos_format}")
        size, numbers = cos.shape[-1], position_ids.reshape(-1)
        cos, sin = cos.reshape(-1, size), sin.reshape(-1, size)
        is_flat = query.ndim == 2 or (query.ndim == 3 and query.shape[::2] == (len(cos), size))
        tokens = query.shape[: 1 if is_flat else 2]
        rows: Tensor | None
        if self.cos_format < 2:
            rows = numbers if len(numbers) == tokens.numel() else numbers.expand(tokens)
        else:
            rows = _rows_by_lengths(tokens, numbers, cos, sin)
        cos, sin = ((x if rows is None else x[rows]).reshape(*tokens, 1, size) for x in (cos, sin))
        return tuple(
            rotary_position_embedding(x.reshape(*tokens, -1, size), cos, sin, self.cos_format % 2).reshape(x.shape)
            for x in (query, key)
        )


def _rows_by_lengths(tokens: torch.Size, lengths: Tensor, cos: Tensor, sin: Tensor) -> Tensor | None:
    """`cos` has a row for each token, or else one for each position, from which every sequence starts again."""
    count = tokens.numel()
    if len(cos) == count and len(lengths) in (1, count):
        return None
    place = torch.arange(count, device=lengths.device)
    if len(tokens) == 2 and tokens[0] > 1:  # padded to one length
        starts, is_prompt = place - place % tokens[1], (lengths <= tokens[1]).all()
    else:
        ends = lengths.cumsum(0)
        starts, is_prompt = torch.where(ends <= place[:, None], ends, 0).amax(1), ends[-1] == count
    if len(cos) != count:
        return place - starts
    # The shapes allow both. In a row for each token of whole prompts, each sequence starts with the same angles.
    restarts = ((cos[starts] == cos[0]) & (sin[starts] == sin[0])).all()
    return torch.where(is_prompt & ~restarts, place - starts, place)
