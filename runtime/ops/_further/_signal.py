"""Short-time Fourier transforms, frequencies and windows."""

from __future__ import annotations

import torch
from torch import Tensor

from ..._base.steps import step_device
from .. import _arrays, _math, _neural
from ._configured import configured

__all__ = ["STFT", "BartlettWindow", "BlackmanWindow", "HammingWindow", "LogSpace", "fftfreq", "rfftfreq", "stft"]


def fftfreq(n: int, d: float = 1.0, dtype: torch.dtype | None = None) -> Tensor:
    frequencies: Tensor = torch.fft.fftfreq(n, d, dtype=torch.float64, device=step_device())
    return frequencies.to(dtype or torch.float32)


def rfftfreq(n: int, d: float = 1.0, dtype: torch.dtype | None = None) -> Tensor:
    return fftfreq(n, d, dtype)[: n // 2 + 1].abs()


@configured
def STFT(
    x: Tensor, window: Tensor, *,
    n_fft: int, hop_length: int, win_length: int, normalized: bool, onesided: bool, return_complex: bool,
) -> Tensor:  # fmt: skip
    options = {"center": False, "normalized": normalized, "onesided": onesided, "return_complex": True}
    spectrum = torch.stft(x, n_fft, hop_length, win_length, window, **options)  # type: ignore[arg-type]
    return spectrum if return_complex else torch.view_as_real(spectrum)


def stft(
    x: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    pad_mode: str = "REFLECT",
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
) -> Tensor:
    win_length = win_length or n_fft
    window = torch.ones(win_length, device=x.device) if window is None else window
    is_complex = x.is_complex() or window.is_complex()
    if center:
        margins = ((0, 0),) * (x.ndim - 1) + ((n_fft // 2, n_fft // 2),)
        x = _neural.Pad(margins)(x) if pad_mode == "CONSTANT" else _neural.MirrorPad(pad_mode)(x, margins)
    sides = not is_complex if onesided is None else onesided
    as_complex = is_complex if return_complex is None else return_complex
    spectrum: Tensor = STFT(n_fft, hop_length or n_fft // 4, win_length, normalized, sides, as_complex)(x, window)
    return spectrum


@configured
def BartlettWindow(window_length: Tensor, *, periodic: bool = True, dtype: torch.dtype = torch.float32) -> Tensor:
    return _math.bartlett_window(window_length, periodic, dtype=dtype)


@configured
def BlackmanWindow(window_length: Tensor, *, periodic: bool = True, dtype: torch.dtype = torch.float32) -> Tensor:
    return _math.blackman_window(window_length, periodic, dtype=dtype)


@configured
def HammingWindow(
    length: Tensor,
    *,
    periodic: bool = True,
    alpha: float = 0.54,
    beta: float = 0.46,
    dtype: torch.dtype = torch.float32,
) -> Tensor:
    return _math.hamming_window(int(length), periodic, alpha, beta, dtype=dtype).to(length.device)


@configured
def LogSpace(
    start: Tensor, end: Tensor, *, steps: int = 10, base: int = 10, dtype: torch.dtype = torch.float32
) -> Tensor:
    return _arrays.logspace(start, end, steps, base, dtype=dtype)
