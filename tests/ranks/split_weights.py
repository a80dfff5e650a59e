"""Run on two ranks: a program gives the same with split weights as with whole ones, or stops with a clear error."""

import copy
import datetime
import functools
import gc
import io
import weakref
from unittest import mock

import pytest
import torch
from checks import report
from torch.distributed.fsdp import FSDPModule, MixedPrecisionPolicy, fully_shard
from torch.distributed.tensor import DTensor
from torch.utils.checkpoint import checkpoint
from training import Block, Run

import mstorch.runtime as mst
from mstorch.runtime._fsdp import inference, set_up
from mstorch.runtime._fsdp.passes import Now
from mstorch.runtime._state.tensors import map_tensors
from mstorch.runtime.communication import get_rank

WHOLE = {"parallel_mode": "data_parallel"}
SPLIT = {**WHOLE, "enable_parallel_optimizer": True}
CHECKS = {}


def check(function):
    CHECKS[function.__name__] = function
    return function


def is_split(net):
    return all(isinstance(weight, DTensor) for weight in net.parameters())


def alike(program=None, *, ends_split=True):
    """The program gets a fresh run, and what it returns is compared, with the state afterwards."""
    if program is None:
        return functools.partial(alike, ends_split=ends_split)

    @check
    @functools.wraps(program)
    def compare():
        results = []
        for settings in (WHOLE, SPLIT):
            run = Run(**settings)
            found = map_tensors(lambda x: torch.tensor(mst.to_numpy(x)), program(run) or ())
            results.append((found, run.state()))
        torch.testing.assert_close(*results)
        assert is_split(run.net) == ends_split

    return compare


def rebuilt(run, optimizer=None):
    run.weights = run.net.trainable_params()
    run.optimizer = (optimizer or functools.partial(mst.nn.Adam, eps=1e-3))(run.weights, 0.01)
    run.cell = mst.nn.TrainOneStepCell(run.loss, run.optimizer)
    return run


def probe():
    return torch.linspace(-1, 1, 8).view(2, 4)


@alike
def weights_stay_the_objects_that_they_were(run):
    weight = run.net[0].dense.weight
    run.train()
    for found in (run.net[0].dense.weight, run.net.trainable_params()[0], run.optimizer.parameters[0]):
        assert found is weight
    assert type(run.net[0]).__name__ == run.net[0].cls_name == "Block"
    return (
        len(repr(weight)) > 100,
        weight.numel(),
        weight[1],
        [row.sum() for row in weight],
        torch.tensor(weight.tolist()),
    )


@alike
def views_read_and_write_through(run):
    run.train(0, 1)
    row, left_behind = run.weights[0][1], run.weights[2].view(-1)
    mst.set_data(run.weights[2], run.weights[2] * 2)
    run.train(1, 2)
    seen = row.clone()
    row.mul_(0.5)
    run.weights[1].data[2:] += 1
    run.weights[3].data = torch.ones(4)
    torch.nn.init.eye_(run.weights[4])
    return seen, left_behind, run.train(2, 3).net(probe())


@alike
def copies_and_pickles_are_plain_and_whole(run):
    run.net.kept = [run.weights[0]]
    run.train(0, 2)
    torch.save(run.net, file := io.BytesIO())
    torch.save(run.net.state_dict(), state := io.BytesIO())
    copies = copy.deepcopy(run.net), torch.load(io.BytesIO(file.getvalue()), weights_only=False)
    run.train(2, 3)
    for twin in copies:
        assert type(twin[0]) is Block and twin.kept[0] is twin[0].dense.weight is next(twin.parameters())
        assert mst.name_of(twin.kept[0]) == "0.dense.weight"
    run.net.load_state_dict(torch.load(io.BytesIO(state.getvalue())))
    return [twin(probe()) for twin in copies], copy.deepcopy(run.cell).optimizer.moment1[0]


@alike(ends_split=False)
def ranks_that_skip_the_reducer_drift_apart(run):
    run.train(0, 1).optimizer(run.gradients(*run.batches()[1]))
    run.train(2, 4)


@alike(ends_split=False)
def ranks_assign_their_own_values(run):
    mst.set_data(run.train(0, 1).weights[1], torch.full((8,), 0.1 * get_rank()))
    run.train(1, 2)
    assert sum(not isinstance(x, DTensor) for x in run.net.parameters()) in (1, len(run.weights))


@alike(ends_split=False)
def ranks_write_their_own_values_in_forward(run):
    def loss(x, y):
        mst.ops.assign(run.net[0].back.bias, x[0])
        return run.loss(x, y)

    run.train(0, 1).optimizer(run.cell.grad_reducer(mst.grad(loss, None, run.weights)(*run.batches()[1])))
    run.train(2, 3)


@alike
def the_network_is_changed_after_it_was_split(run):
    run.weights[2].requires_grad = False
    rebuilt(run).train(0, 1)
    run.net[0].back.weight.requires_grad = True
    rebuilt(run).train(1, 2)
    run.net[0].dense.bias = mst.parameter(torch.ones(8), "0.dense.bias")
    rebuilt(run).train(2, 3)
    run.net[2] = torch.nn.Linear(4, 2)
    rebuilt(run).train(3, 4).net.double().float()
    run.train(0, 1)


@alike
def an_optimizer_of_the_programs_own(run):
    class Signed(mst.nn.Optimizer):
        def __init__(self, weights, rate):
            super().__init__(rate, weights)
            self.moments = self.parameters.clone("moment", "zeros")

        def forward(self, grads):
            for weight, moment, grad in zip(self.parameters, self.moments, grads, strict=True):
                mst.ops.assign(moment, 0.9 * moment + grad.square() + 0.01 * weight.abs())
                mst.ops.assign_sub(weight, self.get_lr() * grad / (moment.sqrt() + 0.1) / moment.max().exp())

    rebuilt(run, Signed).train()


class Scaled(mst.Module):
    def __init__(self):
        super().__init__()
        self.scale = mst.parameter(torch.linspace(1, 2, 4), "scale")

    def forward(self, x, shift):
        return x * self.scale + shift

    def bprop(self, x, shift, out, dout):
        return (dout * self.scale * 2, dout.sum(0)), {self.scale: (dout * x).sum(0)}


@alike
def a_bprop_takes_weights_of_any_unit(run):
    run.net[0].scaled = Scaled()
    rebuilt(run)
    for x, y in run.batches():

        def loss(x=x, y=y):
            return run.loss(run.net[0].scaled(x, run.net[1].back.bias), y)

        run.optimizer(run.cell.grad_reducer(mst.reducing(mst.grad(loss, None, run.weights), run.cell.grad_reducer)()))


@alike
def hooks_read_weights_in_the_backward_pass(run):
    def scale_gradient(cell, args, y):
        y.register_hook(lambda grad: grad * run.weights[0].mean())

    run.net[0].dense.register_forward_hook(scale_gradient)
    run.train(0, 1).weights[2].register_hook(lambda grad: grad + 0.1 * run.weights[2])
    run.train(1, 3)


@alike
def recomputed_code_spans_several_units(run):
    def both(x):
        return run.net[1](run.net[0](x)) * run.weights[0].mean()

    run.train(0, 1)
    return [
        mst.grad(lambda x, call=call: run.net[2](call(both, x)).square().sum(), 0, run.weights)(probe())
        for call in (mst.recompute, functools.partial(checkpoint, use_reentrant=False))
    ]


@alike
def marked_primitives_and_outputs_are_recomputed(run):
    square = mst.ops.Square().recompute()
    run.net[0].recompute(output_recompute=True)
    run.net[0].register_forward_hook(lambda cell, args, y: square(y) * cell.back.bias)
    run.train()


@alike
def derivatives_of_inputs_and_of_gradients(run):
    def stepped(x):
        inner = mst.grad(lambda: run.net(x).square().sum(), None, run.weights)()
        return sum((grad * weight).sum() for grad, weight in zip(inner, run.weights, strict=True))

    run.train(0, 1)
    output, pull_back = mst.vjp(run.net, probe())
    found = pull_back(output), mst.grad(run.net)(probe()), mst.jvp(run.net[0], probe(), probe())
    return found, mst.grad(stepped, None, run.weights)(probe())


@alike
def gradient_mode_is_left_on(run):
    with torch.enable_grad():
        return run.train().net(probe()), mst.grad(run.net)(probe()), run.weights[0] * 2


@alike
def a_weight_is_returned_and_sent(run):
    def loss(x, y):
        shared = mst.ops.AllReduce()(run.weights[1]) if get_rank() == 0 else mst.ops.AllReduce()(run.net[0].dense.bias)
        return run.loss(x, y) + shared.sum(), run.weights[0], run.weights[2].T

    (_, *returned), grads = mst.value_and_grad(loss, None, run.weights, has_aux=True)(*run.batches()[0])
    return returned, grads, mst.ops.AllGather()(run.weights[1])


@alike
def one_rank_reads_while_the_other_goes_on(run):
    run.train(0, 1)
    seen = run.weights[0].sum() if get_rank() == 0 else 0
    return seen, run.train(1, 2).weights[get_rank()].sum()


@alike
def one_rank_evaluates_while_the_other_goes_on(run):
    run.train(0, 1)
    seen = [run.net(probe() + index) for index in range(2 * get_rank())]
    mst.ops.Barrier()()
    return seen, run.net(probe()) if get_rank() == 0 else 0, run.train(1, 2).net(probe())


@check
def inference_splits_weights_that_are_equal_when_all_ranks_come():
    expected = Run(**WHOLE).net(probe())
    run = Run(**SPLIT)
    torch.testing.assert_close([run.net(probe()), run.net(probe())], [expected] * 2)
    assert is_split(run.net)
    torch.testing.assert_close(run.train().state(), Run(**WHOLE).train().state())
    own = Run(seed=get_rank(), **SPLIT).net
    assert torch.equal(own(probe()), expected) == (get_rank() == 0) and not is_split(own)
    run = Run(**SPLIT)
    with mock.patch.object(inference, "_PATIENCE", datetime.timedelta(seconds=0.2)):
        for turn in range(2):
            if get_rank() == turn:
                torch.testing.assert_close(run.net(probe()), expected)
            mst.ops.Barrier()()
    assert not is_split(run.net) and is_split(run.train().net)


@alike
def training_goes_on_after_an_error(run):
    def fail(*_):
        raise KeyError

    run.train(0, 1)
    for register in (run.net[1].dense.register_forward_hook, run.weights[4].register_hook):
        handle = register(fail)
        with pytest.raises(KeyError):
            run.train(1, 2)
        handle.remove()
        run.train(1, 2)


@alike
def blocks_are_compiled(run):
    run.net[0].listed = [run.weights[-1]]
    mst.compile_blocks(run.net, "aot_eager")
    run.net[0].dense.register_forward_hook(lambda cell, args, y: y * run.net[0].listed[0].sum())
    run.train()


@alike
def a_later_pass_needs_the_exact_values_of_a_rounded_weight(run):
    mst.to_float(run.net[0], torch.bfloat16)
    run.net[0].register_forward_hook(lambda cell, args, y: y.float())
    run.train()
    penalised = mst.grad(
        lambda *batch: run.loss(*batch) + get_rank() * run.weights[0].square().sum(), None, run.weights
    )
    return penalised(*run.batches()[0]), run.train().net(probe())


def gathered_bytes(step):
    sizes = []
    with torch.profiler.profile(record_shapes=True) as traffic:
        step()
    for event in traffic.profiler.kineto_results.events():
        if event.name().startswith("c10d::_allgather"):
            sizes.append(event.shapes()[0][-1] * (4 if event.dtypes()[0] == "float" else 1))
    return sum(sizes)


@check
def weights_that_are_only_cast_travel_in_half_precision():
    exact, cast = Run(**SPLIT).train(0, 2), Run(**SPLIT)
    mst.to_float(cast.net, torch.bfloat16)
    cast.train(0, 2)
    assert gathered_bytes(lambda: cast.train(2, 3)) <= 0.52 * gathered_bytes(lambda: exact.train(2, 3))


@check
def casts_of_weights_are_not_kept_for_the_backward_pass():
    run, casts = Run(**SPLIT), []

    def forward(x):
        cast = run.net[0].back.weight.to(torch.bfloat16)
        casts.append(weakref.ref(cast.untyped_storage()))
        return torch.nn.functional.linear(run.net[0].dense(x).bfloat16(), cast).float()

    run.net[0].forward = forward
    run.train(0, 1).net[2].register_forward_hook(lambda *_: casts.append(casts[-1]() is None))
    run.train(1, 2)
    assert casts[-1] is True


@check
def gradients_are_split_as_they_are_made():
    run, held = Run(**SPLIT), []
    run.weights[0].register_hook(lambda grad: held.append(len(Now.running.own_gradients)))
    run.train(0, 1).gradients(*run.batches()[0])
    assert held[0] <= 5 and held[1] >= 8  # its own block's and the root's, against all


@check
def ranks_that_cannot_go_on_together_are_told_why():
    run = Run(**SPLIT).train(0, 1)
    with pytest.raises(RuntimeError, match="Rank 1 calls a cell in a gradient function, while rank 0 calls a"):
        run.train(1, 2) if get_rank() else mst.ops.AllReduce()(probe())
    grads = run.cell.grad_reducer(run.gradients(*run.batches()[0]))
    with pytest.raises(RuntimeError, match="does so with another"):
        mst.to_numpy(grads[4 * get_rank()])
    with pytest.raises(RuntimeError, match="in different ways"):
        mst.to_numpy(grads[0] * get_rank())
    mst.set_data(run.optimizer.learning_rate, 0.1 * (get_rank() + 1))
    with pytest.raises(RuntimeError, match="in different ways"):
        run.train()
    with torch.enable_grad(), pytest.raises(RuntimeError, match="value_and_grad"):
        run.net(probe()).sum().backward()


@check
def repeated_blocks_are_units_without_a_mark():
    class Plain(torch.nn.Sequential):
        def __init__(self):
            super().__init__(torch.nn.Linear(4, 4), torch.nn.Linear(4, 4))

    run = Run(**SPLIT)
    run.net[0], run.net[1] = Plain(), Plain()
    units = [name for name, each in rebuilt(run).train().net.named_modules() if isinstance(each, FSDPModule)]
    assert units == ["", "0", "1"] and is_split(run.net)
    assert mst.blocks(run.net, skip=["SequentialCell.1"]) == [run.net[0]]


@check
def parallelize_may_be_edited():
    def only_blocks(model, mesh):
        for block in model[:2]:
            block.forward = functools.partial(checkpoint, block.forward, use_reentrant=False)
            fully_shard(block, mesh=mesh, reshard_after_forward=False)

    def in_bfloat16(model, mesh):
        fully_shard(model, mesh=mesh, mp_policy=MixedPrecisionPolicy(torch.bfloat16, output_dtype=torch.float32))

    expected = Run(**WHOLE).train().state()
    for parallelize, tolerance in ((only_blocks, {}), (in_bfloat16, {"rtol": 0, "atol": 1e-2})):
        with mock.patch.object(set_up._Project, "parallelize"):
            mst.parallelize_with(parallelize)
            run = Run(**SPLIT).train()
        torch.testing.assert_close(run.state(), expected, **tolerance)
        assert is_split(run.net[0]) and is_split(run.net) == (parallelize is in_bfloat16)


@alike
def accumulated_gradients(run):
    loss = mst.nn.GradAccumulationCell(mst.nn.WithLossCell(run.net, mst.nn.MSELoss()), 2)
    step = mst.nn.TrainOneStepCell(loss, run.optimizer)
    return [step(*batch) for batch in run.batches()]


@check
def a_dropped_network_is_freed():
    part = weakref.ref(next(Run(**SPLIT).train().net.parameters()))
    gc.collect()
    assert part() is None


if __name__ == "__main__":
    report(CHECKS, ranks=2)
