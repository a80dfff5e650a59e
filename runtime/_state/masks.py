"""What attention's values allow a fused kernel to do. A mask is a bias, or is true where a score is shut."""

from __future__ import annotations

import enum
import math
from typing import Any

import torch
from torch.utils.weak import WeakTensorKeyDictionary

from .._base.autograd import version_of

_NO_WEIGHT = 800  # this far below the best of its row, a score gets none in any dtype
# The kernel's backward pass takes each weight from its row's log-sum, which a large bias on the whole row rounds away.
_LARGEST_ROW_BIAS = 32
# For fewer scores, a look at the values costs more than the kernel saves. Off the CPU it waits for the device.
_SCORES_WORTH_A_LOOK = 1 << 10
_SCORES_WORTH_A_WAIT = 1 << 24
_ROWS_AT_ONCE = 128
_seen: Any = WeakTensorKeyDictionary()


class Kind(enum.Enum):
    CAUSAL = enum.auto()
    OPEN_ROWS = enum.auto()
    DOUBTFUL = enum.auto()  # a row may be wholly masked


def has_few_scores(query: torch.Tensor, key: torch.Tensor) -> bool:
    return query.is_cpu and query.numel() * key.shape[-2] < _SCORES_WORTH_A_LOOK * query.shape[-1]


def shutting_value(query: torch.Tensor, key: torch.Tensor, scale: float, dtype: torch.dtype) -> float | None:
    """A mask that is no higher acts as minus infinity. None if the scores themselves are not for the kernel.

    The CPU's kernel can give zeros for scores that are not finite, which would hide an overflow.
    """
    limits = torch.finfo(dtype)
    # Scores that outweigh this are so large that `dtype` rounds them to whole numbers, and their softmax to noise.
    beyond_precision = -2 / limits.eps - _NO_WEIGHT
    if not query.is_cpu or torch.compiler.is_compiling():
        return beyond_precision
    longest = (torch.linalg.vector_norm(x.detach(), dim=-1).max().item() for x in (query, key))
    largest_score = abs(scale) * math.prod(longest)
    return max(-2 * largest_score - _NO_WEIGHT, beyond_precision) if largest_score < limits.max else None


def kind_of(mask: torch.Tensor, scores: tuple[int, ...], shut: float) -> Kind:
    """`scores` is their shape. The answer never depends on earlier calls; only its cost does."""
    if mask.is_cpu:  # where NumPy can change it unseen
        return _look(mask, scores, shut)
    if mask.is_meta or mask.is_inference() or math.prod(scores) < _SCORES_WORTH_A_WAIT:
        return Kind.DOUBTFUL
    state = version_of(mask), mask.data_ptr(), mask.requires_grad, scores[-2:], shut
    if _seen.get(mask, (None,))[0] != state:
        _seen[mask] = state, _look(mask, scores, shut)
    kind: Kind = _seen[mask][1]
    return kind


def _look(mask: torch.Tensor, scores: tuple[int, ...], shut: float) -> Kind:
    is_square = mask.shape[-2:] == scores[-2:] and scores[-1] == scores[-2] > _ROWS_AT_ONCE
    if is_square and not mask.requires_grad and _is_causal(mask, shut):
        return Kind.CAUSAL
    if mask.dtype == torch.bool:
        return Kind.DOUBTFUL if mask.all(-1).any() else Kind.OPEN_ROWS
    largest = torch.linalg.vector_norm(mask.amax(-1), math.inf).item()
    return Kind.OPEN_ROWS if largest <= _LARGEST_ROW_BIAS else Kind.DOUBTFUL


def _is_causal(mask: torch.Tensor, shut: float) -> bool:
    """In bands of rows, so that most of it needs only a reduction and no copy."""
    mask, shut = (mask.view(torch.int8).neg(), -1) if mask.dtype == torch.bool else (mask, shut)
    open_parts, shut_parts = [], []
    for start in range(0, mask.shape[-1], _ROWS_AT_ONCE):
        end = start + _ROWS_AT_ONCE
        left, square, right = mask[..., start:end, :].tensor_split([start, end], -1)
        open_parts += [left, square.tril()]
        shut_parts += [right, square.triu(1) + torch.full_like(square, shut).tril_()]
    zeros = torch.stack([extreme for part in open_parts if part.numel() for extreme in (part.amin(), part.amax())])
    highest = torch.stack([part.amax() for part in shut_parts if part.numel()]).max()
    return bool(~zeros.any() & (highest <= shut))
