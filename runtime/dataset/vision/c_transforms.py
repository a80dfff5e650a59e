"""`vision.c_transforms`, which MindSpore had until 2.2: the transforms that always work on arrays."""

from ..._base.unsupported import missing_names, reject
from .. import vision
from ..transforms._base import Engine, pinned

_NAMES = """
    AdjustGamma AutoContrast CenterCrop Crop CutOut Equalize GaussianBlur HorizontalFlip HWC2CHW Invert MixUpBatch
    Normalize Pad RandomAffine RandomColor RandomColorAdjust RandomCrop RandomCropDecodeResize
    RandomHorizontalFlip RandomPosterize RandomResize RandomResizedCrop RandomRotation RandomSelectSubpolicy
    RandomSharpness RandomSolarize RandomVerticalFlip Rescale Resize Rotate UniformAugment VerticalFlip"""

globals().update(pinned(vision, _NAMES, Engine.ARRAYS, __name__))


class Decode(vision.Decode):
    def __init__(self, rgb: bool = True) -> None:
        if not rgb:
            reject("Decode(rgb=False)")
        super().__init__()


__getattr__ = missing_names("mindspore.dataset.vision.c_transforms")
