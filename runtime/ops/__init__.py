"""Functions and primitives with the signatures of `mindspore.ops`."""

from .._base.unsupported import missing_names as _missing_names
from ._arrays import *
from ._collectives import *
from ._control import *
from ._dump import *
from ._fused import *
from ._math import *
from ._morph import *
from ._neighbors import *
from ._neural import *
from ._ordering import *
from ._primitive import *

__getattr__ = _missing_names("mindspore.ops")
