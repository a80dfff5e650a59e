"""`mindspore.communication`, on torch.distributed."""

from .._base.unsupported import missing_names as _missing_names
from . import comm_func
from ._groups import *
from ._startup import *

__getattr__ = _missing_names("mindspore.communication")
