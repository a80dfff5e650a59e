"""The kinds of image transform, and the arguments that they share."""

from __future__ import annotations

import contextlib
import enum
from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np
from PIL import Image

from .._rows import Array
from ..transforms._base import Engine, Transform, is_pil, rng, seeded

# An array of shape (H, W) or (H, W, C), or one of Pillow's images.
Picture = Any
Size = int | Sequence[int]
Range = float | Sequence[float]


class Inter(enum.IntEnum):
    NEAREST = 0
    ANTIALIAS = 1
    BILINEAR = LINEAR = 2
    BICUBIC = CUBIC = 3
    AREA = 4
    PILCUBIC = 5


class Border(str, enum.Enum):
    CONSTANT = "constant"
    EDGE = "edge"
    REFLECT = "reflect"
    SYMMETRIC = "symmetric"


_OPENCV_MODES = {
    Inter.NEAREST: cv2.INTER_NEAREST,
    Inter.LINEAR: cv2.INTER_LINEAR,
    Inter.CUBIC: cv2.INTER_CUBIC,
    Inter.AREA: cv2.INTER_AREA,
    Inter.PILCUBIC: cv2.INTER_LINEAR,  # in warps; resizing has a path of its own
}


def opencv_mode(mode: Inter) -> int:
    if mode not in _OPENCV_MODES:
        raise TypeError(f"{mode!r} does not work on NumPy images")
    return _OPENCV_MODES[mode]


@contextlib.contextmanager
def without_ipp() -> Iterator[None]:
    """OpenCV's wheels hand some work to Intel's library, which rounds otherwise. The switch is per thread."""
    was_on = cv2.ipp.useIPP()
    cv2.ipp.setUseIPP(False)
    try:
        yield
    finally:
        cv2.ipp.setUseIPP(was_on)


def pillow_mode(mode: Inter) -> Image.Resampling:
    if mode > Inter.CUBIC:
        raise TypeError(f"{mode!r} does not work on PIL images")
    return Image.Resampling(int(mode))


def pair(value: Any) -> tuple[Any, Any]:
    first, second = value if isinstance(value, Sequence) else (value, value)
    return first, second


def triple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, Sequence) else (value,) * 3


def size_of(image: Picture) -> tuple[int, int]:
    """Height and width."""
    return (image.height, image.width) if is_pil(image) else image.shape[:2]


def shaped_like(result: Array, image: Array) -> Array:
    """OpenCV drops a channel axis of length 1."""
    return result.reshape(*result.shape[:2], *image.shape[2:])


class ArrayTransform(Transform):
    """Treats one array at a time. Several inputs, and the images of a batch, get the same random draws."""

    _is_costly = True

    def _apply(self, image: Picture) -> Any:
        raise NotImplementedError

    def _on_arrays(self, *images: Array) -> Any:
        if len(images) == 1 and images[0].ndim in (2, 3):
            return self._apply(images[0])
        seed = rng().getrandbits(64) if self._is_random else 0
        results = tuple(self._each(image, seed) for image in images)
        return results[0] if len(results) == 1 else results

    def _each(self, image: Array, seed: int) -> Any:
        if image.ndim < 2:
            raise RuntimeError(f"{type(self).__name__} got shape {image.shape}, which is no image. Decode it first")
        if image.ndim > 3:
            return np.stack([self._each(one, seed) for one in image])
        with seeded(seed):
            return self._apply(image)


class ImageTransform(ArrayTransform):
    """Its `_apply` takes Pillow's images too."""

    _engine: Engine | None = None
    _takes_pillow = True

    def _on_pillow(self, image: Picture) -> Any:
        if not is_pil(image):
            raise TypeError(f"{type(self).__name__} needs a PIL image here, not {type(image).__name__}")
        return self._apply(image)

    def _interpolating(self, mode: Inter) -> Inter:
        """Some modes exist in one library only."""
        self._engine = self._engine or _ONLY_IN.get(mode)
        return Inter(mode)


_ONLY_IN = {Inter.ANTIALIAS: Engine.PILLOW, Inter.AREA: Engine.ARRAYS, Inter.PILCUBIC: Engine.ARRAYS}


class PillowTransform(ImageTransform):
    _engine = Engine.PILLOW
