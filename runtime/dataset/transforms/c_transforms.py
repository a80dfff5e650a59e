"""`transforms.c_transforms`, which MindSpore had until 2.2."""

from ..._base.unsupported import missing_names
from ._columns import *  # noqa: F403
from ._compound import *  # noqa: F403

__getattr__ = missing_names("mindspore.dataset.transforms.c_transforms")
