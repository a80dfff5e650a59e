"""`net(x)` followed by `grad(net)(x)` runs one pass, with the numbers of two."""

import copy
import pickle
from types import SimpleNamespace

import pytest
import torch

import mstorch.runtime as mst

STEPS = 4


class Net(mst.Module):
    def __init__(self):
        super().__init__()
        self.dense, self.norm, self.drop = torch.nn.Linear(3, 3), mst.nn.BatchNorm1d(3), mst.nn.Dropout(p=0.3)
        self.scale = mst.parameter(2.0, "scale", requires_grad=False)
        self.log = SimpleNamespace(passes=0)

    def forward(self, x, power=2):
        self.log.passes += 1
        y = self.drop(self.norm(self.dense(x))) * self.scale
        mst.ops.assign_add(self.scale, 0.5)
        return (y - x).pow(power).mean()


def train(step, prepare=lambda net: None):
    torch.manual_seed(0)
    net = Net().train().set_grad()
    prepare(net)
    weights = net.trainable_params()
    optimizer = mst.nn.SGD(weights, 1e-4)
    gradient = mst.ops.GradOperation(get_by_list=True, sens_param=True)(net, weights)
    losses = []
    with torch.no_grad():
        for _ in range(STEPS):
            loss, grads = step(net, gradient, torch.randn(5, 3))
            optimizer(grads)
            losses.append(loss)
    assert not any(loss.requires_grad for loss in losses)
    return net.log.passes, (losses, net.state_dict(), torch.rand(1))


def usual(net, gradient, x):
    return net(x), gradient(x, 3.0)


def weight_assigned_between(net, gradient, x):
    loss = net(x)
    mst.ops.assign(net.dense.bias, torch.ones(3))
    return loss, gradient(x, 3.0)


def input_changed_between(net, gradient, x):
    loss = net(x)
    return loss, gradient(x.mul_(2), 3.0)


def loss_changed_between(net, gradient, x):
    return net(x).mul_(2), gradient(x, 3.0)


def weight_thawed_between(net, gradient, x):
    net.norm.weight.requires_grad = False
    loss = net(x)
    net.norm.weight.requires_grad = True
    return loss, gradient(x, 3.0)


def other_keyword(net, gradient, x):
    return net(x), gradient(x, 3.0, power=4)


def keyword_in_the_first_call(net, gradient, x):
    return net(x, power=4), gradient(x, 3.0)


def called_twice(net, gradient, x):
    return net(x) + net(x), gradient(x, 3.0)


def other_input(net, gradient, x):
    return net(x), gradient(x + 1, 3.0)


@pytest.mark.parametrize(
    ("step", "prepare", "passes"),
    [
        (usual, lambda net: None, STEPS),
        (usual, lambda net: net.register_forward_hook(lambda cell, args, loss: loss.sqrt()), STEPS),
        (usual, lambda net: net.dense.register_forward_pre_hook(lambda cell, args: args[0] * 2), STEPS),
        (usual, lambda net: mst.recompute_cell(net.dense), STEPS),
        (called_twice, lambda net: None, 3 * STEPS),
        *(
            (step, lambda net: None, 2 * STEPS)
            for step in (
                weight_assigned_between, input_changed_between, loss_changed_between, weight_thawed_between,
                other_keyword, keyword_in_the_first_call, other_input,
            )
        ),
    ],
)  # fmt: skip
def test_a_pass_is_reused_only_where_that_gives_the_same_numbers(step, prepare, passes, monkeypatch):
    count, results = train(step, prepare)
    monkeypatch.setattr(mst._grad.gradients, "record_next_call", lambda *args: None)
    monkeypatch.setattr(mst._cell.cells, "record_first_call", lambda cell: None)
    torch.testing.assert_close(results, train(step, prepare)[1], rtol=0, atol=0)
    assert count == passes


def test_only_the_first_call_and_that_after_training_records_a_graph():
    net, x, modes = Net().set_grad(), torch.ones(2, 3), []
    net.register_forward_pre_hook(lambda cell, args: modes.append(torch.is_grad_enabled()))
    with torch.no_grad():
        net(x), mst.grad(net, None, net.trainable_params())(x)
        net(x), net(x), net(x)
    assert modes == [True, True, False, False]


@pytest.mark.parametrize("evaluation", [lambda net: net.eval() and torch.no_grad(), lambda net: torch.inference_mode()])
def test_an_evaluation_between_steps_records_nothing_and_costs_no_pass(evaluation):
    net, x, modes = Net().train().set_grad(), torch.ones(2, 3), []
    with torch.no_grad():
        net(x), mst.grad(net, None, net.trainable_params())(x)
    net.register_forward_pre_hook(lambda cell, args: modes.append(torch.is_grad_enabled()))
    with evaluation(net):
        net(x)
    with torch.no_grad():
        net.train()(x), mst.grad(net, None, net.trainable_params())(x)
    assert modes == [False, True]


def test_a_cell_that_waits_to_record_can_be_copied():
    net, x = Net().set_grad(), torch.ones(2, 3)
    with torch.no_grad():
        net(x), mst.grad(net, None, net.trainable_params())(x)
        for other in (copy.deepcopy(net), pickle.loads(pickle.dumps(net))):
            other(x)
            assert (net.log.passes, other.log.passes) == (1, 2)
