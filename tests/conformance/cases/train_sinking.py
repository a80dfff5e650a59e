"""`data_sink`, which MindSpore refuses on a CPU."""

from ..case import case, floats

SINK = """
import mindspore.dataset as ds

def sunk(x):
    rows = ds.NumpySlicesDataset({"row": x.asnumpy()}, shuffle=False)
    step = ms.data_sink(lambda row: row * 2, rows, sink_size=2)
    return step(), step(), step()
"""

CASES = [
    case("sunk(x)", x=floats(3, 2), prelude=SINK, host=True, grad=False, numpy=lambda x: tuple(x[[1, 0, 2]] * 2)),
]
