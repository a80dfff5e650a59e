"""The operators that few programs use. They are imported when one is first asked for."""

from .._collectives import *
from .._dump import *
from .._fused import *
from .._morph import *
from .._neighbors import *
from ._bands import *
from ._elementwise import *
from ._fused_functions import *
from ._images import *
from ._indexing import *
from ._layers import *
from ._matrices import *
from ._python import *
from ._random import *
from ._regions import *
from ._row_updates import *
from ._sequences import *
from ._signal import *
from ._sparse import *
from ._special import *
from ._statistics import *
from ._suppression import *
from ._taylor import *
from ._updates import *
