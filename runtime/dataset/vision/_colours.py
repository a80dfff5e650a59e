"""Transforms that blend an image with a duller version of itself, or shift its colours."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from PIL import Image, ImageEnhance

from .._rows import Array
from ..transforms._base import is_pil, rng
from ._base import ArrayTransform, ImageTransform, Picture, PillowTransform, Range, Size, pair, shaped_like, without_ipp

__all__ = [
    "AdjustBrightness", "AdjustContrast", "AdjustHue", "AdjustSaturation", "AdjustSharpness", "GaussianBlur",
    "Grayscale", "RandomColor", "RandomColorAdjust", "RandomGrayscale", "RandomSharpness",
]  # fmt: skip

_SMOOTHING = np.array([[1, 1, 1], [1, 5, 1], [1, 1, 1]], np.float32) / 13


def _blend(image: Array, dull: Array, factor: float) -> Array:
    factor = float(np.float32(factor))
    return shaped_like(cv2.addWeighted(dull, 1 - factor, image, factor, 0), image)


def _gray(image: Array) -> Array:
    if image.shape[2:] != (3,):
        raise RuntimeError(f"Expected an RGB image of shape (H, W, 3), not {image.shape}")
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def adjust_brightness(img: Picture, brightness_factor: float) -> Picture:
    if is_pil(img):
        return ImageEnhance.Brightness(img).enhance(brightness_factor)
    return _blend(img, np.zeros_like(img), brightness_factor)


def adjust_contrast(img: Picture, contrast_factor: float) -> Picture:
    if is_pil(img):
        return ImageEnhance.Contrast(img).enhance(contrast_factor)
    mean = cv2.mean(_gray(img))[0]
    return _blend(img, np.full_like(img, mean if img.dtype.kind == "f" else round(mean)), contrast_factor)


def adjust_saturation(img: Picture, saturation_factor: float) -> Picture:
    if is_pil(img):
        return ImageEnhance.Color(img).enhance(saturation_factor)
    return _blend(img, cv2.cvtColor(_gray(img), cv2.COLOR_GRAY2RGB), saturation_factor)


def _adjust_colour(img: Picture, factor: float) -> Picture:
    """Saturation again, but summed in the other order, which decides how halves round."""
    if is_pil(img):
        return adjust_saturation(img, factor)
    return cv2.addWeighted(img, factor, cv2.cvtColor(_gray(img), cv2.COLOR_GRAY2RGB), 1 - float(np.float32(factor)), 0)


def adjust_sharpness(img: Picture, factor: float) -> Picture:
    if is_pil(img):
        return ImageEnhance.Sharpness(img).enhance(factor)
    smooth = img.copy()
    smooth[1:-1, 1:-1] = shaped_like(cv2.filter2D(img, -1, _SMOOTHING), img)[1:-1, 1:-1]
    return shaped_like(cv2.addWeighted(img, factor, smooth, 1 - float(np.float32(factor)), 0), img)


def adjust_hue(img: Picture, hue_factor: float) -> Picture:
    if not -0.5 <= hue_factor <= 0.5:
        raise ValueError(f"A hue shift lies in [-0.5, 0.5], not {hue_factor}")
    shift = int(hue_factor * 255) % 256
    if is_pil(img):
        if img.mode in ("L", "1", "I", "F"):
            return img
        hue, *rest = img.convert("HSV").split()
        return Image.merge("HSV", [hue.point(lambda level: (level + shift) % 256), *rest]).convert(img.mode)
    with without_ipp():
        hsv = cv2.cvtColor(img, cv2.COLOR_RGB2HSV_FULL)
        if img.dtype == np.uint8:
            hsv[..., 0] += shift
        else:
            hsv[..., 0] = (hsv[..., 0] + hue_factor * 360) % 360
        return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB_FULL)


class _Adjustment(ImageTransform):
    def __init__(self, adjust: Callable[[Picture, float], Picture], factors: Range) -> None:
        self._adjust, self._factors = adjust, pair(factors)
        self._is_random = self._factors[0] != self._factors[1]

    def _apply(self, image: Picture) -> Picture:
        return self._adjust(image, rng().uniform(*self._factors))


class AdjustBrightness(_Adjustment):
    def __init__(self, brightness_factor: float) -> None:
        super().__init__(adjust_brightness, brightness_factor)


class AdjustContrast(_Adjustment):
    def __init__(self, contrast_factor: float) -> None:
        super().__init__(adjust_contrast, contrast_factor)


class AdjustSaturation(_Adjustment):
    def __init__(self, saturation_factor: float) -> None:
        super().__init__(adjust_saturation, saturation_factor)


class AdjustHue(_Adjustment):
    def __init__(self, hue_factor: float) -> None:
        super().__init__(adjust_hue, hue_factor)


class RandomColor(_Adjustment):
    def __init__(self, degrees: Sequence[float] = (0.1, 1.9)) -> None:
        super().__init__(_adjust_colour, degrees)


class RandomSharpness(_Adjustment):
    def __init__(self, degrees: Sequence[float] = (0.1, 1.9)) -> None:
        super().__init__(adjust_sharpness, degrees)


class AdjustSharpness(ArrayTransform):
    def __init__(self, sharpness_factor: float) -> None:
        self.sharpness_factor = sharpness_factor

    def _apply(self, image: Array) -> Picture:
        return adjust_sharpness(image, self.sharpness_factor)


class RandomColorAdjust(ImageTransform):
    """The four adjustments in a random order. One number is the distance from no change."""

    _is_random = True

    def __init__(
        self, brightness: Range = (1, 1), contrast: Range = (1, 1), saturation: Range = (1, 1), hue: Range = (0, 0)
    ) -> None:
        factors = {adjust_brightness: brightness, adjust_contrast: contrast, adjust_saturation: saturation}
        self._steps: list[tuple[Callable[[Picture, float], Picture], tuple[float, float], float]] = [
            (adjust, pair(given) if isinstance(given, Sequence) else (max(1 - given, 0), 1 + given), 1)
            for adjust, given in factors.items()
        ]
        self._steps.append((adjust_hue, pair(hue) if isinstance(hue, Sequence) else (-hue, hue), 0))

    def _apply(self, image: Picture) -> Picture:
        for adjust, factors, neutral in rng().sample(self._steps, len(self._steps)):
            # With Pillow, even a shift of 0 takes the image through HSV, and rounds it.
            if factors != (neutral, neutral) or is_pil(image):
                image = adjust(image, rng().uniform(*factors))
        return image


class Grayscale(PillowTransform):
    def __init__(self, num_output_channels: int = 1) -> None:
        if num_output_channels not in (1, 3):
            raise ValueError(f"num_output_channels is 1 or 3, not {num_output_channels}")
        self.num_output_channels = num_output_channels

    def _apply(self, image: Picture) -> Picture:
        return image.convert("L").convert("L" if self.num_output_channels == 1 else "RGB")


class RandomGrayscale(PillowTransform):
    _is_random = True

    def __init__(self, prob: float = 0.1) -> None:
        self.prob = prob

    def _apply(self, image: Picture) -> Picture:
        return Grayscale(1 if image.mode == "L" else 3)(image) if rng().random() < self.prob else image


class GaussianBlur(ArrayTransform):
    """Pairs are along x, then along y."""

    def __init__(self, kernel_size: Size, sigma: Range | None = None) -> None:
        self.kernel_size, self.sigma = pair(kernel_size), pair(sigma or 0)

    def _apply(self, image: Array) -> Array:
        sigma_x, sigma_y = (
            sigma or size * 0.15 + 0.35 for sigma, size in zip(self.sigma, self.kernel_size, strict=True)
        )
        return shaped_like(cv2.GaussianBlur(image, self.kernel_size, sigma_x, sigmaY=sigma_y), image)
