"""Colours and resampling of images, whose channels come last."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor

from .._arrays._arguments import as_ints
from .._primitive import primitive
from ._configured import configured

__all__ = ["AdjustHue", "AdjustSaturation", "HSVToRGB", "RGBToHSV", "ResizeArea", "ScaleAndTranslate"]


def _to_hsv(images: Tensor) -> Tensor:
    red, green, blue = images.unbind(-1)
    value = images.amax(-1)
    chroma = value - images.amin(-1)
    divisor = chroma.masked_fill(chroma == 0, 1)
    sixths = torch.where(green == value, (blue - red) / divisor + 2, (red - green) / divisor + 4)
    sixths = torch.where(red == value, (green - blue) / divisor, sixths)
    saturation = (chroma / value.masked_fill(value <= 0, 1)).masked_fill(value <= 0, 0)
    return torch.stack([sixths / 6 % 1, saturation, value], -1)


def _to_rgb(x: Tensor) -> Tensor:
    hue, saturation, value = x.split(1, -1)
    sectors = (torch.arange(5, 0, -2, device=x.device) + hue * 6) % 6
    return torch.mul(value, 1 - saturation * torch.minimum(sectors, 4 - sectors).clamp(0, 1))


@configured
def AdjustHue(image: Tensor, delta: Tensor) -> Tensor:
    """The darkest and the brightest channel keep their values, also below zero."""
    darkest = image.float().amin(-1, keepdim=True)
    hsv = _to_hsv(image.float() - darkest)
    return (_to_rgb(torch.cat([hsv[..., :1] + delta, hsv[..., 1:]], -1)) + darkest).to(image.dtype)


@configured
def AdjustSaturation(image: Tensor, scale: Tensor) -> Tensor:
    hue, saturation, value = _to_hsv(image.float()).unbind(-1)
    return _to_rgb(torch.stack([hue, (saturation * scale).clamp(0, 1), value], -1)).to(image.dtype)


def _resampled(images: Tensor, weights: list[Tensor]) -> Tensor:
    """`weights` has a matrix for the rows and one for the columns, each from new pixels to old ones."""
    return torch.einsum("ih,jw,nhwc->nijc", *(each.float() for each in weights), images.float())


@configured
def ResizeArea(images: Tensor, size: Tensor, *, align_corners: bool = False) -> Tensor:
    def overlaps(old: int, new: int) -> Tensor:
        scale = (old - 1) / (new - 1) if align_corners and new > 1 else old / new
        starts = torch.arange(new, dtype=torch.float64, device=images.device)[:, None] * scale
        # The last pixel goes on for ever.
        covered = (torch.arange(old, device=images.device) - starts).clamp(0, scale)
        return covered.diff(append=torch.full_like(starts, scale)) / scale

    return _resampled(images, list(map(overlaps, images.shape[1:3], as_ints(size))))


def _lanczos(radius: int) -> Callable[[Tensor], Tensor]:
    return lambda x: x.sinc() * (x / radius).sinc() * (x <= radius)


def _cubic(b: float, c: float) -> Callable[[Tensor], Tensor]:
    def weight(x: Tensor) -> Tensor:
        near = ((12 - 9 * b - 6 * c) * x + 12 * b + 6 * c - 18) * x * x + 6 - 2 * b
        far = (((-b - 6 * c) * x + 6 * b + 30 * c) * x - 12 * b - 48 * c) * x + 8 * b + 24 * c
        return torch.where(x < 1, near, far * (x < 2)) / 6

    return weight


# Each takes a distance in pixels.
_KERNELS: dict[str, Callable[[Tensor], Tensor]] = {
    **{f"lanczos{radius}": _lanczos(radius) for radius in (1, 3, 5)},
    "gaussian": lambda x: (-2 * x * x).exp() * (x < 1.5),
    "box": lambda x: ((0.5 - x).sign() + 1) / 2,
    "triangle": lambda x: (1 - x).clamp(min=0),
    "keyscubic": _cubic(0, 0.5),
    "mitchellcubic": _cubic(1 / 3, 1 / 3),
}


@configured
def ScaleAndTranslate(
    images: Tensor, size: Tensor, scale: Tensor, translation: Tensor, *,
    kernel_type: str = "lanczos3", antialias: bool = True,
) -> Tensor:  # fmt: skip
    def weights(old: int, new: int, zoom: Tensor, shift: Tensor) -> Tensor:
        centres = (torch.arange(new, device=images.device)[:, None] + 0.5 - shift) / zoom
        distances = (torch.arange(old, device=images.device) + 0.5 - centres).abs()
        found = _KERNELS[kernel_type](distances * zoom.clamp(max=1) if antialias else distances)
        totals = found.sum(1, keepdim=True)
        return found / totals.masked_fill(totals == 0, 1) * ((centres >= 0) & (centres <= old))

    return _resampled(
        images, list(map(weights, images.shape[1:3], as_ints(size), scale.detach(), translation.detach()))
    )


HSVToRGB, RGBToHSV = primitive("HSVToRGB", _to_rgb), primitive("RGBToHSV", _to_hsv)
