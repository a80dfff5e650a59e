"""Filter banks, and the features that are made with them."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._rows import Array
from ._base import AudioTransform
from ._levels import AmplitudeToDB
from ._options import BorderType, MelType, NormMode, NormType, WindowType
from ._spectra import Spectrogram

__all__ = ["LFCC", "MFCC", "MelScale", "MelSpectrogram", "create_dct", "linear_fbanks", "melscale_fbanks"]

# Slaney's scale is linear up to this frequency, and logarithmic above it.
_KNEE_HZ, _KNEE_MEL, _LOG_STEP = 1000, 15, math.log(6.4) / 27


def _to_mel(hertz: float, kind: MelType) -> float:
    if kind == MelType.HTK:
        return 2595 * math.log10(1 + hertz / 700)
    return hertz * _KNEE_MEL / _KNEE_HZ if hertz < _KNEE_HZ else _KNEE_MEL + math.log(hertz / _KNEE_HZ) / _LOG_STEP


def _to_hertz(mels: Array, kind: MelType) -> Array:
    if kind == MelType.HTK:
        return 700 * (10 ** (mels / 2595) - 1)
    linear, logarithmic = mels * _KNEE_HZ / _KNEE_MEL, _KNEE_HZ * np.exp(_LOG_STEP * (mels - _KNEE_MEL))
    return np.asarray(np.where(mels < _KNEE_MEL, linear, logarithmic))


def _triangles(n_freqs: int, corners: Array, sample_rate: int) -> Array:
    distances, widths = corners - np.linspace(0, sample_rate // 2, n_freqs)[:, None], np.diff(corners)
    filters: Array = np.minimum(-distances[:, :-2] / widths[:-1], distances[:, 2:] / widths[1:]).clip(0)
    return filters


def linear_fbanks(n_freqs: int, f_min: float, f_max: float, n_filter: int, sample_rate: int) -> Array:
    return _triangles(n_freqs, np.linspace(f_min, f_max, n_filter + 2), sample_rate).astype(np.float32)


def melscale_fbanks(
    n_freqs: int,
    f_min: float,
    f_max: float,
    n_mels: int,
    sample_rate: int,
    norm: NormType = NormType.NONE,
    mel_type: MelType = MelType.HTK,
) -> Array:
    corners = _to_hertz(np.linspace(_to_mel(f_min, mel_type), _to_mel(f_max, mel_type), n_mels + 2), mel_type)
    areas = (corners[2:] - corners[:-2]) / 2 if norm == NormType.SLANEY else 1
    return np.asarray(_triangles(n_freqs, corners, sample_rate) / areas, np.float32)


_shared_banks = functools.lru_cache(16)(melscale_fbanks)


def create_dct(n_mfcc: int, n_mels: int, norm: NormMode = NormMode.NONE) -> Array:
    orders = np.arange(n_mfcc)
    scales = np.sqrt(np.where(orders, 2, 1) / n_mels) if norm == NormMode.ORTHO else 2
    return np.asarray(np.cos(np.pi / n_mels * (np.arange(n_mels)[:, None] + 0.5) * orders) * scales, np.float32)


@dataclass(eq=False)
class MelScale(AudioTransform):
    n_mels: int = 128
    sample_rate: int = 16000
    f_min: float = 0.0
    f_max: float | None = None
    n_stft: int = 201
    norm: NormType = NormType.NONE
    mel_type: MelType = MelType.HTK
    _least_rank = 2

    def _apply(self, x: Array) -> Array:
        if x.shape[-2] != self.n_stft:
            raise RuntimeError(f"MelScale has n_stft={self.n_stft}, but the spectrogram has {x.shape[-2]} bins")
        limits = self.f_min, self.f_max or self.sample_rate // 2
        mels: Array = _shared_banks(self.n_stft, *limits, self.n_mels, self.sample_rate, self.norm, self.mel_type).T @ x
        return mels


@dataclass(eq=False)
class MelSpectrogram(AudioTransform):
    sample_rate: int = 16000
    n_fft: int = 400
    win_length: int | None = None
    hop_length: int | None = None
    f_min: float = 0.0
    f_max: float | None = None
    pad: int = 0
    n_mels: int = 128
    window: WindowType = WindowType.HANN
    power: float = 2.0
    normalized: bool = False
    center: bool = True
    pad_mode: BorderType = BorderType.REFLECT
    onesided: bool = True
    norm: NormType = NormType.NONE
    mel_scale: MelType = MelType.HTK

    def _apply(self, x: Array) -> Array:
        spectrogram = Spectrogram(**{name: getattr(self, name) for name in Spectrogram.__dataclass_fields__})
        banks = self.n_mels, self.sample_rate, self.f_min, self.f_max, self.n_fft // 2 + 1, self.norm, self.mel_scale
        return MelScale(*banks)._apply(spectrogram._apply(x))


def _cepstrum(energies: Array, count: int, dct_type: int, norm: NormMode, is_plain_log: bool) -> Array:
    if dct_type != 2 or count > energies.shape[-2]:
        raise RuntimeError(f"Cannot take {count} coefficients of a DCT-{dct_type} from {energies.shape[-2]} filters")
    levels = np.log(energies + 1e-6) if is_plain_log else AmplitudeToDB()._apply(energies)
    coefficients: Array = create_dct(count, energies.shape[-2], norm).T @ levels
    return coefficients


@dataclass(eq=False)
class MFCC(AudioTransform):
    sample_rate: int = 16000
    n_mfcc: int = 40
    dct_type: int = 2
    norm: NormMode = NormMode.ORTHO
    log_mels: bool = False
    melkwargs: dict[str, Any] | None = None

    def _apply(self, x: Array) -> Array:
        energies = MelSpectrogram(self.sample_rate, **self.melkwargs or {})._apply(x)
        return _cepstrum(energies, self.n_mfcc, self.dct_type, self.norm, self.log_mels)


@dataclass(eq=False)
class LFCC(AudioTransform):
    sample_rate: int = 16000
    n_filter: int = 128
    n_lfcc: int = 40
    f_min: float = 0.0
    f_max: float | None = None
    dct_type: int = 2
    norm: NormMode = NormMode.ORTHO
    log_lf: bool = False
    speckwargs: dict[str, Any] | None = None

    def _apply(self, x: Array) -> Array:
        spectra, limits = (
            Spectrogram(**self.speckwargs or {})._apply(x),
            (self.f_min, self.f_max or self.sample_rate // 2),
        )
        energies = linear_fbanks(spectra.shape[-2], *limits, self.n_filter, self.sample_rate).T @ spectra
        return _cepstrum(energies, self.n_lfcc, self.dct_type, self.norm, self.log_lf)
