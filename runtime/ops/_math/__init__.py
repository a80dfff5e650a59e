"""Arithmetic, logic, reductions, linear algebra and sorting."""

from ._arithmetic import *
from ._clipping import *
from ._cosine import *
from ._extended import *
from ._extrema import *
from ._linalg import *
from ._logic import *
from ._norms import *
from ._products import *
from ._reductions import *
from ._scans import *
from ._segments import *
from ._signal import *
from ._sorting import *
from ._statistics import *
from ._unary import *
