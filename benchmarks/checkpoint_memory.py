"""Peak memory of `mstorch ckpt`, in units of the largest tensor: python benchmarks/checkpoint_memory.py [COUNT].

Each command runs in a process of its own on COUNT tensors of 64 MiB, and again on tiny tensors. The difference between
the two peaks of resident memory is what the data costs. `load_checkpoint`, which keeps everything, is the contrast.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import torch

import mstorch.runtime as mst

WIDTH, TINY_WIDTH, RANKS = 4096, 8, 4
MODEL = "from torch import nn\ndef net(width, count): return nn.Sequential(*(nn.Linear(width, width, False) for _ in range(count)))"  # noqa: E501
# A child's own high-water mark: `ru_maxrss` would start from its parent's.
MEASURED = """
import atexit, pathlib, re, sys
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]))
if sys.argv[1] == "load":
    import mstorch.runtime
    mstorch.runtime.load_checkpoint(sys.argv[2])
else:
    import mstorch.main
    mstorch.main.main(["ckpt", *sys.argv[1:]])
"""


def write_inputs(folder, width, count):
    weight, names = torch.randn(width, width), [f"{index}.weight" for index in range(count)]
    mst.save_checkpoint(dict.fromkeys(names, weight), folder / "net.ckpt")
    for rank, part in enumerate(weight.chunk(RANKS, dim=1)):
        (folder / f"rank_{rank}").mkdir()
        mst.save_checkpoint(dict.fromkeys(names, part), folder / f"rank_{rank}" / "net.ckpt")
    layouts = {name: {"dev_matrix": [RANKS], "tensor_map": [-1, 0]} for name in names}
    (folder / "strategy.json").write_text(json.dumps({"parallel_layout_item": layouts}))
    (folder / "model.py").write_text(MODEL)


def peaks(width, count):
    commands = {
        "ckpt inspect": "inspect net.ckpt",
        "ckpt convert": "convert net.ckpt -o out.safetensors --force",
        "ckpt convert --model": f"convert net.ckpt -o out.safetensors --force --model model:net({width},{count})",
        "ckpt merge": "merge . --strategy strategy.json -o out.ckpt",
        "load_checkpoint": "load net.ckpt",
    }
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder), width, count)
        return {
            name: int(subprocess.check_output([sys.executable, "-c", MEASURED, *line.split()], cwd=folder).split()[-1])
            for name, line in commands.items()
        }


def main(count=16):
    tensor_kib = WIDTH * WIDTH * 4 >> 10
    print(f"{count} tensors of {tensor_kib >> 10} MiB; peak memory in tensors")
    floor = peaks(TINY_WIDTH, count)
    for name, peak in peaks(WIDTH, count).items():
        print(f"{name:22} {max(peak - floor[name], 0) / tensor_kib:5.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
