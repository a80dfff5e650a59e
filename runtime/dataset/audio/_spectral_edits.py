"""Transforms of spectrograms: masks, slopes, means and speed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._rows import Array
from ..transforms._base import Transform, rng
from ._base import AudioTransform, as_complex, as_pairs, frames, padded
from ._options import BorderType

__all__ = [
    "ComputeDeltas", "FrequencyMasking", "MaskAlongAxis", "MaskAlongAxisIID", "PhaseVocoder", "SlidingWindowCmn",
    "TimeMasking", "TimeStretch",
]  # fmt: skip

_FREQUENCY, _TIME = 1, 2


@dataclass(eq=False)
class MaskAlongAxis(AudioTransform):
    mask_start: int
    mask_width: int
    mask_value: float
    axis: int
    _least_rank = 2

    def _apply(self, x: Array) -> Array:
        lines = x if self.axis == _TIME else x.swapaxes(-1, -2)
        if self.axis not in (_FREQUENCY, _TIME) or self.mask_start + self.mask_width > lines.shape[-1]:
            raise RuntimeError(f"{self} does not fit a spectrogram of shape {x.shape}")
        lines[..., self.mask_start : self.mask_start + self.mask_width] = self.mask_value
        return x


@dataclass(eq=False)
class MaskAlongAxisIID(AudioTransform):
    mask_param: int
    mask_value: float
    axis: int
    _least_rank = 2
    _is_random = True

    def _apply(self, x: Array) -> Array:
        size = x.shape[self.axis - 3]
        if self.mask_param > size:
            raise RuntimeError(f"A mask of up to {self.mask_param} does not fit an axis of {size}")
        width = rng().randint(0, self.mask_param)
        return MaskAlongAxis(rng().randint(0, size - width), width, self.mask_value, self.axis)._apply(x)


class _Masking(Transform):
    def __init__(self, axis: int, is_random: bool, width: int, start: int, value: float) -> None:
        mask = MaskAlongAxisIID(width, value, axis) if is_random else MaskAlongAxis(start, width, value, axis)
        self._on_arrays, self._is_random = mask._on_arrays, is_random


class FrequencyMasking(_Masking):
    def __init__(self, iid_masks: bool = False, freq_mask_param: int = 0, mask_start: int = 0, mask_value: float = 0.0):
        super().__init__(_FREQUENCY, iid_masks, freq_mask_param, mask_start, mask_value)


class TimeMasking(_Masking):
    def __init__(self, iid_masks: bool = False, time_mask_param: int = 0, mask_start: int = 0, mask_value: float = 0.0):
        super().__init__(_TIME, iid_masks, time_mask_param, mask_start, mask_value)


@dataclass(eq=False)
class ComputeDeltas(AudioTransform):
    win_length: int = 5
    pad_mode: BorderType = BorderType.EDGE
    _least_rank = 2

    def _apply(self, x: Array) -> Any:
        reach = (self.win_length - 1) // 2
        steps = np.arange(-reach, reach + 1)
        return frames(padded(x, reach, reach, self.pad_mode.value), len(steps)) @ steps / (steps @ steps)


@dataclass(eq=False)
class SlidingWindowCmn(AudioTransform):
    """Here time is the last axis but one."""

    cmn_window: int = 600
    min_cmn_window: int = 100
    center: bool = False
    norm_vars: bool = False
    _least_rank = 2

    def _apply(self, x: Array) -> Any:
        count, times = x.shape[-2], np.arange(x.shape[-2])
        starts = (times - (self.cmn_window // 2 if self.center else self.cmn_window)).clip(0)
        ends = starts + self.cmn_window if self.center else (times + 1).clip(self.min_cmn_window)
        starts, ends = (starts - (ends - count).clip(0)).clip(0), ends.clip(max=count)
        sizes = (ends - starts)[:, None]

        def means(values: Array) -> Any:
            totals = np.insert(values.cumsum(-2), 0, 0, -2)
            return (totals[..., ends, :] - totals[..., starts, :]) / sizes

        centred = x - means(x)
        if not self.norm_vars:
            return centred
        return centred / np.sqrt(np.where(sizes > 1, means(x * x) - means(x) ** 2, np.inf))


@dataclass(eq=False)
class PhaseVocoder(AudioTransform):
    rate: float
    phase_advance: Array
    _least_rank = 3

    def _apply(self, x: Array) -> Array:
        if self.rate == 1:
            return x
        spectra, expected = padded(as_complex(x), 0, 2), np.reshape(self.phase_advance, (-1, 1))
        times = np.arange(0, x.shape[-2], self.rate)
        before, after, share = spectra[..., times.astype(int)], spectra[..., times.astype(int) + 1], times % 1
        turns = np.angle(after) - np.angle(before) - expected
        turns += expected - 2 * np.pi * np.round(turns / (2 * np.pi))
        phases = np.concatenate([np.angle(spectra[..., :1]), turns[..., :-1]], -1).cumsum(-1)
        return as_pairs((share * abs(after) + (1 - share) * abs(before)) * np.exp(1j * phases))


class TimeStretch(PhaseVocoder):
    def __init__(self, hop_length: int | None = None, n_freq: int = 201, fixed_rate: float | None = None) -> None:
        super().__init__(fixed_rate or 1, np.linspace(0, np.pi * (hop_length or n_freq - 1), n_freq))
