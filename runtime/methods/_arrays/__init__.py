"""Methods that make, cast, rearrange and index tensors."""

from ._casts import *
from ._filling import *
from ._selection import *
from ._shapes import *
