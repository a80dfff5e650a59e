"""From waveforms to spectrograms, and back."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._base.unsupported import reject
from .._rows import Array
from ._base import AudioTransform, as_complex, as_pairs, frames, padded
from ._options import BorderType, WindowType

__all__ = ["Angle", "ComplexNorm", "InverseSpectrogram", "Magphase", "SpectralCentroid", "Spectrogram"]

_WINDOWS: dict[WindowType, Any] = {
    WindowType.BARTLETT: np.bartlett,
    WindowType.BLACKMAN: np.blackman,
    WindowType.HAMMING: np.hamming,
    WindowType.HANN: np.hanning,
    WindowType.KAISER: lambda size: np.kaiser(size, 12.0),
}


def _window(kind: WindowType, length: int, n_fft: int) -> Array:
    """Periodic, and centred among `n_fft` samples."""
    if length > n_fft:
        raise ValueError(f"win_length, {length}, must not exceed n_fft, {n_fft}")
    values = _WINDOWS[kind](length + 1)[:-1] if length > 1 else np.ones(1)
    return padded(values, (n_fft - length) // 2, (n_fft - length + 1) // 2)


@dataclass(eq=False)
class Spectrogram(AudioTransform):
    n_fft: int = 400
    win_length: int | None = None
    hop_length: int | None = None
    pad: int = 0
    window: WindowType = WindowType.HANN
    power: float = 2.0
    normalized: bool = False
    center: bool = True
    pad_mode: BorderType = BorderType.REFLECT
    onesided: bool = True

    def _apply(self, x: Array) -> Array:
        length = self.win_length or self.n_fft
        window, x = _window(self.window, length, self.n_fft), padded(x, self.pad, self.pad)
        if self.center:
            x = padded(x, self.n_fft // 2, self.n_fft // 2, self.pad_mode.value)
        if x.shape[-1] < self.n_fft:
            raise RuntimeError(f"A waveform of {x.shape[-1]} samples is shorter than n_fft, {self.n_fft}")
        transform = np.fft.rfft if self.onesided else np.fft.fft
        spectra = transform(frames(x, self.n_fft, self.hop_length or length // 2) * window).swapaxes(-1, -2)
        spectra = spectra / np.linalg.norm(window) if self.normalized else spectra
        return abs(spectra) ** self.power if self.power else as_pairs(spectra)


@dataclass(eq=False)
class InverseSpectrogram(AudioTransform):
    length: int | None = None
    n_fft: int = 400
    win_length: int | None = None
    hop_length: int | None = None
    pad: int = 0
    window: WindowType = WindowType.HANN
    normalized: bool = False
    center: bool = True
    pad_mode: BorderType = BorderType.REFLECT  # the border is cut off, whatever filled it
    onesided: bool = True
    _least_rank = 3

    def _apply(self, x: Array) -> Array:
        if not self.center:
            reject("InverseSpectrogram(center=False)")
        width = self.win_length or self.n_fft
        window, hop = _window(self.window, width, self.n_fft), self.hop_length or width // 2
        spectra = as_complex(x) * (np.linalg.norm(window) if self.normalized else 1)
        pieces = np.fft.irfft(spectra.swapaxes(-1, -2), self.n_fft) * window
        size = self.n_fft + hop * (pieces.shape[-2] - 1)
        total, weights = np.zeros((*pieces.shape[:-2], size)), np.zeros(size)
        for index in range(pieces.shape[-2]):
            total[..., index * hop : index * hop + self.n_fft] += pieces[..., index, :]
            weights[index * hop : index * hop + self.n_fft] += window**2
        border = self.n_fft // 2
        signal = total / np.where(weights > 1e-11, weights, 1)
        if not self.length:
            return signal[..., border : size - border]
        return padded(signal, 0, self.length + self.pad)[..., border + self.pad :][..., : self.length]


@dataclass(eq=False)
class SpectralCentroid(AudioTransform):
    sample_rate: int
    n_fft: int = 400
    win_length: int | None = None
    hop_length: int | None = None
    pad: int = 0
    window: WindowType = WindowType.HANN

    def _apply(self, x: Array) -> Array:
        sizes = Spectrogram(self.n_fft, self.win_length, self.hop_length, self.pad, self.window, 1.0)._apply(x)
        frequencies = np.linspace(0, self.sample_rate // 2, self.n_fft // 2 + 1)
        centroids: Array = (frequencies[:, None] * sizes).sum(-2, keepdims=True) / sizes.sum(-2, keepdims=True)
        return centroids


class Angle(AudioTransform):
    def _apply(self, x: Array) -> Array:
        return np.angle(as_complex(x))


@dataclass(eq=False)
class ComplexNorm(AudioTransform):
    power: float = 1.0

    def _apply(self, x: Array) -> Array:
        sizes: Array = abs(as_complex(x)) ** self.power
        return sizes


@dataclass(eq=False)
class Magphase(AudioTransform):
    power: float = 1.0

    def _apply(self, x: Array) -> tuple[Array, Array]:
        return ComplexNorm(self.power)._apply(x), Angle()._apply(x)
