"""What each rank of `mstorch run` starts with: `python -m mstorch.runtime._launch SCRIPT [ARGS]`."""

from __future__ import annotations

import os
import runpy
import sys

import torch

from ._base.devices import OVERRIDE, device_for, notice, use_device
from ._state.compiling import has_compiled, requested_backend


def main() -> None:
    for name, value in {"RANK_ID": "0", "RANK_SIZE": "1", "DEVICE_ID": "0"}.items():  # if no launcher has set them
        os.environ.setdefault(name, value)
    # Chosen before the script's imports run, so that their constants land on the device too.
    if torch.cuda.is_available() or os.environ.get(OVERRIDE):
        use_device(device_for("GPU", int(os.environ["DEVICE_ID"])))
    sys.argv = sys.argv[1:]
    sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0]))
    runpy.run_path(sys.argv[0], run_name="__main__")
    if requested_backend() and not has_compiled():
        notice("--compile found no lazy_inline cell, no list of repeated cells and no jit function")


if __name__ == "__main__":
    main()
