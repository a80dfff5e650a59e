"""The peak memory of a rank of four, over that of one process, which build, load and train a GPT of 50M parameters.

The peak is the growth of resident memory, which Linux reports, from the end of a run with a tiny model. That run
imports and caches all that a step needs.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import step_models
import torch
import torch.distributed as dist
from resident import peak_growth

import mstorch.runtime as mst

RANKS, STEPS = 4, 3
# Width, layers, length and vocabulary.
TINY, LARGE = (16, 1, 8, 16), (512, 12, 32, 12288)
MODES = {
    "Shard strategies, 2 x 2": ("semi_auto_parallel", {"dp": 2, "mp": 2}),
    "Data parallelism": ("data_parallel", {}),
}


def losses_of(converted, config, checkpoint):
    net = converted.Gpt(config)
    if checkpoint:
        mst.load_param_into_net(net, mst.load_checkpoint(checkpoint))
    step, rank, ranks = converted.training_step(net), mst.communication.get_rank(), mst.communication.get_group_size()
    batches = torch.randint(16, (STEPS, 2, RANKS, config.length), generator=torch.Generator().manual_seed(0))
    losses = torch.stack([step(*batch.int().chunk(ranks, 1)[rank]) for batch in batches])
    return (mst.ops.AllReduce()(losses) / ranks).tolist()


def train(checkpoint, title):
    converted, (mode, splits) = step_models.converted("sharded_in_mindspore.py"), MODES.get(title, ("stand_alone", {}))
    mst.communication.init()
    torch.set_grad_enabled(False)  # as a converted script does
    mst.set_auto_parallel_context(parallel_mode=mode, enable_parallel_optimizer=True, gradients_mean=not splits)
    losses_of(converted, converted.Config(*TINY, **splits), None)
    losses, peak = peak_growth(lambda: losses_of(converted, converted.Config(*LARGE, **splits), checkpoint))
    if dist.get_rank() == 0:
        print(json.dumps({"losses": losses, "peak": peak}))


def launched(ranks, *arguments):
    command = [sys.executable, "-m", "mstorch", "run", "--device=cpu", f"--nproc={ranks}", __file__, *arguments]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=True, env={**os.environ, "OMP_NUM_THREADS": "1"})
    return json.loads(done.stdout.splitlines()[-1])


def main():
    converted = step_models.converted("sharded_in_mindspore.py")
    with tempfile.TemporaryDirectory() as folder:
        mst.save_checkpoint(converted.Gpt(converted.Config(*LARGE)), checkpoint := Path(folder, "gpt.ckpt"))
        alone = launched(1, checkpoint, "alone")
        for title in MODES:
            split = launched(RANKS, checkpoint, title)
            torch.testing.assert_close(split["losses"], alone["losses"], rtol=1e-4, atol=0)
            ratio = split["peak"] / alone["peak"]
            verdict = "holds" if round(ratio, 2) <= 0.4 else "MISSED"
            print(
                f"{title:26} {split['peak'] >> 20} MB / {alone['peak'] >> 20} MB = {ratio:.2f} (target 0.4, {verdict})"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("as_rank", nargs="*", help=argparse.SUPPRESS)
    train(*given) if (given := parser.parse_args().as_rank) else main()
