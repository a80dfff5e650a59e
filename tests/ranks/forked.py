"""Run converted scripts, each on two ranks that are forked from this process, since importing torch takes longest.

A script's output goes to `0.log` and `1.log` beside it. One in a folder named `split` has its weights split.
"""

import datetime
import importlib
import os
import runpy
import sys
from pathlib import Path

import torch
import torch.distributed as dist


def _as_rank(rank, script):
    with script.with_name(f"{rank}.log").open("w") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    os.environ.update(RANK_ID=str(rank), RANK_SIZE="2", DEVICE_ID=str(rank), GLOO_SOCKET_IFNAME="lo")
    os.environ.update(MSTORCH_DEVICE="cpu", MSTORCH_SHARD_WEIGHTS="1" * (script.parent.name == "split"))
    store, timeout = dist.FileStore(str(script.with_name("store")), 2), datetime.timedelta(seconds=60)
    dist.init_process_group("gloo", store=store, rank=rank, world_size=2, timeout=timeout)
    runpy.run_path(str(script), run_name="__main__")
    importlib.import_module("mstorch.runtime").ops.Barrier()()  # rank 0 may still be reading weights
    sys.stdout.flush()


if __name__ == "__main__":
    for name in ("mstorch.runtime", "torch.distributed.fsdp", "torch._dynamo"):
        importlib.import_module(name)
    torch.set_num_threads(1)
    for path in map(Path, sys.argv[1:]):
        try:
            torch.multiprocessing.start_processes(_as_rank, (path,), 2, start_method="fork")
        except torch.multiprocessing.ProcessRaisedException as error:
            path.with_name("0.log").write_text(str(error))
