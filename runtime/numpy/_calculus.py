"""Differences, integrals, convolutions, polynomials and windows."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .._base.steps import step_device
from .._base.unsupported import reject
from ..ops._arrays._arguments import as_ints
from ._creation import linspace
from ._dtypes import promoted, torch_dtype
from ._math import _array, _floating
from ._statistics import searchsorted

__all__ = [
    "bartlett", "blackman", "convolve", "correlate", "diff", "ediff1d", "geomspace", "gradient", "hamming", "hanning",
    "interp", "polyadd", "polyder", "polyint", "polymul", "polysub", "polyval", "trapz", "unwrap", "vander",
]  # fmt: skip


def _at_least_single(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def diff(a: Tensor, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Tensor:
    def end(value: Any) -> Tensor:
        x = _array(value, a)
        return x if x.ndim else x.expand_as(a.narrow(axis, 0, 1))

    parts = [end(each) for each in (prepend, a, append) if each is not None]
    return torch.cat(promoted(*parts), axis).diff(n, axis) if n else a


def ediff1d(ary: Tensor, to_end: Any = None, to_begin: Any = None) -> Tensor:
    parts = to_begin, ary.flatten().diff(), to_end
    return torch.cat([_array(part, ary).flatten().to(ary.dtype) for part in parts if part is not None])


def gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: int = 1) -> Any:
    x = _at_least_single(_array(f))
    axes = tuple(range(x.ndim)) if axis is None else as_ints(axis)
    spacings = (varargs or (1,)) * len(axes) if len(varargs) < 2 else varargs
    if edge_order != 1 or any(_array(spacing).ndim for spacing in spacings):
        reject("numpy.gradient with edge_order=2 or with coordinates")
    slopes = [torch.gradient(x, dim=each)[0] / spacing for each, spacing in zip(axes, spacings, strict=True)]
    return slopes[0] if len(axes) == 1 else slopes


def trapz(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Tensor:
    heights = _array(y, x)
    heights = heights if heights.dtype == torch.float16 else heights.float()
    widths = _array(dx, heights) if x is None else _array(x, heights).diff(dim=axis if _array(x).ndim > 1 else -1)
    widths = widths.movedim(axis, -1) if widths.ndim > 1 else widths
    heights = heights.movedim(axis, -1)
    return ((heights[..., 1:] + heights[..., :-1]) * widths.to(heights.dtype) / 2).sum(-1)


def unwrap(p: Any, discont: float = math.pi, axis: int = -1) -> Tensor:
    x = _at_least_single(_array(p))
    jumps = x.detach().diff(dim=axis, prepend=x.detach().narrow(axis, 0, 1))
    wrapped = (jumps + math.pi) % math.tau - math.pi
    wrapped = wrapped.masked_fill((wrapped == -math.pi) & (jumps > 0), math.pi)
    return x + (wrapped - jumps).masked_fill(jumps.abs() < discont, 0).cumsum(axis)


def interp(x: Any, xp: Any, fp: Any, left: float | None = None, right: float | None = None) -> Tensor:
    at = _array(x, fp)
    knots, values = _array(xp, at).float(), _array(fp, at).float()
    after = searchsorted(knots, at).clamp(max=len(knots) - 1)
    before = (after - 1).clamp(min=0)
    widths = knots[after] - knots[before]
    share = (at - knots[before]) / widths.masked_fill(widths == 0, 1)
    inside = values[before] + share * (values[after] - values[before])
    inside = torch.where(at < knots[0], values[0] if left is None else left, inside)
    return torch.where(at > knots[-1], values[-1] if right is None else right, inside)


def convolve(a: Any, v: Any, mode: str = "full") -> Tensor:
    kernel, signal = sorted(promoted(*torch.atleast_1d(_array(a, v), _array(v, a))), key=len)
    reach = len(kernel) - 1
    margins = {"full": (reach, reach), "same": (reach - reach // 2, reach // 2), "valid": (0, 0)}
    if mode not in margins:
        raise ValueError(f"mode is 'full', 'same' or 'valid', not {mode!r}")
    return (F.pad(signal, margins[mode]).unfold(0, len(kernel), 1) * kernel.flip(0)).sum(1, dtype=signal.dtype)


def correlate(a: Any, v: Any, mode: str = "valid") -> Tensor:
    x, y = _array(a, v), _array(v, a)
    if x.dtype == torch.int64:
        x, y = x.double(), y.double()
    x, y = _floating(x), _floating(y).conj()
    return convolve(x, y.flip(0), mode) if len(x) >= len(y) else convolve(x.flip(0), y, mode).flip(0)


def _coefficients(p: Any, like: Any = None) -> Tensor:
    x: Tensor = torch.atleast_1d(_array(p, like))
    if x.ndim > 1:
        raise ValueError("A polynomial's coefficients are a vector")
    return x


def _powers(p: Tensor) -> Tensor:
    return torch.arange(len(p) - 1, -1, -1, dtype=torch.int32, device=p.device)


def polyadd(a1: Any, a2: Any) -> Tensor:
    short, long = sorted(promoted(_coefficients(a1, a2), _coefficients(a2, a1)), key=len)
    return long + F.pad(short, (len(long) - len(short), 0))


def polysub(a1: Any, a2: Any) -> Tensor:
    return polyadd(a1, -_array(a2, a1))


def polymul(a1: Any, a2: Any) -> Tensor:
    return convolve(_coefficients(a1, a2), _coefficients(a2, a1))


def polyval(p: Any, x: Any) -> Tensor:
    factors = _coefficients(p, x)
    return (factors * _array(x, p)[..., None] ** _powers(factors).float()).sum(-1)


def polyder(p: Any, m: int = 1) -> Tensor:
    factors = _coefficients(p)
    for _ in range(m):
        factors = (factors * _powers(factors))[:-1]
    return factors if len(factors) else factors.float()


def polyint(p: Any, m: int = 1, k: Any = None) -> Tensor:
    factors = _coefficients(p)
    constants = _coefficients(0 if k is None else k, factors)
    for constant in constants.expand(m) if len(constants) == 1 else constants[:m]:
        factors = torch.cat(promoted(factors / (_powers(factors) + 1), constant[None]))
    return factors


def vander(x: Any, N: int | None = None, increasing: bool = False) -> Tensor:
    bases = _array(x)
    powers = torch.arange(N or len(bases), device=bases.device).to(bases.dtype)
    return bases[:, None] ** (powers if increasing else powers.flip(0))


def geomspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True, dtype: Any = None, axis: int = 0) -> Tensor:
    first, last = torch.broadcast_tensors(_array(start, stop).double(), _array(stop, start).double())
    shares = linspace(first.new_zeros(()), 1, num, endpoint, dtype=torch.float64).reshape(-1, *[1] * first.ndim)
    points: Tensor = (first * (last / first) ** shares).movedim(0, axis)
    return points.to(torch_dtype(dtype or torch.float32))


def _window(make: Callable[..., Tensor]) -> Callable[[int], Tensor]:
    return lambda M: make(max(M, 0), periodic=False, device=step_device())


bartlett, blackman = _window(torch.bartlett_window), _window(torch.blackman_window)
hamming, hanning = _window(torch.hamming_window), _window(torch.hann_window)
