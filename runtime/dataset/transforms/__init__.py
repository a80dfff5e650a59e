"""`mindspore.dataset.transforms`."""

from ..._base.lazy import submodules as _submodules
from ._columns import *
from ._compound import *

__getattr__ = _submodules(__name__, "mindspore.dataset.transforms", "c_transforms", "py_transforms")
