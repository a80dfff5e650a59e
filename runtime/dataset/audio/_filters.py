"""Recursive filters. The coefficients of the biquads are those of the Audio EQ Cookbook and of SoX."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..._base.lazy import require
from .._rows import Array
from ._base import AudioTransform

__all__ = [
    "AllpassBiquad", "BandBiquad", "BandpassBiquad", "BandrejectBiquad", "BassBiquad", "Biquad", "DeemphBiquad",
    "EqualizerBiquad", "Filtfilt", "HighpassBiquad", "LFilter", "LowpassBiquad", "TrebleBiquad",
]  # fmt: skip

# For each rate that has one: the frequency, the slope and the gain of the shelf that undoes a disc's emphasis.
_DEEMPHASIS = {44100: (5283, 0.4845, -9.477), 48000: (5356, 0.479, -9.62)}


@dataclass(eq=False)
class LFilter(AudioTransform):
    a_coeffs: Sequence[float]
    b_coeffs: Sequence[float]
    clamp: bool = True

    def _filtered(self, x: Array) -> Any:
        return require("An audio filter", "data", "scipy").signal.lfilter(self.b_coeffs, self.a_coeffs, x)

    def _apply(self, x: Array) -> Any:
        return self._filtered(x).clip(-1, 1) if self.clamp else self._filtered(x)


class Filtfilt(LFilter):
    def _apply(self, x: Array) -> Any:
        return super()._apply(self._filtered(x)[..., ::-1])[..., ::-1]


class Biquad(LFilter):
    def __init__(self, b0: float, b1: float, b2: float, a0: float, a1: float, a2: float) -> None:
        super().__init__((a0, a1, a2), (b0, b1, b2))


def _pole(sample_rate: int, frequency: float, quality: float) -> tuple[float, float]:
    """The cosine of the filter's angular frequency, and its damping."""
    angle = 2 * math.pi * frequency / sample_rate
    return math.cos(angle), math.sin(angle) / (2 * quality)


def _resonator(cosine: float, damping: float) -> tuple[float, float, float]:
    return 1 + damping, -2 * cosine, 1 - damping


class AllpassBiquad(LFilter):
    def __init__(self, sample_rate: int, central_freq: float, Q: float = 0.707) -> None:
        poles = _resonator(*_pole(sample_rate, central_freq, Q))
        super().__init__(poles, poles[::-1])


class BandpassBiquad(LFilter):
    def __init__(self, sample_rate: int, central_freq: float, Q: float = 0.707, const_skirt_gain: bool = False) -> None:
        cosine, damping = _pole(sample_rate, central_freq, Q)
        peak = damping * Q if const_skirt_gain else damping
        super().__init__(_resonator(cosine, damping), (peak, 0, -peak))


class BandrejectBiquad(LFilter):
    def __init__(self, sample_rate: int, central_freq: float, Q: float = 0.707) -> None:
        cosine, damping = _pole(sample_rate, central_freq, Q)
        super().__init__(_resonator(cosine, damping), (1, -2 * cosine, 1))


class HighpassBiquad(LFilter):
    def __init__(self, sample_rate: int, cutoff_freq: float, Q: float = 0.707) -> None:
        cosine, damping = _pole(sample_rate, cutoff_freq, Q)
        super().__init__(_resonator(cosine, damping), [(1 + cosine) * share for share in (0.5, -1, 0.5)])


class LowpassBiquad(LFilter):
    def __init__(self, sample_rate: int, cutoff_freq: float, Q: float = 0.707) -> None:
        cosine, damping = _pole(sample_rate, cutoff_freq, Q)
        super().__init__(_resonator(cosine, damping), [(1 - cosine) * share for share in (0.5, 1, 0.5)])


class EqualizerBiquad(LFilter):
    def __init__(self, sample_rate: int, center_freq: float, gain: float, Q: float = 0.707) -> None:
        (cosine, damping), level = _pole(sample_rate, center_freq, Q), 10 ** (gain / 40)
        super().__init__(_resonator(cosine, damping / level), _resonator(cosine, damping * level))


class BandBiquad(LFilter):
    def __init__(self, sample_rate: int, central_freq: float, Q: float = 0.707, noise: bool = False) -> None:
        a2 = math.exp(-2 * math.pi * central_freq / Q / sample_rate)
        a1 = -4 * a2 / (1 + a2) * _pole(sample_rate, central_freq, Q)[0]
        for_tones, for_noise = (1 - a2) ** 2 * (1 - a1**2 / (4 * a2)), ((1 + a2) ** 2 - a1**2) * (1 - a2) / (1 + a2)
        super().__init__((1, a1, a2), (math.sqrt(for_noise if noise else for_tones), 0, 0))


def _shelf(side: int, gain: float, cosine: float, damping: float) -> tuple[list[float], list[float]]:
    """`side` is 1 for the low frequencies, and -1 for the high ones."""
    level = 10 ** (gain / 40)
    edge = 2 * math.sqrt(level) * damping

    def terms(sign: int) -> list[float]:
        outer = level + 1 + sign * (level - 1) * cosine
        return [outer + edge, -2 * sign * (level - 1 + sign * (level + 1) * cosine), outer - edge]

    return terms(side), [level * each for each in terms(-side)]


class BassBiquad(LFilter):
    def __init__(self, sample_rate: int, gain: float, central_freq: float = 100.0, Q: float = 0.707) -> None:
        super().__init__(*_shelf(1, gain, *_pole(sample_rate, central_freq, Q)))


class TrebleBiquad(LFilter):
    def __init__(self, sample_rate: int, gain: float, central_freq: float = 3000, Q: float = 0.707) -> None:
        super().__init__(*_shelf(-1, gain, *_pole(sample_rate, central_freq, Q)))


class DeemphBiquad(TrebleBiquad):
    def __init__(self, sample_rate: int) -> None:
        if sample_rate not in _DEEMPHASIS:
            raise ValueError(f"DeemphBiquad takes a sample rate of 44100 or 48000, not {sample_rate}")
        frequency, slope, gain = _DEEMPHASIS[sample_rate]
        level = 10 ** (gain / 40)
        super().__init__(sample_rate, gain, frequency, ((level + 1 / level) * (1 / slope - 1) + 2) ** -0.5)
