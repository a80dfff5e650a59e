"""A data-parallel step against a hand-written one: mstorch run --nproc 2 [--device cpu] THIS_FILE.

Whole weights are compared with `DistributedDataParallel`, and split ones with `fully_shard` on each block.
"""

import argparse
import functools
import gc
import itertools
import os
import warnings

import step_models
import torch
import torch.distributed as dist
import turns
from step_models import by_hand
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.nn.parallel import DistributedDataParallel
from torch.profiler import ProfilerActivity, profile, record_function

import mstorch.runtime as mst

os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # the profiler would log each start and stop
warnings.filterwarnings("ignore", "`broadcast_buffers`")  # its new name is not in torch 2.11


def our_step(converted, name, arguments):
    mst.set_seed(0)
    return converted.training_step(getattr(converted, name)(*arguments))


def their_step(name, arguments, state, splits):
    net = getattr(by_hand, name)(*arguments)
    net.load_state_dict(state)
    if not splits:
        return by_hand.training_step(DistributedDataParallel(net, broadcast_buffers=False))  # as in MindSpore
    device = torch.get_default_device().type
    with torch.device("cpu"):
        mesh = init_device_mesh(device, (dist.get_world_size(),))
    for unit in (*net.blocks, net):
        fully_shard(unit, mesh=mesh)
    return by_hand.training_step(net)


def peak_memory(build, batch):
    """All that the model, its optimizer and its third step hold, at their peak."""
    gc.collect()
    if batch[0].is_cuda:
        before, step = torch.cuda.memory_allocated(), build()
        step(*batch), step(*batch)
        torch.cuda.reset_peak_memory_stats()
        step(*batch)
        return torch.cuda.max_memory_allocated() - before
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as profiler:
        step = build()
        step(*batch), step(*batch)
        with record_function("measured"):
            step(*batch)
    events = [event for event in profiler.profiler.kineto_results.events() if event.name() in ("[memory]", "measured")]
    events.sort(key=lambda event: event.start_ns())
    totals = list(itertools.accumulate(event.nbytes() for event in events))
    return max(totals[[event.name() for event in events].index("measured") :])


def compare(converted, name, splits, options):
    arguments, shape = step_models.SIZES[options.size or torch.get_default_device().type][name]
    batch = [torch.as_tensor(array).roll(dist.get_rank()) for array in step_models.batch(shape)]
    mst.set_auto_parallel_context(parallel_mode="data_parallel", gradients_mean=True, enable_parallel_optimizer=splits)
    mst.set_seed(0)
    state = getattr(converted, name)(*arguments).state_dict()
    builds = (
        functools.partial(our_step, converted, name, arguments),
        lambda: turns.without_modes(their_step(name, arguments, state, splits)),
    )
    steps = [functools.partial(build(), *batch) for build in builds]
    for _ in range(3):  # a ratio means nothing unless both sides train alike
        torch.testing.assert_close(*(step() for step in steps), rtol=1e-3, atol=0)
    line = turns.row(f"{name}, {'split' if splits else 'whole'}", turns.in_turns(*steps, at_least=options.turns), 1.05)
    del steps
    ours, theirs = (peak_memory(build, batch) / 2**20 for build in builds)
    verdict = "holds" if round(ours / theirs, 2) <= 1.1 else "MISSED"
    if dist.get_rank() == 0:
        print(f"{line}; {ours:.0f} MB / {theirs:.0f} MB = {ours / theirs:.2f} (target 1.1, {verdict})", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=40, help="a count, since the ranks must take as many")
    parser.add_argument("--size", choices=step_models.SIZES, help="by default that of the device")
    options = parser.parse_args()
    mst.communication.init()
    torch.set_grad_enabled(False)  # as a converted script does
    turns.keep_freed_memory()
    converted = step_models.converted()
    for splits in (False, True):
        for name in step_models.SIZES["cpu"]:
            compare(converted, name, splits, options)


if __name__ == "__main__":
    main()
