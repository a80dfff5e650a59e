"""`mindspore.dataset.vision`. Arrays go through OpenCV and Pillow's images through Pillow, as in MindSpore."""

from ..._base.lazy import submodules as _submodules
from . import _libraries
from ._base import Border, Inter
from ._colours import *
from ._crops import *
from ._formats import *
from ._mixing import *
from ._tones import *
from ._warps import *

__getattr__ = _submodules(__name__, "mindspore.dataset.vision", "c_transforms", "py_transforms", "py_transforms_util")
