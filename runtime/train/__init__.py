"""`mindspore.train`: the training loop, its callbacks and its metrics."""

from typing import TYPE_CHECKING

from .._base.lazy import further as _further_names
from .._base.lazy import name_classes_publicly as _name_classes_publicly
from .._base.lazy import submodules as _submodules
from .._checkpoint.loading import _get_merged_param_data, _update_param, set_cur_net
from .._checkpoint.redundancy import get_parameter_redundancy, remove_param_redundancy
from . import boost
from ._batches import *
from ._callback import *
from ._checkpoints import *
from ._classification import *
from ._kept_files import *
from ._loss_scale import *
from ._metric import *
from ._metric_names import *
from ._model import *
from ._monitors import *
from ._plateau import *
from ._rates import *
from ._summaries import *

if TYPE_CHECKING:
    from ._further import *

__getattr__ = _further_names(__name__, _submodules(__name__, "mindspore.train", "node_strategy_pb2"))
_name_classes_publicly(__name__)
