"""The largest score and the sum of exponentials of each query, by which ring attention joins its pieces."""

from __future__ import annotations

import functools
from typing import Any

import torch
from torch import Tensor

from ..._base.autograd import version_of
from ..._base.deferred import Deferred, _Values
from ..._base.formulas import Formula, Make
from ..._base.internals import as_subclass, is_faking, outside_modes
from ..._base.running import running
from ._attend import Sight, scores_by_block

# Ascend repeats each number to fill 32 bytes.
_COPIES = 8


def may_defer() -> bool:
    """No tracer may meet a deferred tensor, and only outside inference mode can a later write be noticed."""
    return not (torch.compiler.is_compiling() or running.guard or is_faking() or torch.is_inference_mode_enabled())


def statistics(query: Tensor, key: Tensor, scale: float, described: dict[str, Any]) -> tuple[Tensor, ...]:
    """They are computed on first use, since the fused kernels do not give them and most callers drop them."""
    sources = [x for x in (query, key, *described.values()) if isinstance(x, Tensor) and not x.is_inference()]
    versions, shape = list(map(version_of, sources)), (*query.shape[:3], _COPIES)

    results: list[Tensor] = []

    def compute(index: int) -> Tensor:
        if not results:
            if list(map(version_of, sources)) != versions:
                raise RuntimeError("An input of FlashAttentionScore was written before its statistics were used")
            results.extend(_peaks_and_sums(query, key, scale, Sight(**described)))
        return results[index].expand(shape).clone()

    return tuple(_later(functools.partial(compute, index), _placeholder(shape, query.device)) for index in (0, 1))


def _peaks_and_sums(query: Tensor, key: Tensor, scale: float, sight: Sight) -> Tensor:
    blocks = []
    for _, _, scores in scores_by_block(query, key, scale, sight):
        peaks = scores.amax(-1, keepdim=True).clamp(min=torch.finfo(torch.float32).min)
        blocks.append(torch.stack([peaks, (scores - peaks).exp().sum(-1, keepdim=True)]))
    return torch.cat(blocks, 3).float()


@functools.lru_cache(maxsize=64)
def _placeholder(shape: tuple[int, ...], device: torch.device) -> Tensor:
    with outside_modes():
        return torch.full((), torch.nan, dtype=torch.float32, device=device).expand(shape)


def _later(make: Make, placeholder: Tensor) -> Tensor:
    """`deferred`, without its cost of leaving the modes each time."""
    x: Deferred = as_subclass(Deferred, placeholder)
    x._shared = _Values(Formula(make))
    return x
