"""`FlashAttentionScoreGrad`, which ring attention calls on one piece of the keys at a time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ..._base.unsupported import reject
from ._attend import LAYOUTS, Sight, for_each_head, heads_first, scores_by_block
from ._flash_attention import FlashSettings

__all__ = ["FlashAttentionScoreGrad"]


@dataclass(eq=False, repr=False)
class FlashAttentionScoreGrad(FlashSettings):
    pre_tokens: int = 65536
    next_tokens: int = 65536
    inner_precise: int = 1

    def forward(
        self, query: Tensor, key: Tensor, value: Tensor, dy: Tensor, pse_shift: Tensor | None = None,
        drop_mask: Tensor | None = None, padding_mask: Tensor | None = None, atten_mask: Tensor | None = None,
        softmax_max: Tensor | None = None, softmax_sum: Tensor | None = None, softmax_in: Any = None,
        attention_in: Tensor | None = None, prefix: Any = None, actual_seq_qlen: Any = None,
        actual_seq_kvlen: Any = None,
    ) -> tuple[Tensor, ...]:  # fmt: skip
        """The statistics and `attention_in` may be those over more keys than are given."""
        if self.input_layout not in LAYOUTS or (self.keep_prob < 1 and drop_mask is None):
            reject(f"ops.{self.name} on packed sequences, or with dropout but no `drop_mask`,")
        if softmax_max is None or softmax_sum is None or attention_in is None:
            raise ValueError(f"{self.name} needs `softmax_max`, `softmax_sum` and `attention_in`")
        self._check(atten_mask, drop_mask, padding_mask)
        leaves = [x.detach().requires_grad_() for x in (query, key, value, pse_shift) if x is not None]
        totals = [torch.zeros_like(x) for x in leaves]
        results = [x.detach() for x in (dy, attention_in, attention_in)]
        seed, output, _ = heads_first(results, self.input_layout, self.head_num)
        peaks, sums = softmax_max.detach()[..., :1], softmax_sum.detach()[..., :1].clamp(min=1)
        with torch.enable_grad():
            query, key, value = heads_first(leaves[:3], self.input_layout, self.head_num)
            shift, counts = None if pse_shift is None else leaves[3], (prefix, actual_seq_qlen, actual_seq_kvlen)
            sight = Sight(**self._dense_sight(query, key, shift, drop_mask, atten_mask, *counts))
            for rows, columns, scores in scores_by_block(query, key, self.scale_value, sight):
                weights = (scores - peaks[:, :, rows]).exp() / sums[:, :, rows]
                own_seed = seed[:, :, rows].to(weights.dtype)
                gains = own_seed @ for_each_head(value[:, :, columns], query).to(weights.dtype).mT
                if sight.kept is not None:
                    gains = gains * sight.kept[..., rows, columns] / sight.keep_prob
                # With the sums held constant, what is taken off here stands in for their share of the gradient.
                objective = (weights * (gains - (own_seed * output[:, :, rows]).sum(-1, keepdim=True))).sum()
                for total, grad in zip(totals, torch.autograd.grad(objective, leaves, retain_graph=True), strict=True):
                    total += grad
        return *totals[:3], dy.new_zeros(0) if pse_shift is None else totals[3]
