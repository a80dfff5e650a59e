"""`vision.py_transforms`, which MindSpore had until 2.2. Images are Pillow's, and arrays have their channels first."""

from collections.abc import Sequence
from typing import Any

from ..._base.unsupported import missing_names
from .. import vision
from .._rows import Array
from ..transforms._base import Engine, pinned, rng
from ._formats import HWC2CHW as HWC2CHW
from ._formats import ToPIL as ToPIL
from ._formats import ToTensor as ToTensor
from ._mixing import RandomErasing as RandomErasing

_NAMES = """
    AutoContrast CenterCrop Equalize FiveCrop Grayscale Invert Pad RandomAffine RandomColor
    RandomColorAdjust RandomCrop RandomGrayscale RandomHorizontalFlip RandomResizedCrop RandomRotation RandomSharpness
    RandomVerticalFlip Resize TenCrop UniformAugment"""

globals().update(pinned(vision, _NAMES, Engine.PILLOW, __name__))


class Decode(vision.Decode):
    def __init__(self) -> None:
        super().__init__(to_pil=True)


class ToType(vision.ToType):
    def __init__(self, output_type: Any) -> None:
        super().__init__(output_type)


class Normalize(vision.Normalize):
    def __init__(self, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__(mean, std, is_hwc=False)

    def _apply(self, image: Array) -> Array:
        if image.dtype.kind != "f":
            raise TypeError(f"Normalize needs an image of floats, not of {image.dtype}")
        return self._normalized(image, image.dtype)


class Cutout(vision.CutOut):
    def __init__(self, length: int, num_patches: int = 1) -> None:
        super().__init__(length, num_patches, is_hwc=False)

    def _span(self, side: int) -> slice:
        centre = rng().randint(0, side)
        return slice(max(centre - self.length // 2, 0), centre + self.length // 2)


__getattr__ = missing_names("mindspore.dataset.vision.py_transforms")
