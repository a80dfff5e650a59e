"""Streams, seeded draws and the profiler, and the primitives behind `mint` that libraries hold."""

import numpy as np

from ..case import case, floats, given, ints

GENERATED = """
from mindspore.ops.auto_generate import DropoutExt, IndexSelect, OneHotExt, OnesLikeExt, Outer, Scatter, ZerosLikeExt
from mindspore.ops.operations._sequence_ops import TensorToScalar
"""
EXECUTOR = "from mindspore.common.api import _pynative_executor"
STREAMS = """
stream, event = {0}.Stream(), {0}.Event()
ms.runtime.set_cpu_affinity(False), ms.runtime.set_kernel_launch_group(2, 8)
stream.wait_stream({0}.current_stream())
with {0}.StreamCtx(stream): y = x * 2; event.record()
{0}.set_cur_stream({0}.default_stream())
event.wait(), {0}.synchronize(), _pynative_executor.sync()
y
"""
MEMORY = """
{0}.empty_cache(), {0}.reset_peak_memory_stats()
now = [{0}.memory_allocated(), {0}.memory_reserved()]
now[0] <= {0}.max_memory_allocated() <= {0}.max_memory_reserved(), now[0] <= now[1]
"""
PROFILED = """
import os, tempfile
from mindspore import profiler

def spans(x):
    with tempfile.TemporaryDirectory() as folder:
        with profiler.profile(
            activities=[profiler.ProfilerActivity.CPU],
            schedule=profiler.schedule(wait=1, warmup=1, active=1),
            on_trace_ready=profiler.tensorboard_trace_handler(folder),
            experimental_config=profiler._ExperimentalConfig(profiler_level=profiler.ProfilerLevel.Level0),
        ) as running:
            for step in range(3):
                span = profiler.mstx.range_start(f"span {step}")
                x = x * 2
                profiler.mstx.range_end(span)
                running.step()
        (name,) = os.listdir(folder)
        with open(os.path.join(folder, name)) as trace:
            text = trace.read()
    return Tensor([f"span {step}" in text for step in range(3)])
"""
DUMPED = """
import os, tempfile

def dumped(x):
    with tempfile.TemporaryDirectory() as folder:
        ops.tensordump(os.path.join(folder, "x"), x)
        return Tensor(np.load(os.path.join(folder, *os.listdir(folder))))
"""
INDEX = given([[2, 0, 1]], "int64")


def added_at(x, rows):
    result = x.copy()
    np.add.at(result, [2, 0, 2], rows)
    return result


CASES = [
    case(
        "ops.Addcmul()(x, y, y, Tensor([0.5])), ops.Addcdiv()(x, x, y, Tensor([2.0]))", x=floats(3), y=floats(3, low=1)
    ),
    case("Outer()(x, y)", x=floats(2), y=floats(3), prelude=GENERATED, numpy=lambda x, y: np.outer(x, y)),
    case("IndexSelect()(x, 1, at)", x=floats(2, 3), at=ints(4), prelude=GENERATED, numpy=lambda x, at: x.take(at, 1)),
    case(
        "Scatter()(x, 1, at, x * 2, 'none'), Scatter()(x, 1, at, x * 2, 'add')",
        x=floats(1, 3),
        at=INDEX,
        prelude=GENERATED,
        numpy=lambda x, at: (2 * x[:, at[0].argsort()], x + 2 * x[:, at[0].argsort()]),
    ),
    case(
        "OneHotExt()(at, 3, Tensor(2.0), Tensor(0.0))",
        at=INDEX,
        prelude=GENERATED,
        numpy=lambda at: 2 * np.eye(3, dtype="float32")[at],
    ),
    case(
        "ZerosLikeExt()(x), OnesLikeExt()(x, ms.int32)",
        x=floats(2),
        prelude=GENERATED,
        numpy=lambda x: (np.zeros_like(x), np.ones(2, "int32")),
    ),
    case("y = x * 1\nalias = y\ny.set_dtype(ms.int32), alias", x=floats(3), grad=False),
    case(
        "mask = ops.DropoutGenMask()((3, 50), Tensor(1.0))\nmask",
        numpy=lambda: np.full(32, 255, "uint8"),
    ),
    case("mnp.isin(x, [0, 2]), mnp.in1d(x, x[0, 0], invert=True)", x=ints(2, 3)),
    case("ms.log._get_logger().isEnabledFor(40), ms.log._get_logger().isEnabledFor(10)"),
    case("TensorToScalar()(x)", x=ints(), prelude=GENERATED, host=True),
    case(
        "ops.MoveTo()(x, 'CPU', True).asnumpy().sum() + x",
        x=floats(2),
        grad=False,
        host=True,
        numpy=lambda x: x.sum() + x,
    ),
    case("(x * 1).index_add_(0, Tensor([2, 0, 2]), rows)", x=floats(3, 2), rows=floats(3, 2), numpy=added_at),
    case(
        """
        first, second = ms.Generator()._step(Tensor(4)), ms.Generator().manual_seed(1)._step(Tensor(4))
        a, b, c = (DropoutExt()(ops.ones(4000), 0.75, *seeds)[0] for seeds in (first, first, second))
        (a == b).all(), (a != c).any(), ((a == 0) | (a == 4)).all(), (a.mean() - 1).abs() < 0.15
        """,
        prelude=GENERATED,
        host=True,
        numpy=lambda: (np.array(True),) * 4,
    ),
    *(
        case(STREAMS.format(space), x=floats(2), prelude=EXECUTOR, numpy=lambda x: x * 2)
        for space in ("ms.runtime", "ms.hal")
    ),
    *(case(MEMORY.format(space), numpy=lambda: (True, True)) for space in ("ms.runtime", "ms.hal")),
    case("ms.run_check() is None", host=True),
    case("callable(ms.profiler.tensor_board_trace_handler())", numpy=lambda: True, host=True),  # an older name
    case("spans(x)", x=floats(2), prelude=PROFILED, grad=False, host=True, numpy=lambda x: np.arange(3) == 2),
    case("dumped(x)", x=floats(2), prelude=DUMPED, grad=False, host=True),
]
