"""`transforms.py_transforms`, which MindSpore had until 2.2."""

import numpy as np

from ..._base.unsupported import missing_names
from .._rows import Array
from . import _compound
from ._base import Engine, pinned
from ._columns import OneHot

globals().update(pinned(_compound, "Compose RandomApply RandomChoice RandomOrder", Engine.PILLOW, __name__))


class OneHotOp(OneHot):
    """Keeps the labels' shape, and always gives float64."""

    def _on_arrays(self, labels: Array) -> Array:
        return super()._on_arrays(labels).reshape(*labels.shape, -1).astype(np.float64)


__getattr__ = missing_names("mindspore.dataset.transforms.py_transforms")
