"""A deferred weight gives what an eager one gives, whatever is done to it."""

import copy
import io
import os

import pytest
import torch

import mstorch.runtime as mst
from mstorch.runtime._base.deferred import is_deferred


@pytest.fixture(autouse=True)
def clean_settings():
    yield
    mst.reset_auto_parallel_context()


def build():
    torch.manual_seed(0)
    return mst.nn.SequentialCell(mst.nn.Dense(4, 4, "xavier_uniform"), torch.nn.Linear(4, 4), torch.nn.Embedding(4, 4))


def saved_and_loaded(net):
    torch.save(net, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


def assigned_through_an_alias(net):
    alias = net[0].weight.detach()
    net[0].weight.sum()
    alias.normal_()


def replaced_behind_an_alias(net):
    before = [layer.weight.detach() for layer in net]
    for layer in net:
        mst.set_data(layer.weight, mst.init.initializer("ones", (4, 4)))
    return before


STAYING_DEFERRED = {
    "fill": lambda net: torch.nn.init.constant_(net[0].weight, 3),
    "draw and scale": lambda net: net[1].weight.data.normal_().mul_(0.1),
    "own generator": lambda net: net[1].weight.data.uniform_(generator=torch.Generator().manual_seed(5)),
    "set_data": lambda net: mst.set_data(net[0].weight, mst.init.initializer("normal", (4, 4), torch.float16)),
    "set_data of itself": lambda net: mst.set_data(net[0].weight, net[0].weight),
    "set_data behind an alias": replaced_behind_an_alias,
    "copy": lambda net: list(copy.deepcopy(net).parameters()),
    "pickle": lambda net: list(saved_and_loaded(net).parameters()),
    "cast": lambda net: list(net.half().parameters()),
    "slots": lambda net: list(mst.nn.Adagrad(net.trainable_params()).accum),
    "clone": lambda net: list(mst.ParameterTuple(net.trainable_params()).clone("average")),
    "own slots": lambda net: [mst.parameter(torch.zeros_like(x)) for x in net.trainable_params()],
    "tie": lambda net: setattr(net[1], "weight", net[0].weight),
}
GETTING_VALUES = {
    "array": lambda net: mst.to_numpy(net[0].weight).fill(2),
    "row": lambda net: net[2].weight.data[0].zero_(),
    "another shape": lambda net: (net[0].weight.sum(), mst.set_data(net[0].weight, mst.init.initializer(2, (3, 3)))),
    "alias": assigned_through_an_alias,
    "orthogonal": lambda net: torch.nn.init.orthogonal_(net[1].weight),
    "as_tensor": lambda net: torch.as_tensor(net[0].weight, dtype=torch.float64),
    "gradient": lambda net: mst.grad(lambda x: net[1](net[0](x)).sin(), None, net.trainable_params())(torch.ones(4)),
    "gradient through as_tensor": lambda net: mst.grad(
        lambda: torch.as_tensor(net[0].weight, dtype=torch.float64).sum() * net[0].weight, None, [net[0].weight]
    )(),
}


@pytest.mark.parametrize("name", STAYING_DEFERRED | GETTING_VALUES)
def test_equals_an_eager_build(name):
    use = (STAYING_DEFERRED | GETTING_VALUES)[name]
    expected = [use(eager := build()), list(eager.parameters()), torch.rand(2)]
    with mst.nn.no_init_parameters():
        found = [use(net := build()), list(net.parameters()), torch.rand(2)]
    assert all(is_deferred(layer.weight) for layer in net) == (name in STAYING_DEFERRED)
    torch.testing.assert_close(found, expected, rtol=0, atol=0)
    del found  # a graph keeps a weight from changing its class
    assert {type(weight) for weight in net.init_parameters_data()} == {torch.nn.Parameter}


def test_a_loaded_kernel_stays_deferred(tmp_path):
    mst.save_checkpoint(eager := mst.nn.Conv2d(2, 2, 1), tmp_path / "net.ckpt")
    with mst.nn.no_init_parameters():
        mst.load_checkpoint(tmp_path / "net.ckpt", net := mst.nn.Conv2d(2, 2, 1))
    assert is_deferred(net.weight)
    torch.testing.assert_close(net.weight, eager.weight)


def test_a_weight_that_shares_its_memory_keeps_it():
    with mst.nn.no_init_parameters():
        cell, table = torch.nn.Module(), torch.zeros(2, 2)
        cell.weight = torch.nn.Parameter(table)
        cell.weight.data.fill_(1)
    assert table.all()


def test_a_loaded_file_may_be_replaced_but_not_overwritten(tmp_path):
    mst.save_checkpoint(eager := build(), path := tmp_path / "net.ckpt")
    with mst.nn.no_init_parameters():
        first, second = (mst.load_checkpoint(path) for _ in range(2))
        os.link(path, old := tmp_path / "old.ckpt")
        mst.save_checkpoint(mst.nn.Dense(2, 2), path)
    torch.testing.assert_close(first["0.weight"], eager[0].weight)
    old.write_bytes(bytes(old.stat().st_size))
    os.utime(old, ns=(0, 0))
    with pytest.raises(mst.CheckpointError, match=r"net\.ckpt was changed"):
        second["0.weight"].sum()


def test_a_process_that_stands_for_many_draws_only_when_values_are_needed(monkeypatch):
    def large():
        torch.manual_seed(0)
        return [mst.nn.Dense(1024, 1024, "normal", "zeros").weight for _ in range(2)]

    draws, draw = [], torch.Tensor.normal_
    mst.set_auto_parallel_context(parallel_mode="semi_auto_parallel", device_num=8)
    monkeypatch.setattr(torch.Tensor, "normal_", lambda *args: (draws.append(1), draw(*args))[1])
    (first, second), (again, _) = large(), large()
    assert not draws
    assert first.equal(again) and not first.equal(second) and first.std().item() == pytest.approx(0.01, rel=0.01)
