"""Imported first, so that a missing library is explained."""

from ..._base.lazy import require

require("mindspore.dataset.vision", "data", "cv2")
require("mindspore.dataset.vision", "data", "PIL")
