"""What MindSpore's CPU build cannot show of `Model`: sink mode, dynamic loss scaling, progress and bad input.

fixtures/programs/model_*.py compare the rest with MindSpore.
"""

import json
import os
import sys

import numpy as np
import pytest
import torch

import mstorch.runtime as mst
from mstorch.runtime import train
from mstorch.runtime.train import _checkpoints, _progress

from ...support import convert


class Echo(mst.Module):
    """A step whose loss is its batch."""

    def __init__(self):
        super().__init__()
        self.weight = mst.parameter(torch.zeros(1), "weight")
        self.seen = []

    def forward(self, x):
        self.seen.append(int(x))
        return x.float()


def numbers(count):
    return mst.dataset.NumpySlicesDataset({"x": np.arange(count)}, shuffle=False)


def noting(rows, *keys):
    return train.LambdaCallback(
        on_train_step_end=lambda run: rows.append(tuple(int(run.original_args()[key]) for key in keys))
    )


@pytest.fixture
def accelerator(monkeypatch):
    monkeypatch.setitem(mst._base.context._settings, "device_target", "GPU")


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (train.Model, [(1, 1, 0), (1, 2, 1), (1, 3, 2), (2, 4, 3), (2, 5, 0), (2, 6, 1)]),
        (mst.legacy.Model, [(1, 3, 2), (2, 6, 1)]),
    ],
    ids=["pynative", "graph"],
)
def test_a_sunk_epoch_is_sink_size_batches_of_one_stream(accelerator, model, expected):
    step, rows = Echo(), []
    model(step).train(2, numbers(4), noting(rows, "cur_epoch_num", "cur_step_num", "net_outputs"), True, sink_size=3)
    assert (rows, step.seen) == (expected, [0, 1, 2, 3, 0, 1])


def test_graph_mode_saves_at_the_first_sunk_epoch_past_the_interval(accelerator, tmp_path):
    saver = train.ModelCheckpoint("a", tmp_path, train.CheckpointConfig(save_checkpoint_steps=6))
    mst.legacy.Model(Echo()).train(5, numbers(4), saver, dataset_sink_mode=True)
    assert sorted(os.listdir(tmp_path)) == ["a-2_4.ckpt", "a-4_4.ckpt", "a-5_4.ckpt"]


def test_callbacks_find_a_sunk_step_one_level_down(accelerator):
    step, seen = Echo(), []
    note = train.LambdaCallback(on_train_epoch_end=lambda run: seen.append(run.original_args().train_network))
    train.Model(step).train(1, numbers(1), note, dataset_sink_mode=True)
    assert seen[0].network is step
    assert [mst.name_of(param) for param in mst.get_parameters(seen[0])] == ["weight"]


def test_a_stop_request_waits_for_the_end_of_a_sunk_epoch(accelerator):
    step = Echo()
    train.Model(step).train(3, numbers(4), train.LambdaCallback(on_train_step_end=lambda run: run.request_stop()), True)
    assert step.seen == [0, 1, 2, 3]


def test_a_model_tells_its_layouts_and_writes_its_strategy(tmp_path):
    net = mst.nn.Dense(4, 8)
    net.matmul.shard(((2, 1), (4, 1)))
    model = train.Model(net, mst.nn.MSELoss(), mst.nn.Momentum(net.trainable_params(), 0.1, 0.9))
    data = mst.dataset.NumpySlicesDataset((np.ones((8, 4), "f4"), np.ones((8, 8), "f4"))).batch(8)
    with pytest.raises(RuntimeError, match="only in the semi-automatic"):
        model.infer_train_layout(data)
    path = tmp_path / "strategy.ckpt"
    with mst._base.settings.changed(
        parallel_mode="semi_auto_parallel", device_num=8, strategy_ckpt_save_file=str(path)
    ):
        assert model.infer_predict_layout(torch.ones(8, 4))["weight"][:3] == ([2, 1, 4], [0, 1], [2, 4])
        model.build(data)
    assert mst.build_searched_strategy(path)["moments.weight"].tensor_map[0].dim == [0, 1]


class OwnIterator:
    """A dataset as people write one by hand. Its batches are single tensors."""

    def get_dataset_size(self):
        return 3

    def create_tuple_iterator(self, num_epochs):
        return self

    def __iter__(self):
        self.rest = [0, 1, 2]
        return self

    def __next__(self):
        if not self.rest:
            raise StopIteration
        return torch.tensor([self.rest.pop(0)])


@pytest.mark.parametrize("sinks", [False, True])
def test_a_dataset_that_is_its_own_iterator_gives_each_batch_once(sinks):
    batches = train.DatasetHelper(OwnIterator(), sinks)
    assert [[x.item() for (x,) in iter(iter(batches))] for _ in range(2)] == [[0, 1, 2]] * 2


def test_o2_skips_the_steps_that_overflow_and_lowers_the_scale():
    net, rows = mst.nn.Dense(1, 1, "ones", has_bias=False), []
    data = mst.dataset.NumpySlicesDataset((np.ones((12, 1), "f4"), np.zeros((12, 1), "f4")), shuffle=False).batch(1)
    model = train.Model(net, mst.nn.MSELoss(), mst.nn.SGD([net.weight], 0.25), amp_level="O2")
    model.train(
        1, data, train.LambdaCallback(on_train_step_end=lambda run: rows.append(run.original_args().net_outputs))
    )
    # The gradient is 2 w, and float16 ends below 2^16: scales from 2^24 to 2^15 overflow, and then w halves twice.
    assert [bool(overflow) for _, overflow, _ in rows] == [True] * 10 + [False] * 2
    assert (model.train_network.scale_sense.item(), net.weight.item()) == (2**14, 0.25)


def test_a_failed_save_keeps_the_older_checkpoint(tmp_path, monkeypatch):
    def save_once(*args, **kwargs):
        monkeypatch.setattr(_checkpoints, "save_checkpoint", lambda *args, **kwargs: 1 / 0)
        mst.save_checkpoint(*args, **kwargs)

    monkeypatch.setattr(_checkpoints, "save_checkpoint", save_once)
    saver = train.ModelCheckpoint("a", tmp_path, train.CheckpointConfig(keep_checkpoint_max=1))
    with pytest.raises(ZeroDivisionError):
        train.Model(Echo()).train(1, numbers(2), saver)
    assert os.listdir(tmp_path) == ["a-1_1.ckpt"]


def test_checkpoints_by_the_clock(tmp_path, monkeypatch):
    step, start = Echo(), _checkpoints.time.time()
    monkeypatch.setattr(_checkpoints.time, "time", lambda: start + 2 * len(step.seen))
    config = train.CheckpointConfig(
        0, save_checkpoint_seconds=3, keep_checkpoint_max=0, keep_checkpoint_per_n_minutes=1
    )
    train.Model(step).train(1, numbers(7), train.ModelCheckpoint("a", tmp_path, config))
    assert sorted(os.listdir(tmp_path)) == ["a-1_2.ckpt", "a-1_7.ckpt"]


def test_the_collector_records_the_first_step_and_every_nth(tmp_path):
    train.Model(Echo()).train(1, numbers(7), train.SummaryCollector(tmp_path, collect_freq=3))
    [file] = tmp_path.iterdir()
    rows = map(json.loads, file.read_text().splitlines())
    assert [(row["step"], row["value"]) for row in rows] == [(1, 0), (3, 2), (6, 5)]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_only_on_a_terminal_and_leaves_nothing_behind(is_terminal, capsys, monkeypatch):
    monkeypatch.setattr(_progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    train.Model(Echo()).train(2, numbers(2))
    out, err = capsys.readouterr()
    assert out == ""
    assert ("epoch 2 [###############-----] 3/4 steps" in err and err.endswith("\r\x1b[K")) if is_terminal else not err


def infinite_loss():
    data = mst.dataset.NumpySlicesDataset({"x": np.array([np.inf], "f4")})
    train.Model(mst.nn.Identity()).train(1, data, train.LossMonitor())


def boosted():
    step = Echo()
    train.Model(step, optimizer=mst.nn.SGD([step.weight]), boost_level="O1")


@pytest.mark.parametrize(
    ("use", "error", "message"),
    [
        (lambda: train.Model(Echo()).train(1, numbers(2).batch(3, drop_remainder=True)), ValueError, "no batch"),
        (lambda: train.Model(Echo(), mst.nn.MSELoss()).train(1, numbers(2)), ValueError, "two columns"),
        (lambda: train.Model(Echo()).train(1, numbers(2), [train.LossMonitor]), TypeError, "instance of Callback"),
        (lambda: train.Model(Echo()).train(2, numbers(2), initial_epoch=2), ValueError, "initial_epoch"),
        (lambda: train.Model(Echo()).eval(numbers(2)), ValueError, "metrics"),
        (lambda: train.Model(Echo(), amp_level="O2"), ValueError, "optimizer"),
        (lambda: train.Model(Echo(), mst.nn.MSELoss(), metrics={"rock"}), KeyError, "rock"),
        (lambda: train.Accuracy().eval(), RuntimeError, "no sample"),
        (lambda: train.Accuracy()(np.ones((4, 3)), np.ones(5)), ValueError, r"\(5,\) do not fit"),
        (lambda: train.CheckpointConfig(enc_key=b"0" * 16), mst.UnsupportedError, "enc_key"),
        (
            lambda: type("Own", (train.Model,), {"_train_process": print})(Echo()),
            mst.UnsupportedError,
            "_train_process",
        ),
        (lambda: train.Model(Echo(), metric={"loss"}), ValueError, "no argument 'metric'"),
        (infinite_loss, ValueError, "epoch: 1 step: 1: the loss is inf"),
        (boosted, mst.UnsupportedError, "boost_level"),
    ],
)
def test_bad_use_says_what_is_wrong(use, error, message):
    with pytest.raises(error, match=message):
        use()


STEERED = """
    import mindspore as ms

    class Net(ms.nn.Cell):
        def __init__(self):
            super().__init__()
            self.rate, self.scale = 1, ms.Parameter(ms.Tensor(1.0))
            self.add_flags(first=True)

        def construct(self, x):
            return x if self.first else x * self.rate * self.scale

    class Steer(ms.Callback):
        def step_end(self, run_context):
            net = run_context.original_args().network
            net.add_flags_recursive(first=False, fp16=True)
            net.rate = 2
            net.scale = 2
            net.label = self.rate = 3
"""


@pytest.mark.parametrize(("mode", "expected"), [("graph", [(16, "`first`"), (17, "`rate`")]), ("pynative", [])])
def test_a_setting_that_a_compiled_network_would_ignore_gets_a_warning(mode, expected):
    found = convert(STEERED, mode=mode).findings
    assert [(each.line, each.message.split()[0]) for each in found if each.code.value == "MST302"] == expected
