"""Automatic mixed precision, small utilities and private names."""

import numpy as np

from ..case import case, floats, given, ints, layer

# Half precision's tolerance would hide a missing cast, so each output also says whether it was rounded.
MIXED = """
class Layers(nn.Cell):
    def __init__(self):
        super().__init__()
        self.dense = nn.Dense(4, 4)
        self.exact = nn.Dense(4, 4).to_float(ms.float32)
        self.relu = nn.ReLU()
        self.norm = nn.LayerNorm((4,))
        self.block = nn.SequentialCell(nn.Dense(4, 4), nn.BatchNorm1d(4))

    def construct(self, x):
        wide = x.astype(ms.float32)
        ys = self.dense(x), self.exact(x), self.relu(x), self.norm(x), self.block(x), wide * wide
        return ys, [y.dtype == ms.float32 for y in ys]


def is_rounded(y):
    return (y.astype(ms.float16).astype(ms.float32) == y).all()
"""
ROUNDED = "ys, were_wide = self.net(x)\nys, were_wide, [is_rounded(y) for y in ys]"

CHECKED = """
from mindspore._checkparam import args_type_check


@args_type_check(int, label=(str, list), layer=nn.Cell, x=Tensor)
def describe(count, label=None, layer=None, x=None):
    return count, label


@ms.context.args_type_check(size=int)
def configure(size=1, **kwargs):
    return size
"""

PRIVATE = """
from mindspore.communication._comm_helper import _is_initialized
from mindspore.parallel._auto_parallel_context import auto_parallel_context
from mindspore.parallel._utils import _get_enable_parallel_optimizer
"""
SETTINGS = """
context = auto_parallel_context()
before = context.get_device_num_is_set(), context.get_parallel_mode(), context.get_pipeline_stages()
ms.set_auto_parallel_context(device_num=1, all_reduce_fusion_config=[1, 2])
context.set_gradients_mean(True)
after = context.get_device_num_is_set(), context.get_global_rank_is_set(), context.get_device_num()
shared = ms.get_auto_parallel_context("gradients_mean"), context.get_all_reduce_fusion_split_indices()
context.reset()
before, after, shared, context.get_device_num_is_set(), context.get_gradients_mean()
"""
FUSION = """
context = auto_parallel_context()
context.set_all_reduce_fusion_split_indices([3, 5], "hccl_world_groupsum3")
context.set_all_reduce_fusion_split_sizes([7])
context.set_enable_all_reduce_fusion(True)
indices = context.get_all_reduce_fusion_split_indices("hccl_world_groupsum3")
others = context.get_all_reduce_fusion_split_indices(), context.get_all_reduce_fusion_split_sizes()
enabled = context.get_enable_all_reduce_fusion()
ms.reset_auto_parallel_context()
indices, others, enabled, context.get_all_reduce_fusion_split_indices("hccl_world_groupsum3")
"""

DELAYED = """
from mindspore.nn.utils import no_init_parameters


def delayed():
    with no_init_parameters(), nn.no_init_parameters():
        net = nn.Dense(2, 2)
    net.init_parameters_data()
    return net
"""

SCALED = """
scale = ops.MultitypeFuncGraph("scale")


@scale.register("Tensor", "RowTensor")
def scale_rows(factor, grad):
    return ms.RowTensor(grad.indices, grad.values * factor, grad.dense_shape)


@scale.register("Tensor", "Tensor")
def scale_dense(factor, grad):
    return grad * factor
"""

DUMPED = """
import os
import tempfile
import time


def dumped(dump, name, x):
    with tempfile.TemporaryDirectory() as folder:
        inner = os.path.join(folder, "new")
        dump(os.path.join(inner, name), x)
        for _ in range(50):  # MindSpore writes in the background
            if os.path.isdir(inner) and os.listdir(inner):
                break
            time.sleep(0.1)
        (file,) = os.listdir(inner)
        return file.rpartition("_")[0], np.load(os.path.join(inner, file))
"""

VIRTUAL = "from mindspore.nn.wrap.cell_wrapper import _VirtualDatasetCell"

CASES = [
    *(
        case(ROUNDED, net=f"ms.amp.auto_mixed_precision(Layers(){level})", x=floats(3, 4), prelude=MIXED, **options)
        for level, options in [
            ("", {}),
            (", 'O1'", {}),
            (", 'O2'", {}),
            (", amp_level='O3', dtype=ms.float16", {}),
            (", 'O2'", {"train": True, "grad": False}),
            (", 'O2'", {"dialect": "2.10 graph"}),
            (", 'O3'", {"dialect": "2.10 graph"}),
        ]
    ),
    *(
        case(
            f"[param.name for param in ms.amp.auto_mixed_precision(Layers(), {level!r}).get_parameters()]",
            prelude=MIXED,
        )
        for level in ("O1", "O2", "O3")
    ),
    *(
        case(f"ms.amp.auto_mixed_precision({arguments})", raises=True)
        for arguments in ("nn.ReLU(), 'O4'", "nn.ReLU(), 'O2', ms.float32", "abs, 'O2'")
    ),
    case("describe(1, 'a', nn.Dense(1, 1), x), describe(None, label=[])", x=floats(1), prelude=CHECKED),
    case("configure(2), configure('unchecked', other=1)", prelude=CHECKED),
    *(
        case(code, prelude=CHECKED, raises=True)
        for code in ("describe(1.0)", "describe(1, label=2)", "describe(1, x=2)", "configure('a')")
    ),
    case("ms.set_deterministic(False)\nms.get_context('deterministic')"),
    case(
        "ms.set_deterministic(True)\nstate = ms.get_context('deterministic')\nms.set_deterministic(False)\nstate",
        numpy=lambda: "ON",
    ),
    case("ms.set_deterministic('ON')", raises=True),
    case("ms.log.logging.getLevelName(ms.log.logging.INFO), ms.log.logging.getLogger('case').info('%d', 1)"),
    case("_is_initialized(), _get_enable_parallel_optimizer()", prelude=PRIVATE),
    case(SETTINGS, prelude=PRIVATE),
    case(FUSION, prelude=PRIVATE),
    layer("delayed()", floats(1, 2), prelude=DELAYED),
    layer(
        "_VirtualDatasetCell(nn.MSELoss())",
        floats(3),
        floats(3),
        prelude=VIRTUAL,
        numpy=lambda x, y: np.mean((x - y) ** 2),
    ),
    case(
        "[param.name for param in _VirtualDatasetCell(nn.Dense(2, 2)).get_parameters()]",
        prelude=VIRTUAL,
    ),
    case(
        "rows = ms.RowTensor(row_tensor=ms.RowTensor(index, x, (3, 2)))\nrows.indices, rows.values, rows.dense_shape",
        index=given([2], "int32"),
        x=floats(1, 2),
        grad=False,
    ),
    case("scale(factor, x)", factor=floats(), x=floats(2), prelude=SCALED),
    case("dumped(ops.TensorDump(), 'sum', x)", x=floats(2, 2), prelude=DUMPED, host=True),
    case("dumped(ops.TensorDump('in'), 'ids.npy', x)", x=ints(3), prelude=DUMPED, host=True),
    case(
        """
        like = Tensor(shape=[ms.Symbol(divisor=2), None, 3], dtype=ms.float16)
        like.shape, like.ndim, like.dtype, ms.Symbol(8, unique=True).max
        """
    ),
    case("Tensor(shape=[2, 3], dtype=ms.float32).shape"),
    case(
        """
        ms.set_ps_context(enable_ps=True)
        during = ms.get_ps_context('enable_ps'), x * 2
        ms.set_ps_context(enable_ps=False)
        during, ms.get_ps_context('enable_ps')
        """,
        x=floats(2),
    ),
    case("ops.TensorDump('all')", raises=True),
]
