"""What converted code calls: MindSpore's meanings on plain tensors, parameters and modules.

Converted files import this package as `mst`. Modules that start with an underscore are private.
"""

from . import amp, checks, communication, dtypes, init, legacy, log, methods, mint, nn, numpy, ops, train
from ._attributes import *
from ._blocks import *
from ._cells import *
from ._checkpoint import *
from ._context import *
from ._export import *
from ._extras import *
from ._fsdp.choosing import *
from ._fsdp.set_up import *
from ._gradients import grad, reducing, value_and_grad
from ._indexing import indexed
from ._lazy import submodules as _submodules
from ._marks import *
from ._module import Module
from ._parallel.algorithm import *
from ._parallel.annotations import *
from ._parallel.executor import *
from ._parallel.layout import *
from ._parallel.queries import *
from ._parallel.settings import *
from ._parallel.wrapper import *
from ._parameters import Parameter, ParameterTuple, name_of, parameter, set_data, set_name
from ._platform import *
from ._products import jvp, vjp
from ._snapshots import *
from ._stock import *
from ._tensors import Tensor, from_numpy, tensor, to_numpy
from ._unsupported import UnsupportedError, unsupported
from ._zero import *
from .dtypes import *
from .ops import ones, zeros

__getattr__ = _submodules(__name__, "mindspore", "dataset", "mindrecord")
