"""Transforms that rotate or shear an image."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from PIL import Image

from .._rows import Array
from ..transforms._base import Engine, is_pil, rng
from ._base import (
    ArrayTransform,
    ImageTransform,
    Inter,
    Picture,
    Range,
    Size,
    opencv_mode,
    pair,
    pillow_mode,
    shaped_like,
    size_of,
    triple,
)  # fmt: skip

__all__ = ["Affine", "RandomAffine", "RandomRotation", "Rotate"]

_FIXED_POINT_BITS, _SUBPIXEL_BITS = 10, 5


def _warp(image: Array, matrix: Array, size: tuple[int, int], mode: Inter, fill: Sequence[float]) -> Array:
    """`matrix` takes the image's points to those of a result of `size`, which is height and width.

    MindSpore's OpenCV 4.11 finds source pixels in fixed point. Later versions do not, so that step is done here.
    """
    inverse = cv2.invertAffineTransform(matrix.astype(float))
    fraction_bits = 0 if mode == Inter.NEAREST else _SUBPIXEL_BITS
    dropped = _FIXED_POINT_BITS - fraction_bits
    columns, rows = np.arange(size[1]), np.arange(size[0])[:, None]
    x, y = (
        (_fixed(across * columns) + (_fixed(down * rows + start) + (1 << dropped - 1))) >> dropped
        for across, down, start in inverse
    )
    pixels = (np.dstack([x, y]) >> fraction_bits).clip(-(2**15), 2**15 - 1).astype(np.int16)
    steps = 1 << fraction_bits
    fractions: Any = (y % steps * steps + x % steps).astype(np.uint16) if fraction_bits else None
    interpolation = opencv_mode(Inter.LINEAR if mode == Inter.AREA else mode)
    return shaped_like(cv2.remap(image, pixels, fractions, interpolation, borderValue=fill), image)


def _fixed(values: Array) -> Array:
    return (values * (1 << _FIXED_POINT_BITS)).round().astype(np.int32)


def _colour(image: Picture, fill: Size) -> tuple[int, ...] | int:
    return triple(fill) if len(image.getbands()) > 1 else triple(fill)[0]


def _spread(value: Range) -> tuple[float, float]:
    return pair(value) if isinstance(value, Sequence) else (-value, value)


class RandomRotation(ImageTransform):
    _is_random = True

    def __init__(
        self,
        degrees: Range,
        resample: Inter = Inter.NEAREST,
        expand: bool = False,
        center: Sequence[int] | None = None,
        fill_value: Size = 0,
    ) -> None:
        low, high = _spread(degrees if isinstance(degrees, Sequence) else degrees % 360)
        self.degrees = (-180, 180) if isinstance(degrees, Sequence) and high - low >= 360 else (low, high)
        self.resample, self.expand, self.fill_value = self._interpolating(resample), expand, fill_value
        self.center = None if center is None else pair(center)

    def _apply(self, image: Picture) -> Picture:
        angle = rng().uniform(*self.degrees) % 360
        if is_pil(image):
            fill = _colour(image, self.fill_value)
            return image.rotate(angle, pillow_mode(self.resample), self.expand, self.center, fillcolor=fill)
        height, width = size = size_of(image)
        matrix = cv2.getRotationMatrix2D(
            self.center or ((width - 1) / 2, (height - 1) / 2), float(np.float32(angle)), 1
        )
        if self.expand:
            across, down = np.abs(matrix[:, :2]) @ (width, height)
            matrix[:, 2] += (across - width) / 2, (down - height) / 2
            size = round(down), round(across)
        # MindSpore fills these corners in BGR order.
        return _warp(image, matrix, size, self.resample, triple(self.fill_value)[::-1])


class Rotate(RandomRotation):
    _engine = Engine.ARRAYS
    _takes_pillow = _is_random = False

    def __init__(
        self,
        degrees: float,
        resample: Inter = Inter.NEAREST,
        expand: bool = False,
        center: Sequence[int] | None = None,
        fill_value: Size = 0,
    ) -> None:
        super().__init__((degrees, degrees), resample, expand, center, fill_value)


class Affine(ArrayTransform):
    """`translate` is in fractions of the width and the height."""

    def __init__(
        self,
        degrees: float,
        translate: Sequence[float],
        scale: float,
        shear: Range,
        resample: Inter = Inter.NEAREST,
        fill_value: Size = 0,
    ) -> None:
        self.degrees, self.translate, self.scale = degrees, translate, scale
        self.shear = shear if isinstance(shear, Sequence) else (shear, 0)
        self.resample, self.fill_value = resample, fill_value

    def _apply(self, image: Array) -> Array:
        height, width = size_of(image)
        angle, shear_x, shear_y = np.radians(np.array([self.degrees, *self.shear], np.float32)).tolist()
        first = np.array([math.cos(angle - shear_y), math.sin(angle - shear_y)]) / math.cos(shear_y)
        second = np.array([-math.sin(angle), math.cos(angle)]) - first * math.tan(shear_x)
        linear = (float(np.float32(self.scale)) * np.column_stack([first, second])).astype(np.float32)
        centre = np.array([width - 1, height - 1], np.float32) / 2
        shift = np.array(self.translate, np.float32) * np.array([width, height], np.float32)
        matrix = np.column_stack([linear, ((np.eye(2, dtype=np.float32) - linear) * centre).sum(1) + shift])
        return _warp(image, matrix, (height, width), self.resample, triple(self.fill_value))


class RandomAffine(ImageTransform):
    """For arrays, `translate` holds the range along x, then that along y. For Pillow, each axis's largest shift."""

    _is_random = True

    def __init__(
        self,
        degrees: Range,
        translate: Sequence[float] | None = None,
        scale: Sequence[float] | None = None,
        shear: Range | None = None,
        resample: Inter = Inter.NEAREST,
        fill_value: Size = 0,
    ) -> None:
        self.degrees, self.scale, self.translate = _spread(degrees), scale or (1, 1), (*(translate or ()), 0, 0, 0, 0)
        self.shear = (*(shear if isinstance(shear, Sequence) else _spread(shear or 0)), 0, 0)
        self.resample, self.fill_value = self._interpolating(resample), fill_value

    def _apply(self, image: Picture) -> Picture:
        draw = rng().uniform
        angle, scale, shear = draw(*self.degrees), draw(*self.scale), (draw(*self.shear[:2]), draw(*self.shear[2:4]))
        if not is_pil(image):
            translate = draw(*self.translate[:2]), draw(*self.translate[2:4])
            return Affine(angle, translate, scale, shear, self.resample, self.fill_value)._apply(image)
        shift = [round(draw(-most, most) * side) for most, side in zip(self.translate, image.size, strict=False)]
        along_x, along_y = (math.radians(angle) + math.radians(each) for each in shear)
        inverse = np.array([[math.cos(along_x), math.sin(along_x)], [-math.sin(along_y), math.cos(along_y)]])
        inverse *= 1 / scale / (inverse[0, 0] * inverse[1, 1] - inverse[0, 1] * inverse[1, 0])
        centre = (np.array(image.size) + 1) / 2
        matrix = np.column_stack([inverse, centre - (inverse * (centre + shift)).sum(1)]).ravel().tolist()
        fill = _colour(image, self.fill_value)
        return image.transform(image.size, Image.Transform.AFFINE, matrix, pillow_mode(self.resample), fillcolor=fill)
