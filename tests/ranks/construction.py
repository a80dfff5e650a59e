"""Models that no rank of four holds whole: while they are built, loaded and given an optimizer."""

import contextlib
import re
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.distributed as dist
from checks import assert_close, mine, parallel, report, shared_folder
from networks import batch, with_loss

import mstorch.runtime as mst
from mstorch.runtime import nn, ops
from mstorch.runtime._base.deferred import is_deferred
from mstorch.runtime._checkpoint.stored import Source
from mstorch.runtime._state.shards import is_split

MODES = {
    "semi_auto_parallel": {},
    "data_parallel": {"enable_parallel_optimizer": True, "gradients_mean": True},
}


class Net(mst.Module):
    def __init__(self, dp=2, mp=2, stages=1):
        super().__init__()
        self.up, self.stock = nn.Dense(16, 32, "he_normal"), torch.nn.Linear(32, 32)
        self.up.matmul.shard(((dp, 1), (mp, 1)))
        self.up.bias_add.shard(((dp, mp), (mp,)))
        self.down = nn.Dense(32, 8, has_bias=False)
        self.down.matmul.shard(((dp, mp), (1, mp)))
        mst.set_data(self.down.weight, mst.init.initializer(mst.init.TruncatedNormal(0.1), (8, 32)))
        self.up.pipeline_stage, self.down.pipeline_stage = 0, stages - 1

    def forward(self, x):
        return self.down(self.stock(self.up(x).tanh()))


def adam_step(net):
    return nn.TrainOneStepCell(with_loss(net), nn.Adam(net.trainable_params(), 0.01, eps=1e-3)).train()


def matrices(cell):
    return [x for x in cell.get_parameters() if x.ndim > 1]


def values_are_those_of_an_eager_build():
    inputs = batch()
    torch.manual_seed(1)
    eager, after = adam_step(Net()), torch.rand(3)
    first = [x.clone() for x in matrices(eager.network)]
    losses = [eager(*inputs) for _ in range(2)]
    for mode, settings in MODES.items():
        with parallel(mode, **settings):
            torch.manual_seed(1 + dist.get_rank())
            step, drawn = adam_step(net := Net()), torch.rand(3)
            assert dist.get_rank() or drawn.equal(after)
            assert all(map(is_deferred, matrices(step))) and len(matrices(step)) == 9
            if dist.get_rank() == 1:  # this rank alone now holds its values
                net.up.weight.sum()
            mst.grad(step.network, None, step.weights)(*map(mine, inputs))
            assert_close(matrices(net), first, rtol=0, atol=0)
            found = torch.stack([step(*map(mine, inputs)) for _ in range(2)])
            assert all(is_split(x) for x in torch.nn.Module.parameters(step.optimizer) if x.ndim > 1)
        assert_close(ops.AllReduce()(found) / 4, torch.stack(losses))
        assert_close(matrices(step), matrices(eager))


@contextlib.contextmanager
def bytes_read():
    counts, read = [], Source._values
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Source, "_values", lambda *args: (x := read(*args), counts.append(x.nbytes * (x.ndim > 1)))[0])
        yield counts


def a_rank_reads_only_its_slices():
    inputs, eager = batch(), adam_step(Net())
    eager(*inputs)
    size = sum(x.nbytes for x in matrices(eager))
    with shared_folder() as folder:
        for suffix in ("ckpt", "safetensors") if dist.get_rank() == 0 else ():
            mst.save_checkpoint(eager, folder / f"net.{suffix}", format=suffix)
        dist.barrier()
        eager(*inputs)
        for (mode, settings), suffix in zip(MODES.items(), ("ckpt", "safetensors"), strict=True):
            with parallel(mode, **settings), bytes_read() as counts:
                step = adam_step(net := Net())
                mst.set_data(net.stock.weight, mst.tensor(np.ones((32, 32), "f4")))
                for _ in range(2):  # before the weights are split, and after
                    mst.load_param_into_net(step, mst.load_checkpoint(folder / f"net.{suffix}"))
                    step(*map(mine, inputs))
                    assert_close(matrices(step), matrices(eager))
            assert sum(counts) == 2 * size // 4, (sum(counts), size)


def rank_files(folder, step, strategy, **settings):
    with parallel(strategy_ckpt_config={"save_file": str(strategy)}, **settings):
        step(*(x.chunk(4 // settings.get("pipeline_stages", 1))[0] for x in batch()))
        mst.save_checkpoint(step, folder / f"{dist.get_rank()}.ckpt", integrated_save=False)
    dist.barrier()
    return [folder / f"{rank}.ckpt" for rank in range(4)]


def files_of_ranks_load_onto_any_strategy():
    with shared_folder() as folder:
        saved = adam_step(Net())
        files = rank_files(folder, saved, strategy := folder / "strategy.ckpt")
        assert saved.parameter_layout_dict["moment1.up.weight"][:3] == ([2, 1, 2], [0, 1], [16, 16])
        assert mst.load_checkpoint(files[0])["down.weight"].shape == (8, 16)
        with parallel(), bytes_read() as counts:
            step = adam_step(net := Net(1, 4))
            mst.load_distributed_checkpoint(step, files, train_strategy_filename=strategy)
            net(mine(batch()[0]))
            assert sum(counts) == sum(x.nbytes for x in matrices(net)) // 4
            assert_close(matrices(step), matrices(saved))

            before, missing = mst.to_numpy(net.up.weight), folder / "lost.ckpt"
            with pytest.raises(mst.CheckpointError, match=re.escape(str(missing))):
                mst.load_distributed_checkpoint(net, [*files[:3], missing], train_strategy_filename=strategy)
        with parallel(strategy_ckpt_save_file=str(other := folder / "other.json")):
            mst._cell_graph_executor.compile(Net(1, 4), mine(batch()[0]))
            with pytest.raises(RuntimeError, match=rf"up\.weight has the shape .* {re.escape(str(other))}"):
                mst.load_distributed_checkpoint(net, files, train_strategy_filename=other)
        assert (mst.to_numpy(net.up.weight) == before).all()


def pipeline():
    cell = nn.PipelineCell(with_loss(Net(1, 2, stages=2)), 2)
    return nn.TrainOneStepCell(cell, nn.Momentum(cell.trainable_params(), 0.1, 0.9)).train()


def a_rank_resumes_from_its_own_file():
    with shared_folder() as folder:
        saved, stage, inputs = pipeline(), dist.get_rank() // 2, [x[:4] for x in batch()]
        Path(folder, "stages").mkdir(exist_ok=True)
        files = rank_files(folder, saved, folder / "stages" / f"{stage}.ckpt", pipeline_stages=2)
        mst.merge_pipeline_strategys(folder / "stages", merged := folder / f"merged {dist.get_rank()}.ckpt")
        mst.load_distributed_checkpoint(alone := Net(), files, train_strategy_filename=merged)
        assert_close(alone.trainable_params(), list(saved.weights))
        with parallel(pipeline_stages=2):
            mst._cell_graph_executor.compile(step := pipeline(), *inputs)
            assert mst.load_param_into_net(step, mst.load_checkpoint(files[dist.get_rank()])) == ([], [])
            assert_close([step(*inputs) for _ in range(2)], [saved(*inputs) for _ in range(2)])


def files_without_redundancy_hold_each_slice_once():
    def trained(folder):
        step, config = adam_step(Net()), mst.train.CheckpointConfig(remove_redundancy=True, format="safetensors")
        rows = [[each.numpy()] for each in map(mine, batch())]
        data = mst.dataset.NumpySlicesDataset(tuple(rows), shuffle=False)
        saver = mst.train.ModelCheckpoint(directory=folder / f"rank_{dist.get_rank()}", config=config)
        mst.train.Model(step).train(1, data, [saver])
        return step, saver.latest_ckpt_file_name

    inputs, small = [*map(mine, batch())], {"parallel_optimizer_config": {"parallel_optimizer_threshold": 0}}
    for mode, settings in [*MODES.items(), ("semi_auto_parallel", {"enable_parallel_optimizer": True, **small})]:
        with shared_folder() as folder:
            strategy = {"save_file": str(folder / f"{dist.get_rank()}.json"), "only_trainable_params": False}
            with parallel(mode, strategy_ckpt_config=strategy, **settings):
                saved, path = trained(folder)
                own = sum(x.numel() for x in mst.load_checkpoint(path).values() if x.ndim > 1)
                assert ops.AllReduce()(torch.tensor(own)) == sum(x.numel() for x in matrices(saved))
                step = adam_step(Net())
                if mode != "data_parallel":
                    with pytest.raises(ValueError, match="layouts are known"):
                        mst.load_checkpoint(path, step)
                    mst._cell_graph_executor.compile(step, *inputs)
                for _ in range(2):  # before the weights are split, and after
                    mst.load_checkpoint(path, step)
                    found = [step(*inputs) for _ in range(2)]
                assert_close(found, [saved(*inputs) for _ in range(2)])
                assert_close(matrices(step), matrices(saved))
                assert not settings or any(map(is_split, step.network.parameters()))


def stages_save_without_redundancy_what_the_strategy_omits():
    inputs, config = [x[:4] for x in batch()], mst.train.CheckpointConfig(remove_redundancy=True)
    with shared_folder() as folder, parallel(pipeline_stages=2, strategy_ckpt_save_file=str(folder / "strategy.ckpt")):
        data = mst.dataset.NumpySlicesDataset(tuple([x.numpy()] for x in inputs), shuffle=False)
        saver = mst.train.ModelCheckpoint(directory=folder / f"rank_{dist.get_rank()}", config=config)
        mst.train.Model(saved := pipeline()).train(1, data, [saver])
        mst._cell_graph_executor.compile(step := pipeline(), *inputs)
        mst.load_checkpoint(saver.latest_ckpt_file_name, step, remove_redundancy=True)
        assert_close([step(*inputs) for _ in range(2)], [saved(*inputs) for _ in range(2)])


def inference_splits_a_loaded_model():
    (x, _), eager = batch(), Net()
    with shared_folder() as folder, parallel("data_parallel", **MODES["data_parallel"]):
        if dist.get_rank() == 0:
            mst.save_checkpoint(eager, folder / "net.ckpt")
        dist.barrier()
        mst.load_checkpoint(folder / "net.ckpt", net := Net())
        found = net(x)
        assert all(map(is_split, net.parameters()))
    assert_close(found, eager(x))


CHECKS = {
    check.__name__: check
    for check in (
        values_are_those_of_an_eager_build, a_rank_reads_only_its_slices, files_of_ranks_load_onto_any_strategy,
        a_rank_resumes_from_its_own_file, files_without_redundancy_hold_each_slice_once,
        stages_save_without_redundancy_what_the_strategy_omits, inference_splits_a_loaded_model,
    )
}  # fmt: skip

if __name__ == "__main__":
    report(CHECKS)
