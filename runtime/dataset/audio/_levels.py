"""Transforms of loudness."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._rows import Array
from ._base import AudioTransform
from ._options import FadeShape, GainType, ScaleType

__all__ = ["AmplitudeToDB", "Contrast", "DBToAmplitude", "Fade", "Gain", "MuLawDecoding", "MuLawEncoding", "Vol"]

_FADES: dict[FadeShape, Any] = {
    FadeShape.LINEAR: lambda t: t,
    FadeShape.EXPONENTIAL: lambda t: 2 ** (t - 1) * t,
    FadeShape.LOGARITHMIC: lambda t: np.log10(0.1 + t) + 1,
    FadeShape.QUARTER_SINE: lambda t: np.sin(t * np.pi / 2),
    FadeShape.HALF_SINE: lambda t: np.sin((t - 0.5) * np.pi) / 2 + 0.5,
}


@dataclass(eq=False)
class AmplitudeToDB(AudioTransform):
    stype: ScaleType = ScaleType.POWER
    ref_value: float = 1.0
    amin: float = 1e-10
    top_db: float = 80.0
    _least_rank = 2

    def _apply(self, x: Array) -> Any:
        scale = 10 if self.stype == ScaleType.POWER else 20
        levels = scale * np.log10(x.clip(self.amin) / max(self.amin, self.ref_value))
        return np.maximum(levels, levels.max(tuple(range(x.ndim))[-3:], keepdims=True) - self.top_db)


@dataclass(eq=False)
class DBToAmplitude(AudioTransform):
    ref: float
    power: float

    def _apply(self, x: Array) -> Any:
        return self.ref * 10 ** (0.1 * x * self.power)


@dataclass(eq=False)
class Gain(AudioTransform):
    gain_db: float = 1.0

    def _apply(self, x: Array) -> Any:
        return x * 10 ** (self.gain_db / 20)


@dataclass(eq=False)
class Vol(AudioTransform):
    gain: float
    gain_type: GainType = GainType.AMPLITUDE

    def _apply(self, x: Array) -> Any:
        if self.gain_type == GainType.DB:
            return Gain(self.gain)._apply(x).clip(-1, 1)
        return (x * (math.sqrt(self.gain) if self.gain_type == GainType.POWER else self.gain)).clip(-1, 1)


@dataclass(eq=False)
class Contrast(AudioTransform):
    enhancement_amount: float = 75.0

    def _apply(self, x: Array) -> Any:
        return np.sin(x * np.pi / 2 + self.enhancement_amount / 750 * np.sin(x * np.pi * 2))


@dataclass(eq=False)
class Fade(AudioTransform):
    fade_in_len: int = 0
    fade_out_len: int = 0
    fade_shape: FadeShape = FadeShape.LINEAR

    def _apply(self, x: Array) -> Any:
        if max(self.fade_in_len, self.fade_out_len) > x.shape[-1]:
            raise RuntimeError(f"A fade is longer than the waveform's {x.shape[-1]} samples")
        rising, falling = np.linspace(0, 1, self.fade_in_len), np.linspace(1, 0, self.fade_out_len)
        x[..., : len(rising)] *= _FADES[self.fade_shape](rising)
        x[..., x.shape[-1] - len(falling) :] *= _FADES[self.fade_shape](falling)
        return x


@dataclass(eq=False)
class MuLawEncoding(AudioTransform):
    quantization_channels: int = 256

    def _apply(self, x: Array) -> Any:
        mu = self.quantization_channels - 1
        return ((np.sign(x) * np.log1p(mu * abs(x)) / math.log1p(mu) + 1) / 2 * mu + 0.5).astype(np.int32)


@dataclass(eq=False)
class MuLawDecoding(AudioTransform):
    quantization_channels: int = 256

    def _apply(self, x: Array) -> Any:
        mu = self.quantization_channels - 1
        centred = x / mu * 2 - 1
        return np.sign(centred) * np.expm1(abs(centred) * math.log1p(mu)) / mu
