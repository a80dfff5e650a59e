"""Functions with the signatures of `mindspore.numpy`."""

from .._base.unsupported import missing_names as _missing_names
from ._calculus import *
from ._creation import *
from ._dtypes import *
from ._elementwise import *
from ._indices import *
from ._math import *
from ._padding import *
from ._products import *
from ._selection import *
from ._shapes import *
from ._statistics import *

__getattr__ = _missing_names("mindspore.numpy")
