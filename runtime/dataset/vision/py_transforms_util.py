"""The helpers of MindSpore's Pillow transforms that projects build their own on."""

from ..._base.unsupported import missing_names
from ..transforms._base import is_pil
from ._colours import adjust_brightness, adjust_contrast, adjust_hue, adjust_saturation

__all__ = ["adjust_brightness", "adjust_contrast", "adjust_hue", "adjust_saturation", "augment_error_message", "is_pil"]

augment_error_message = "Expected a PIL image, not {}. Decode(to_pil=True) or ToPIL() makes one."

__getattr__ = missing_names("mindspore.dataset.vision.py_transforms_util")
