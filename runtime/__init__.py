"""What converted code calls: MindSpore's meanings on plain tensors, parameters and modules.

Converted files import this package as `mst`. Modules that start with an underscore are private.
"""

from typing import TYPE_CHECKING

from . import _moved, checks, communication, dtypes, init, log, methods, nn, ops
from ._base.algorithm import *
from ._base.context import *
from ._base.devices import current_device, no_grad_in_any_thread
from ._base.generators import *
from ._base.layout import *
from ._base.lazy import further as _further_names
from ._base.lazy import name_classes_publicly as _name_classes_publicly
from ._base.lazy import submodules as _submodules
from ._base.running import Programs as _Programs
from ._base.running import Running as _Running
from ._base.settings import *
from ._base.steps import explicit_devices
from ._base.unsupported import UnsupportedError, unsupported
from ._cell.annotations import *
from ._cell.blocks import *
from ._cell.cells import *
from ._cell.inquiries import *
from ._cell.marks import *
from ._cell.module import Module
from ._cell.saved_tensors import register_saved_tensors_hooks, saved_tensors_hooks
from ._compat import operators
from ._compat.errors import *
from ._compat.executor import *
from ._compat.extras import *
from ._compat.operators import *
from ._compat.packages import *
from ._compat.platform import *
from ._compat.queries import *
from ._compat.recompute import *
from ._compat.stock import *
from ._compat.tensor_class import Tensor
from ._compat.wrapper import *
from ._fsdp.choosing import *
from ._fsdp.set_up import *
from ._grad.gradients import grad, reducing, value_and_grad
from ._grad.products import jvp, vjp
from ._sharded.executor import *
from ._state.attributes import *
from ._state.indexing import indexed
from ._state.parameters import Parameter, ParameterTuple, name_of, parameter, set_data, set_name
from ._state.snapshots import *
from ._state.sparse import *
from ._state.tensors import from_numpy, tensor, to_numpy
from .dtypes import *
from .ops import ones, zeros

if TYPE_CHECKING:
    from ._further import *


def _programs() -> _Programs:
    from ._sharded import entry

    return entry


_Running.programs = _programs
_NAMESPACES = _submodules(
    __name__, "mindspore", "amp", "dataset", "experimental", "fused", "hal", "legacy", "mindrecord", "mint", "numpy",
    "profiler", "train",
)  # fmt: skip
__getattr__ = _further_names(__name__, _NAMESPACES)
_moved.serve_old_pickles()
_name_classes_publicly(__name__, nn.__name__, ops.__name__, init.__name__)
