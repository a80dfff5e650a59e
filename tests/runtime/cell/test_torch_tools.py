"""Converted models are ordinary PyTorch models, and PyTorch's own tools accept them."""

import copy
import io
import subprocess
import sys

import pytest
import torch

import mstorch.runtime as mst

TOKENS = torch.arange(8).reshape(2, 4)
IMPORT_CHECK = """
import sys, torch
from torch import nn

def state():
    owners = [torch, torch.Tensor, nn, nn.Module, nn.Parameter, nn.Linear, nn.functional]
    members = [{k: id(v) for k, v in vars(owner).items() if type(v) is not type(sys)} for owner in owners]
    modes = torch.overrides._get_current_function_mode_stack(), torch.is_grad_enabled(), torch.get_default_dtype()
    return members, modes, torch.get_rng_state().tolist()

before = state()
import mstorch.runtime
assert state() == before
assert not {"libcst", "mindspore", "mstorch.rules", "mstorch.transpiler", "torch.distributed.fsdp"} & set(sys.modules)
"""


@pytest.fixture
def net(demo_model):
    torch.manual_seed(0)
    return demo_model.Transformer(vocabulary=8, length=4, width=8, heads=2)


def names(net):
    return [mst.name_of(param) for param in mst.get_parameters(net)]


def gradients(net, call=None):
    net.zero_grad()
    (net if call is None else call)(TOKENS).square().sum().backward()
    return [param.grad.clone() for param in net.parameters()]


def test_importing_the_runtime_changes_nothing_in_torch_and_imports_no_libcst():
    done = subprocess.run([sys.executable, "-c", IMPORT_CHECK], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_plain_tensors_and_torchs_keys_beside_mindspores_names(net):
    assert {type(param) for param in net.parameters()} == {torch.nn.Parameter}
    assert type(net(TOKENS)) is torch.Tensor
    assert list(net.state_dict())[:4] == [
        "position",
        "embedding.weight",
        "blocks.0.norm1.weight",
        "blocks.0.norm1.bias",
    ]
    assert names(net)[:4] == ["position", "embedding.embedding_table", "blocks.0.norm1.gamma", "blocks.0.norm1.beta"]
    assert not any("mask" in key for key in net.state_dict())


def pickled(net):
    file = io.BytesIO()
    torch.save(net, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, pickled])
def test_a_copy_keeps_its_names_and_computes_with_its_own_weights(net, duplicate):
    twin = duplicate(net)
    assert mst.name_of(twin.norm.weight) == "norm.gamma"
    assert names(twin) == names(net)
    expected = net(TOKENS)
    mst.set_data(net.blocks[0].norm1.weight, torch.zeros(8))
    assert torch.equal(twin(TOKENS), expected)


def test_held_parameters_follow_a_replacement(net):
    held = mst.ParameterTuple(net.trainable_params())
    net.to("meta")
    assert [id(param) for param in held] == [id(param) for param in net.parameters()]


def test_compile_makes_one_graph(net):
    compiled = torch.compile(net, backend="aot_eager", fullgraph=True)
    torch.testing.assert_close(gradients(net, compiled), gradients(net))


def test_stock_fully_shard(net):
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    expected, before = gradients(net), names(net)
    mst.communication.init()
    try:
        for module in (*net.blocks, net):
            fully_shard(module, mesh=init_device_mesh("cpu", (1,)))
        torch.testing.assert_close([grad.full_tensor() for grad in gradients(net)], expected)
        assert names(net) == before
    finally:
        mst.communication.release()


def saved_bytes(net):
    sizes = []
    with torch.autograd.graph.saved_tensors_hooks(lambda x: sizes.append(x.nbytes) or x, lambda x: x):
        net(TOKENS)
    return sum(sizes)


def test_recompute_holds_less_and_gives_the_same_gradients(net):
    plain = copy.deepcopy(net)
    for block in plain.blocks:
        del block.forward
    assert saved_bytes(net) < saved_bytes(plain) / 4
    assert all(map(torch.equal, gradients(net), gradients(plain)))


def test_gradient_functions_leave_the_mode_and_grad_attributes_alone(net):
    with torch.no_grad():
        grads = mst.grad(net, None, net.trainable_params())(TOKENS)
        assert not torch.is_grad_enabled()
    assert all(grad.any() for grad in grads[:2])
    assert all(param.grad is None for param in net.parameters())
