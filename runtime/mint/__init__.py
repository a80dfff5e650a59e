"""Functions with the signatures of `mindspore.mint`."""

from .._base.lazy import submodules as _submodules
from . import distributed, nn
from ._creation import *
from ._functions import *

__getattr__ = _submodules(__name__, "mindspore.mint", "linalg", "optim", "special")
