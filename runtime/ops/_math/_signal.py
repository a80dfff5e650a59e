"""Complex numbers, Fourier transforms and window functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from ..._base.steps import step_device
from .._primitive import Primitive, primitive
from ._operands import from_torch
from ._unary import conj, imag

_TRANSFORMS = [
    f"{inverse}{kind}fft{rank}" for inverse in ("", "i") for kind in ("", "r", "h") for rank in ("", "2", "n")
]
_FOURIER = from_torch(__name__, " ".join([*_TRANSFORMS, "fftshift", "ifftshift"]), torch.fft)
_PRIMITIVES = {name.upper().replace("SHIFT", "Shift"): function for name, function in _FOURIER.items()}
_FUNCTIONS = from_torch(__name__, "polar view_as_real")
# MindSpore's `ihfft` functions give the conjugate of what its primitives do, so they are left unsupported.
_FUNCTIONS |= {name: function for name, function in _FOURIER.items() if not name.startswith("ih")}
_FUNCTIONS |= {name: primitive(name, function) for name, function in _PRIMITIVES.items()}
globals().update(_FUNCTIONS)

__all__ = [
    "Angle", "Complex", "ComplexAbs", "Conj", "FFTWithSize", "Imag", "Real", "bartlett_window", "blackman_window",
    "hamming_window", "hann_window", "kaiser_window",
]  # fmt: skip
__all__ += [*_FUNCTIONS]


class FFTWithSize(Primitive):
    def __init__(
        self,
        signal_ndim: int,
        inverse: bool,
        real: bool,
        norm: str = "backward",
        onesided: bool = True,
        signal_sizes: Sequence[int] = (),
    ) -> None:
        self.signal_ndim, self.inverse, self.real = signal_ndim, inverse, real
        self.norm, self.onesided, self.signal_sizes = norm, onesided, signal_sizes

    def forward(self, x: Tensor) -> Tensor:
        axes = tuple(range(-self.signal_ndim, 0))
        result: Tensor
        if not (self.real and self.onesided):
            result = (torch.fft.ifftn if self.inverse else torch.fft.fftn)(x, dim=axes, norm=self.norm)
            return result.real if self.real and self.inverse else result
        if self.inverse:
            result = torch.fft.irfftn(x, tuple(self.signal_sizes) or None, axes, self.norm)
        else:
            result = torch.fft.rfftn(x, dim=axes, norm=self.norm)
        return result


def _window(make: Callable[..., Tensor], dtype: torch.dtype | None, *args: float) -> Tensor:
    return make(*args, dtype=torch.float64, device=step_device()).to(dtype or torch.float32)


def hann_window(window_length: int, periodic: bool = True, *, dtype: torch.dtype | None = None) -> Tensor:
    return _window(torch.hann_window, dtype or torch.float64, window_length, periodic)


def hamming_window(
    window_length: int,
    periodic: bool = True,
    alpha: float = 0.54,
    beta: float = 0.46,
    *,
    dtype: torch.dtype | None = None,
) -> Tensor:
    return _window(torch.hamming_window, dtype, window_length, periodic, alpha, beta)


def kaiser_window(
    window_length: int, periodic: bool = True, beta: float = 12.0, *, dtype: torch.dtype | None = None
) -> Tensor:
    return _window(torch.kaiser_window, dtype or torch.float64, window_length, periodic, beta)


def blackman_window(window_length: Tensor, periodic: bool = True, *, dtype: torch.dtype | None = None) -> Tensor:
    return _window(torch.blackman_window, dtype, int(window_length), periodic).to(window_length.device)


def bartlett_window(window_length: Tensor, periodic: bool = True, *, dtype: torch.dtype | None = None) -> Tensor:
    return _window(torch.bartlett_window, dtype, int(window_length), periodic).to(window_length.device)


Angle = primitive("Angle", torch.angle)
Complex = primitive("Complex", torch.complex)
ComplexAbs = primitive("ComplexAbs", torch.abs)
Conj = primitive("Conj", conj)
Imag = primitive("Imag", imag)
Real = primitive("Real", torch.real)
