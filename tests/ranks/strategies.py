"""A seeded sweep of valid strategies: each primitive trains for three steps on four ranks as it does on one."""

import itertools
import random

import torch
from checks import assert_trains_alike, gathers, report

import mstorch.runtime as mst
from mstorch.runtime import ops
from mstorch.runtime._sharded.strategies import StrategyError, demand_of

RANKS, TRIED = 4, 2
MATRIX, CUBE, IMAGE = (4, 8), (4, 4, 4), (4, 4, 4, 4)


def ids(*shape):
    return lambda: torch.randint(4, shape, dtype=torch.int32)


def positive(*shape):
    return lambda: torch.rand(shape) + 1


def flags(*shape):
    return lambda: torch.rand(shape) < 0.5


class Together(list):
    """Inputs that a primitive takes as one list."""


def case(make, *inputs, then=(), described=None):
    return make, inputs, then, described


CASES = {
    "MatMul": case(ops.MatMul, MATRIX, (8, 4)),
    "MatMul transposed": case(lambda: ops.MatMul(True, True), MATRIX, (8, 4)),
    "BatchMatMul": case(lambda: ops.BatchMatMul(transpose_b=True), CUBE, CUBE),
    "BatchMatMulExt": case(ops.BatchMatMulExt, CUBE, (4, 4)),
    "Mul": case(ops.Mul, CUBE, (4, 1, 4)),
    "Add": case(ops.Add, MATRIX, (8,)),
    "AddExt": case(ops.AddExt, MATRIX, MATRIX, then=(2,)),
    "Sub": case(ops.Sub, (4, 1), (1, 8)),
    "RealDiv": case(ops.RealDiv, MATRIX, positive(4, 8)),
    "Div": case(ops.Div, MATRIX, then=(3.0,)),
    **{name: case(getattr(ops, name), MATRIX, MATRIX) for name in ("NotEqual", "Equal", "Less")},
    **{name: case(getattr(ops, name), MATRIX) for name in ("ReLU", "Neg", "GeLU", "Square", "Exp", "Sigmoid")},
    **{name: case(getattr(ops, name), positive(4, 8)) for name in ("Sqrt", "Log")},
    "Cast": case(ops.Cast, MATRIX, then=(torch.float64,)),
    "Select": case(ops.Select, flags(4, 8), MATRIX, MATRIX),
    "BiasAdd": case(ops.BiasAdd, CUBE, (4,)),
    "Transpose": case(ops.Transpose, CUBE, then=((2, 0, 1),)),
    "StridedSlice": case(ops.StridedSlice, CUBE, then=((0, 1, 0), (4, 3, 4), (1, 1, 1))),
    "ExpandDims": case(ops.ExpandDims, MATRIX, then=(1,)),
    "Squeeze": case(lambda: ops.Squeeze(1), (4, 1, 4)),
    "Tile": case(ops.Tile, MATRIX, then=((2, 1, 2),), described=(2, 4, 2)),
    "Gather": case(ops.Gather, MATRIX, ids(4, 4), then=(0,)),
    "Gather columns": case(ops.Gather, MATRIX, ids(4), then=(1,)),
    "OneHot": case(ops.OneHot, ids(4), then=(8, 1.0, 0.0), described=(4, 8)),
    "Concat": case(lambda: ops.Concat(1), Together([CUBE, CUBE])),
    "Stack": case(lambda: ops.Stack(1), Together([MATRIX, MATRIX])),
    "Split": case(lambda: ops.Split(1, 2), CUBE),
    "SplitWithSize": case(ops.SplitWithSize, CUBE, then=((1, 3), 2)),
    "ReduceSum": case(ops.ReduceSum, CUBE, then=((0, 2),)),
    "ReduceMean": case(lambda: ops.ReduceMean(True), CUBE, then=(-1,)),
    "ReduceMax": case(ops.ReduceMax, MATRIX, then=(1,)),
    "ArgMaxWithValue": case(lambda: ops.ArgMaxWithValue(-1, True), MATRIX),
    "Softmax": case(ops.Softmax, CUBE),
    "LogSoftmax": case(lambda: ops.LogSoftmax(1), CUBE),
    "LayerNorm": case(lambda: ops.LayerNorm(2, 1), CUBE, (4, 4), (4, 4)),
    "RmsNorm": case(ops.RmsNorm, MATRIX, (8,)),
    "SoftmaxCrossEntropyWithLogits": case(ops.SoftmaxCrossEntropyWithLogits, MATRIX, positive(4, 8)),
    "SigmoidCrossEntropyWithLogits": case(ops.SigmoidCrossEntropyWithLogits, MATRIX, MATRIX),
}


class Net(mst.Module):
    """The last float input is a weight. The others are batches, times a weight that no strategy splits."""

    def __init__(self, op, tensors, is_list, then):
        super().__init__()
        self.op, self.is_list, self.then = op, is_list, then
        floats = [index for index, x in enumerate(tensors) if x.is_floating_point()]
        self.position = floats[-1] if floats else None
        self.weight = mst.parameter(tensors[self.position] if floats else torch.ones(4))
        self.gain = mst.parameter(torch.ones(1))

    def forward(self, *batches):
        tensors = [self.weight if index == self.position else x for index, x in enumerate(batches)]
        tensors = [x * self.gain if x.is_floating_point() and x is not self.weight else x for x in tensors]
        results = self.op(tensors, *self.then) if self.is_list else self.op(*tensors, *self.then)
        results = results if isinstance(results, tuple) else (results,)
        # Each element counts differently, so that one in the wrong place shows.
        return sum((y.float() * self.gain + torch.arange(y.numel()).view(y.shape)).sin().mean() for y in results)


def valid_strategies(make, args, shapes):
    def entries(shape):
        counts = itertools.product((1, 2, 4), repeat=len(shape))
        return [each for each in counts if torch.Size(each).numel() <= RANKS]

    for strategy in itertools.product(*map(entries, shapes)):
        try:
            demand_of(make().shard(strategy), args, RANKS)
        except StrategyError:
            continue
        if any(count > 1 for entry in strategy for count in entry):
            yield strategy


def check(name, make, inputs, then, described):
    is_list = isinstance(inputs[0], Together)
    tensors = [each() if callable(each) else torch.randn(each) for each in (inputs[0] if is_list else inputs)]
    shapes = [described] if described else [x.shape for x in tensors]
    choose = random.Random(name)
    strategies = list(valid_strategies(make, (tensors, *then) if is_list else (*tensors, *then), shapes))
    for strategy in choose.sample(strategies, TRIED):
        net = Net(make().shard(strategy), tensors, is_list, then)
        is_full_batch = choose.random() < 0.5 or any(len(x) % RANKS for x in tensors)
        try:
            caught = assert_trains_alike(net, tensors, full_batch=is_full_batch)
        except AssertionError as error:
            raise AssertionError(f"{strategy}: {error}") from error
        assert gathers(caught) == [], strategy


CHECKS = {name: lambda name=name: check(name, *CASES[name]) for name in CASES}

if __name__ == "__main__":
    report(CHECKS, RANKS)
