"""`FlashAttentionScore`: its layouts and sparse modes."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ..._base import context
from ..._base.internals import is_faking
from ..._base.running import running
from ..._base.unsupported import reject, unsupported
from ..._state.tensors import as_tensor
from .._primitive import Primitive
from ._arguments import on_host, reject_given
from ._attend import LAYOUTS, UNLIMITED, banded_attention, heads_first, in_layout, split_heads
from ._softmax_statistics import may_defer, statistics

__all__ = ["FlashAttentionScore", "flash_attention_score"]

_API = "ops.FlashAttentionScore"
BANDED_MASK, FULL_MASK, CAUSAL_FROM_TOP_LEFT, CAUSAL_FROM_BOTTOM_RIGHT, BAND, _PREFIX = range(6)
_PACKED_CAUSAL = (7, 8)
# A triangle of this size stands for one of any size. The second is that of the kernels for serving.
_COMPRESSED_MASK, _SMALL_COMPRESSED_MASK = (2048, 2048), (128, 128)
_COMPRESSED_SHIFT_ROWS = 1024
_BY_PRODUCTS = tuple(unsupported(f"mindspore.{_API}.softmax_{name}") for name in ("max", "sum", "out"))


def _is_boosted() -> bool:
    return bool(context._settings.get("jit_config", {}).get("infer_boost") == "on")


def band_of(mode: int, pre_tokens: int, next_tokens: int, surplus: int) -> dict[str, Any]:
    """The band of a sparse mode, where there are `surplus` more keys than queries."""
    lead = surplus if mode >= CAUSAL_FROM_BOTTOM_RIGHT else 0
    if mode in (BANDED_MASK, BAND):
        return {"lowest": lead - pre_tokens, "highest": lead + next_tokens}
    return {} if mode == FULL_MASK else {"highest": lead}


@dataclass(eq=False, repr=False)
class FlashSettings(Primitive):
    head_num: int
    keep_prob: float = 1.0
    scale_value: float = 1.0
    pre_tokens: int = UNLIMITED
    next_tokens: int = UNLIMITED
    inner_precise: int = 0
    input_layout: str = "BSH"
    sparse_mode: int = 0

    @property
    def _serves(self) -> bool:
        """Whether MindSpore takes its kernels for serving, which read several arguments differently."""
        return self.input_layout == "TH" or _is_boosted()

    def _check(self, hidden: Tensor | None, drop_mask: Tensor | None, padding_mask: Tensor | None) -> None:
        reject_given(_API, padding_mask=padding_mask)
        layout, mode, form = self.input_layout, self.sparse_mode, f"{_API}(sparse_mode={self.sparse_mode})"
        if layout not in (*LAYOUTS, "TH", "TND"):
            raise ValueError(f"{self.name} has the layouts {', '.join(LAYOUTS)}, TH and TND, not {layout!r}")
        if not 0 < self.keep_prob <= 1 or (self.keep_prob == 1 and drop_mask is not None):
            raise ValueError(f"`keep_prob` must be in (0, 1], and below 1 with a `drop_mask`: {self.keep_prob}")
        if mode not in (*range(_PREFIX), *((_PREFIX,) if layout in LAYOUTS else _PACKED_CAUSAL)):
            reject(f"{form} in the layout {layout}")
        if getattr(self, "enable_ring_attention", False) or getattr(self, "enable_flash_sp", False):
            reject(f"{_API} as ring attention, whose masks and order of tokens MindSpore's compiler sets,")
        if hidden is None:
            if mode != BANDED_MASK:
                reject(f"{form} without `attn_mask`")
        elif hidden.dtype not in (torch.bool, torch.uint8) and not self._serves:
            reject(f"{_API} with an `attn_mask` of {hidden.dtype}")
        elif mode not in (BANDED_MASK, FULL_MASK, _PREFIX) and hidden.shape[-2:] != _COMPRESSED_MASK:
            reject(f"{form} with an `attn_mask` of shape {tuple(hidden.shape)}")

    def _sight(
        self, query: Tensor, keys: int, mode: int, hidden: Tensor | None, shift: Tensor | None, kept: Tensor | None
    ) -> dict[str, Any]:
        _, heads, queries, _ = query.shape
        if heads != self.head_num:
            raise ValueError(f"`head_num` is {self.head_num}, but the query has {heads} heads")
        if mode == CAUSAL_FROM_BOTTOM_RIGHT and queries > keys:
            reject(f"{_API}(sparse_mode={mode}) with more queries than keys")
        if hidden is None and mode == BANDED_MASK:
            mode = CAUSAL_FROM_TOP_LEFT if self.next_tokens == 0 and self._serves else FULL_MASK
        sight = band_of(mode, self.pre_tokens, self.next_tokens, keys - queries)
        if hidden is not None and mode in (BANDED_MASK, FULL_MASK, _PREFIX):
            if hidden.ndim not in (2, 4) or hidden.shape[-2:] != (queries, keys):
                reject(f"{_API}(sparse_mode={mode}) with an `attn_mask` of shape {tuple(hidden.shape)}")
            if mode == BANDED_MASK and queries < keys:
                _check_reach(hidden, self.next_tokens)
            sight["hidden"] = hidden
        if shift is not None:
            factor = 1 if self._serves else self.scale_value
            if shift.shape[-2:] == (queries, keys):
                sight["bias"] = shift * factor
            elif _is_compressed(shift, mode):
                sight["bias_by_distance"] = shift[:, :, -1:] * factor
            else:
                reject(f"{_API}(sparse_mode={mode}) with a `real_shift` of shape {tuple(shift.shape)}")
        if self.keep_prob < 1:
            sight |= {
                "keep_prob": self.keep_prob,
                "kept": kept if kept is None else kept.reshape(-1, heads, queries, keys),
            }
        return sight

    def _dense_sight(
        self, query: Tensor, key: Tensor, shift: Tensor | None, drop_mask: Tensor | None, hidden: Tensor | None,
        prefix: Any, query_ends: Any, key_ends: Any,
    ) -> dict[str, Any]:  # fmt: skip
        mode = self.sparse_mode
        if (query_ends is not None or key_ends is not None) and not (self._serves and mode == BANDED_MASK):
            reject(f"{_API} with `actual_seq_qlen` or `actual_seq_kvlen` in the layout {self.input_layout}")
        if mode == _PREFIX and prefix is None:
            raise ValueError(f"{self.name} needs `prefix` in sparse mode 5")
        counts = {"query_ends": query_ends, "key_ends": key_ends, "prefix": prefix if mode == _PREFIX else None}
        sight = self._sight(query, key.shape[2], mode, hidden, shift, _bits_of(drop_mask))
        return sight | {name: as_tensor(x, query).reshape(-1, 1, 1, 1) for name, x in counts.items() if x is not None}


class FlashAttentionScore(FlashSettings):
    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        real_shift: Tensor | None = None,
        drop_mask: Tensor | None = None,
        padding_mask: Tensor | None = None,
        attn_mask: Tensor | None = None,
        prefix: Any = None,
        actual_seq_qlen: Any = None,
        actual_seq_kvlen: Any = None,
    ) -> tuple[Any, ...]:
        self._check(attn_mask, drop_mask, padding_mask)
        inputs, lengths = (query, key, value), (actual_seq_qlen, actual_seq_kvlen)
        if self.input_layout not in LAYOUTS:
            return *_BY_PRODUCTS, self._packed(inputs, real_shift, _bits_of(drop_mask), attn_mask, *lengths)
        query, key, value = heads_first(inputs, self.input_layout, self.head_num)
        sight = self._dense_sight(query, key, real_shift, drop_mask, attn_mask, prefix, *lengths)
        output = in_layout(banded_attention(query, key, value, self.scale_value, **sight), self.input_layout)
        if self._recomputed is not None or not may_defer():  # a mark looks at every output
            return *_BY_PRODUCTS, output
        return *statistics(query, key, self.scale_value, sight), _BY_PRODUCTS[2], output

    def _packed(
        self, inputs: Sequence[Tensor], shift: Tensor | None, kept: Tensor | None, hidden: Tensor | None, *given: Any
    ) -> Tensor:
        """Sequences that follow one another along the first axis."""
        is_joined = self.input_layout == "TH"
        split = split_heads([x.flatten(0, -2) for x in inputs], self.head_num) if is_joined else inputs
        rows, columns = (self._lengths(each, len(x)) for each, x in zip(given, split[:2], strict=True))
        if len(rows) != len(columns):
            raise ValueError(f"{self.name} has {len(rows)} sequences of queries, but {len(columns)} of keys")
        mode = self.sparse_mode
        if mode in _PACKED_CAUSAL:
            if rows != columns or self.next_tokens != 0 or self.pre_tokens < max(rows) - 1:
                reject(f"{_API}(sparse_mode={mode}) other than as causal attention of whole sequences")
            mode = CAUSAL_FROM_TOP_LEFT
        elif self._serves and mode == BANDED_MASK and hidden is not None and _is_small_triangle(hidden):
            if rows != columns:
                reject(f"{_API} with a triangle of size 128 on queries and keys of different lengths")
            mode = CAUSAL_FROM_TOP_LEFT
        pieces = [
            x.transpose(0, 1)[None].split(sizes, 2) for x, sizes in zip(split, (rows, columns, columns), strict=True)
        ]
        outputs, used = [], 0
        for index, (query, key, value) in enumerate(zip(*pieces, strict=True)):
            queries, keys = query.shape[2], key.shape[2]
            if not queries:
                continue
            start, used = used, used + self.head_num * queries * keys
            is_long = shift is not None and _is_compressed(shift, mode) and shift.shape[-1] > _COMPRESSED_SHIFT_ROWS
            own_shift, own_mask = (
                _corner(shift, index, *[] if is_long else (queries, keys)),
                _corner(hidden, index, queries, keys),
            )
            sight = self._sight(query, keys, mode, own_mask, own_shift, None if kept is None else kept[start:used])
            outputs.append(banded_attention(query, key, value, self.scale_value, **sight)[0].transpose(0, 1))
        output = torch.cat(outputs)
        return output.reshape(*inputs[0].shape[:-1], -1) if is_joined else output

    def _lengths(self, given: Any, tokens: int) -> list[int]:
        """TND gives their running sums, but for serving may give the lengths themselves, as TH does."""
        if given is None:
            raise ValueError(f"The layout {self.input_layout} needs `actual_seq_qlen` and `actual_seq_kvlen`")
        if is_faking():
            return [tokens]
        numbers = self._summed_over_parts(on_host(given), tokens)
        is_summed = self.input_layout == "TND" and not (self._serves and sum(numbers) == tokens)
        lengths = [end - start for start, end in itertools.pairwise([0, *numbers])] if is_summed else numbers
        if sum(lengths) != tokens or min(lengths) < 0:
            expected = "running sums that end at" if is_summed else "lengths that add up to"
            raise ValueError(f"The layout {self.input_layout} needs {expected} the {tokens} tokens, not {numbers}")
        return lengths

    def _summed_over_parts(self, numbers: list[int], tokens: int) -> list[int]:
        """Where a strategy splits the tokens, MindSpore's kernel sees one part, so each part's sums may start anew."""
        entry = self._in_strategy[0] if running.guard and self._in_strategy else None
        parts = entry[0] if isinstance(entry, tuple) and self.input_layout == "TND" else 1
        count, size = len(numbers) // parts, tokens // parts
        if parts == 1 or not count or len(numbers) % parts or any(end != size for end in numbers[count - 1 :: count]):
            return numbers
        return [number + index // count * size for index, number in enumerate(numbers)]


def _corner(x: Tensor | None, sequence: int, queries: int | None = None, keys: int | None = None) -> Tensor | None:
    return x if x is None else (x if x.ndim == 2 else x[sequence % len(x), None])[..., :queries, :keys]


def _bits_of(packed: Tensor | None) -> Tensor | None:
    """The lowest bit of each byte comes first."""
    if packed is None:
        return None
    if packed.dtype != torch.uint8:
        raise TypeError(f"`drop_mask` must hold bits that are packed into uint8, not {packed.dtype}")
    return (packed.unsqueeze(-1) >> torch.arange(8, dtype=torch.uint8, device=packed.device) & 1).flatten(-2)


def _is_compressed(shift: Tensor, mode: int) -> bool:
    """Whether it may be the last rows of an ALiBi bias."""
    return mode in (CAUSAL_FROM_TOP_LEFT, CAUSAL_FROM_BOTTOM_RIGHT) and shift.shape[-2] == _COMPRESSED_SHIFT_ROWS


def _is_small_triangle(hidden: Tensor) -> bool:
    if hidden.shape != _SMALL_COMPRESSED_MASK:
        return False
    return is_faking() or torch.equal(hidden.bool(), torch.ones_like(hidden, dtype=torch.bool).triu(1))


def _check_reach(hidden: Tensor, next_tokens: int) -> None:
    """Ascend's answer then depends on its tiles, and the caller most likely counts the band from the last key."""
    queries, keys = hidden.shape[-2:]
    if next_tokens < keys - queries and not hidden.is_meta and (hidden == 0).triu(next_tokens + 1).any():
        reject(f"{_API} with more keys than queries, and an `attn_mask` that shows keys which `next_tokens` hides,")


def flash_attention_score(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    head_num: int,
    real_shift: Tensor | None = None,
    drop_mask: Tensor | None = None,
    padding_mask: Tensor | None = None,
    attn_mask: Tensor | None = None,
    prefix: Any = None,
    actual_seq_qlen: Any = None,
    actual_seq_kvlen: Any = None,
    keep_prob: float = 1.0,
    scalar_value: float = 1.0,
    pre_tokens: int = UNLIMITED,
    next_tokens: int = UNLIMITED,
    inner_precise: int = 0,
    input_layout: str = "BSH",
    sparse_mode: int = 0,
) -> Tensor:
    attend = FlashAttentionScore(
        head_num, keep_prob, scalar_value, pre_tokens, next_tokens, inner_precise, input_layout, sparse_mode
    )
    output: Tensor = attend(
        query, key, value, real_shift, drop_mask, padding_mask, attn_mask, prefix, actual_seq_qlen, actual_seq_kvlen
    )[-1]
    return output
