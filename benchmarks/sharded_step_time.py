"""A step with shard strategies against one under `parallelize_module`: mstorch run --nproc 2 [--device cpu] THIS_FILE.

On a CPU the figure is the CPU time of all of a rank's threads.
"""

import argparse
import functools
import time

import step_models
import torch
import torch.distributed as dist
import turns
from step_models import sharded_by_hand
from torch.distributed.device_mesh import init_device_mesh

import mstorch.runtime as mst

# Width, layers, length and vocabulary, and the size of a batch.
SIZES = {
    "small": [((16, 1, 8, 16), 2)],
    "cpu": [((256, 3, 64, 1024), 4), ((512, 5, 128, 2048), 4)],
    "cuda": [((1024, 8, 512, 32768), 8), ((4096, 4, 1024, 32768), 4)],
}


def compare(converted, arguments, batch_size, count):
    config, device = converted.Config(*arguments, mp=dist.get_world_size()), torch.get_default_device().type
    mst.set_seed(0)
    batch = torch.randint(config.vocabulary, (2, batch_size, config.length), dtype=torch.int32)
    state = converted.Gpt(config).state_dict()
    with torch.device("cpu"):
        mesh = init_device_mesh(device, (config.mp,))
    theirs = turns.without_modes(sharded_by_hand.training_step(config, state, mesh))
    mst.set_auto_parallel_context(parallel_mode="semi_auto_parallel", full_batch=True, enable_parallel_optimizer=True)
    net = converted.Gpt(config)
    net.load_state_dict(state)
    steps = [functools.partial(step, *batch) for step in (converted.training_step(net), theirs)]
    for _ in range(3):  # a ratio means nothing unless both sides train alike
        torch.testing.assert_close(*(step() for step in steps), rtol=1e-3, atol=0)
    figures = turns.in_turns(*steps, at_least=count, clock=time.process_time if device == "cpu" else time.perf_counter)
    mst.reset_auto_parallel_context()
    if dist.get_rank() == 0:
        print(turns.row(f"GPT of width {config.width}", figures, 1.15), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=20, help="a count, since the ranks must take as many")
    parser.add_argument("--size", choices=SIZES, help="by default that of the device")
    options = parser.parse_args()
    mst.communication.init()
    torch.set_grad_enabled(False)  # as a converted script does
    turns.keep_freed_memory()
    converted = step_models.converted("sharded_in_mindspore.py")
    for arguments, batch_size in SIZES[options.size or torch.get_default_device().type]:
        compare(converted, arguments, batch_size, options.turns)


if __name__ == "__main__":
    main()
