"""How the first step of `compile_blocks` grows with the number of blocks: python benchmarks/compile_time.py.

The demo's transformer is converted and built at two depths. Each first step, forward and backward, starts from empty
compiler caches. A discarded run before them pays for what a process does only once. Times are CPU seconds, the
C++ compiler's included, so that other load on the machine matters little.
"""

import argparse
import os
import statistics
import sys
import types
from pathlib import Path

import torch

import mstorch.runtime as mst
from mstorch.transpiler.rewriting.convert import Options, convert_sources

MODEL = Path(__file__).parents[1] / "fixtures" / "programs" / "demo" / "model.py"


def cpu_seconds():
    return sum(os.times()[:4])


def first_step(model, depth, backend):
    """The seconds that it takes, and the number of graphs."""
    from torch._dynamo.utils import counters
    from torch._inductor.utils import fresh_cache

    net, tokens = model.Transformer(vocabulary=64, length=16, depth=depth), torch.randint(64, (4, 16))
    torch.compiler.reset()
    counters.clear()
    with fresh_cache():
        start = cpu_seconds()
        mst.compile_blocks(net, backend)(tokens).sum().backward()
        net.position.grad.cpu()  # waits for a GPU
        return cpu_seconds() - start, counters["stats"]["unique_graphs"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="inductor")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--depths", type=int, nargs=2, default=[2, 24])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    torch.set_num_threads(1)
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # a pool of workers would not be counted
    os.environ["MSTORCH_DEVICE"] = options.device
    mst.set_context(device_target="GPU")
    model = sys.modules["converted"] = types.ModuleType("converted")
    exec(convert_sources({"model.py": MODEL.read_text(encoding="utf-8")}, Options())["model.py"].text, vars(model))

    first_step(model, 1, options.backend)
    rounds = [[first_step(model, depth, options.backend) for depth in options.depths] for _ in range(options.repeats)]
    medians = []
    for depth, runs in zip(options.depths, zip(*rounds, strict=True), strict=True):
        medians.append(statistics.median(seconds for seconds, _ in runs))
        print(f"{depth} blocks: {medians[-1]:.2f} s, {max(graphs for _, graphs in runs)} graph(s)")
    print(f"ratio: {medians[1] / medians[0]:.2f}")


if __name__ == "__main__":
    main()
