"""`mindspore.mindrecord`."""

from .._base.unsupported import missing_names as _missing_names
from ._reader import *
from ._writer import *

__getattr__ = _missing_names("mindspore.mindrecord")
