"""Functions with the signatures of `mindspore.numpy`."""

from .._base.unsupported import missing_names as _missing_names
from ._creation import *
from ._dtypes import *
from ._math import *
from ._selection import *
from ._shapes import *

__getattr__ = _missing_names("mindspore.numpy")
