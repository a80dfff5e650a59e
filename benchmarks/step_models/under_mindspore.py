"""Runs in MindSpore's interpreter: one timed training step for each line read.

python -m step_models.under_mindspore MODEL SIZE pynative|graph
"""

import sys
import time

import mindspore as ms

from . import SIZES, batch, in_mindspore

name, size, mode = sys.argv[1:]
ms.set_context(mode=ms.GRAPH_MODE if mode == "graph" else ms.PYNATIVE_MODE)
ms.set_device("CPU")
arguments, shape = SIZES[size][name]
net, inputs = getattr(in_mindspore, name)(*arguments), [ms.Tensor(array) for array in batch(shape)]
step, last_weight = in_mindspore.training_step(net), net.trainable_params()[-1]
for _ in sys.stdin:
    start = time.perf_counter()
    step(*inputs).asnumpy()
    last_weight.asnumpy()  # operators are queued, and the update comes after the loss
    print("seconds", time.perf_counter() - start, flush=True)
