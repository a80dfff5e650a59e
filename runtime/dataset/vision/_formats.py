"""Transforms that decode an image, or change its layout or number type."""

from __future__ import annotations

import enum
import io
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from PIL import Image

from .._rows import Array, numpy_type
from ..transforms._base import Engine, Transform, is_pil
from ..transforms._columns import TypeCast
from ._base import ArrayTransform, Picture

__all__ = [
    "HWC2CHW", "ConvertColor", "ConvertMode", "Decode", "Normalize", "NormalizePad", "Rescale", "ToNumpy", "ToPIL",
    "ToTensor", "ToType",
]  # fmt: skip


def _bytes(data: Any) -> Array:
    array = np.asarray(data)
    if array.dtype.kind != "S" and (array.ndim != 1 or array.dtype != np.uint8):
        raise TypeError(f"An encoded image is bytes or a vector of uint8, not {array.dtype} of shape {array.shape}")
    return np.frombuffer(array.tobytes(), np.uint8) if array.dtype.kind == "S" else array


def decode(data: Any, name: str = "The image") -> Array:
    """RGB pixels, whatever the file's colours and orientation tag."""
    encoded = _bytes(data)
    image = cv2.imdecode(encoded, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION) if encoded.size else None
    if image is None:
        raise RuntimeError(f"{name} cannot be decoded; it starts with {encoded[:8].tobytes()!r}")
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


class Decode(Transform):
    _is_costly = True

    def __init__(self, to_pil: bool = False) -> None:
        self._engine = Engine.PILLOW if to_pil else Engine.ARRAYS

    def _on_arrays(self, data: Array) -> Array:
        return decode(data)

    def _on_pillow(self, data: Any) -> Picture:
        return Image.open(io.BytesIO(_bytes(data).tobytes())).convert("RGB")


class ToPIL(Transform):
    _engine = Engine.PILLOW

    def _on_pillow(self, image: Picture) -> Picture:
        if is_pil(image):
            return image
        return Image.fromarray(image[:, :, 0] if image.shape[2:] == (1,) else image)


class ToNumpy(Transform):
    def _on_arrays(self, image: Array) -> Array:
        return image


class ToType(TypeCast):
    pass


class HWC2CHW(ArrayTransform):
    def _apply(self, image: Array) -> Array:
        return image if image.ndim == 2 else np.ascontiguousarray(image.transpose(2, 0, 1))


class ToTensor(ArrayTransform):
    """Channels first, and divided by 255 whatever the input's type. The result is a NumPy array."""

    def __init__(self, output_type: Any = np.float32) -> None:
        self.output_type = numpy_type(output_type)

    def _apply(self, image: Array) -> Array:
        planes = np.atleast_3d(image).transpose(2, 0, 1).astype(np.float32, order="C")
        planes *= np.float32(1 / 255)
        return planes.astype(self.output_type, copy=False)


class Rescale(Transform):
    def __init__(self, rescale: float, shift: float) -> None:
        self.rescale, self.shift = rescale, shift

    def _on_arrays(self, image: Array) -> Array:
        return image.astype(np.float32) * np.float32(self.rescale) + np.float32(self.shift)


class Normalize(ArrayTransform):
    def __init__(self, mean: Sequence[float], std: Sequence[float], is_hwc: bool = True) -> None:
        if len(mean) != len(std) or min(std) <= 0:
            raise ValueError(f"Normalize needs one positive std for each mean, not {std} for {mean}")
        self.mean, self.std, self.is_hwc = mean, std, is_hwc

    def _apply(self, image: Array) -> Array:
        return self._normalized(image, np.float32)

    def _normalized(self, image: Array, dtype: Any) -> Array:
        channels = 1 if image.ndim == 2 else image.shape[-1 if self.is_hwc else 0]
        if len(self.mean) not in (1, channels):
            layout = "HWC" if self.is_hwc else "CHW"
            raise RuntimeError(f"Normalize has {len(self.mean)} means for an {layout} image of shape {image.shape}")
        mean, std = (np.array(each, dtype) for each in (self.mean, self.std))
        result = image.astype(dtype, order="C")
        if self.is_hwc and image.ndim == 3 and len(mean) > 1:
            # NumPy is several times faster along whole rows than along three channels.
            view, mean, std = (
                result.reshape(len(image), -1),
                np.tile(mean, image.shape[1]),
                np.tile(std, image.shape[1]),
            )
        else:
            view, mean, std = result.reshape(len(mean), -1), mean[:, None], std[:, None]
        view -= mean
        view /= std
        return result


class NormalizePad(Normalize):
    """Adds a channel of zeros."""

    def __init__(
        self, mean: Sequence[float], std: Sequence[float], dtype: str = "float32", is_hwc: bool = True
    ) -> None:
        super().__init__(mean, std, is_hwc)
        self.dtype = dtype

    def _apply(self, image: Array) -> Array:
        axis = 2 if self.is_hwc else 0
        planes = super()._apply(image if image.ndim == 3 else np.expand_dims(image, axis))
        return np.pad(planes, [(0, int(each == axis)) for each in range(3)]).astype(self.dtype)


_CONVERSIONS = """BGR2BGRA RGB2RGBA BGRA2BGR RGBA2RGB BGR2RGBA RGB2BGRA RGBA2BGR BGRA2RGB BGR2RGB RGB2BGR BGRA2RGBA
    RGBA2BGRA BGR2GRAY RGB2GRAY GRAY2BGR GRAY2RGB GRAY2BGRA GRAY2RGBA BGRA2GRAY RGBA2GRAY"""
ConvertMode = enum.IntEnum(  # type: ignore[misc]
    "ConvertMode", {f"COLOR_{name}": getattr(cv2, f"COLOR_{name}") for name in _CONVERSIONS.split()}
)


class ConvertColor(Transform):
    def __init__(self, convert_mode: int) -> None:
        self.convert_mode = convert_mode

    def _on_arrays(self, image: Array) -> Array:
        return cv2.cvtColor(image, int(self.convert_mode))
