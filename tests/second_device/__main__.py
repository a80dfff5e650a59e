"""Run converted scripts on the stand-in device, or on CUDA, each in a fork of this process.

Beside each SCRIPT.py it leaves SCRIPT.out, SCRIPT.err and SCRIPT.status.
"""

import argparse
import importlib
import multiprocessing
import os
import runpy
import sys
from pathlib import Path

import torch

import mstorch.runtime as mst

TIMEOUT_SECONDS = 120


def run(script, device):
    for stream, suffix in ((sys.stdout, ".out"), (sys.stderr, ".err")):
        with script.with_suffix(suffix).open("w") as file:
            os.dup2(file.fileno(), stream.fileno())
    if device == "standin":
        from . import backend

        _kept = backend.install()
    os.environ["MSTORCH_DEVICE"] = f"{device}:0"
    torch.backends.cudnn.allow_tf32 = False
    mst.set_context(device_target="GPU")
    assert mst.ops.zeros(1).device.type == device
    os.chdir(script.parent)
    sys.argv, sys.path[0] = [str(script)], str(script.parent)
    runpy.run_path(str(script), run_name="__main__")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["standin", "cuda"], default="standin")
    parser.add_argument("scripts", nargs="+", type=Path)
    options = parser.parse_args()
    for slow in ("torch._dynamo", "mstorch.runtime._sharded.program", "mstorch.runtime.dataset"):
        importlib.import_module(slow)
    for script in options.scripts:
        process = multiprocessing.get_context("fork").Process(target=run, args=(script.resolve(), options.device))
        process.start()
        process.join(TIMEOUT_SECONDS)
        process.kill()
        process.join()
        script.with_suffix(".status").write_text(str(process.exitcode))


if __name__ == "__main__":
    main()
