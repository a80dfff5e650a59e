"""Layers, losses, optimizers and wrappers with the signatures of `mindspore.nn`."""

from .._base.lazy import members as _members
from .._base.unsupported import missing_names as _missing_names
from . import _inner
from ._containers import *
from ._extras import *
from ._layers import *
from ._micro_batches import *
from ._steps import *
from ._training import *

_RARE = {
    "._layers._bases": """RNNCellBase _BatchNorm _ConstantPadNd _Conv _InstanceNorm _PoolNd _RNNBase _ReflectionPadNd
        _ReplicationPadNd""",
    "._layers._rare": """DiGamma FractionalMaxPool2d FractionalMaxPool3d IGamma Jvp LBeta LGamma MatDet MatInverse
        MatrixDiag MatrixDiagPart MatrixSetDiag MaxUnpool1d MaxUnpool3d MultiFieldEmbeddingLookup SampledSoftmaxLoss
        SparseTensorDenseMatmul TimeDistributed Vjp""",
}
__getattr__ = _members(__name__, _missing_names("mindspore.nn"), _RARE)
