"""`mindspore.train`: the training loop, its callbacks and its metrics."""

from .._base.lazy import members as _members
from .._base.unsupported import missing_names as _missing_names
from .._checkpoint.loading import _get_merged_param_data, _update_param, set_cur_net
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

_RARE = {
    "._curves": "BleuScore CosineSimilarity OcclusionSensitivity ROC auc",
    "._surfaces": "HausdorffDistance MeanSurfaceDistance RootMeanSquareDistance",
}
__getattr__ = _members(__name__, _missing_names("mindspore.train"), _RARE)
