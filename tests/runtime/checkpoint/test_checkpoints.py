"""Checkpoints, against files that real MindSpore wrote."""

import json

import numpy as np
import pytest
import safetensors.torch
import torch

import mstorch.runtime as mst
from mstorch.runtime._checkpoint import ckpt_format

from ...support import FIXTURES

FILES = FIXTURES / "checkpoints"


def network():
    return mst.nn.SequentialCell([mst.nn.Conv1d(1, 2, 3), mst.nn.BatchNorm1d(2), torch.nn.Linear(2, 1)])


def test_every_dtype_and_appended_value_loads():
    loaded = mst.load_checkpoint(FILES / "dtypes.ckpt")
    assert [loaded.pop(key).item() for key in ("epoch", "rate", "done")] == [3, 0.5, True]
    assert loaded.pop("note") == "模型 ok"
    assert len(loaded) == 13
    for name, value in loaded.items():
        assert (type(value), value.dtype, mst.name_of(value)) == (torch.nn.Parameter, getattr(mst, name), name)
        assert value.tolist() == torch.arange(6).reshape(2, 3).to(value.dtype).tolist()


def test_weights_and_statistics_reach_torchs_keys():
    net = network()
    assert mst.load_param_into_net(net, mst.load_checkpoint(FILES / "network.ckpt", crc_check=True)) == ([], [])
    assert net.state_dict()["0.weight"].tolist() == [[[0, 1, 2]], [[3, 4, 5]]]
    assert [net.state_dict()[f"1.{key}"][0] for key in ("running_mean", "running_var", "weight", "bias")] == [
        10,
        20,
        30,
        40,
    ]


def test_a_network_is_saved_byte_for_byte_as_mindspore_saves_it(tmp_path):
    net = network()
    mst.load_checkpoint(FILES / "network.ckpt", net)
    mst.save_checkpoint(net, tmp_path / "net", crc_check=True)
    assert (tmp_path / "net.ckpt").read_bytes() == (FILES / "network.ckpt").read_bytes()


@pytest.mark.parametrize("name", ["dtypes", "sliced"])
def test_loaded_values_are_saved_byte_for_byte(name, tmp_path, monkeypatch):
    monkeypatch.setattr(ckpt_format, "SLICE_BYTES", 1024)
    mst.save_checkpoint(mst.load_checkpoint(FILES / f"{name}.ckpt"), tmp_path / "again.ckpt")
    assert (tmp_path / "again.ckpt").read_bytes() == (FILES / f"{name}.ckpt").read_bytes()


def test_slices_are_joined():
    assert (FILES / "sliced.ckpt").read_bytes().count(b"large") > 1
    assert mst.load_checkpoint(FILES / "sliced.ckpt")["large"].tolist() == list(range(512))


def test_checkpoints_load_onto_the_default_device():
    with torch.device("meta"):
        assert all(value.is_meta for value in mst.load_checkpoint(FILES / "network.ckpt").values())


def test_a_missing_weight_is_not_taken_from_an_optimizer_slot(caplog):
    loaded = mst.load_checkpoint(FILES / "network.ckpt")
    loaded["moments.2.bias"] = loaded.pop("2.bias")
    assert mst.load_param_into_net(network(), loaded) == (["2.bias"], ["moments.2.bias"])
    assert "2.bias" in caplog.text


def test_a_wrong_shape_names_the_parameter_and_changes_nothing():
    net, loaded = network(), mst.load_checkpoint(FILES / "network.ckpt")
    loaded["2.bias"] = torch.zeros(7)
    before = net[0].weight.clone()
    with pytest.raises(RuntimeError, match=r"2\.bias has the shape \(1,\) in the network, but \(7,\)"):
        mst.load_param_into_net(net, loaded)
    assert torch.equal(net[0].weight, before)


def test_safetensors_load_as_the_same_values():
    for name in ("dtypes", "network"):
        loaded = mst.load_checkpoint(FILES / f"{name}.safetensors", crc_check=True, format="safetensors")
        expected = mst.load_checkpoint(FILES / f"{name}.ckpt", filter_prefix=["rate", "done", "note"])
        torch.testing.assert_close(loaded, expected, rtol=0, atol=0)


def test_safetensors_are_saved_as_mindspore_saves_them(tmp_path):
    mst.save_checkpoint(mst.load_checkpoint(FILES / "dtypes.safetensors"), tmp_path / "again", format="safetensors")
    assert (tmp_path / "again.safetensors").read_bytes() == (FILES / "dtypes.safetensors").read_bytes()
    net = network()
    mst.load_checkpoint(FILES / "network.safetensors", net)
    mst.save_checkpoint(net, tmp_path / "network", crc_check=True, format="safetensors")
    ours, theirs = (safetensors.safe_open(folder / "network.safetensors", "pt") for folder in (tmp_path, FILES))
    assert ours.metadata() == theirs.metadata()  # MindSpore orders these at random; the checksum is among them
    assert ours.get_tensor("0.weight").shape == theirs.get_tensor("0.weight").shape


def test_the_checksum_of_scalars_is_mindspores():
    assert mst.load_checkpoint(FILES / "scalars.safetensors", crc_check=True)["epoch"].item() == 3


def test_safetensors_keep_strings_and_empty_tensors(tmp_path):
    mst.save_checkpoint({"none": torch.ones(0, 2)}, tmp_path / "a", append_dict={"note": "模型"}, format="safetensors")
    loaded = mst.load_checkpoint(tmp_path / "a.safetensors")
    assert (loaded["none"].shape, loaded["note"]) == ((0, 2), "模型")
    assert list(safetensors.torch.load_file(tmp_path / "a.safetensors")) == ["none"]


RUNS = json.loads((FILES / "optimizers" / "runs.json").read_text())


@pytest.mark.parametrize("name", RUNS)
def test_a_run_resumes_where_mindspore_left_it(name, tmp_path):
    run, saved = RUNS[name], FILES / "optimizers" / f"{name}.ckpt"
    net = mst.nn.SequentialCell(mst.nn.Dense(2, 3), mst.nn.Tanh(), mst.nn.Dense(3, 1))
    optimizer = getattr(mst.nn, name)(net.trainable_params(), **run["options"])
    step = mst.nn.TrainOneStepCell(mst.nn.WithLossCell(net, mst.nn.MSELoss()), optimizer)
    assert mst.load_param_into_net(step, mst.load_checkpoint(saved), strict_load=True) == ([], [])
    mst.save_checkpoint(step, tmp_path / "again.ckpt")
    assert (tmp_path / "again.ckpt").read_bytes() == saved.read_bytes()
    losses = [step(torch.tensor(run["x"]), torch.tensor(run["y"])).item() for _ in run["losses"]]
    assert losses == pytest.approx(run["losses"], rel=1e-3)


@pytest.mark.parametrize("name", RUNS)
def test_no_optimizer_slot_stands_in_for_a_weight(name):
    saved = mst.load_checkpoint(FILES / "optimizers" / f"{name}.ckpt", filter_prefix="0.weight")
    assert mst.load_param_into_net(mst.nn.SequentialCell([mst.nn.Dense(2, 3)]), saved)[0] == ["0.weight"]


@pytest.mark.parametrize("format", ["ckpt", "safetensors"])
def test_a_failed_save_keeps_the_old_file(format, tmp_path):
    path = tmp_path / f"net.{format}"
    path.write_bytes(b"old")
    with pytest.raises(NotImplementedError, match="meta"):
        mst.save_checkpoint({"a": np.ones(2), "b": torch.ones(2, device="meta")}, path, format=format)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_merging_takes_the_arguments_of_older_versions():
    weight = torch.ones(2)
    assert mst.train._get_merged_param_data(network(), "weight", weight, True) is weight


def test_a_file_without_redundancy_needs_the_other_ranks(tmp_path):
    mst.save_checkpoint(
        net := network(), path := tmp_path / "net.safetensors", format="safetensors", remove_redundancy=True
    )
    with pytest.raises(TypeError, match="needs several ranks"):
        mst.load_checkpoint(path, net)
