"""Functions and primitives with the signatures of `mindspore.ops`."""

from typing import TYPE_CHECKING

from .._base.lazy import further as _further_names
from .._base.unsupported import missing_names as _missing_names
from ._arrays import *
from ._control import *
from ._math import *
from ._neural import *
from ._ordering import *
from ._primitive import *

if TYPE_CHECKING:
    from ._further import *

__getattr__ = _further_names(__name__, _missing_names("mindspore.ops"))
