"""The networks of the converted reference programs, on real ranks with random data: `references.py FOLDER RANKS`."""

import importlib
import sys

import torch
from checks import assert_close, assert_trains_alike, parallel, report

import mstorch.runtime as mst

HALF = {"rtol": 4e-3, "atol": 4e-3}


def mirror_insert():
    program = importlib.import_module("test_mirror_insert")
    for make, strategy in ((program.DependNet, ((8, 1), (1, 1))), (program.LoadNet, ((2, 2), (2, 2)))):
        net = make(torch.randn(32, 64) / 8, strategy)
        mean = mst.nn.WithLossCell(net, mst.nn.MSELoss())
        assert_trains_alike(mean, (torch.randn(64, 32), torch.rand(64, 64)), half_tolerance=HALF, full_batch=False)


def reshape_skip_redistribution():
    net = importlib.import_module("test_reshape_skip_redistribution").Net(torch.randn(4096, 32) / 64, ((1, 8), (1, 1)))
    net.index = torch.randint(64, (64, 64), dtype=torch.int32)
    assert_trains_alike(net, (torch.randn(64, 64) / 64, torch.randn(8)))


def star_elimination():
    program = importlib.import_module("test_star_elimination")
    net = program.NetWithLoss(program.MarginCE())
    for weight in net.get_parameters():
        mst.set_data(weight, torch.randn(weight.shape) / 512**0.5)
    inputs, gradients = (torch.randn(512, 512), torch.randn(512, 512)), program.GradWrap(net)
    expected = [net(*inputs), *gradients(*inputs)]
    with parallel("auto_parallel", full_batch=True):
        actual = [net(*inputs), *gradients(*inputs)]
    for found, wanted in zip(actual, expected, strict=True):
        assert_close(found / wanted.abs().max(), wanted / wanted.abs().max())


if __name__ == "__main__":
    sys.path.insert(0, sys.argv.pop(1))
    ranks = int(sys.argv.pop(1))
    checks = {8: (mirror_insert, reshape_skip_redistribution), 4: (star_elimination,)}[ranks]
    report({check.__name__: check for check in checks}, ranks, must_pass=True)
