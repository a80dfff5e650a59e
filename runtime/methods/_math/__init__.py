"""The mathematical methods."""

from ._elementwise import *
from ._in_place import *
from ._products import *
from ._reductions import *
