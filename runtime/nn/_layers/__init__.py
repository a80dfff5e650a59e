"""The layers of `mindspore.nn`."""

from ._activations import *
from ._attention import *
from ._batch_norm import *
from ._combined import *
from ._convolution import *
from ._dropout import *
from ._linear import *
from ._normalization import *
from ._padding import *
from ._pooling import *
from ._recurrent import *
from ._shapes import *
from ._transformer import *
