"""Strategies are checked, and a whole step goes through, for many ranks in one process."""

import copy
import re
import sys
import warnings

import pytest
import torch
import torch.distributed as dist

import mstorch.runtime as mst
from mstorch.runtime import nn, ops
from mstorch.runtime._sharded.cuts import Cut, mesh_through

from ...support import FIXTURES, convert, converted_tree, load_module, read_tree


@pytest.fixture(autouse=True)
def eight_ranks():
    mst.set_auto_parallel_context(parallel_mode="semi_auto_parallel", device_num=8, full_batch=True)
    yield
    mst.reset_auto_parallel_context()
    assert not dist.is_initialized()


class Calls(mst.Module):
    """Applies each primitive to the batch and to one weight."""

    def __init__(self, *primitives, weight=(8, 8), then=()):
        super().__init__()
        self.primitives, self.then = primitives, then
        self.weight = mst.parameter(torch.ones(weight), "weight") if weight else None

    def forward(self, x):
        for primitive in self.primitives:
            x = primitive(x, *([] if self.weight is None else [self.weight]), *self.then)
            PARTS.append(getattr(x, "_local_tensor", x).shape if torch.is_tensor(x) else None)
        return x


PARTS = []


def compile_net(net, shape=(16, 8), executor=mst._cell_graph_executor):
    if net.trainable_params():
        net = nn.TrainOneStepCell(net, nn.Momentum(net.trainable_params(), 0.1, 0.9))
    executor.compile(net, torch.ones(shape))
    return tuple(PARTS[-1])


LAYOUT = mst.Layout((2, 4), ("dp", "mp"))
INVALID = [
    (Calls(ops.MatMul().shard(((8, 1),))), "one tuple for each of its 2 tensor inputs"),
    (Calls(ops.MatMul().shard(((8,), (1, 1)))), "one entry for each dimension"),
    (Calls(ops.MatMul().shard(((2, 2), (1, 2)))), "contracted dimensions must be split alike, not into 2 and 1"),
    (Calls(ops.MatMul().shard(((4, 1), (1, 4)))), "needs 16 devices, which does not divide the stage's 8"),
    (Calls(ops.MatMul().shard(((0, 1), (1, 1)))), "cannot be split into 0"),
    (Calls(ops.MatMul().shard(((1, 1), (1, 4))), weight=(8, 6)), "size 6 cannot be split into 4"),
    (Calls(ops.MatMul().shard(((1, 1), (1, 3))), weight=(8, 6)), "power of two"),
    (Calls(ops.MatMul().shard(((2, 2), (2, 2)), ((2, 4),))), "must follow from the inputs' strategy"),
    (Calls(ops.Mul().shard(((2, 4), (2,))), weight=(8,)), "line up must be split alike"),
    (Calls(ops.Softmax().shard(((4, 2),)), weight=None), "needs all of dimension 1 of input 0"),
    (Calls(ops.Softmax().shard((LAYOUT("dp", "mp"),)), weight=None), "needs all of dimension 1"),
    (Calls(ops.ReLU().shard((mst.Layout((4,), ("dp",))("dp", "None"),)), weight=None), "the stage's 8 devices"),
    (Calls(ops.StridedSlice().shard(((2, 1),)), weight=None, then=((0,), (8,), (1,))), "needs all of dimension 0"),
]


@pytest.mark.parametrize(("net", "rule"), INVALID, ids=[rule for _, rule in INVALID])
def test_an_invalid_strategy_names_the_operator_the_shapes_and_the_rule(net, rule):
    with pytest.raises(RuntimeError, match=re.escape(rule)) as caught:
        compile_net(net)
    assert net.primitives[0].name in str(caught.value)
    assert re.search(r"shapes \(16, 8\)", str(caught.value))


def test_a_parameter_has_one_layout():
    with pytest.raises(RuntimeError, match=r"parameter weight of shape \(8, 8\) as \(1, 4\), but .* as \(1, 2\)"):
        compile_net(Calls(ops.MatMul().shard(((4, 1), (1, 2))), ops.MatMul().shard(((2, 1), (1, 4)))))


@pytest.mark.parametrize("strategy", [(8, 1), [(8, 1)], ([8, 1],), ((8.0, 1),)], ids=str)
def test_a_malformed_strategy_is_refused_at_once(strategy):
    with pytest.raises(TypeError, match="one tuple of ints"):
        ops.ReLU().shard(strategy)


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ({"device_num": "8"}, TypeError),
        ({"device_num": 0}, ValueError),
        ({"search_mode": "best"}, ValueError),
        ({"dataset_strategy": (8, 1)}, TypeError),
        ({"parallel_optimizer_config": {"size": 2}}, ValueError),
        ({"devices": 8}, ValueError),
    ],
    ids=str,
)
def test_a_wrong_setting_is_refused(settings, error):
    with pytest.raises(error):
        mst.set_auto_parallel_context(**settings)


def test_the_parts_follow_the_strategy_and_the_dataset():
    net = Calls(ops.MatMul().shard(((2, 1), (1, 4))))
    assert compile_net(net) == (8, 2)
    mst.set_auto_parallel_context(dataset_strategy="data_parallel")
    assert compile_net(net) == (64, 2)
    assert compile_net(net, executor=mst._executor) == (8, 2)
    mst.set_auto_parallel_context(device_num=6, full_batch=True)
    assert compile_net(Calls(ops.MatMul().shard(((2, 1), (1, 3))), weight=(8, 6))) == (8, 2)


def test_a_dry_run_changes_nothing():
    net = nn.SequentialCell(nn.Dense(8, 8), nn.BatchNorm1d(8), nn.Dropout(p=0.5))
    net[0].matmul.shard(((4, 1), (2, 1)))
    step = nn.TrainOneStepCell(net, nn.Adam(net.trainable_params())).train()
    twin, objects, random = copy.deepcopy(step), list(step.get_parameters()), torch.get_rng_state()
    mst._cell_graph_executor.compile(step, torch.ones(16, 8))
    assert all(now is before for now, before in zip(step.get_parameters(), objects, strict=True))
    assert torch.get_rng_state().equal(random)
    mst.reset_auto_parallel_context()
    for each in (step, twin):
        torch.manual_seed(0)
        each(torch.randn(16, 8))
    torch.testing.assert_close(list(step.get_parameters()), list(twin.get_parameters()), rtol=0, atol=0)


def test_a_group_of_one_rank_survives_a_dry_run():
    mst.communication.init()
    try:
        compile_net(Calls(ops.MatMul().shard(((8, 1), (1, 1)))))
        assert (dist.get_world_size(), dist.get_backend()) == (1, "gloo")
    finally:
        mst.communication.release()


def test_one_process_checks_the_strategies_and_runs_whole():
    assert Calls(ops.MatMul().shard(((8, 1), (1, 1))))(torch.ones(16, 8)).equal(torch.full((16, 8), 8.0))
    with pytest.raises(RuntimeError, match="contracted"):
        Calls(ops.MatMul().shard(((1, 8), (1, 1))))(torch.ones(16, 8))


def test_skip_redistribution_is_warned_about_at_its_line():
    with pytest.warns(UserWarning, match="one device's values") as caught:
        ops.Reshape().add_prim_attr("skip_redistribution", True)
    assert caught[0].filename == __file__


def test_a_pipeline_stage_needs_a_cell():
    mst.set_auto_parallel_context(pipeline_stages=2)
    first, second = Calls(ops.MatMul()), Calls(ops.MatMul().shard(((1, 1), (1, 4))))
    net = nn.PipelineCell(nn.SequentialCell(first, second), 2)
    with pytest.raises(RuntimeError, match="no cell with pipeline_stage 1"):
        compile_net(net)
    first.pipeline_stage, second.pipeline_stage = 1, 0
    with pytest.raises(RuntimeError, match="has pipeline_stage 0, but its input comes from stage 1"):
        compile_net(net)
    first.pipeline_stage, second.pipeline_stage = 0, 1
    mst.set_auto_parallel_context(global_rank=5)
    assert compile_net(net) == (8, 2)


def test_the_gpt_for_1024_ranks():
    converted = converted_tree(read_tree(FIXTURES / "programs" / "gpt"))
    layers = load_module(converted["layers.py"], "layers")
    main = load_module(converted["main.py"], "gpt_main")
    del sys.modules["layers"]
    mst.set_auto_parallel_context(device_num=1024, enable_parallel_optimizer=True)
    step = main.training_step(main.Config(dp=128, mp=8, width=128, heads=8, vocabulary=64, layers=1, dropout=0.1))
    seen = []
    attention = next(cell for cell in step.modules() if isinstance(cell, layers.Attention))
    attention.softmax.register_forward_hook(lambda cell, args, y: seen.append(getattr(y, "_local_tensor", y).shape))
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*gathers")
        mst._cell_graph_executor.compile(step, torch.zeros(256, 5, dtype=torch.int32))
    assert seen == [(256, 8, 4, 4), (2, 1, 4, 4), (2, 1, 4, 4)]  # traced, run, and recomputed


@pytest.mark.parametrize(
    ("matrices", "mesh"),
    [([(8,)], (8,)), ([(8,), (2, 4)], (2, 4)), ([(2, 4), (4, 2)], (2, 2, 2)), ([(2, 3), (3, 2)], (2, 3))],
)
def test_the_mesh_has_no_more_axes_than_the_strategies_need(matrices, mesh):
    cuts = [Cut(matrix, tuple(range(len(matrix)))) for matrix in matrices]
    assert mesh_through([edge for cut in cuts for edge in cut.boundaries], torch.Size(mesh).numel()) == mesh


def test_a_layer_whose_primitive_is_sharded_stays_a_runtime_layer():
    source = """
        from mindspore import nn

        class Net(nn.Cell):
            def __init__(self):
                super().__init__()
                self.dense, self.relu = nn.Dense(4, 4), nn.ReLU()
                self.dense.matmul.shard(((2, 1), (1, 1)))
    """
    assert "mst.nn.Dense(4, 4), nn.ReLU()" in convert(source).text


def test_lazy_inline_imported_as_if_it_were_a_module():
    source = """
        import mindspore.common.lazy_inline as lazy_inline
        from mindspore import nn

        class Stage(nn.Cell):
            @lazy_inline
            def __init__(self):
                super().__init__()
    """
    assert "@mst.lazy_inline\n" in convert(source).text


def test_a_strategy_may_have_entries_for_optional_inputs_that_are_left_out():
    class Attention(mst.Module):
        def forward(self, x):
            strategy = (*[(2, 4, 1, 1)] * 3, (2, 4, 1, 1), (2, 1, 1, 1))
            attend = ops.FlashAttentionScore(4, input_layout="BNSD").shard(strategy)
            y = attend(x, x, x, None, None, None, torch.zeros(2, 1, 16, 16, dtype=torch.uint8))[-1]
            PARTS.append(getattr(y, "_local_tensor", y).shape)

    assert compile_net(Attention(), (2, 4, 16, 8)) == (1, 1, 16, 8)


def test_a_dry_run_goes_on_where_fsdp2_joins_several_axes():
    net = Calls(ops.MatMul().shard(((2, 1), (1, 1))), ops.MatMul().shard(((8, 1), (1, 1))))
    with warnings.catch_warnings():
        warnings.simplefilter("error", mst._base.origin.ParallelWarning)
        assert compile_net(net) == (2, 8)


def test_one_process_cannot_stand_in_for_code_that_sees_parts():
    with pytest.raises(mst.UnsupportedError, match="Morph on the parts of 8 devices"):
        Calls(ops.Morph(torch.neg, lambda shape: shape, lambda dtype: dtype), weight=None)(torch.ones(8, 2))


def test_one_process_runs_what_needs_values():
    class Net(mst.Module):
        def forward(self, x):
            return x / int(x.sum()) if 1 // int(x.max()) else x

    assert Net()(torch.ones(8, 2)).sum() == 1
