"""The functions and primitives behind the layers."""

from ._activations import *
from ._adaptive_pooling import *
from ._attention import *
from ._convolution import *
from ._dropout import *
from ._linear import *
from ._normalization import *
from ._padding import *
from ._patches import *
from ._pooling import *
from ._recurrent import *
from ._resize import *
from ._sampling import *
