"""Marks save memory and change no gradient. test_programs.py compares the same networks with MindSpore."""

import contextlib
import copy
import pickle
import weakref
from collections import Counter

import numpy as np
import pytest
import torch

import mstorch.runtime as mst
from benchmarks.recompute_memory import measure
from mstorch.runtime._state.replay import _for_replays, carry_into_replays

from ...support import ROOT, convert, converted_program, load_module, mstorch

attention = converted_program("recomputed_attention")
every_mark = pytest.mark.parametrize("mark", attention.MARKS[1:], ids=lambda mark: mark.__name__)
X = torch.linspace(-1, 1, 8 * 64 * 4).reshape(8, 64, 4)
SQUARE = 8 * 64 * 64 * 4  # the bytes of one block's attention weights


def stack(mark):
    return attention.Stack(mark, length=64, keep_prob=0.7)


def gradients(net, x=X):
    torch.manual_seed(0)
    of_input, of_weights = mst.grad(net, 0, list(net.parameters()))(x)
    return [of_input, *of_weights, torch.rand(1, device=x.device)]  # later draws must not notice a replay either


def assert_identical(first, second):
    torch.testing.assert_close(first, second, rtol=0, atol=0)


class Counted(mst.ops.Primitive):
    def __init__(self, function):
        self.function, self.calls = function, 0

    def forward(self, *args):
        self.calls += 1
        return self.function(*args)


class Chain(mst.Module):
    """Each of the three operators saves its input or its output."""

    def __init__(self):
        super().__init__()
        self.first, self.second, self.third = Counted(torch.sin), Counted(torch.exp), Counted(torch.cos)

    def forward(self, x):
        return self.third(self.second(self.first(x * 2)))

    def calls(self):
        return [self.first.calls, self.second.calls, self.third.calls]


class Calling(mst.Module):
    def __init__(self, function, **members):
        super().__init__()
        self.function = function
        for name, member in members.items():
            setattr(self, name, member)

    def forward(self, x):
        return self.function(self, x)


@every_mark
@pytest.mark.parametrize("autocast", [False, True])
def test_gradients_are_the_same_bits_with_dropout(mark, autocast):
    def under_autocast(net):
        return Calling(lambda self, x: torch.autocast("cpu", enabled=autocast)(self.net)(x), net=net)

    assert_identical(gradients(under_autocast(stack(mark))), gradients(under_autocast(stack(attention.unmarked))))


@pytest.mark.parametrize(
    ("mark", "squares"),
    [
        (attention.unmarked, 2.25),  # the weights, the weights after dropout, and a mask of bytes
        (attention.whole_block, 0),
        (attention.up_to_softmax, 1.25),
        (attention.by_name, 0),
        (attention.cell_and_primitives, 0),
        (attention.all_but_softmax, 1),
        (attention.nested, 0),
    ],
)
def test_memory_held_by_each_block(mark, squares):
    assert squares <= measure(stack(mark), X).held / 2 / SQUARE < squares + 0.35


@every_mark
def test_names_and_keys_stay_and_copies_keep_their_marks(mark):
    net, plain = stack(mark), stack(attention.unmarked)
    assert list(net.state_dict()) == list(plain.state_dict())
    assert list(net.parameters_dict()) == list(plain.parameters_dict())
    assert measure(pickle.loads(pickle.dumps(net)), X).held == measure(net, X).held


def test_a_copy_can_be_marked():
    twin = copy.deepcopy(stack(attention.unmarked))
    for block in twin.blocks:
        attention.by_name(block)
    assert measure(twin, X).held == measure(stack(attention.by_name), X).held


@pytest.mark.parametrize(
    ("marks", "calls"),
    [
        ({"second": True}, [1, 2, 1]),
        ({"first": True, "second": True}, [2, 2, 1]),
        ({"first": True}, [1, 1, 1]),  # nothing saves its output, and it saves only its input
        ({"second": False}, [1, 1, 1]),
    ],
)
def test_only_marked_primitives_are_replayed_and_each_at_most_once(marks, calls):
    net = Chain()
    for name, mode in marks.items():
        assert getattr(net, name).recompute(mode) is getattr(net, name)
    assert_identical(gradients(net), gradients(Chain()))
    assert net.calls() == calls


@pytest.mark.parametrize(("exempt", "calls"), [("first", [1, 2, 2]), ("second", [2, 1, 2])])
def test_false_exempts_a_primitive_from_its_cell(exempt, calls):
    net = Chain()
    net.recompute()
    getattr(net, exempt).recompute(False)
    assert_identical(gradients(net), gradients(Chain()))
    assert net.calls() == calls


def test_draws_after_an_exempt_dropout_are_the_same():
    def noisy():
        function = lambda self, x: self.second(self.first(x.sin())[0].sin())[0].sin()  # noqa: E731
        return Calling(function, first=mst.ops.Dropout(0.5), second=mst.ops.Dropout(0.5))

    net = noisy()
    net.first.recompute(False)
    net.recompute()
    assert_identical(gradients(net), gradients(noisy()))


def test_a_seeded_operator_draws_the_same_again():
    def noisy():
        return Calling(lambda self, x: (x * self.noise(x.shape)).sin(), noise=mst.ops.StandardNormal(seed=3))

    net, plain = noisy(), noisy()
    net.recompute()
    for _ in range(2):
        assert_identical(gradients(net), gradients(plain))


@pytest.mark.parametrize("exempt", [False, True])
def test_an_assignment_applies_once_and_each_read_sees_what_it_saw(exempt):
    def counting():
        def step(self, x):
            y = (x * self.count).sin()
            self.add(self.count, torch.tensor(1.0))
            mst.indexed(self.count)[...] = self.count * 2
            self.count = self.count + 1
            return (y * self.count).sin()

        return Calling(step, count=mst.parameter(1.0), add=mst.ops.AssignAdd())

    def twice(cell):
        return Calling(lambda self, x: self.cell(self.cell(x)), cell=cell)

    net = counting()
    net.recompute()
    if exempt:
        net.add.recompute(False)
    assert_identical(gradients(twice(net)), gradients(twice(counting())))
    assert net.count.item() == 13


def test_pynative_mode_runs_a_nested_cell_once_more():
    chain = Chain()
    chain.recompute()
    net = Calling(lambda self, x: self.chain(x.sin()).sin(), chain=chain)
    net.recompute()
    gradients(net)
    assert chain.calls() == [3, 3, 3]


@pytest.mark.parametrize(("output_recompute", "outputs"), [(False, 1), (True, 0)])
def test_output_recompute_releases_the_output_too(output_recompute, outputs):
    net = Calling(lambda self, x: self.chain(x).sin().sum(), chain=Chain())
    expected = gradients(net)
    net.chain.recompute(output_recompute=output_recompute)
    assert measure(net, X).held // X.nbytes == outputs
    assert_identical(gradients(net), expected)


@pytest.mark.parametrize(("early_stop", "calls"), [(True, 1), (False, 2)])
def test_early_stop(early_stop, calls):
    tail = Counted(torch.neg)
    mst.grad(lambda x: mst.recompute(lambda x: tail(x.sin()), x, use_reentrant=False, early_stop=early_stop))(X)
    assert tail.calls == calls


def test_contexts_hold_around_their_own_pass():
    entered = []

    @contextlib.contextmanager
    def noting(name):
        entered.append(name)
        yield

    capture = carry_into_replays(lambda: lambda: noting("carried"))
    try:
        net = Chain()
        net.recompute(use_reentrant=False, context_fn=lambda: (noting("first"), noting("second")))
        gradients(net)
    finally:
        _for_replays.remove(capture)
    assert entered == ["first", "carried", "second"]


def test_the_call_form_takes_keywords_and_nested_tensors():
    def function(pair, *, scale):
        return {"y": (pair[0] * pair[1] * scale).sin()}

    slope = mst.grad(lambda x: mst.recompute(function, (x, [x][0]), scale=x + 1, use_reentrant=False)["y"])(X)
    assert_identical(slope, mst.grad(lambda x: function((x, x), scale=x + 1)["y"])(X))


@pytest.mark.parametrize("to_float", [mst.to_float, mst.legacy.to_float])
@every_mark
def test_to_float(mark, to_float):
    nets = [to_float(stack(each), torch.bfloat16) for each in (mark, attention.unmarked)]
    assert_identical(*map(gradients, nets))


@every_mark
def test_a_second_backward_pass_and_a_second_derivative(mark):
    def derivatives(net):
        torch.manual_seed(0)
        x = X.clone().requires_grad_()
        loss = net(x)[1].sum()
        (once,) = torch.autograd.grad(loss, x, retain_graph=True)
        (again,) = torch.autograd.grad(loss, x, create_graph=True)
        return once, again, torch.autograd.grad(again.square().sum(), x)

    assert_identical(derivatives(stack(mark)), derivatives(stack(attention.unmarked)))


@every_mark
def test_under_torchs_own_checkpoint_and_offloading(mark):
    def checkpointed(self, x):
        return torch.utils.checkpoint.checkpoint(self.net, x, use_reentrant=False)

    def offloaded(self, x):
        with torch.autograd.graph.saved_tensors_hooks(lambda x: x.detach().contiguous(), lambda x: x):
            return self.net(x)

    for function in (checkpointed, offloaded):
        torch.testing.assert_close(gradients(Calling(function, net=stack(mark))), gradients(stack(attention.unmarked)))


def test_a_long_chain_of_marked_primitives():
    def chain(tanh):
        def function(x):
            for _ in range(1200):
                x = tanh(x)
            return x.sin()

        return mst.grad(function)(torch.full((2,), 0.01))

    assert_identical(chain(mst.ops.Tanh().recompute()), chain(torch.tanh))


def test_a_primitive_that_no_cell_holds_is_released_by_a_gradient_function():
    exp = Counted(torch.exp).recompute()
    assert_identical(mst.grad(lambda x: exp(x).sin())(X), mst.grad(lambda x: x.exp().sin())(X))
    assert exp.calls == 2


def test_an_output_that_is_changed_in_place_is_kept():
    def changed(self, x):
        y = self.double(x)
        y[0] = 0
        return y.sin()

    nets = [Calling(changed, double=each) for each in (Counted(lambda x: x * 2).recompute(), lambda x: x * 2)]
    assert_identical(*map(gradients, nets))


def test_an_input_that_is_changed_in_place_is_an_error():
    def changed(self, x):
        y = self.double(x).sin()
        x[0] = 0
        return y

    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        gradients(Calling(changed, double=Counted(lambda x: x * 2).recompute()))


def test_a_replay_keeps_the_mode_of_its_first_pass():
    net = Calling(lambda self, x: self.drop(x).sin(), drop=mst.nn.Dropout(p=0.5)).train()
    net.recompute()
    y = net(x := X.clone().requires_grad_())
    net.eval()
    y.sum().backward()
    torch.testing.assert_close(x.grad, torch.where(y == 0, 0, 2 * (2 * X).cos()))


def test_a_replay_that_takes_another_path_is_an_error():
    functions = iter([torch.sin, torch.neg])
    net = Calling(lambda self, x: next(functions)(x).sin())
    net.recompute()
    loss = net(X.clone().requires_grad_()).sum()
    with pytest.raises(RuntimeError, match="Calling is recomputed, but its replay took another path"):
        loss.backward()


def test_a_list_marks_its_members():
    chains = torch.nn.ModuleList([Chain(), Chain()])
    mst.recompute_cell(chains)
    mst.grad(lambda x: chains[1](chains[0](x)))(X)
    assert Counter(count for chain in chains for count in chain.calls()) == {2: 6}


LAYERS = """
from mindspore import nn

class Net(nn.Cell):
    def __init__(self, is_marked):
        super().__init__()
        self.dense = nn.Dense(4, 64, has_bias=False)
        self.layer = nn.{layer}
        self.head = nn.Dense(64, 1)
        if is_marked:
            self.dense.matmul.recompute()
            self.layer.{primitive}.recompute()

    def construct(self, x):
        return self.head(self.layer(self.dense(x)))
"""


@pytest.mark.parametrize(
    ("layer", "primitive"),
    [
        ("Dropout(p=0.5)", "dropout"),
        ("GELU()", "gelu"),
        ("LayerNorm((64,))", "layer_norm"),
        ("ReLU()", "relu"),
        ("Softmax()", "softmax"),
        ("Tanh()", "tanh"),
    ],
)
def test_primitives_inside_built_in_layers(layer, primitive):
    cls = load_module(convert(LAYERS.format(layer=layer, primitive=primitive)).text).Net
    marked, plain = cls(True).train(), cls(False).train()
    marked.load_state_dict(plain.state_dict())
    torch.testing.assert_close(gradients(marked), gradients(plain), rtol=1e-4, atol=1e-4)
    assert measure(marked, X).held < measure(plain, X).held / 10


def test_on_two_ranks():
    script = ROOT / "tests" / "ranks" / "recomputed.py"
    done = mstorch("run", "--device", "cpu", "--nproc", 2, script, env={"MSTORCH_TIMEOUT": "60"})
    assert done.returncode == 0, done.stderr
    assert done.stdout.split() == ["primitives", "cells", "outputs", "exempt", "root", "compiled"]


def test_bad_arguments():
    with pytest.raises(ValueError, match="no keyword 'slice_activation'"):
        Chain().recompute(slice_activation=True)
    with pytest.raises(TypeError, match=r"Add\.recompute takes True or False"):
        mst.ops.Add().recompute("yes")


@pytest.mark.gpu
@every_mark
@pytest.mark.parametrize("autocast", [False, True])
def test_on_cuda_with_dropout(mark, autocast, cuda):
    def on_cuda(net):
        return Calling(lambda self, x: torch.autocast("cuda", enabled=autocast)(self.net)(x), net=net).to(cuda)

    marked, plain, x = on_cuda(stack(mark)), on_cuda(stack(attention.unmarked)), X.to(cuda)
    assert_identical(gradients(marked, x), gradients(plain, x))
    assert measure(marked, x).held < 0.8 * measure(plain, x).held


def test_a_read_keeps_its_value_when_a_later_assignment_moves_the_parameter():
    def step(self, x):
        y = x * self.count
        mst.ops.assign_add(self.count, torch.tensor(1.0))
        self.count = self.count * 2
        return y * self.count

    assert mst.grad(Calling(step, count=mst.parameter(3.0)))(torch.ones(1)).item() == 3 * 8


@pytest.mark.parametrize("is_recomputed", [False, True])
def test_accumulating_gradients_holds_one_micro_batch_at_a_time(is_recomputed):
    class Watched(mst.Module):
        def __init__(self):
            super().__init__()
            self.dense, self.norm, self.drop = mst.nn.Dense(4, 4), mst.nn.BatchNorm1d(4), mst.nn.Dropout(p=0.5)

        def forward(self, x):
            hidden = self.drop(self.norm(self.dense(x))) + (1 if is_recomputed else np.random.rand())
            memories.append(weakref.ref(hidden.untyped_storage()))
            alive.append(sum(memory() is not None for memory in memories))
            return hidden.sin().mean()

    memories, alive, found, net = [], [], [], mst.nn.SequentialCell(Watched()).train()
    if is_recomputed:
        net[0].recompute()
    for wrap in (mst.nn.MicroBatchInterleaved, mst.nn.GradAccumulationCell):
        alive.clear()
        np.random.seed(0)
        found.append([*gradients(cell := wrap(copy.deepcopy(net), 4), X[0]), np.random.rand()])
        found[-1] += [] if is_recomputed else list(cell.get_parameters())
    torch.testing.assert_close(*found)
    assert max(alive) == 1
