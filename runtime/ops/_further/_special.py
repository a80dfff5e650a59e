"""Special functions."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, special

from .._math._operands import Operand, named, tensors
from .._primitive import primitive
from ._configured import configured

__all__ = [
    "BesselI0", "BesselI0e", "BesselI1", "BesselI1e", "BesselJ0", "BesselJ1", "BesselK0", "BesselK0e", "BesselK1",
    "BesselK1e", "BesselY0", "BesselY1", "Betainc", "Digamma", "Igamma", "Igammac", "Lgamma", "Logit", "Mvlgamma",
    "Polygamma", "Sinc", "Zeta", "bessel_i0", "bessel_i0e", "bessel_i1", "bessel_i1e", "bessel_j0", "bessel_j1",
    "bessel_k0", "bessel_k0e", "bessel_k1", "bessel_k1e", "bessel_y0", "bessel_y1", "i0", "igamma", "igammac",
    "mvlgamma", "polygamma", "zeta",
]  # fmt: skip

_Function = Callable[..., Tensor]
_FRACTION_TERMS = 200


class _WithSlopes(torch.autograd.Function):
    """An elementwise function that torch evaluates but does not differentiate."""

    generate_vmap_rule = True

    @staticmethod
    def forward(function: _Function, slopes: tuple[_Function, ...], *inputs: Tensor) -> Tensor:
        return function(*(x.double() for x in inputs)).to(inputs[0].dtype)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.slopes = inputs[1]
        ctx.save_for_backward(*inputs[2:])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        wanted = zip(ctx.slopes, ctx.needs_input_grad[2:], strict=True)
        return None, None, *(grad * slope(*ctx.saved_tensors) if is_wanted else None for slope, is_wanted in wanted)


_with_slopes: _Function = _WithSlopes.apply


def _bessel(kind: str, function: _Function, slope: _Function) -> _Function:
    def bessel(x: Tensor) -> Tensor:
        return _with_slopes(function, (slope,), x)

    return named(bessel, f"bessel_{kind}", __name__)


def _j1_over_x(x: Tensor) -> Tensor:
    return torch.where(x == 0, 0.5, bessel_j1(x) / x.masked_fill(x == 0, 1))


bessel_j0: _Function = _bessel("j0", special.bessel_j0, lambda x: -bessel_j1(x))
bessel_j1: _Function = _bessel("j1", special.bessel_j1, lambda x: bessel_j0(x) - _j1_over_x(x))
bessel_y0: _Function = _bessel("y0", special.bessel_y0, lambda x: -bessel_y1(x))
bessel_y1: _Function = _bessel("y1", special.bessel_y1, lambda x: bessel_y0(x) - bessel_y1(x) / x)
bessel_k0: _Function = _bessel("k0", special.modified_bessel_k0, lambda x: -bessel_k1(x))
bessel_k1: _Function = _bessel("k1", special.modified_bessel_k1, lambda x: -bessel_k0(x) - bessel_k1(x) / x)
bessel_k0e: _Function = _bessel("k0e", special.scaled_modified_bessel_k0, lambda x: bessel_k0e(x) - bessel_k1e(x))
bessel_k1e: _Function = _bessel(
    "k1e", special.scaled_modified_bessel_k1, lambda x: bessel_k1e(x) * (1 - 1 / x) - bessel_k0e(x)
)
bessel_i0 = named(lambda x: special.i0(x), "bessel_i0", __name__)
bessel_i0e = named(lambda x: special.i0e(x), "bessel_i0e", __name__)
bessel_i1 = named(lambda x: special.i1(x), "bessel_i1", __name__)
bessel_i1e = named(lambda x: special.i1e(x), "bessel_i1e", __name__)


def i0(input: Tensor) -> Tensor:
    return torch.i0(input)


def _slope_in_order(function: _Function, order: Tensor, x: Tensor) -> Tensor:
    """There is no closed form. A central difference in float64 is good to about 1e-9."""
    a, step = order.double(), order.detach().double().clamp(max=1) * 1e-5
    return ((function(a + step, x.double()) - function(a - step, x.double())) / (2 * step)).to(order.dtype)


def _incomplete_gamma(function: _Function, sign: int, order: Tensor, x: Tensor) -> Tensor:
    def density(order: Tensor, x: Tensor) -> Tensor:
        return sign * (torch.xlogy(order - 1, x) - x - order.lgamma()).exp()

    slopes = functools.partial(_slope_in_order, function), density
    return _with_slopes(function, slopes, *torch.broadcast_tensors(order, x))


def igamma(input: Tensor, other: Tensor) -> Tensor:
    return _incomplete_gamma(torch.igamma, 1, input, other)


def igammac(input: Tensor, other: Tensor) -> Tensor:
    return _incomplete_gamma(torch.igammac, -1, input, other)


def _incomplete_beta(a: Tensor, b: Tensor, x: Tensor) -> Tensor:
    """A continued fraction, on the side of the mean where it converges fast."""
    is_mirrored = x > (a + 1) / (a + b + 2)
    a, b, x = torch.where(is_mirrored, b, a), torch.where(is_mirrored, a, b), torch.where(is_mirrored, 1 - x, x)
    m = torch.arange(_FRACTION_TERMS, dtype=x.dtype, device=x.device).reshape(-1, *[1] * x.ndim)
    odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
    even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
    tail = torch.ones_like(x)
    for term in torch.stack([odd, even], 1).flatten(0, 1).flip(0):
        tail = 1 + term / tail
    share = _beta_density(a + 1, b + 1, x) * b / ((a + b) * (a + b + 1) * tail)
    return torch.where(is_mirrored, 1 - share, share)


def _beta_density(a: Tensor, b: Tensor, x: Tensor) -> Tensor:
    return (torch.xlogy(a - 1, x) + torch.xlogy(b - 1, 1 - x) + (a + b).lgamma() - a.lgamma() - b.lgamma()).exp()


@configured
def Betainc(a: Tensor, b: Tensor, x: Tensor) -> Tensor:
    """As in MindSpore, only `x` has a gradient."""
    slopes = None, None, _beta_density
    return _with_slopes(_incomplete_beta, slopes, *torch.broadcast_tensors(a.detach(), b.detach(), x))


def zeta(input: Operand, other: Operand) -> Tensor:
    order, offset = tensors(input, other)
    result: Tensor = special.zeta(order.detach(), offset)
    return result


def polygamma(n: Tensor, input: Tensor) -> Tensor:
    return torch.polygamma(int(n), input)


def mvlgamma(input: Tensor, p: int) -> Tensor:
    return input.mvlgamma(p)


@configured
def Mvlgamma(x: Tensor, *, p: int) -> Tensor:
    return x.mvlgamma(p)


@configured
def Logit(input: Tensor, *, eps: float = -1.0) -> Tensor:
    return input.logit(None if eps < 0 else eps)


BesselI0, BesselI0e = primitive("BesselI0", bessel_i0), primitive("BesselI0e", bessel_i0e)
BesselI1, BesselI1e = primitive("BesselI1", bessel_i1), primitive("BesselI1e", bessel_i1e)
BesselJ0, BesselJ1 = primitive("BesselJ0", bessel_j0), primitive("BesselJ1", bessel_j1)
BesselK0, BesselK0e = primitive("BesselK0", bessel_k0), primitive("BesselK0e", bessel_k0e)
BesselK1, BesselK1e = primitive("BesselK1", bessel_k1), primitive("BesselK1e", bessel_k1e)
BesselY0, BesselY1 = primitive("BesselY0", bessel_y0), primitive("BesselY1", bessel_y1)
Digamma, Lgamma = primitive("Digamma", torch.digamma), primitive("Lgamma", torch.lgamma)
Igamma, Igammac = primitive("Igamma", igamma), primitive("Igammac", igammac)
Polygamma, Sinc, Zeta = primitive("Polygamma", polygamma), primitive("Sinc", torch.sinc), primitive("Zeta", zeta)
