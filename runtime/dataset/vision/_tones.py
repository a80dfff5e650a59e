"""Transforms that send each level of a channel to another."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from PIL import ImageOps

from .._rows import Array, listed
from ..transforms._base import is_pil, rng
from ._base import ArrayTransform, ImageTransform, Picture, Range, Size, pair

__all__ = [
    "AdjustGamma", "AutoContrast", "Equalize", "Invert", "Posterize", "RandomPosterize", "RandomSolarize", "Solarize",
]  # fmt: skip

_LEVELS = np.arange(256, dtype=np.float32)


def _by_channel(image: Array, function: Callable[[Array], Array]) -> Array:
    if image.dtype != np.uint8:
        raise RuntimeError(f"This transform needs an image of uint8, not of {image.dtype}")
    return np.dstack([function(plane) for plane in cv2.split(image)]).reshape(image.shape)


class Invert(ImageTransform):
    def _apply(self, image: Picture) -> Picture:
        return ImageOps.invert(image) if is_pil(image) else 255 - image


class Equalize(ImageTransform):
    def _apply(self, image: Picture) -> Picture:
        return ImageOps.equalize(image) if is_pil(image) else _by_channel(image, cv2.equalizeHist)


class AutoContrast(ImageTransform):
    """`cutoff` is the percentage of pixels to saturate at each end."""

    def __init__(self, cutoff: float = 0.0, ignore: Size | None = None) -> None:
        self.cutoff, self.ignore = cutoff, listed(ignore)

    def _apply(self, image: Picture) -> Picture:
        if is_pil(image):
            return ImageOps.autocontrast(image, self.cutoff, self.ignore)
        return _by_channel(image, self._stretched)

    def _stretched(self, plane: Array) -> Array:
        counts = np.bincount(plane.ravel(), minlength=256)
        counts[self.ignore] = 0
        cut = int(np.float32(int(self.cutoff)) / np.float32(100) * np.float32(counts.sum()))
        low, high = int(np.argmax(counts.cumsum() > cut)), 255 - int(np.argmax(counts[::-1].cumsum() > cut))
        if high <= low:
            return plane
        scale = np.float32(255) / np.float32(high - low)
        return cv2.LUT(plane, (_LEVELS * scale - np.float32(low) * scale).clip(0, 255).astype(np.uint8))


class AdjustGamma(ImageTransform):
    def __init__(self, gamma: float, gain: float = 1) -> None:
        self.gamma, self.gain = gamma, gain

    def _apply(self, image: Picture) -> Picture:
        if not is_pil(image) and image.dtype.kind == "f":
            return ((image * self.gain) ** self.gamma).clip(0, 1)
        table = ((_LEVELS.astype(float) / 255) ** self.gamma * 255.999 * self.gain).clip(0, 255).astype(np.uint8)
        return image.point(table.tolist() * len(image.getbands())) if is_pil(image) else table[image]


class RandomPosterize(ArrayTransform):
    _is_random = True

    def __init__(self, bits: Size = (8, 8)) -> None:
        self.bits = pair(bits)

    def _apply(self, image: Array) -> Array:
        return image & np.uint8(256 - 2 ** (8 - rng().randint(*self.bits)))


class Posterize(RandomPosterize):
    _is_random = False


class Solarize(ArrayTransform):
    """Inverts the levels between two thresholds, or from a single one upwards."""

    def __init__(self, threshold: Range) -> None:
        self.threshold = pair(threshold)

    def _apply(self, image: Array) -> Array:
        low, high = self.threshold
        return np.where((image >= low) & ((image <= high) | (low == high)), 255 - image, image)


class RandomSolarize(ArrayTransform):
    _is_random = True

    def __init__(self, threshold: Sequence[int] = (0, 255)) -> None:
        self.threshold = pair(threshold)

    def _apply(self, image: Array) -> Array:
        return Solarize(sorted(rng().randint(*self.threshold) for _ in range(2)))._apply(image)
