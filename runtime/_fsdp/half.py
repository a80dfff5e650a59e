"""Gather a weight in half precision while the program only casts it to that, as `to_float` and `ops.cast` do.

The mode sees every use. One that is not that cast has the exact values fetched first, so the numbers never change.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .._base.autograd import version_of
from .._cell.recompute.handles import Handle, Kept
from .._state.views import View
from .agreement import digest
from .weights import Unit, Weight

_HALVES = (torch.float16, torch.bfloat16)
_CASTS = frozenset({"to", "half", "bfloat16", "type"})
_CAST_OF = "_mstorch_cast_of"
ROUNDED = "_mstorch_rounded"  # on the gathered parameter, for compiled code


class Seen:
    digest = 0  # of each weight's `only_cast_to`; weights are rounded only while all ranks have the same


def _see(weight: Weight, dtype: torch.dtype | None) -> None:
    for each in (weight.only_cast_to, dtype):
        Seen.digest ^= digest(weight.number, each) if each else 0
    weight.only_cast_to, weight.needs_exact = dtype, dtype is None


def cast_dtype(name: str, args: Sequence[Any], kwargs: Any) -> torch.dtype | None:
    """The half-precision dtype that this call casts its one tensor to."""
    if name not in _CASTS or any(isinstance(x, torch.Tensor) for x in (*args[1:], *kwargs.values())):
        return None
    given = (x for x in (getattr(torch, name, None), *args[1:], *kwargs.values()) if isinstance(x, torch.dtype))
    return next((dtype for dtype in given if dtype in _HALVES), None)


def note_use(weight: Weight, dtype: torch.dtype | None) -> bool:
    """`dtype` if the use is a cast. Returns whether the gathered values will do."""
    if not weight.needs_exact and (dtype is None or dtype != weight.only_cast_to):
        is_first = weight.only_cast_to is None and weight.gathered is not None
        _see(weight, dtype if is_first and weight.gathered.dtype == torch.float32 else None)  # type: ignore[union-attr]
    return weight.rounded_to in (None, dtype)


def choose_precision(unit: Unit, ranks_agree: bool) -> None:
    """Before a unit is first gathered in a pass."""
    for weight in unit.weights:
        _round(weight, weight.only_cast_to if ranks_agree else None)
    if any(weight.rounded_to for weight in unit.weights):
        unit.module.set_custom_all_gather(_RoundingGather(unit))  # type: ignore[operator]


def _round(weight: Weight, dtype: torch.dtype | None) -> None:
    if weight.rounded_to != dtype:
        weight.rounded_to = dtype
        vars(weight.gathered).update({ROUNDED: True}) if dtype else vars(weight.gathered).pop(ROUNDED)


def make_exact(weight: Weight, values: torch.Tensor) -> None:
    _round(weight, None)
    _see(weight, None)
    weight.gathered.data.copy_(values)  # type: ignore[union-attr]


class _RoundingGather:
    """FSDP2's `AllGather`. Its buffers stay float32, and what is sent is packed by dtype."""

    def __init__(self, unit: Unit) -> None:
        self._unit = unit

    def allocate(self, size: Sequence[int], *, dtype: torch.dtype, device: torch.device) -> torch.Tensor:
        return torch.empty(*size, dtype=dtype, device=device)

    def __call__(self, output_tensor: torch.Tensor, input_tensor: torch.Tensor, group: Any, async_op: bool) -> None:
        with torch._C.DisableTorchFunction():
            sizes = self._unit.engine.padded_sizes()
            dtypes = [weight.rounded_to or input_tensor.dtype for weight in self._unit.weights]
            # Each starts at a multiple of four bytes, so that it can be viewed in its dtype.
            lengths = [-(-size * dtype.itemsize // 4) * 4 for size, dtype in zip(sizes, dtypes, strict=True)]
            sent = input_tensor.new_empty(1, sum(lengths), dtype=torch.uint8)
            received = sent.new_empty(group.size(), sum(lengths))

            def pieces(packed: torch.Tensor) -> list[torch.Tensor]:
                found = zip(packed.split(lengths, 1), dtypes, sizes, strict=True)
                return [piece.view(dtype)[:, :size] for piece, dtype, size in found]

            torch._foreach_copy_(pieces(sent), input_tensor.view(1, -1).split(sizes, 1))
            group._allgather_base(received.view(-1), sent.view(-1)).wait()  # its public name differs by version
            torch._foreach_copy_(output_tensor.view(group.size(), -1).split(sizes, 1), pieces(received))


def note_cast(cast: torch.Tensor, weight: Weight) -> None:
    setattr(cast.untyped_storage(), _CAST_OF, (weight, version_of(weight.gathered)))  # type: ignore[arg-type]


def save(is_open: Callable[[Unit], bool], otherwise: Callable[[torch.Tensor], Handle], x: torch.Tensor) -> Handle:
    """Autograd would keep every cast until the backward pass, which is the whole network in half precision."""
    with torch._C.DisableTorchFunction():
        is_plain = type(x) is torch.Tensor and x.layout is torch.strided and x.dtype in _HALVES
        weight, version = getattr(x.untyped_storage(), _CAST_OF, (None, 0)) if is_plain else (None, 0)
        if weight and is_open(weight.unit) and version_of(x) == 0 and version_of(weight.gathered) == version:
            return functools.partial(_cast_again, Kept(weight.gathered), View.of(x))
        return otherwise(x)


def _cast_again(gathered: Handle, view: View) -> torch.Tensor:
    with torch._C.DisableTorchFunction():
        return view.over(gathered().to(view.dtype).untyped_storage())
