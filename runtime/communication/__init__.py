"""`mindspore.communication`, on torch.distributed."""

from .._base.lazy import submodules as _submodules
from ._groups import *
from ._startup import *

__getattr__ = _submodules(__name__, "mindspore.communication", "comm_func")
