"""The time and memory that `mstorch plan` needs for a 7-billion-parameter transformer under `auto_parallel`.

With `--large` it plans a GPT of 70 billion, with shard strategies, on eight pipeline stages of 64 devices.
Beside it runs a process that only imports what planning imports, which is the floor for both figures.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROGRAM = """
import mindspore as ms
import numpy as np
from mindspore import Tensor, nn, ops
from mindspore.communication import init

WIDTH, HIDDEN, HEADS, VOCABULARY, LENGTH = 4096, 11008, 32, 50304, 2048


class Block(nn.Cell):
    @ms.lazy_inline
    def __init__(self):
        super().__init__()
        self.norms = nn.CellList([nn.LayerNorm((WIDTH,)) for _ in range(2)])
        self.query, self.key, self.value, self.out = (nn.Dense(WIDTH, WIDTH, has_bias=False) for _ in range(4))
        self.gate, self.up = (nn.Dense(WIDTH, HIDDEN, has_bias=False) for _ in range(2))
        self.down = nn.Dense(HIDDEN, WIDTH, has_bias=False)

    def construct(self, x, mask):
        y = self.norms[0](x)
        shape = x.shape[0], LENGTH, HEADS, -1
        query = self.query(y).reshape(shape).transpose(0, 2, 1, 3)
        key = self.key(y).reshape(shape).transpose(0, 2, 3, 1)
        value = self.value(y).reshape(shape).transpose(0, 2, 1, 3)
        scores = ops.softmax(ops.matmul(query, key) / (WIDTH // HEADS) ** 0.5 + mask)
        x = x + self.out(ops.matmul(scores, value).transpose(0, 2, 1, 3).reshape(x.shape))
        y = self.norms[1](x)
        return x + self.down(ops.silu(self.gate(y)) * self.up(y))


class Transformer(nn.Cell):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, WIDTH)
        self.blocks = nn.CellList([Block() for _ in range(BLOCKS)])
        self.head, self.loss = nn.Dense(WIDTH, VOCABULARY, has_bias=False), nn.CrossEntropyLoss()
        self.mask = Tensor(np.triu(np.full((LENGTH, LENGTH), -1e4, np.float32), 1))

    def construct(self, tokens, labels):
        x = self.embedding(tokens)
        for block in self.blocks:
            x = block(x, self.mask)
        return self.loss(self.head(x).reshape(-1, VOCABULARY), labels.reshape(-1))


if __name__ == "__main__":
    init()
    ms.set_auto_parallel_context(parallel_mode="auto_parallel")
    net = Transformer()
    step = nn.TrainOneStepCell(net, nn.AdamWeightDecay(net.trainable_params())).set_train()
    tokens = Tensor(np.zeros((1, LENGTH), np.int32))
    step(tokens, tokens)
"""


LARGE = """
if __name__ == "__main__":
    ms.communication.init()
    ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel", pipeline_stages=8)
    config = Config(8192, 88, 4096, 32768, heads=64, dp=8, mp=8, stages=8)
    tokens = Tensor(np.zeros((1, config.length), np.int32))
    net = Gpt(config)
    for block in net.blocks:
        block.recompute()
    training_step(nn.PipelineCell(net, 8))(tokens, tokens)
"""


def measured(*command):
    """Its output, wall seconds, CPU seconds and peak bytes."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return output, time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--blocks", type=int, default=32)
    parser.add_argument("--devices", type=int, default=64)
    parser.add_argument("--large", action="store_true")
    options = parser.parse_args()
    text = f"BLOCKS = {options.blocks}\n{PROGRAM}"
    if options.large:
        models = Path(__file__).with_name("step_models") / "sharded_in_mindspore.py"
        text, options.devices = models.read_text(encoding="utf-8") + LARGE, 512
    with tempfile.TemporaryDirectory() as folder:
        source, converted = Path(folder, "source.py"), Path(folder, "converted.py")
        source.write_text(text, encoding="utf-8")
        measured("-m", "mstorch", "convert", source, "-o", converted)
        _, *floor = measured("-c", "import mstorch.runtime._sharded.reporting.script, torch._dynamo")
        output, *cost = measured("-m", "mstorch", "plan", converted, "--devices", options.devices, "--format", "json")
    plan = json.loads(output)
    count = sum(math.prod(each["shape"]) for each in plan["parameters"])
    print(f"{count / 1e9:.2f} billion parameters, mesh {plan['mesh']}, {plan['memory']['total'] / 1e9:.1f} GB a rank")
    print(f"{plan['construction_peak'] / 1e9:.1f} GB a rank before the first step")
    print(*plan["remarks"], sep="\n", end="\n" * bool(plan["remarks"]))
    for name, (wall, cpu, peak) in (("imports alone", floor), ("mstorch plan", cost)):
        print(f"{name:14} {wall:6.1f} s {cpu:6.1f} CPU s {peak / 1e9:5.2f} GB")
    print(f"{'ratio':14} {cost[0] / floor[0]:6.1f}   {cost[1] / floor[1]:6.1f}       {cost[2] / floor[2]:5.2f}")


if __name__ == "__main__":
    main()
