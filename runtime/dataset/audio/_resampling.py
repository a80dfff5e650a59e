"""Band-limited interpolation of waveforms."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass

import numpy as np

from .._rows import Array
from ._base import AudioTransform, frames, padded
from ._options import ResampleMethod

__all__ = ["Resample"]

_KAISER_BETA = 14.769656459379492


@dataclass(eq=False)
class Resample(AudioTransform):
    orig_freq: float = 16000
    new_freq: float = 16000
    resample_method: ResampleMethod = ResampleMethod.SINC_INTERPOLATION
    lowpass_filter_width: int = 6
    rolloff: float = 0.99
    beta: float | None = None

    @functools.cached_property
    def _filters(self) -> tuple[int, int, Array]:
        """Each `period` old samples give one new sample for each filter, which sees `reach` on either side of it."""
        common = math.gcd(int(self.orig_freq), int(self.new_freq))
        period, count, zeros = int(self.orig_freq) // common, int(self.new_freq) // common, self.lowpass_filter_width
        cutoff = min(period, count) * self.rolloff
        reach = math.ceil(zeros * period / cutoff)
        times = (np.arange(-reach, reach + 1) - (np.arange(count) * period % count / count)[:, None]) / period
        times = (times * cutoff).clip(-zeros, zeros)
        if self.resample_method == ResampleMethod.SINC_INTERPOLATION:
            window = np.cos(times * np.pi / zeros / 2) ** 2
        else:
            beta = _KAISER_BETA if self.beta is None else self.beta
            window = np.i0(beta * np.sqrt(1 - (times / zeros) ** 2)) / np.i0(beta)
        return period, reach, np.sinc(times) * window * cutoff / period

    def _apply(self, x: Array) -> Array:
        if self.orig_freq == self.new_freq:
            return x
        period, reach, filters = self._filters
        count, width = filters.shape
        nearby = frames(padded(x, reach, reach), width)
        samples = np.empty((*x.shape[:-1], -(-count * x.shape[-1] // period)))
        for phase, taps in enumerate(filters[: samples.shape[-1]]):
            samples[..., phase::count] = nearby[..., phase * period // count :: period, :] @ taps
        return samples
