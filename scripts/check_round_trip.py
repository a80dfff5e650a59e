"""Train a converted model in PyTorch, and check that real MindSpore gives its outputs from the saved weights.

python scripts/check_round_trip.py MINDSPORE_PYTHON
"""

import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch

from mstorch.main import main as mstorch

SOURCE = Path(__file__).resolve().parents[1] / "fixtures" / "programs" / "round_trip"
TOLERANCE = 1e-5
IN_MINDSPORE = """
import mindspore as ms, numpy as np
from model import Net, batch
net = Net()
missing, unused = ms.load_param_into_net(net, ms.load_checkpoint("back.ckpt"), strict_load=True)
assert not missing and not unused, (missing, unused)
np.save("output.npy", net(batch()).asnumpy())
"""


def command(*words):
    try:
        mstorch(list(map(str, words)))
    except SystemExit as end:
        if end.code:
            raise


def train(folder):
    """Convert the model into the folder and train it there. Gives its outputs before and after."""
    command("convert", SOURCE, "-o", folder)
    module = runpy.run_path(str(folder / "model.py"))
    torch.manual_seed(0)
    net, ids = module["Net"](), module["batch"]()
    before, optimizer = net(ids).detach(), torch.optim.Adam(net.parameters(), lr=0.05)
    net.train()
    for _ in range(5):
        optimizer.zero_grad()
        (net(ids) - torch.linspace(-1, 1, 24).reshape(6, 4)).square().mean().backward()
        optimizer.step()
    torch.save({"epoch": 1, "model": net.state_dict(), "optimizer": optimizer.state_dict()}, folder / "trained.pth")
    return before.numpy(), net.eval()(ids).detach().numpy()


def main(python):
    with tempfile.TemporaryDirectory() as scratch:
        folder, checkpoint = Path(scratch, "converted"), Path(scratch, "back.ckpt")
        before, after = train(folder)
        command("ckpt", "convert", folder / "trained.pth", "-o", checkpoint, "--model", "model:Net()", "--root", folder)
        environment = {**os.environ, "PYTHONPATH": str(SOURCE), "PYTHONDONTWRITEBYTECODE": "1"}
        subprocess.run(
            [os.path.abspath(python), "-c", IN_MINDSPORE], cwd=scratch, env=environment, check=True, timeout=300
        )
        difference = abs(np.load(Path(scratch, "output.npy")) - after).max()
    moved = abs(after - before).max()
    print(f"Training moved the outputs by {moved:.2g}, and MindSpore's differ from torch's by {difference:.2g}")
    sys.exit(0 if difference <= TOLERANCE < moved / 1000 else 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
