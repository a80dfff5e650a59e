"""The geometry of sliding windows, shared by convolutions and poolings. Axes are listed first to last."""

from __future__ import annotations

from collections.abc import Sequence

import torch
import torch.nn.functional as F

from ..._base.unsupported import reject

Sizes = int | Sequence[int]
Pads = tuple[tuple[int, int], ...]  # (before, after) for each axis


def per_axis(value: Sizes, rank: int) -> tuple[int, ...]:
    """One number for each spatial axis. A primitive may also list the batch and channel axes, as ones."""
    items = tuple(value) if isinstance(value, Sequence) else (value,)
    if len(items) == 1:
        return items * rank
    if len(items) < rank or any(item != 1 for item in items[:-rank]):
        raise ValueError(f"Expected one number or {rank} numbers, not {value}")
    return items[-rank:]


def per_side(padding: Sizes, rank: int) -> Pads:
    """Read one number, one for each axis, or one for each side: top, bottom, left, right."""
    if isinstance(padding, Sequence) and len(padding) == 2 * rank:
        return tuple(zip(padding[::2], padding[1::2], strict=True))
    return tuple((amount, amount) for amount in per_axis(padding, rank))


def checked_pad_mode(pad_mode: str, pads: Pads = ()) -> str:
    mode = pad_mode.lower()
    if mode not in ("same", "valid", "pad"):
        raise ValueError(f"pad_mode is 'same', 'valid' or 'pad', not {pad_mode!r}")
    if mode != "pad" and any(before or after for before, after in pads):
        raise ValueError(f"Padding needs pad_mode='pad', not {pad_mode!r}")
    return mode


def require_channels_first(owner: object, data_format: str) -> str:
    if data_format not in ("NCHW", "NCDHW"):
        reject(f"{type(owner).__name__}(data_format={data_format!r})")
    return data_format


def spans(kernel: Sequence[int], dilation: Sequence[int]) -> list[int]:
    """How far a dilated kernel reaches along each axis."""
    return [(size - 1) * step + 1 for size, step in zip(kernel, dilation, strict=True)]


def same_pads(sizes: Sequence[int], span: Sequence[int], stride: Sequence[int]) -> Pads:
    """The padding that gives ceil(size / stride) windows. An odd pixel goes last."""
    totals = [max(reach - (size - 1) % step - 1, 0) for size, reach, step in zip(sizes, span, stride, strict=True)]
    return tuple((total // 2, total - total // 2) for total in totals)


def is_symmetric(pads: Pads) -> bool:
    return all(before == after for before, after in pads)


def pad_last_axes(x: torch.Tensor, pads: Sequence[Sequence[int]], value: float = 0) -> torch.Tensor:
    return F.pad(x, [amount for pair in reversed(pads) for amount in pair], value=value)


def along_channels(values: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
    """Shape one value for each channel so that it broadcasts over `x`."""
    return values.reshape(-1, *[1] * (x.ndim - 2))
