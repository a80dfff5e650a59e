"""Effects on waveforms, and the recovery of a waveform from its magnitudes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._rows import Array
from ..transforms._base import rng
from ._base import AudioTransform, as_complex, as_pairs, padded
from ._filters import LFilter
from ._options import WindowType
from ._resampling import Resample
from ._spectra import InverseSpectrogram, Spectrogram
from ._spectral_edits import TimeStretch

__all__ = ["GriffinLim", "Overdrive", "PitchShift"]


@dataclass(eq=False)
class Overdrive(AudioTransform):
    gain: float = 20.0
    color: float = 20.0

    def _apply(self, x: Array) -> Any:
        driven = (x * 10 ** (self.gain / 20) + self.color / 200).clip(-1, 1)
        centred = LFilter((1, -0.995), (1, -1), clamp=False)._apply(driven - driven**3 / 3)
        return (x / 2 + centred * 0.75).clip(-1, 1)


@dataclass(eq=False)
class PitchShift(AudioTransform):
    sample_rate: int
    n_steps: int
    bins_per_octave: int = 12
    n_fft: int = 512
    win_length: int | None = None
    hop_length: int | None = None
    window: WindowType = WindowType.HANN

    def _apply(self, x: Array) -> Array:
        """Stretch the time, and resample to the old length."""
        rate, length = 2 ** (-self.n_steps / self.bins_per_octave), x.shape[-1]
        hop = self.hop_length or (self.win_length or self.n_fft) // 4
        framing = self.n_fft, self.win_length, hop, 0, self.window
        spectra = TimeStretch(hop, self.n_fft // 2 + 1, rate)._apply(Spectrogram(*framing, power=0)._apply(x))
        stretched = InverseSpectrogram(round(length / rate), *framing)._apply(spectra)
        shifted = Resample(int(self.sample_rate / rate), self.sample_rate)._apply(stretched)
        return padded(shifted, 0, length)[..., :length]


@dataclass(eq=False)
class GriffinLim(AudioTransform):
    n_fft: int = 400
    n_iter: int = 32
    win_length: int | None = None
    hop_length: int | None = None
    window_type: WindowType = WindowType.HANN
    power: float = 2.0
    momentum: float = 0.99
    length: int | None = None
    rand_init: bool = True
    _least_rank = 2
    _is_random = True

    def _apply(self, x: Array) -> Array:
        framing = self.n_fft, self.win_length, self.hop_length, 0, self.window_type
        analyse, synthesise = Spectrogram(*framing, power=0), InverseSpectrogram(self.length, *framing)
        sizes, phases, last = x ** (1 / self.power), np.ones(x.shape, complex), np.zeros(x.shape, complex)
        if self.rand_init:
            phases = as_complex(np.random.default_rng(rng().getrandbits(64)).random((*x.shape, 2)))
        share = self.momentum / (1 + 2 * self.momentum)  # as measured; the paper has 1 + momentum
        for _ in range(self.n_iter):
            rebuilt = as_complex(analyse._apply(synthesise._apply(as_pairs(sizes * phases))))
            ahead, last = rebuilt - last * share, rebuilt
            phases = ahead / (abs(ahead) + 1e-16)
        return synthesise._apply(as_pairs(sizes * phases))
