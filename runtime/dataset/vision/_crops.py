"""Transforms that resize, crop, pad or mirror an image."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps

from .._rows import Array
from ..transforms._base import Engine, is_pil, rng
from ._base import (
    ArrayTransform,
    Border,
    ImageTransform,
    Inter,
    Picture,
    PillowTransform,
    Size,
    opencv_mode,
    pair,
    pillow_mode,
    shaped_like,
    size_of,
    triple,
    without_ipp,
)  # fmt: skip
from ._formats import decode

__all__ = [
    "CenterCrop", "Crop", "FiveCrop", "HorizontalFlip", "Pad", "RandomCrop", "RandomCropDecodeResize",
    "RandomHorizontalFlip", "RandomResize", "RandomResizedCrop", "RandomVerticalFlip", "Resize", "TenCrop",
    "VerticalFlip",
]  # fmt: skip


def _resize(image: Picture, height: int, width: int, mode: Inter) -> Picture:
    if (height, width) == size_of(image):
        return image
    if is_pil(image):
        return image.resize((width, height), pillow_mode(mode))
    if mode == Inter.PILCUBIC:
        return np.array(_resize(Image.fromarray(image), height, width, Inter.CUBIC))
    with without_ipp():
        return shaped_like(cv2.resize(image, (width, height), interpolation=opencv_mode(mode)), image)


def _fitted(image: Picture, size: Size) -> tuple[int, int]:
    """One number is the shorter side. The libraries round the longer one differently."""
    if not isinstance(size, int):
        return pair(size)
    height, width = size_of(image)
    if not is_pil(image):
        longer = int(np.float32(max(height, width)) / np.float32(min(height, width)) * np.float32(size))
    elif min(height, width) == size:
        longer = max(height, width)
    else:
        longer = int(size / (width / height) if width < height else size * (width / height))
    return (size, longer) if height < width else (longer, size)


def _crop(image: Picture, top: int, left: int, height: int, width: int) -> Picture:
    if is_pil(image):
        return image.crop((left, top, left + width, top + height))
    if min(top, left) < 0 or top + height > image.shape[0] or left + width > image.shape[1]:
        raise RuntimeError(f"Cannot crop {height}x{width} at {(top, left)} from an image of shape {image.shape}")
    return image[top : top + height, left : left + width].copy()


def _pad(image: Picture, padding: Size, fill: Size = 0, mode: Border = Border.CONSTANT) -> Picture:
    """`padding` is one width, or the horizontal and the vertical one, or left, top, right and bottom."""
    left, top, right, bottom = padding if isinstance(padding, Sequence) and len(padding) == 4 else pair(padding) * 2
    if is_pil(image):
        if mode == Border.CONSTANT:
            colour = triple(fill) if len(image.getbands()) > 1 else triple(fill)[0]
            return ImageOps.expand(image, (left, top, right, bottom), colour)
        padded = Image.fromarray(_pad(np.asarray(image), padding, fill, mode))
        if image.mode == "P":
            padded.putpalette(image.getpalette())
        return padded
    return shaped_like(cv2.copyMakeBorder(image, top, bottom, left, right, _BORDERS[mode], value=triple(fill)), image)


_BORDERS = {
    Border.CONSTANT: cv2.BORDER_CONSTANT,
    Border.EDGE: cv2.BORDER_REPLICATE,
    Border.REFLECT: cv2.BORDER_REFLECT_101,
    Border.SYMMETRIC: cv2.BORDER_REFLECT,
}


def _flip(image: Picture, axis: int) -> Picture:
    if is_pil(image):
        return (ImageOps.mirror if axis else ImageOps.flip)(image)
    # OpenCV is the faster by far, but narrows the types that it lacks.
    return shaped_like(cv2.flip(image, axis), image) if image.dtype == np.uint8 else np.flip(image, axis).copy()


class Resize(ImageTransform):
    def __init__(self, size: Size, interpolation: Inter = Inter.LINEAR) -> None:
        self.size, self.interpolation = size, self._interpolating(interpolation)

    def _apply(self, image: Picture) -> Picture:
        return _resize(image, *_fitted(image, self.size), self.interpolation)


class RandomResize(ArrayTransform):
    """What is random is the interpolation."""

    _is_random = True

    def __init__(self, size: Size) -> None:
        self.size = size

    def _apply(self, image: Array) -> Picture:
        mode = rng().choice([Inter.LINEAR, Inter.NEAREST, Inter.CUBIC, Inter.AREA])
        return _resize(image, *_fitted(image, self.size), mode)


class Crop(ArrayTransform):
    def __init__(self, coordinates: Sequence[int], size: Size) -> None:
        self.coordinates, self.size = pair(coordinates), pair(size)

    def _apply(self, image: Array) -> Picture:
        return _crop(image, *self.coordinates, *self.size)


class CenterCrop(ImageTransform):
    """Pads with zeros where the image is the smaller."""

    def __init__(self, size: Size) -> None:
        self.size = pair(size)

    def _apply(self, image: Picture) -> Picture:
        rows, columns = (own - wanted for own, wanted in zip(size_of(image), self.size, strict=True))
        if is_pil(image):
            return _crop(image, round(rows / 2), round(columns / 2), *self.size)
        if min(rows, columns) < 0:
            above, beside = max(-rows, 0), max(-columns, 0)
            image = _pad(image, ((beside + 1) // 2, (above + 1) // 2, beside // 2, above // 2))
        return _crop(image, max(rows, 0) // 2, max(columns, 0) // 2, *self.size)


class FiveCrop(PillowTransform):
    """The four corners, then the centre."""

    def __init__(self, size: Size) -> None:
        self.size = pair(size)

    def _apply(self, image: Picture) -> tuple[Picture, ...]:
        bottom, right = image.height - self.size[0], image.width - self.size[1]
        if min(bottom, right) < 0:
            raise ValueError(f"Cannot crop {self.size} from an image of size {size_of(image)}")
        corners = [_crop(image, top, left, *self.size) for top in (0, bottom) for left in (0, right)]
        return (*corners, CenterCrop(self.size)(image))


class TenCrop(FiveCrop):
    def __init__(self, size: Size, use_vertical_flip: bool = False) -> None:
        super().__init__(size)
        self.use_vertical_flip = use_vertical_flip

    def _apply(self, image: Picture) -> tuple[Picture, ...]:
        return super()._apply(image) + super()._apply(_flip(image, 0 if self.use_vertical_flip else 1))


class Pad(ImageTransform):
    def __init__(self, padding: Size, fill_value: Size = 0, padding_mode: Border = Border.CONSTANT) -> None:
        self.padding, self.fill_value, self.padding_mode = padding, fill_value, padding_mode

    def _apply(self, image: Picture) -> Picture:
        return _pad(image, self.padding, self.fill_value, self.padding_mode)


class RandomCrop(Pad):
    _is_random = True

    def __init__(
        self,
        size: Size,
        padding: Size | None = None,
        pad_if_needed: bool = False,
        fill_value: Size = 0,
        padding_mode: Border = Border.CONSTANT,
    ) -> None:
        super().__init__(padding or 0, fill_value, padding_mode)
        self.size, self.pad_if_needed = pair(size), pad_if_needed

    def _room(self, image: Picture) -> list[int]:
        return [own - wanted for own, wanted in zip(size_of(image), self.size, strict=True)]

    def _apply(self, image: Picture) -> Picture:
        image = super()._apply(image) if self.padding else image
        if self.pad_if_needed:
            lacking = [max(-room, 0) for room in reversed(self._room(image))]
            image = _pad(image, lacking, self.fill_value, self.padding_mode)
        rows, columns = self._room(image)
        if min(rows, columns) < 0:
            raise RuntimeError(f"Cannot crop {self.size} from an image of size {size_of(image)}")
        return _crop(image, rng().randint(0, rows), rng().randint(0, columns), *self.size)


class RandomResizedCrop(ImageTransform):
    _is_random = True

    def __init__(
        self,
        size: Size,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: Inter = Inter.BILINEAR,
        max_attempts: int = 10,
    ) -> None:
        self.size, self.scale, self.ratio, self.max_attempts = pair(size), pair(scale), pair(ratio), max_attempts
        self.interpolation = self._interpolating(interpolation)

    def _apply(self, image: Picture) -> Picture:
        return _resize(_crop(image, *self._box(image)), *self.size, self.interpolation)

    def _box(self, image: Picture) -> tuple[int, int, int, int]:
        def nearest(value: float) -> int:
            return round(value) if is_pil(image) else math.floor(value + 0.5)

        (rows, columns), draw = size_of(image), rng()
        for _ in range(self.max_attempts):
            area, aspect = (
                rows * columns * draw.uniform(*self.scale),
                math.exp(draw.uniform(*map(math.log, self.ratio))),
            )
            width = max(nearest(math.sqrt(area * aspect)), 1)
            height = max(nearest(width / aspect), 1)
            if height <= rows and width <= columns:
                return draw.randint(0, rows - height), draw.randint(0, columns - width), height, width
        # The largest centred box of an allowed ratio.
        height = max(min(rows, nearest(columns / self.ratio[0])), 1)
        width = max(min(columns, nearest(rows * self.ratio[1])), 1)
        return nearest((rows - height) / 2), nearest((columns - width) / 2), height, width


class RandomCropDecodeResize(RandomResizedCrop):
    _engine = Engine.ARRAYS
    _takes_pillow = False

    def _on_arrays(self, *images: Array) -> Any:
        return super()._on_arrays(*map(decode, images))


class HorizontalFlip(ArrayTransform):
    def _apply(self, image: Array) -> Picture:
        return _flip(image, 1)


class VerticalFlip(ArrayTransform):
    def _apply(self, image: Array) -> Picture:
        return _flip(image, 0)


class _RandomFlip(ImageTransform):
    _is_random = True
    _axis: int

    def __init__(self, prob: float = 0.5) -> None:
        self.prob = prob

    def _apply(self, image: Picture) -> Picture:
        return _flip(image, self._axis) if rng().random() < self.prob else image


class RandomHorizontalFlip(_RandomFlip):
    _axis = 1


class RandomVerticalFlip(_RandomFlip):
    _axis = 0
