"""`mindspore.dataset.transforms`."""

from ..._unsupported import missing_names as _missing_names
from ._columns import *
from ._compound import *

__getattr__ = _missing_names("mindspore.dataset.transforms")
