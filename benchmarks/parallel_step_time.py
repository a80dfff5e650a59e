"""A data-parallel step against hand-written `fully_shard`: mstorch run --nproc 2 [--device cpu] THIS_FILE.

It is measured with replicated weights, which is `data_parallel` alone, and with split ones.
"""

import argparse
import functools
from collections import Counter

import step_models
import torch
import torch.distributed as dist
import turns
from step_models import by_hand
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.utils._python_dispatch import TorchDispatchMode

import mstorch.runtime as mst


class Collectives(TorchDispatchMode):
    """Counts each collective by its name and the sizes of its tensors."""

    def __init__(self, step):
        super().__init__()
        self.seen = Counter()
        with self:
            step()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if "c10d" in func.namespace:
            tensors = [x for arg in args for x in (arg if isinstance(arg, list) else [arg]) if torch.is_tensor(x)]
            self.seen[func._opname, tuple(x.numel() for x in tensors)] += 1
        return func(*args, **(kwargs or {}))


def compare(converted, name, splits, turn_count):
    device, ranks = torch.get_default_device().type, dist.get_world_size()
    arguments, shape = step_models.SIZES[device][name]
    batch = [torch.as_tensor(array).roll(dist.get_rank()) for array in step_models.batch(shape)]
    mst.set_auto_parallel_context(parallel_mode="data_parallel", gradients_mean=True, enable_parallel_optimizer=splits)
    mst.set_seed(0)
    ours, theirs = getattr(converted, name)(*arguments), getattr(by_hand, name)(*arguments)
    theirs.load_state_dict(ours.state_dict())
    mesh_shape, names = ((ranks,), None) if splits else ((ranks, 1), ("replicate", "shard"))
    with torch.device("cpu"):
        mesh = init_device_mesh(device, mesh_shape, mesh_dim_names=names)
    fully_shard(theirs, mesh=mesh)
    steps = [functools.partial(side.training_step(net), *batch) for side, net in ((converted, ours), (by_hand, theirs))]
    steps[1] = turns.without_modes(steps[1])
    for _ in range(3):  # a ratio means nothing unless both sides train alike
        torch.testing.assert_close(*(step() for step in steps), rtol=1e-3, atol=0)
    figures = turns.in_turns(*steps, at_least=turn_count)
    mine, other = (Collectives(step).seen for step in steps)
    traffic = f"the same {mine.total()} collectives" if mine == other else f"OTHER COLLECTIVES: {mine} against {other}"
    if dist.get_rank() == 0:
        print(f"{turns.row(name + (', split' if splits else ', replicated'), figures, 1.05)}, {traffic}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=40, help="a count, since the ranks must take as many")
    options = parser.parse_args()
    mst.communication.init()
    torch.set_grad_enabled(False)  # as a converted script does
    turns.keep_freed_memory()
    converted = step_models.converted()
    for splits in (False, True):
        for name in step_models.SIZES["cpu"]:
            compare(converted, name, splits, options.turns)


if __name__ == "__main__":
    main()
