"""The parallel forms of language models on four ranks, against one process."""

import copy
import functools

import pytest
import torch
import torch.distributed as dist
from checks import StepWithNorm, assert_close, assert_trains_alike, gathers, mine, parallel, part_shapes, report
from gpt import small_gpt, source, tokens
from networks import Mlp, batch, collectives, with_loss

import mstorch.runtime as mst
from mstorch.runtime import nn, ops
from mstorch.runtime._sharded.execution import Execution
from mstorch.runtime._state.shards import local

alike = functools.partial(assert_trains_alike, make_step=StepWithNorm, steps=2, in_float64=False)


def interleaved(scheduler):
    config = {"pipeline_interleave": True, "pipeline_scheduler": scheduler}
    return {"pipeline_stages": 2, "pipeline_config": config}


def interleaved_pipeline():
    net = small_gpt(4, mp=2, stages=2, chunks=2)
    alike(nn.PipelineCell(net, 2), tokens(), **interleaved("1f1b"))
    blocks = {name.split(".")[1] for name, shape in part_shapes(net).items() if "blocks" in name and 0 not in shape}
    assert blocks == [{"0", "2"}, {"1", "3"}][dist.get_rank() // 2]


def breadth_first_with_a_short_last_round():
    net, (x, _) = nn.SequentialCell([nn.Dense(16, 16, activation="tanh") for _ in range(3)]), batch()
    for index, layer in enumerate(net):
        layer.pipeline_stage = index % 2
    cell = nn.PipelineCell(net, 4)
    twin = copy.deepcopy(cell)
    with parallel(full_batch=True, **interleaved("gpipe")):
        found = twin(x)
    assert_close(found, cell(x))
    alike(cell, (x,), **interleaved("gpipe"))


class Packed(mst.Module):
    def __init__(self):
        super().__init__()
        self.attend = ops.FlashAttentionScore(2, input_layout="TND").shard(((2, 2, 1),) * 3 + ((2,),) * 2)

    def forward(self, x, ends):
        return self.attend(x, x, x, None, None, None, None, None, ends, ends)[3]


def packed_sequences_count_from_their_own_part():
    x, net = torch.linspace(-1, 1, 96).reshape(12, 2, 4).sin(), Packed()
    expected = net(x, torch.tensor([2, 6, 9, 12]))
    with parallel(full_batch=True):
        assert_close([net(x, torch.tensor(ends)) for ends in ([2, 6, 3, 6], [2, 6, 9, 12])], [expected] * 2)


def context_parallelism():
    net, scores = small_gpt(1, cp=2, mp=2), []
    attention = net.blocks[0].attention
    softmax = attention.softmax.forward
    attention.softmax.forward = lambda x: (scores.append(getattr(x, "_local_tensor", x).shape), softmax(x))[1]
    assert gathers(alike(net, tokens())) == []
    assert (8, 2, 2, 4) in scores  # half the heads and half the queries


class Experts(mst.Module):
    """Each token goes to its best expert. The tokens start split by group, and the experts are split by number."""

    def __init__(self):
        super().__init__()
        self.router, self.experts = mst.parameter(torch.randn(16, 4)), mst.parameter(torch.randn(4, 16, 8) / 4)
        self.send = ops.Mul().shard(((1, 4, 1), (1, 4, 1)))
        self.compute, self.receive = ops.BatchMatMul().shard(((4, 1, 1), (4, 1, 1))), ops.Mul().shard(((1, 4, 1),) * 2)

    def forward(self, x):
        gates = (x @ self.router).softmax(1)
        chosen = (gates == gates.amax(1, keepdim=True)).to(x.dtype).T[:, :, None]
        return self.receive(self.compute(self.send(x[None], chosen), self.experts), gates.T[:, :, None]).sum(0)


def mixture_of_experts():
    net, (x, y) = Experts(), batch()
    alike(with_loss(net), (x, y), full_batch=False)
    assert part_shapes(net)["experts"] == (1, 16, 8)
    with parallel():
        net(mine(x))
        assert collectives(lambda: net(mine(x)))["all-to-all"] == 2


class LocalExperts(Experts):
    """The same, with the exchange written by hand."""

    def __init__(self):
        super().__init__()
        ranks = mst.Layout((4,), ("ranks",))
        self.local = ops.Morph(self.exchange, lambda x, experts: [*x[:2], experts[2]], lambda x, experts: x)
        self.local.add_prim_attr("self_define_shard", True)
        by_group = ranks("None", "ranks", "None")
        self.local.shard((by_group, ranks("ranks", "None", "None")), (by_group,))
        self.compute = lambda x, experts: self.local(x, experts)

    @staticmethod
    def exchange(x, experts):
        if len(experts) == 4:  # in one process
            return x @ experts
        assert (x.shape, experts.shape) == ((4, 2, 16), (1, 16, 8))
        return ops.AlltoAll(4, 1, 0)(ops.AlltoAll(4, 0, 1)(x) @ experts)


def morph_sees_parts():
    alike(with_loss(LocalExperts()), batch())


def self_defined_shards_sum_the_gradients_of_copies():
    layout, (x, _) = mst.Layout((2, 2), ("dp", "mp")), batch()
    product = ops.MatMul().add_prim_attr("self_define_shard", True)
    product.shard((layout("dp", "None"), layout("None", "None")), (layout("dp", "None"),))
    scan = ops.CumSum().add_prim_attr("self_define_shard", True).shard((layout("dp", "None"),), (layout("dp", "None"),))
    unsplit = ops.Morph(lambda x: x - x.mean(0), lambda shape: shape, lambda dtype: dtype)
    weight = torch.randn(16, 4)
    expected = mst.value_and_grad(lambda x, w: (x @ w).unflatten(0, (2, 4)).cumsum(1).flatten(0, 1).sin(), (0, 1))
    with parallel(full_batch=True):
        found = mst.value_and_grad(lambda x, w: scan(product(x, w), 0).sin(), (0, 1))(x, weight)
        centred = mst.jit(lambda x: unsplit(x))(x)
        wrong = ops.Morph(lambda x: x[:1], lambda shape: shape, lambda dtype: dtype)
        with pytest.raises(RuntimeError, match="add up to the shapes"):
            mst.jit(lambda x: wrong(x))(x)
    assert_close(found, expected(x, weight))
    assert_close(centred, torch.cat([rows - rows.mean(0) for rows in x.chunk(4)]))


class Decoder(mst.Module):
    """Of four heads that share two, each rank has half."""

    def __init__(self):
        super().__init__()
        self.queries, self.shared = mst.parameter(torch.randn(8, 8), "q"), mst.parameter(torch.randn(8, 4), "k")
        self.keys, self.values = (
            mst.parameter(torch.zeros(4, 2, 2, 2), name, requires_grad=False) for name in ("keys", "values")
        )
        tokens, pages = (2, 1, 2), (1, 1, 2, 1)
        self.turn = ops.ApplyRotaryPosEmb(2).shard((tokens, tokens, (1, 1), (1, 1), (2,)))
        self.store = ops.ReshapeAndCache().shard((tokens, tokens, pages, pages, (1,)))
        self.attend = ops.PagedAttention(2, 0.5, 1).shard((tokens, pages, pages, (2, 1), (2,)))

    def forward(self, x, angles, slots, tables, lengths):
        value = x @ self.shared
        query, key = self.turn(x @ self.queries, value, angles.cos(), angles.sin(), lengths)
        self.store(key, value, self.keys, self.values, slots)
        return self.attend(query, self.keys, self.values, tables, lengths)


def a_paged_cache_is_split_over_heads():
    net, tables = Decoder(), torch.tensor([[3, 0], [1, 2]])
    twin = copy.deepcopy(net)
    steps = [
        (torch.randn(2, 1, 8), torch.randn(2, 2), tables[:, at // 2] * 2 + at % 2, tables, torch.full((2,), at + 1))
        for at in range(3)
    ]
    with parallel(full_batch=True) as caught:
        found = [net(*step) for step in steps]
    assert_close((found, net.keys), ([twin(*step) for step in steps], twin.keys))
    assert (local(net.keys).shape[2], gathers(caught)) == (1, [])


def accumulated_gradients():
    net = nn.SequentialCell(Mlp(), nn.BatchNorm1d(8), nn.Dense(8, 16), Mlp())
    net[0].recompute()
    alike(nn.GradAccumulationCell(with_loss(net), 2), batch())


class Residual(Mlp):
    def forward(self, x):
        y = self.down(self.act(self.up(x, self.w1)), self.w2)
        return self.add(x, y.repeat(1, 2))

    add = ops.Add().shard(((2, 1), (2, 1)))


def compiled_blocks():
    net, graphs = nn.SequentialCell([Residual() for _ in range(3)]), []
    mst.recompute_cell(net[2])
    eager, compiled = StepWithNorm(with_loss(copy.deepcopy(net))), StepWithNorm(with_loss(net))
    backend, inputs = torch._dynamo.lookup_backend("aot_eager"), batch(16, 16)
    mst.compile_blocks(net, lambda graph, inputs: (graphs.append(graph), backend(graph, inputs))[1])
    with parallel(full_batch=True):
        found = [compiled(*inputs) for _ in range(2)]
    assert_close(found, [eager(*inputs) for _ in range(2)])
    assert all(graph.code.count("_run_step(") > 10 for graph in graphs)  # five operators, and their strategies' moves
    assert len(graphs) == 2, len(graphs)  # the first block gets the batch, and the others a block's result


class Choosing(Mlp):
    def __init__(self):
        super().__init__()
        self.down, self.turn = ops.MatMul(), 0

    def forward(self, x):
        y = self.down(self.act(self.up(x, self.w1)), self.w2).repeat(1, 2)
        if self.turn == 2:
            y[:, 0] = 1
        return y.sin() if self.turn else y + x


def compiled_blocks_keep_their_branches():
    """The third writes, which leaves the block to Python."""
    net, (x, _), graphs = nn.SequentialCell(Choosing(), Choosing()), batch(), []
    twin, counts = copy.deepcopy(net), []
    mst.compile_blocks(net, lambda graph, inputs: (graphs.append(graph), graph)[1])
    for turn in (0, 1, 2):
        for block in (*net, *twin):
            block.turn = turn
        with parallel(full_batch=True):
            found = net(x)
        assert_close(found, twin(x))
        counts.append(len(graphs))
    assert 0 < counts[0] < counts[1] == counts[2], counts


class Branching(Mlp):
    turn = 0

    def forward(self, x):
        y = super().forward(x)
        return y.sin() if self.turn % 2 else y.T.reshape(y.shape) * (self.turn + 0.5)


def decisions_are_made_once_and_branches_stay_live():
    net, (x, _), decide, decided = Branching(), batch(), Execution._split, []
    twin = copy.deepcopy(net)
    with parallel(full_batch=True), pytest.MonkeyPatch.context() as patch:
        patch.setattr(Execution, "_split", lambda self, call: (decided.append(call.name), decide(self, call))[1])
        found = []
        for net.turn in (0, 1, 0, 1, 2):
            decided.clear()
            found.append((net(x), decided.copy()))
    assert [names for _, names in found[1:]] == [["sin"], [], [], ["mul"]], found
    for (value, _), twin.turn in zip(found, (0, 1, 0, 1, 2), strict=True):
        assert_close(value, twin(x))


def the_gradient_of_an_activation_is_whole():
    """Also where it is asked for after the activation was used, or after a view beside it was written to."""

    def function(x):
        hidden = x.sin()
        first, second = hidden.tanh().split(8, 1)
        total = (hidden * hidden).sum() + second.sum()
        (slope,) = torch.autograd.grad(total, hidden, create_graph=True) if total.grad_fn and total != 0 else (hidden,)
        hidden.register_hook(lambda grad: grad * 2)
        return total + slope.square().sum() + first.clone().mul_(3).sum()

    x, _ = batch()
    expected = mst.grad(function)(x)
    with parallel():
        assert_close(mst.grad(function)(mine(x)), mine(expected))


CHECKS = {
    check.__name__: check
    for check in (
        interleaved_pipeline, breadth_first_with_a_short_last_round, context_parallelism,
        packed_sequences_count_from_their_own_part, mixture_of_experts, morph_sees_parts,
        a_paged_cache_is_split_over_heads,
        self_defined_shards_sum_the_gradients_of_copies, accumulated_gradients, compiled_blocks,
        compiled_blocks_keep_their_branches,
        decisions_are_made_once_and_branches_stay_live, the_gradient_of_an_activation_is_whole,
    )
}  # fmt: skip

if __name__ == "__main__":
    source()
    report(CHECKS)
