"""Operators that make, cast, rearrange and index tensors."""

from ._blocks import *
from ._boxes import *
from ._casts import *
from ._creation import *
from ._crops import *
from ._deformable import *
from ._diagonals import *
from ._extended import *
from ._gather import *
from ._joins import *
from ._masks import *
from ._random import *
from ._reorder import *
from ._scatter import *
from ._shapes import *
from ._slices import *
from ._updates import *
